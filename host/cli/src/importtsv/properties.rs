//! ImportTsv's `-D` properties, as a job and its options.

use hbulk::{
    Charset, Error, Format, InputSpec, Job, MapSpec, MapperSpec, MaxErrors, Options, Quote, Result, TableSpec,
};
use hbulk_base::did_you_mean;

use super::columns::Columns;
use crate::hadoop::{Definitions, with_settings};

const COLUMNS: &str = "importtsv.columns";
const SEPARATOR: &str = "importtsv.separator";
const BULK_OUTPUT: &str = "importtsv.bulk.output";
const TIMESTAMP: &str = "importtsv.timestamp";
const SKIP_BAD_LINES: &str = "importtsv.skip.bad.lines";
const LOG_BAD_LINES: &str = "importtsv.log.bad.lines";
const SKIP_EMPTY: &str = "importtsv.skip.empty.columns";
const DRY_RUN: &str = "importtsv.dry.run";
const CREATE_TABLE: &str = "create.table";
pub(super) const KNOWN: [&str; 9] =
    [COLUMNS, SEPARATOR, BULK_OUTPUT, TIMESTAMP, SKIP_BAD_LINES, LOG_BAD_LINES, SKIP_EMPTY, DRY_RUN, CREATE_TABLE];

pub(super) struct Properties {
    pub(super) definitions: Definitions,
    columns: Columns,
    timestamp: Option<i64>,
}

impl Properties {
    /// `definitions` are what follows each `-D`.
    pub(super) fn new(definitions: &[String]) -> Result<Properties> {
        let properties = Definitions::new(definitions)?;
        properties.all().try_for_each(|(name, value)| check_property(name, value))?;
        let columns = properties.get(COLUMNS).ok_or_else(|| {
            Error::job("no columns are named").help(format!("pass -D{COLUMNS}=HBASE_ROW_KEY,family:qualifier,..."))
        })?;
        let unreadable = |_| Error::job(format!("-D{TIMESTAMP}: expected milliseconds since 1970"));
        let timestamp = properties.get(TIMESTAMP).map(|text| text.trim().parse()).transpose().map_err(unreadable)?;
        Ok(Properties { columns: Columns::parse(columns)?, timestamp, definitions: properties })
    }

    fn is_on(&self, name: &str) -> bool {
        self.definitions.get(name).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    pub(super) fn logs_bad_lines(&self) -> bool {
        self.is_on(LOG_BAD_LINES)
    }

    pub(super) fn is_dry_run(&self) -> bool {
        self.is_on(DRY_RUN)
    }

    pub(super) fn bulk_output(&self) -> Option<&str> {
        self.definitions.get(BULK_OUTPUT)
    }

    pub(super) fn may_create_table(&self) -> bool {
        self.definitions.get(CREATE_TABLE).is_none_or(|value| value.trim().eq_ignore_ascii_case("yes"))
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
        let separator = self.definitions.get(SEPARATOR).map_or("\t", InputSpec::unescape_separator);
        input.separator = Some(separator.into());
        input.fields = Some(self.columns.field_names());
        input.min_fields = Some(self.columns.min_fields());

        let mut map = MapSpec::new(MapperSpec::Expressions(self.columns.expressions(self.is_on(SKIP_EMPTY))));
        map.duplicates = self.definitions.duplicates()?;
        with_settings(Job::new(input, TableSpec::named(table), map)?, settings)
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
        _ if name.starts_with("importtsv.") && !KNOWN.contains(&name) => {
            Err(wrong("unknown option").help_if(did_you_mean(name, KNOWN)))
        }
        _ => Ok(()),
    }
}
