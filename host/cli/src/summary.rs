//! What a run prints when it is done.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use hbulk::{ErrorKind, Inert, Report, Stage, StageTime, TableReport, instant};
use indicatif::HumanCount;

pub struct Summary<'a> {
    pub report: &'a Report,
    pub elapsed: Duration,
    pub goal: Goal<'a>,
}

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Table,
    Files(&'a str),
    Trial,
    Check,
    Export(&'a str),
    Count,
    Diff,
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Summary { report, elapsed, goal } = *self;
        let seconds = elapsed.as_secs_f64();
        let verified = report.verification.as_ref().map(|found| counted(found.expected, "cell"));
        let superseded = report.verification.as_ref().map_or(0, |found| found.superseded);
        let lost = match superseded {
            0 => String::new(),
            cells => format!("; {} lost to newer ones", counted(cells, "late cell")),
        };
        let (tables, s) = (names_of(report), if report.tables.len() > 1 { "" } else { "s" });
        match goal {
            Goal::Table if report.empty_input => {
                write!(
                    f,
                    "the input is empty, so {tables} {}",
                    if s.is_empty() { "are left as they were" } else { "is left as it was" }
                )?;
                return Subject(report).fmt(f);
            }
            Goal::Check if report.hidden_versions > 0 => {
                let held = verified.unwrap_or_default();
                let hidden = HumanCount(report.hidden_versions);
                return write!(
                    f,
                    "{tables} hold{s} the {held} that {} can keep; {hidden} older ones are hidden{lost}",
                    if s.is_empty() { "they" } else { "it" }
                );
            }
            Goal::Check => return write!(f, "{tables} hold{s} all {}{lost}", verified.unwrap_or_default()),
            Goal::Table if report.already_loaded => {
                write!(
                    f,
                    "{tables} already {} these files; nothing was done",
                    if s.is_empty() { "have" } else { "has" }
                )?;
                return Subject(report).fmt(f);
            }
            Goal::Count => {
                return write!(
                    f,
                    "{} in {}, counted in {seconds:.2} s",
                    counted(report.rows, "row"),
                    Inert(&report.table)
                );
            }
            Goal::Diff => {
                let is_same = report.comparison.as_ref().is_some_and(|found| found.is_same());
                let verdict = if is_same { "they are the same" } else { "they differ" };
                return write!(f, "{verdict}; {} compared in {seconds:.2} s", counted(report.cells, "cell"));
            }
            Goal::Export(out) => write!(f, "exported {} to {}", Inert(&report.table), Inert(out))?,
            Goal::Trial => write!(f, "a dry run for {tables}: nothing was kept")?,
            Goal::Files(out) => write!(f, "built {} for {tables}", Inert(out))?,
            Goal::Table => write!(
                f,
                "loaded {tables}{}",
                if report.table_created && report.tables.len() == 1 { ", a new table" } else { "" }
            )?,
        }
        writeln!(f, "{}", Subject(report))?;
        if report.records > 0 {
            let [records, accepted, rejected, filtered] =
                [report.records, report.accepted, report.rejected, report.filtered].map(HumanCount);
            writeln!(f, "  records  {records} ({accepted} accepted, {rejected} rejected, {filtered} filtered)")?;
        }
        write!(f, "  cells    {}", HumanCount(report.cells))?;
        if report.rows > 0 {
            write!(f, " in {}", counted(report.rows, "row"))?;
        }
        if report.duplicates > 0 {
            write!(f, ", after dropping {}", counted(report.duplicates, "duplicate"))?;
        }
        let files = HumanCount(report.files);
        let regions = counted(report.regions, "region");
        match report.stages.iter().any(|time| time.stage == Stage::Put) {
            true => writeln!(f, "\n  sent     as puts, to {regions}")?,
            false => writeln!(f, "\n  files    {files} for {regions}, {}", ByteSize(report.bytes))?,
        }
        for own in report.tables.iter().filter(|_| report.tables.len() > 1) {
            writeln!(f, "  table    {}", OneTable(own))?;
        }
        if report.hidden_versions > 0 {
            writeln!(
                f,
                "  hidden   {}, past the versions that the table keeps",
                counted(report.hidden_versions, "cell")
            )?;
        }
        if let Some(rows) = report.removed_rows {
            writeln!(f, "  removed  {}, and every old cell of the others", counted(rows, "row"))?;
        }
        verified.map_or(Ok(()), |cells| writeln!(f, "  verified {cells}{lost}"))?;
        if report.spills > 0 {
            writeln!(f, "  spilled  {}", ByteSize(report.spilled_bytes))?;
        }
        let spent = |times: &[StageTime]| times.iter().map(|time| time.seconds).sum::<f64>();
        let alike = report.stages.chunk_by(|a, b| a.stage == b.stage);
        let stages: Vec<_> = alike.map(|times| format!("{} {:.2}", name(times[0].stage), spent(times))).collect();
        write!(f, "  time     {seconds:.2} s ({})", stages.join(", "))?;
        let per_second = |amount: u64| (amount as f64 / seconds) as u64;
        match report.records {
            0 => write!(f, "\n  rate     {}/s", ByteSize(per_second(report.bytes))),
            records => {
                let records = HumanCount(per_second(records));
                let bytes = ByteSize(per_second(report.input_bytes));
                write!(f, "\n  rate     {records} records/s, {bytes}/s of input")
            }
        }
    }
}

/// What a run that has failed prints before its error.
pub struct Failure<'a> {
    pub report: &'a Report,
    pub elapsed: Duration,
    pub kind: ErrorKind,
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Failure { report, elapsed, kind } = *self;
        let kind = serde_json::to_value(kind).unwrap_or_default();
        write!(f, "failed after {:.2} s, with an error of the kind {kind}{}", elapsed.as_secs_f64(), Subject(report))?;
        if report.table.is_empty() { Ok(()) } else { write!(f, "\n  table    {}", Inert(&names_of(report))) }
    }
}

fn names_of(report: &Report) -> String {
    let names: Vec<_> = report.tables.iter().map(|own| own.table.as_str()).collect();
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => report.table.clone(),
    }
}

/// One of several.
struct OneTable<'a>(&'a TableReport);

impl fmt::Display for OneTable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let TableReport { table, table_created, cells, rows, accepted, .. } = self.0;
        write!(f, "{table}{}: {}", if *table_created { " (new)" } else { "" }, counted(*cells, "cell"))?;
        if *rows > 0 {
            write!(f, " in {}", counted(*rows, "row"))?;
        }
        if *accepted > 0 {
            write!(f, ", from {}", counted(*accepted, "record"))?;
        }
        Ok(())
    }
}

/// What tells one run in a log from the others. Each line starts with its line end.
struct Subject<'a>(&'a Report);

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const MAX_PATHS: usize = 3;
        let Report { job, input, input_files, input_bytes, timestamp, timestamp_range, .. } = self.0;
        if let Some(job) = job {
            write!(f, "\n  job      {}", Inert(job))?;
        }
        if !input.is_empty() {
            write!(f, "\n  input    {}", Inert(&input[..input.len().min(MAX_PATHS)].join(", ")))?;
        }
        if input.len() > MAX_PATHS {
            write!(f, " and {} more", input.len() - MAX_PATHS)?;
        }
        if *input_bytes > 0 {
            write!(f, " ({}, {})", counted(*input_files, "file"), ByteSize(*input_bytes))?;
        }
        match timestamp_range.or(timestamp.map(|only| [only; 2])) {
            Some([oldest, newest]) if oldest == newest => write!(f, "\n  dated    timestamp {}", instant(newest)),
            Some([oldest, newest]) => write!(f, "\n  dated    timestamps {} to {}", instant(oldest), instant(newest)),
            None => Ok(()),
        }
    }
}

fn name(stage: Stage) -> &'static str {
    match stage {
        Stage::Compile => "compile",
        Stage::Map => "read and map",
        Stage::Write => "write",
        Stage::Copy => "copy",
        Stage::Check => "check",
        Stage::Snapshot => "snapshot",
        Stage::Put => "put",
        Stage::Scan => "scan",
        Stage::Verify => "verify",
        Stage::Create => "create",
        _ => "load",
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
