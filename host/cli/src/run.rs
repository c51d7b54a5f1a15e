//! The commands that run for a while, with progress, a report and a summary.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;
use hbulk::{Engine, Environment, ImportTsv, Inert, Monitor, Options, Printable, Report};

use crate::args::{
    BuildArgs, CountArgs, ExportArgs, ImportArgs, ImportTsvArgs, LoadArgs, RunArgs, StatusArgs, VerifyArgs,
};
use crate::chart::RegionChart;
use crate::report::ReportFile;
use crate::say;
use crate::summary::{Goal, Summary};
use crate::watch::watch;

pub fn import(engine: &Engine, args: &ImportArgs) -> Result<()> {
    let options = args.importing.options();
    run(&args.importing.run, &options, Goal::Table, Monitor::new(), |monitor| {
        engine.import(&args.job.open()?, &options, monitor).map(drop)
    })
}

pub fn build(engine: &Engine, args: &BuildArgs) -> Result<()> {
    let mut options = args.run.options();
    args.mapping.apply(&mut options);
    (options.offline, options.allow) = (args.offline, args.allow.clone());
    run(&args.run, &options, Goal::Files(&args.out), Monitor::new(), |monitor| {
        engine.build(&args.job.open()?, &args.out, &options, monitor).map(drop)
    })
}

pub fn load(engine: &Engine, args: &LoadArgs) -> Result<()> {
    let mut options = args.run.options();
    args.staging.apply(&mut options);
    let table = args.target.table();
    run(&args.run, &options, Goal::Table, Monitor::new(), |monitor| {
        engine.load(&args.dir, table, &options, monitor).map(drop)
    })
}

pub fn import_tsv(mut environment: Environment, args: &ImportTsvArgs) -> Result<()> {
    let mut command = ImportTsv::new(&args.definitions, &args.table, &args.input)?;
    command.settings.clone_from(&args.settings);
    environment.zookeeper = environment.zookeeper.or_else(|| command.zookeeper());
    let options = args.importing.options();
    let goal = if command.is_dry_run() { Goal::Trial } else { command.bulk_output().map_or(Goal::Table, Goal::Files) };
    let monitor = match command.logs_bad_lines() {
        true => {
            Monitor::new().on_reject(|bad| say(format_args!("{}:{}: {}", Inert(bad.file), bad.line, Inert(bad.reason))))
        }
        false => Monitor::new(),
    };
    run(&args.importing.run, &options, goal, monitor, |monitor| {
        Engine::new(environment).import_tsv(&command, &options, monitor).map(drop)
    })
}

pub fn verify(engine: &Engine, args: &VerifyArgs) -> Result<()> {
    let (table, options) = (args.target.table(), args.run.options());
    run(&args.run, &options, Goal::Check, Monitor::new(), |monitor| {
        engine.verify(&args.dir, table, &options, monitor)?.outcome()
    })
}

pub fn export(engine: &Engine, args: &ExportArgs) -> Result<()> {
    let (export, options) = (args.export()?, args.reading.options());
    let report = run(&args.reading.run, &options, Goal::Export(&export.out), Monitor::new(), |monitor| {
        engine.export(&export, &options, monitor)
    })?;
    if let Some(statement) = report.statement {
        writeln!(std::io::stdout(), "{statement}")?;
    }
    Ok(())
}

pub fn count(engine: &Engine, CountArgs { table, by_column, reading }: &CountArgs) -> Result<()> {
    let options = reading.options();
    let count = run(&reading.run, &options, Goal::Count, Monitor::new(), |monitor| {
        engine.count(table, &reading.selection.selection(), *by_column, &options, monitor)
    })?;
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    if !by_column {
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
    let (loads, mut out) = (engine.unfinished(args.dir.as_deref(), &options)?, std::io::stdout().lock());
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
        writeln!(out, "{}: {progress}; {}", Inert(&load.table), Inert(&state))?;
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

fn run<T: Send>(
    args: &RunArgs,
    options: &Options,
    goal: Goal,
    monitor: Monitor,
    work: impl FnOnce(&Monitor) -> hbulk::Result<T> + Send,
) -> Result<T> {
    // A wrong path must show before the table changes.
    let report_file =
        args.report.as_ref().map(|path| ReportFile::create(path, options.rejects.as_deref())).transpose()?;
    let start = Instant::now();
    let outcome = watch(&monitor, !args.quiet, work)?;
    let (report, elapsed) = (monitor.report(), start.elapsed());
    // The exit status speaks of the table, which this no longer changes.
    if let Some(Err(error)) = report_file.map(|file| file.write(&report, outcome.as_ref().err(), elapsed)) {
        say(format_args!("warning: cannot write the report: {error}"));
    }
    say_notes(&report);
    if let Some(regions) = &report.crowded_regions {
        say("warning: the keys crowd into few regions, whose servers will take most of the load");
        say(RegionChart(regions));
        say(
            "  = for a new table, use splits = \"auto\"; else start the key with a hash, such as substr(md5(id), 1, 4)",
        );
    }
    if let Some(snapshot) = &report.snapshot {
        let table = &report.table;
        say(format_args!(
            "to go back to the table as it was, run in the HBase shell:\n  disable '{table}'; restore_snapshot '{snapshot}'; enable '{table}'"
        ));
    }
    if outcome.is_ok() && !args.quiet {
        say(Summary { report: &report, elapsed, goal });
    }
    Ok(outcome?)
}

/// The mapper's log, and then the notes.
pub fn say_notes(report: &Report) {
    const MAX_LOG_LINES: usize = 100;
    if let Some(mapper) = &report.mapper {
        mapper.log.lines().take(MAX_LOG_LINES).for_each(|line| say(format_args!("mapper: {}", Inert(line))));
        if mapper.log_is_cut || mapper.log.lines().count() > MAX_LOG_LINES {
            say("note: the mapper printed more than is shown");
        }
    }
    report.notes.iter().for_each(|note| say(format_args!("note: {}", Inert(note))));
}
