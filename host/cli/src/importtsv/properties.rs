//! ImportTsv's `-D` properties, as a job and its options.

use std::collections::BTreeMap;

use hbulk::{
    Charset, Duplicates, Error, Format, InputSpec, Job, MapSpec, MapperSpec, MaxErrors, Options, Quote, Result,
    TableSpec,
};
use hbulk_base::{by_name, did_you_mean};

use super::columns::Columns;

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

const POLICIES: [(&str, Duplicates); 3] =
    [("error", Duplicates::Error), ("first", Duplicates::First), ("last", Duplicates::Last)];

pub(super) struct Properties {
    properties: BTreeMap<String, String>,
    columns: Columns,
    timestamp: Option<i64>,
}

impl Properties {
    /// `definitions` are what follows each `-D`.
    pub(super) fn new(definitions: &[String]) -> Result<Properties> {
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
        let timestamp = properties.get(TIMESTAMP).map(|text| text.trim().parse()).transpose().map_err(unreadable)?;
        Ok(Properties { columns: Columns::parse(columns)?, timestamp, properties })
    }

    fn is_on(&self, name: &str) -> bool {
        self.properties.get(name).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub(super) fn logs_bad_lines(&self) -> bool {
        self.is_on(LOG_BAD_LINES)
    }

    pub(super) fn is_dry_run(&self) -> bool {
        self.is_on(DRY_RUN)
    }

    pub(super) fn bulk_output(&self) -> Option<&str> {
        self.properties.get(BULK_OUTPUT).map(String::as_str)
    }

    /// For the environment, if the properties name a quorum.
    pub(super) fn zookeeper(&self) -> Option<String> {
        let port = self.properties.get(PORT).map(|port| format!(":{port}")).unwrap_or_default();
        let with_port = |host: &str| if host.contains(':') { host.into() } else { format!("{host}{port}") };
        let hosts: Vec<String> = self.properties.get(QUORUM)?.split(',').map(with_port).collect();
        Some(hosts.join(",") + self.properties.get(PARENT).map_or("", String::as_str))
    }

    pub(super) fn may_create_table(&self) -> bool {
        self.properties.get(CREATE_TABLE).is_none_or(|value| value.trim().eq_ignore_ascii_case("yes"))
    }

    pub(super) fn ignored(&self) -> Vec<&str> {
        self.properties.keys().map(String::as_str).filter(|name| !KNOWN.contains(name)).collect()
    }

    pub(super) fn options(&self, mut given: Options) -> Options {
        given.timestamp = self.timestamp.or(given.timestamp);
        if given.max_errors.is_none() && self.is_on(SKIP_BAD_LINES) {
            given.max_errors = Some(MaxErrors::Count(u64::MAX));
        }
        given
    }

    /// `settings` override the job, but for its table and its input.
    pub(super) fn job(&self, table: &str, path: String, settings: &[String]) -> Result<Job> {
        let mut input = InputSpec::default();
        input.paths = vec![path];
        input.format = Some(Format::Tsv);
        input.encoding = Charset::Binary;
        input.quote = Quote::Off;
        input.skip_lines = Some(0);
        let separator = self.properties.get(SEPARATOR).map_or("\t", |text| InputSpec::unescape_separator(text));
        input.separator = Some(separator.into());
        input.fields = Some(self.columns.field_names());
        input.min_fields = Some(self.columns.min_fields());

        let mut map = MapSpec::new(MapperSpec::Expressions(self.columns.expressions(self.is_on(SKIP_EMPTY))));
        if let Some(policy) = self.properties.get(DUPLICATES) {
            map.duplicates = by_name(policy, &POLICIES).map_err(|why| Error::job(format!("-D{DUPLICATES}: {why}")))?;
        }
        let job = Job::new(input, TableSpec::named(table), map)?;
        let changed = job.clone().with_settings(settings)?;
        if changed.table() != job.table() || changed.paths() != job.paths() {
            return Err(Error::job("--set cannot change the table or the input").help("name them as the two arguments"));
        }
        Ok(changed)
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
