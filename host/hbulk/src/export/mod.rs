//! Writes a table's cells as files that Hive reads: one part for each region.
//!
//! `shape` turns cells into lines of typed values, and `text` or `parquet` turns those into bytes.

mod formulas;
mod parquet;
mod part;
mod shape;
mod spec;
mod statement;
mod text;
mod value;

use std::sync::atomic::{AtomicBool, Ordering};

pub use formulas::Formulas;
use hbulk_hbase::Detail;
use part::Part;
use shape::Lines;
pub use spec::{Compression, Export, ExportFormat, Shape};
use value::Value;
pub use value::ValueType;

use crate::scan::TableScan;
use crate::storage::{Draft, Location};
use crate::{Monitor, Result, Stage};

/// A column of the output.
struct Field {
    name: String,
    kind: ValueType,
}

impl Export {
    pub(crate) fn run(&self, scan: &TableScan, out: &Location, monitor: &Monitor) -> Result<()> {
        let draft = out.draft(self.overwrite)?;
        let published = self.write(scan, &*draft, out, monitor).and_then(|statement| {
            monitor.check_cancelled()?;
            if let Some(left) = draft.publish()? {
                monitor.note(format!("the export is complete, but {}", left.message()));
            }
            monitor.update(|report| report.statement = statement);
            Ok(())
        });
        published.map_err(|error| error.help_if(draft.discard().err().map(|left| left.message().to_owned())))
    }

    /// Gives the statement that reads the files, if one does.
    fn write(&self, scan: &TableScan, draft: &dyn Draft, out: &Location, monitor: &Monitor) -> Result<Option<String>> {
        let lines = Lines::new(self, scan)?;
        let create = |number| Part::create(self, &lines.fields, draft, number, out, monitor);
        let misleads_hive = AtomicBool::new(false);
        scan.each_region(Stage::Scan, Detail::Values, |number, cells| {
            let mut part = None;
            lines.read(cells, |line| match &mut part {
                Some(part) => Part::write(part, line),
                None => part.insert(create(number)?).write(line),
            })?;
            let Some(part) = part else { return Ok(()) };
            misleads_hive.fetch_or(part.would_mislead_hive(), Ordering::Relaxed);
            part.finish()
        })?;
        if monitor.report().files == 0 {
            // A reader still finds the header or the schema.
            create(0)?.finish()?;
            monitor.note("no cell was selected");
        } else {
            lines.unseen().for_each(|column| monitor.note(format!("no row has the column {column}")));
        }
        if misleads_hive.into_inner() {
            monitor.note(
                "some values have line ends, which Hive cannot read from CSV; for Hive, use --format hive or parquet",
            );
            return Ok(None);
        }
        Ok(Some(statement::create_table(&scan.table, &lines.fields, self.format, &out.uri()?)))
    }
}
