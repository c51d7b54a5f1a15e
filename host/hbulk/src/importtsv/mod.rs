//! The command line of HBase's ImportTsv, as a job.

mod columns;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use columns::Columns;

use crate::error::did_you_mean;
use crate::job::{Advice, toml_string};
use crate::storage::{Storage, split_scheme};
use crate::{Environment, Error, Job, MaxErrors, Monitor, Options, Overrides, Result};

const COLUMNS: &str = "importtsv.columns";
const SEPARATOR: &str = "importtsv.separator";
const BULK_OUTPUT: &str = "importtsv.bulk.output";
const TIMESTAMP: &str = "importtsv.timestamp";
const SKIP_BAD_LINES: &str = "importtsv.skip.bad.lines";
const LOG_BAD_LINES: &str = "importtsv.log.bad.lines";
const SKIP_EMPTY: &str = "importtsv.skip.empty.columns";
const DRY_RUN: &str = "importtsv.dry.run";
const DUPLICATES: &str = "hbulk.duplicates";
const CREATE_TABLE: &str = "create.table";
const QUORUM: &str = "hbase.zookeeper.quorum";
const PORT: &str = "hbase.zookeeper.property.clientPort";
const PARENT: &str = "zookeeper.znode.parent";
const KNOWN: [&str; 13] = [
    COLUMNS,
    SEPARATOR,
    BULK_OUTPUT,
    TIMESTAMP,
    SKIP_BAD_LINES,
    LOG_BAD_LINES,
    SKIP_EMPTY,
    DRY_RUN,
    DUPLICATES,
    CREATE_TABLE,
    QUORUM,
    PORT,
    PARENT,
];

const ADVICE: Advice = Advice {
    bad_records: Cow::Borrowed(
        "to skip bad lines, pass -Dimporttsv.skip.bad.lines=true, and --rejects FILE to keep them",
    ),
    conflicts: "to keep one, pass -Dhbulk.duplicates=first or -Dhbulk.duplicates=last",
};

#[derive(Clone, Debug)]
pub struct ImportTsv {
    properties: BTreeMap<String, String>,
    columns: Columns,
    table: String,
    input: String,
    timestamp: Option<i64>,
    pub(crate) may_create_table: bool,
    /// Each is `section.key=value`, for the job that this stands for.
    pub settings: Vec<String>,
}

impl ImportTsv {
    /// `definitions` are what follows each `-D`.
    pub fn new(definitions: &[String], table: &str, input: &str) -> Result<ImportTsv> {
        let mut properties = BTreeMap::new();
        for definition in definitions {
            let (name, value) = definition
                .split_once('=')
                .ok_or_else(|| Error::job(format!("-D{definition}: expected -DNAME=VALUE")))?;
            check_property(name, value)?;
            properties.insert(name.to_owned(), value.to_owned());
        }
        let columns = properties.get(COLUMNS).ok_or_else(|| {
            Error::job("no columns are named").help(format!("pass -D{COLUMNS}=HBASE_ROW_KEY,family:qualifier,..."))
        })?;
        let unreadable = |_| Error::job(format!("-D{TIMESTAMP}: expected milliseconds since 1970"));
        Ok(ImportTsv {
            columns: Columns::parse(columns)?,
            timestamp: properties.get(TIMESTAMP).map(|text| text.trim().parse()).transpose().map_err(unreadable)?,
            may_create_table: properties.get(CREATE_TABLE).is_none_or(|value| value.eq_ignore_ascii_case("yes")),
            properties,
            table: table.into(),
            input: input.into(),
            settings: Vec::new(),
        })
    }

    fn is_on(&self, name: &str) -> bool {
        self.properties.get(name).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub fn logs_bad_lines(&self) -> bool {
        self.is_on(LOG_BAD_LINES)
    }

    pub fn is_dry_run(&self) -> bool {
        self.is_on(DRY_RUN)
    }

    pub fn bulk_output(&self) -> Option<&str> {
        self.properties.get(BULK_OUTPUT).map(String::as_str)
    }

    /// For [`Environment::zookeeper`], if the properties name a quorum.
    pub fn zookeeper(&self) -> Option<String> {
        let port = self.properties.get(PORT).map(|port| format!(":{port}")).unwrap_or_default();
        let with_port = |host: &str| if host.contains(':') { host.into() } else { format!("{host}{port}") };
        let hosts: Vec<String> = self.properties.get(QUORUM)?.split(',').map(with_port).collect();
        Some(hosts.join(",") + self.properties.get(PARENT).map_or("", String::as_str))
    }

    pub(crate) fn options(&self, given: &Options) -> Options {
        let max_errors = given.max_errors.or(self.is_on(SKIP_BAD_LINES).then_some(MaxErrors::Count(u64::MAX)));
        Options { max_errors, timestamp: self.timestamp.or(given.timestamp), ..given.clone() }
    }

    /// The input and the output. As in Hadoop, a bare path is on the default file system, unless the input is only here.
    pub(crate) fn paths(
        &self,
        storage: &Storage,
        environment: &Environment,
        monitor: &Monitor,
    ) -> Result<(String, Option<String>)> {
        let ignored: Vec<&str> =
            self.properties.keys().map(String::as_str).filter(|name| !KNOWN.contains(name)).collect();
        if !ignored.is_empty() {
            monitor.note(format!("these have no meaning without MapReduce: {}", ignored.join(", ")));
        }
        let as_given = (self.input.clone(), self.bulk_output().map(String::from));
        let Some(default) = storage.default_hdfs()? else { return Ok(as_given) };
        let user = environment.user_name()?;
        let resolve = |path: &str| match path {
            _ if path == "-" || split_scheme(path).is_some() => path.to_owned(),
            _ if path.starts_with('/') => format!("{default}{path}"),
            _ => format!("{default}/user/{user}/{}", path.trim_start_matches("./")),
        };
        let input = resolve(&self.input);
        if input != self.input && Path::new(&self.input).exists() && storage.locate(&input)?.status()?.is_none() {
            monitor.note(format!("there is no {input}, so paths are taken as local"));
            return Ok(as_given);
        }
        Ok((input, self.bulk_output().map(resolve)))
    }

    pub(crate) fn job(&self, input: &str) -> Result<Job> {
        let get = |name, default| toml_string(self.properties.get(name).map_or(default, String::as_str));
        let text = format!(
            "[input]\nformat = 'tsv'\nencoding = 'binary'\nquote = ''\nskip_lines = 0\nseparator = {}\n{}\n[map]\nduplicates = {}\n{}",
            get(SEPARATOR, "\t"),
            self.columns.input_keys(),
            get(DUPLICATES, "error"),
            self.columns.map_keys(self.is_on(SKIP_EMPTY)),
        );
        let overrides = Overrides {
            inputs: vec![input.into()],
            table: Some(self.table.clone()),
            settings: self.settings.clone(),
            ..Overrides::default()
        };
        let mut job = Job::parse(&text, Path::new("the job for these options"), &overrides)?;
        job.advice = ADVICE;
        Ok(job)
    }
}

fn check_property(name: &str, value: &str) -> Result<()> {
    let wrong = |what: &str| Error::job(format!("-D{name}: {what}"));
    let is_one_of = |words: [&str; 2]| words.iter().any(|word| value.trim().eq_ignore_ascii_case(word));
    match name {
        "importtsv.mapper.class" => {
            Err(wrong("hbulk runs no Java class").help("leave it out, or write the mapping as a job file"))
        }
        "attributes.seperator" => Err(wrong("hbulk does not support operation attributes")),
        SKIP_BAD_LINES | LOG_BAD_LINES | SKIP_EMPTY | DRY_RUN if !is_one_of(["true", "false"]) => {
            Err(wrong("expected true or false"))
        }
        CREATE_TABLE if !is_one_of(["yes", "no"]) => Err(wrong("expected yes or no")),
        _ if (name.starts_with("importtsv.") || name.starts_with("hbulk.")) && !KNOWN.contains(&name) => {
            Err(wrong("unknown option").help_if(did_you_mean(name, KNOWN)))
        }
        _ => Ok(()),
    }
}
