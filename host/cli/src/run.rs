//! A command that runs for a while, with progress, a report and a summary.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use hbulk::api::Request;
use hbulk::{Engine, Inert, Monitor, Options, Report, TableReport};

use crate::args::RunArgs;
use crate::chart::RegionChart;
use crate::exit::say;
use crate::flags::Flags;
use crate::report::ReportFile;
use crate::summary::{Failure, Goal, Summary};
use crate::watch::watch;

pub struct Run {
    pub monitor: Monitor,
    pub flags: Flags,
    report_file: Option<ReportFile>,
    /// For a run whose job cannot be read.
    job: Option<String>,
    is_quiet: bool,
    start: Instant,
}

impl Run {
    /// A wrong path for the report must show before the table changes.
    pub fn new(engine: &Engine, args: &RunArgs, options: &Options) -> Result<Run> {
        let report_file = args
            .report
            .as_ref()
            .map(|path| ReportFile::create(engine, path, options.rejects.as_deref()))
            .transpose()?;
        Ok(Run {
            monitor: Monitor::new(),
            flags: Flags::Own,
            report_file,
            job: None,
            is_quiet: args.quiet,
            start: Instant::now(),
        })
    }

    pub fn of_job(self, file: &Path) -> Run {
        Run { job: Some(file.to_string_lossy().into_owned()), ..self }
    }

    /// Whether the report is to be all that goes there.
    pub fn has_stdout(&self) -> bool {
        matches!(self.report_file, Some(ReportFile::Stdout))
    }

    /// A request that could not be made fails as any other does, so that it gets its report.
    pub fn call<R: Request>(&self, engine: &Engine, request: hbulk::Result<R>) -> Result<hbulk::Result<R::Reply>> {
        match request {
            Ok(request) => watch(engine, request, &self.monitor, !self.is_quiet),
            Err(error) => Ok(Err(error)),
        }
    }

    pub fn end<T>(self, outcome: hbulk::Result<T>, goal: Goal) -> Result<T> {
        let mut report = self.monitor.report();
        report.job = report.job.or(self.job);
        let elapsed = self.start.elapsed();
        // The exit status speaks of the table, which this no longer changes.
        if let Some(file) = self.report_file
            && let Err(error) = file.write(&report, outcome.as_ref().err(), self.flags, elapsed)
        {
            say(format_args!("warning: cannot write the report: {error:#}"));
        }
        say_notes(&report);
        report.tables.iter().for_each(say_advice);
        match &outcome {
            _ if self.is_quiet => {}
            Ok(_) => say(Summary { report: &report, elapsed, goal }),
            Err(error) => say(Failure { report: &report, elapsed, kind: error.kind() }),
        }
        Ok(outcome?)
    }
}

fn say_advice(report: &TableReport) {
    let table = &report.table;
    if let Some(regions) = &report.crowded_regions {
        say(format_args!(
            "warning: the keys crowd into few regions of {table}, whose servers will take most of the load"
        ));
        say(RegionChart(regions));
        say(
            "  = for a new table, use splits = \"auto\"; else start the key with a hash, such as substr(md5(id), 1, 4)",
        );
    }
    if let Some(snapshot) = &report.snapshot {
        say(format_args!(
            "to go back to the table as it was, run in the HBase shell:\n  disable '{table}'; restore_snapshot '{snapshot}'; enable '{table}'"
        ));
    }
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
