//! The commands for writing a job: `init` and `preview`.

use std::io::{self, Write};

use anyhow::Result;
use hbulk::{Engine, Hints, Inert, Monitor, Options, Outcome, Preview, PreviewedRecord, readable};
use indicatif::HumanCount;

use crate::args::{InitArgs, PreviewArgs};
use crate::say;
use crate::summary::counted;

pub fn init(engine: &Engine, args: &InitArgs) -> Result<()> {
    let mut hints = Hints::default();
    (hints.table, hints.format, hints.encoding) = (args.table.clone(), args.format.clone(), args.encoding.clone());
    Ok(write!(io::stdout(), "{}", engine.suggest_job(&args.input, &hints)?)?)
}

pub fn preview(engine: &Engine, args: &PreviewArgs) -> Result<()> {
    let (mut options, monitor) = (Options::default(), Monitor::new());
    args.mapping.apply(&mut options);
    options.offline = args.offline;
    options.allow.clone_from(&args.allow);
    let tried = engine.preview(&args.job.open()?, args.count, &options, &monitor);
    crate::run::say_notes(&monitor.report());
    let Preview { records, examined, is_complete, rejected, filtered, mut faults, would_fail, .. } = tried?;
    let (report, mut out) = (monitor.report(), io::stdout().lock());
    records.iter().try_for_each(|record| show(&mut out, record, report.timestamp))?;

    let extent = if is_complete { "all" } else { "the first" };
    say(format_args!(
        "tried {extent} {}: {} rejected, {} filtered",
        counted(examined, "record"),
        HumanCount(rejected),
        HumanCount(filtered)
    ));
    let last = faults.pop_if(|_| would_fail);
    faults.iter().for_each(|fault| say(format_args!("{}: {fault}", if would_fail { "error" } else { "warning" })));
    last.map_or(Ok(()), |fault| Err(fault.into()))
}

fn show(out: &mut impl Write, record: &PreviewedRecord, usual_timestamp: Option<i64>) -> io::Result<()> {
    writeln!(out, "{}:{}  {}", Inert(&record.file), record.line, Inert(&record.text))?;
    match &record.outcome {
        Outcome::Filtered => writeln!(out, "  filtered")?,
        Outcome::Rejected(reason) => writeln!(out, "  rejected: {}", Inert(reason))?,
        Outcome::Cells(cells) => {
            for row in cells.chunk_by(|a, b| a.row == b.row) {
                let columns: Vec<_> =
                    row.iter().map(|cell| format!("{}:{}", cell.family, readable(&cell.qualifier))).collect();
                let width = columns.iter().map(|column| column.chars().count().min(40)).max().unwrap_or(0);
                writeln!(out, "  row {}", readable(&row[0].row))?;
                for (column, cell) in columns.iter().zip(row) {
                    writeln!(out, "    {column:width$}  {}", cell.content(usual_timestamp))?;
                }
            }
        }
    }
    writeln!(out)
}
