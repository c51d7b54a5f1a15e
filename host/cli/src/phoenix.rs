//! `phoenix`: does what Phoenix's CsvBulkLoadTool would.

use std::collections::HashSet;
use std::ffi::OsString;

use hbulk::api::Import;
use hbulk::{
    BinaryText, Engine, Environment, Error, Format, InputSpec, Job, MapSpec, MapperSpec, MaxErrors, Monitor,
    PhoenixColumns, Quote, Result, Spelling, TableSpec, TextDialect,
};
use hbulk_expr::quote_name;

use crate::args::{BinaryEncoding, PhoenixArgs};
use crate::flags::Flags;
use crate::hadoop::{Definitions, locate_input, with_port, with_settings};
use crate::run::Run;
use crate::summary::Goal;

/// They change how the tool reads a time.
const OF_TIMES: [&str; 4] = [
    "phoenix.query.dateFormat",
    "phoenix.query.timeFormat",
    "phoenix.query.timestampFormat",
    "phoenix.query.dateFormatTimeZone",
];

/// The tool has two long options with one dash, which would be read as short ones with a value.
pub fn with_usual_dashes(arguments: &[OsString]) -> impl Iterator<Item = OsString> {
    let command = arguments.iter().position(|argument| argument == "phoenix").unwrap_or(usize::MAX);
    arguments.iter().enumerate().map(move |(place, argument)| match argument.to_str() {
        Some(long @ ("-it" | "-corruptindexes")) if place > command => format!("-{long}").into(),
        _ => argument.clone(),
    })
}

pub fn run(mut environment: Environment, args: &PhoenixArgs) -> anyhow::Result<()> {
    let definitions = Definitions::new(&args.definitions)?;
    let given = args.quorum.as_ref().or(environment.zookeeper.as_ref());
    environment.zookeeper = given.map(|text| quorum(text)).transpose()?.or_else(|| definitions.zookeeper());
    let engine = Engine::new(environment);
    let mut options = args.importing.options();
    options.max_errors = options.max_errors.or(args.ignore_errors.then_some(MaxErrors::Count(u64::MAX)));
    if let Some(dir) = &args.output {
        options.staging = Some(engine.as_in_hadoop(dir)?);
    }
    let mut run = Run::new(&engine, &args.importing.run, &options)?;
    run.flags = Flags::Phoenix;
    let job = job_of(&engine, args, &definitions, &run.monitor);
    let outcome = run.call(&engine, job.map(|job| Import { job, options }))?;
    run.end(outcome, Goal::Table).map(drop)
}

/// Phoenix has one port for all hosts, and a colon before the parent node.
fn quorum(text: &str) -> Result<String> {
    let text = text.replace(r"\:", ":").replace("::/", "/").replace(":/", "/");
    let (servers, parent) = text.split_at(text.find('/').unwrap_or(text.len()));
    if parent.contains(':') || text.contains('@') {
        return Err(Error::job("-z: hbulk takes no principal here").help("leave it out, and pass --keytab FILE"));
    }
    let port = servers.rsplit_once(':').map(|(_, port)| port).filter(|port| port.parse::<u16>().is_ok());
    Ok(with_port(servers, port) + parent)
}

fn job_of(engine: &Engine, args: &PhoenixArgs, definitions: &Definitions, monitor: &Monitor) -> Result<Job> {
    if args.index_table.is_some() {
        return Err(Error::job("-it: hbulk fills a table and all its indexes together, so that they agree")
            .help("leave it out; to fill only an index, run ALTER INDEX ... REBUILD in Phoenix"));
    }
    if args.corruptindexes {
        monitor.note("-corruptindexes is not needed: a table may have rows, and a load that would leave an index wrong is refused");
    }
    check_times(engine, definitions)?;
    definitions.note_ignored(&OF_TIMES, monitor);
    let table = table_name(args);
    let columns = match &args.import_columns {
        Some(list) => list.split(',').map(|name| name.trim().replace('"', "")).collect(),
        None => engine.phoenix_columns(&table)?,
    };
    let fields = field_names(&columns);

    let mut map = PhoenixColumns::default();
    let wanted = columns.into_iter().zip(&fields).filter(|(column, _)| !column.is_empty());
    map.columns = wanted.map(|(column, field)| (column, quote_name(field))).collect();
    map.columns.push((PhoenixColumns::OTHERS.into(), PhoenixColumns::LEFT_OUT.into()));
    let binary = match args.binary_encoding {
        BinaryEncoding::Base64 => BinaryText::Base64,
        BinaryEncoding::Ascii => BinaryText::Text,
        BinaryEncoding::Hex => BinaryText::Hex,
    };
    map.spelling = Spelling { binary: Some(binary), array_separator: Some(args.array_delimiter.clone()) };
    let mut map = MapSpec::new(MapperSpec::Phoenix(map));
    map.duplicates = definitions.duplicates()?;

    let mut input = csv_input(args)?;
    input.fields = Some(fields);
    for path in split_paths(&args.input) {
        input.paths.push(locate_input(engine, path, monitor)?.0);
    }
    with_settings(Job::new(input, TableSpec::named(table), map)?, &args.settings)
}

fn check_times(engine: &Engine, definitions: &Definitions) -> Result<()> {
    for name in OF_TIMES {
        let value = definitions.get(name).map(String::from).or(engine.site_setting(name)?);
        if let Some(value) = value.filter(|value| !["", "GMT", "UTC"].contains(&value.trim())) {
            return Err(Error::job(format!("{name} is {value}, and this command reads only ISO times, in UTC"))
                .help("write a job file, with timezone in [map] or to_timestamp(FIELD, PATTERN) in [map.columns]")
                .help(format!("if the times are ISO and in UTC, pass -D{name}=")));
        }
    }
    Ok(())
}

fn table_name(args: &PhoenixArgs) -> String {
    let whole = args.schema.iter().filter(|schema| !schema.is_empty()).chain([&args.table]);
    let in_sql = |name: &str| if name.contains('"') { name.replace('"', "") } else { name.to_uppercase() };
    whole.flat_map(|name| name.split('.')).map(in_sql).collect::<Vec<_>>().join(".")
}

/// Those of the columns, as far as they differ in more than letter case.
fn field_names(columns: &[String]) -> Vec<String> {
    let mut seen = HashSet::from([String::new()]);
    let name = |(column, number): (&String, usize)| match seen.insert(column.to_lowercase()) {
        true => column.clone(),
        false => format!("field {number}"),
    };
    columns.iter().zip(1..).map(name).collect()
}

fn csv_input(args: &PhoenixArgs) -> Result<InputSpec> {
    let mark = |flag: &str, text: &str| match *text.as_bytes() {
        [] => Ok(None),
        [mark] | [b'\\', mark @ (b'"' | b'\'')] => Ok(Some(mark)),
        _ => Err(Error::job(format!("{flag}: expected one ASCII character, or an empty one for none"))),
    };
    let mut input = InputSpec::default();
    input.format = Some(Format::Csv);
    input.separator = Some(InputSpec::unescape_separator(&args.delimiter).into());
    input.quote = mark("-q", &args.quote)?.map_or(Quote::Off, Quote::Mark);
    input.escape = mark("-e", &args.escape)?;
    input.dialect = input.escape.map(|_| TextDialect::Phoenix);
    input.skip_lines = Some(args.skip_header.into());
    Ok(input)
}

/// A comma between braces belongs to a glob.
fn split_paths(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |mark| {
        depth += i32::from(mark == '{') - i32::from(mark == '}');
        mark == ',' && depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quorum_is_read_as_phoenix_spells_it() {
        for (given, meant) in [
            ("a,b:2182:/hbase-secure", "a:2182,b:2182/hbase-secure"),
            (r"a\:1,b\:2::/h", "a:1,b:2/h"),
            ("a:1,b:2/h", "a:1,b:2/h"),
            ("a", "a"),
        ] {
            assert_eq!(quorum(given).unwrap(), meant);
        }
        assert!(quorum("a:2181:/hbase:etl@REALM:/etc/etl.keytab").is_err());
    }
}
