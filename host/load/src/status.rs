//! The loads in a staging directory.

use hbulk_base::{Error, Result};
use hbulk_fs::{Draft, Location};
use hbulk_table::Manifests;
use serde::Serialize;

use crate::host::Host;
use crate::lease::{Holder, SILENCE};
use crate::marks::Marks;

/// A load that has not finished.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unfinished {
    pub dir: String,
    /// The first, if there are several.
    pub table: String,
    pub other_tables: Vec<String>,
    /// The run that is working on it, if one is.
    pub running: Option<String>,
    pub last_active_ms: i64,
    /// `None` until all its files are written.
    pub files: Option<u64>,
    /// HBase has taken at least this many.
    pub loaded_files: u64,
    /// The commands. There is none to finish it until all its files are written.
    pub finish: Option<String>,
    pub remove: String,
}

/// `dir` is a staging directory, or one load in it.
pub fn unfinished_in(dir: &Location, host: &dyn Host) -> Result<Vec<Unfinished>> {
    if let Some(only) = unfinished(dir, host)? {
        return Ok(vec![only]);
    }
    let loads = dir.list()?.into_iter().filter(|entry| entry.is_dir && !entry.name.starts_with('_'));
    loads.filter_map(|entry| unfinished(&dir.join(&entry.name), host).transpose()).collect()
}

/// `None` if the directory is no load.
pub fn unfinished(load: &Location, host: &dyn Host) -> Result<Option<Unfinished>> {
    let Some(holder) = Holder::of(load)? else { return Ok(None) };
    let dir = load.join(&holder.0.name);
    let manifests = Manifests::read(&dir)?;
    let mut loaded_files = 0;
    for (manifest, own) in manifests.iter().flat_map(|manifests| manifests.within(&dir)) {
        let marks = Marks::read(&own)?;
        loaded_files += manifest.files.iter().filter(|file| marks.has(file)).count() as u64;
    }
    let mut tables = manifests.iter().flat_map(Manifests::tables).map(String::from);
    let is_silent = host.now_ms() - holder.0.modified_ms >= SILENCE.as_millis() as i64;
    let is_running = !is_silent && !holder.is_known_to_be_gone(host);
    let uri = load.uri()?;
    let quote = |word| shlex::try_quote(word).map(String::from).map_err(Error::job);
    let quoted = quote(&uri)?;
    let remove = match uri.strip_prefix("file://") {
        Some(path) => format!("rm -r {}", quote(path)?),
        None => format!("hdfs dfs -rm -r -skipTrash {quoted}"),
    };
    Ok(Some(Unfinished {
        dir: uri,
        table: tables.next().unwrap_or_else(|| table_in_name(load)),
        other_tables: tables.collect(),
        running: is_running.then(|| holder.process().to_string()),
        last_active_ms: holder.0.modified_ms,
        files: manifests.as_ref().map(|all| all.0.iter().map(|manifest| manifest.files.len() as u64).sum()),
        loaded_files,
        finish: manifests.as_ref().map(|_| format!("hbulk load {quoted}")),
        remove,
    }))
}

fn table_in_name(load: &Location) -> String {
    let name = Draft::final_name(load.name());
    name.rsplit_once('-').map_or(name, |(table, _)| table).replacen('+', ":", 1)
}
