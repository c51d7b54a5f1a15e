//! `preview`: the first records beside their cells.

use std::io::{self, Write};

use anyhow::Result;
use hbulk::api::PreviewJob;
use hbulk::{Engine, Inert, KeyText, Monitor, Options, Outcome, Preview, PreviewedRecord, Report};
use indicatif::HumanCount;

use crate::args::PreviewArgs;
use crate::exit::say;
use crate::flags::Flags;
use crate::summary::counted;

pub fn preview(engine: &Engine, args: &PreviewArgs) -> Result<()> {
    let mut options = Options::default();
    args.mapping.apply(&mut options);
    options.offline = args.offline;
    options.mode = args.mode.into();
    options.allow.clone_from(&args.allow);
    let monitor = Monitor::new();
    let tried = engine.call(&PreviewJob { job: args.job.open(engine)?, count: args.count, options }, &monitor);
    crate::run::say_notes(&monitor.report());
    let Preview { records, examined, is_complete, rejected, filtered, mut faults, would_fail, .. } = tried?;
    let report = monitor.report();
    let mut out = io::stdout().lock();
    records.iter().try_for_each(|record| show(&mut out, record, &report))?;

    let extent = if is_complete { "all" } else { "the first" };
    say(format_args!(
        "tried {extent} {}: {} rejected, {} filtered",
        counted(examined, "record"),
        HumanCount(rejected),
        HumanCount(filtered)
    ));
    let last = faults.pop_if(|_| would_fail);
    let severity = if would_fail { "error" } else { "warning" };
    for fault in faults {
        say(format_args!("{severity}: {}", fault.worded(&Flags::Own)));
    }
    last.map_or(Ok(()), |fault| Err(fault.into()))
}

fn show(out: &mut impl Write, record: &PreviewedRecord, report: &Report) -> io::Result<()> {
    writeln!(out, "{}:{}  {}", Inert(&record.file), record.line, Inert(&record.text))?;
    match &record.outcome {
        Outcome::Filtered => writeln!(out, "  filtered")?,
        Outcome::Rejected(reason) => writeln!(out, "  rejected: {}", Inert(reason))?,
        Outcome::Cells(cells) => {
            for row in cells.chunk_by(|a, b| (&a.table, &a.row) == (&b.table, &b.row)) {
                let columns: Vec<_> =
                    row.iter().map(|cell| format!("{}:{}", cell.family, KeyText(&cell.qualifier))).collect();
                let width = columns.iter().map(|column| column.chars().count().min(40)).max().unwrap_or(0);
                let table = if report.tables.len() > 1 { format!("{} ", row[0].table) } else { String::new() };
                writeln!(out, "  {table}row {}", KeyText(&row[0].row))?;
                for (column, cell) in columns.iter().zip(row) {
                    writeln!(out, "    {column:width$}  {}", cell.content(report.timestamp))?;
                }
            }
        }
    }
    writeln!(out)
}
