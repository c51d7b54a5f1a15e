//! What the commands that stand in for Hadoop's tools have in common.

use std::collections::BTreeMap;
use std::path::Path;

use hbulk::{Duplicates, Engine, Error, Job, Monitor, Result};
use hbulk_base::{by_name, did_you_mean};

const DUPLICATES: &str = "hbulk.duplicates";
const QUORUM: &str = "hbase.zookeeper.quorum";
const PORT: &str = "hbase.zookeeper.property.clientPort";
const PARENT: &str = "zookeeper.znode.parent";

const POLICIES: [(&str, Duplicates); 3] =
    [("error", Duplicates::Error), ("first", Duplicates::First), ("last", Duplicates::Last)];

/// The properties that are given with `-D`.
pub struct Definitions(BTreeMap<String, String>);

impl Definitions {
    /// `given` is what follows each `-D`.
    pub fn new(given: &[String]) -> Result<Definitions> {
        let mut all = BTreeMap::new();
        for definition in given {
            let wrong = || Error::job(format!("-D{definition}: expected -DNAME=VALUE"));
            let (name, value) = definition.split_once('=').ok_or_else(wrong)?;
            if name.starts_with("hbulk.") && name != DUPLICATES {
                return Err(Error::job(format!("-D{name}: unknown option")).help_if(did_you_mean(name, [DUPLICATES])));
            }
            all.insert(name.to_owned(), value.to_owned());
        }
        Ok(Definitions(all))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// For the environment, if they name a quorum.
    pub fn zookeeper(&self) -> Option<String> {
        Some(with_port(self.get(QUORUM)?, self.get(PORT)) + self.get(PARENT).unwrap_or_default())
    }

    pub fn duplicates(&self) -> Result<Duplicates> {
        let Some(policy) = self.get(DUPLICATES) else { return Ok(Duplicates::default()) };
        by_name(policy, &POLICIES).map_err(|why| Error::job(format!("-D{DUPLICATES}: {why}")))
    }

    /// `known` are the command's own.
    pub fn note_ignored(&self, known: &[&str], monitor: &Monitor) {
        let is_known = |name: &&str| known.contains(name) || [DUPLICATES, QUORUM, PORT, PARENT].contains(name);
        let ignored: Vec<_> = self.all().map(|(name, _)| name).filter(|name| !is_known(name)).collect();
        if !ignored.is_empty() {
            monitor.note(format!("these have no meaning without MapReduce: {}", ignored.join(", ")));
        }
    }
}

/// Gives `port` to those of the hosts that have none.
pub fn with_port(hosts: &str, port: Option<&str>) -> String {
    let add = |host: &str| port.filter(|_| !host.contains(':')).map_or(host.into(), |port| format!("{host}:{port}"));
    hosts.split(',').map(add).collect::<Vec<_>>().join(",")
}

/// A bare path is on the default file system, unless it is only here. Also tells whether that is so.
pub fn locate_input(engine: &Engine, path: &str, monitor: &Monitor) -> Result<(String, bool)> {
    let in_hadoop = engine.as_in_hadoop(path)?;
    if in_hadoop == path || !Path::new(path).exists() || engine.exists(&in_hadoop)? {
        return Ok((in_hadoop, false));
    }
    monitor.note(format!("there is no {in_hadoop}, so paths are taken as local"));
    Ok((path.into(), true))
}

/// They override the job, but for its table and its input.
pub fn with_settings(job: Job, settings: &[String]) -> Result<Job> {
    let changed = job.clone().with_settings(settings)?;
    if changed.table() != job.table() || changed.paths() != job.paths() {
        return Err(
            Error::job("--set cannot change the table or the input").help("name them in the tool's own arguments")
        );
    }
    Ok(changed)
}
