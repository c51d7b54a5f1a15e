//! `importtsv`: does what HBase's ImportTsv would. It writes HFiles to its `bulk.output`, or else fills the table.

mod columns;
mod properties;

use anyhow::Result;
use hbulk::api::{Build, Import};
use hbulk::{Engine, Environment, Error, ErrorKind, Inert, Job, Monitor, Rejected};
use properties::{KNOWN, Properties};

use crate::args::ImportTsvArgs;
use crate::exit::say;
use crate::flags::Flags;
use crate::hadoop::locate_input;
use crate::run::Run;
use crate::summary::Goal;

pub fn run(mut environment: Environment, args: &ImportTsvArgs) -> Result<()> {
    let properties = Properties::new(&args.definitions)?;
    environment.zookeeper = environment.zookeeper.or_else(|| properties.definitions.zookeeper());
    let engine = Engine::new(environment);
    let options = properties.options(args.importing.options());
    let mut run = Run::new(&engine, &args.importing.run, &options)?;
    run.flags = Flags::ImportTsv;
    if properties.logs_bad_lines() {
        let log = |bad: Rejected| say(format_args!("{}:{}: {}", Inert(bad.file), bad.line, Inert(bad.reason)));
        run.monitor = Monitor::new().on_reject(log);
    }

    let scratch = properties.is_dry_run().then(tempfile::tempdir).transpose()?;
    let (job, out) = match job_and_output(&engine, &properties, args, &run.monitor) {
        Ok(found) => found,
        Err(error) => return run.end(Err(error), Goal::Table),
    };
    let goal = match &out {
        _ if properties.is_dry_run() => Goal::Trial,
        Some(out) => Goal::Files(out),
        None => Goal::Table,
    };
    let outcome = match scratch.as_ref().map(|dir| dir.path().to_string_lossy().into_owned()).or(out.clone()) {
        Some(out) => run.call(&engine, Ok(Build { job, out, options }))?,
        None => run.call(&engine, Ok(Import { job, options }))?,
    };
    run.end(outcome, goal).map(drop)
}

/// As in Hadoop, a bare path is on the default file system, unless the input is only here.
fn job_and_output(
    engine: &Engine,
    properties: &Properties,
    args: &ImportTsvArgs,
    monitor: &Monitor,
) -> hbulk::Result<(Job, Option<String>)> {
    properties.definitions.note_ignored(&KNOWN, monitor);
    let (input, is_local) = locate_input(engine, &args.input, monitor)?;
    let locate = |out: &str| if is_local { Ok(out.into()) } else { engine.as_in_hadoop(out) };
    let out = properties.bulk_output().map(locate).transpose()?;
    let job = properties.job(&args.table, input, &args.settings)?;
    if !properties.may_create_table() && !engine.has_table(&job.table())? {
        let missing = Error::new(ErrorKind::Cluster, format!("table {} does not exist", job.table()));
        return Err(missing.help("create it, or leave out -Dcreate.table=no"));
    }
    Ok((job, out))
}
