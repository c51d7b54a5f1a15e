//! The commands that are one request each.

use std::io::Write;

use anyhow::Result;
use hbulk::api::{Build, CopyTable, CountRows, ExportTable, Import, Load, Verify};
use hbulk::{Engine, Inert, Options, Printable};

use crate::args::{BuildArgs, CopyArgs, CountArgs, ExportArgs, ImportArgs, LoadArgs, StatusArgs, VerifyArgs};
use crate::exit::{Usage, say};
use crate::run::Run;
use crate::summary::Goal;

pub fn import(engine: &Engine, args: &ImportArgs) -> Result<()> {
    let options = args.importing.options();
    let run = Run::new(engine, &args.importing.run, &options)?.of_job(&args.job.job);
    let outcome = run.call(engine, args.job.open(engine).map(|job| Import { job, options }))?;
    run.end(outcome, Goal::Table).map(drop)
}

pub fn build(engine: &Engine, args: &BuildArgs) -> Result<()> {
    let mut options = args.run.options();
    args.mapping.apply(&mut options);
    options.offline = args.offline;
    options.allow.clone_from(&args.allow);
    let run = Run::new(engine, &args.run, &options)?.of_job(&args.job.job);
    let outcome = run.call(engine, args.job.open(engine).map(|job| Build { job, out: args.out.clone(), options }))?;
    run.end(outcome, Goal::Files(&args.out)).map(drop)
}

pub fn load(engine: &Engine, args: &LoadArgs) -> Result<()> {
    let mut options = args.run.options();
    args.staging.apply(&mut options);
    let run = Run::new(engine, &args.run, &options)?;
    let request = Load { dir: args.dir.clone(), table: args.target.table(), options };
    let outcome = run.call(engine, Ok(request))?;
    run.end(outcome, Goal::Table).map(drop)
}

pub fn copy(engine: &Engine, args: &CopyArgs) -> Result<()> {
    let options = args.options();
    let run = Run::new(engine, &args.run, &options)?;
    let outcome = run.call(engine, Ok(CopyTable { copy: args.copy(), options }))?;
    run.end(outcome, Goal::Table).map(drop)
}

pub fn verify(engine: &Engine, args: &VerifyArgs) -> Result<()> {
    let mut options = args.run.options();
    options.allow.clone_from(&args.allow);
    let run = Run::new(engine, &args.run, &options)?;
    let request = Verify { dir: args.dir.clone(), table: args.target.table(), options };
    let verification = run.call(engine, Ok(request))?;
    run.end(verification.and_then(|found| found.outcome()), Goal::Check)
}

pub fn export(engine: &Engine, args: &ExportArgs) -> Result<()> {
    let export = args.export(engine)?;
    let out = export.out.clone();
    let options = args.reading.options();
    let run = Run::new(engine, &args.reading.run, &options)?;
    let outcome = run.call(engine, Ok(ExportTable { export, options }))?;
    let has_stdout = run.has_stdout();
    if let Some(statement) = run.end(outcome, Goal::Export(&out))?.statement
        && !has_stdout
    {
        writeln!(std::io::stdout(), "{statement}")?;
    }
    Ok(())
}

pub fn count(engine: &Engine, args: &CountArgs) -> Result<()> {
    let CountArgs { table, by_column, reading } = args;
    let options = reading.options();
    let run = Run::new(engine, &reading.run, &options)?;
    if *by_column && run.has_stdout() {
        return Err(Usage("--by-column prints to stdout, so give --report a file".into()).into());
    }
    let selection = reading.selection.selection();
    let outcome =
        run.call(engine, Ok(CountRows { table: table.clone(), selection, by_column: *by_column, options }))?;
    let has_stdout = run.has_stdout();
    let count = run.end(outcome, Goal::Count)?;
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    if !by_column && !has_stdout {
        writeln!(out, "{}", count.rows)?;
    }
    for column in &count.columns {
        writeln!(out, "{}:{}\t{}", Printable(&column.family), Printable(&column.qualifier), column.cells)?;
    }
    Ok(out.flush()?)
}

pub fn status(engine: &Engine, args: &StatusArgs) -> Result<()> {
    let mut options = Options::default();
    options.staging.clone_from(&args.staging);
    let loads = engine.unfinished(args.dir.as_deref(), &options)?;
    let mut out = std::io::stdout().lock();
    if args.json {
        return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&loads)?)?);
    }
    if loads.is_empty() {
        say("nothing is unfinished");
    }
    for load in loads {
        let progress = load.files.map_or("its files are not all written".into(), |files| {
            format!("{} of {files} files loaded", load.loaded_files)
        });
        let since = jiff::Timestamp::from_second(load.last_active_ms / 1000)?;
        let state = load.running.as_ref().map_or(format!("stopped at {since}"), |run| format!("running as {run}"));
        let tables = [std::slice::from_ref(&load.table), &load.other_tables].concat().join(", ");
        writeln!(out, "{}: {progress}; {}", Inert(&tables), Inert(&state))?;
        if load.running.is_none() {
            writeln!(
                out,
                "  to finish: {}",
                Inert(load.finish.as_deref().unwrap_or("run the command that began it again"))
            )?;
            writeln!(out, "  to remove: {}", Inert(&load.remove))?;
        }
    }
    Ok(())
}
