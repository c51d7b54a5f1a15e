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

pub use formulas::Formulas;
use hbulk_base::{Error, Result, Stage, Watch, caught};
use hbulk_fs::{Location, start_output};
use hbulk_hbase::Detail;
use part::Part;
use shape::Lines;
pub use spec::{Compression, Export, ExportFormat, Shape};
use value::Value;
pub use value::ValueType;

use crate::scan::{RegionCells, TableScan};

/// A column of the output.
struct Field {
    name: String,
    kind: ValueType,
}

/// What an export wrote.
pub(crate) struct Exported {
    pub(crate) files: u64,
    pub(crate) bytes: u64,
    /// With which Hive reads the files, if it can.
    pub(crate) statement: Option<String>,
}

impl Export {
    pub(crate) fn run(&self, scan: &TableScan, out: &Location, watch: &Watch) -> Result<Exported> {
        let output = start_output(out, self.overwrite)?;
        let published = caught(|| {
            let exported = self.write(scan, &*output, out, watch)?;
            watch.check_cancelled()?;
            if let Some(left) = output.publish()? {
                watch.note(format!("the export is complete, but {}", left.message()));
            }
            Ok(exported)
        });
        published.map_err(|error| error.after_cleanup(output.discard()))
    }

    fn write(
        &self,
        scan: &TableScan,
        output: &dyn hbulk_fs::Output,
        out: &Location,
        watch: &Watch,
    ) -> Result<Exported> {
        let lines = Lines::new(self, scan)?;
        let create = |number| Part::create(self, &lines.fields, output, number, out);
        let write_part = |number, cells: &mut RegionCells| {
            let mut part = None;
            lines.read(cells, |line| match &mut part {
                Some(part) => Part::write(part, line),
                None => part.insert(create(number)?).write(line),
            })?;
            part.map(Part::finish).transpose()
        };
        let by_region = scan.each_region(Stage::Scan, Detail::Values, |number, cells| {
            let written = write_part(number, cells);
            if written.as_ref().is_err_and(Error::is_passing) {
                output.take_back(&part::stem(number))?;
            }
            written
        })?;

        let mut parts: Vec<_> = by_region.into_iter().flatten().collect();
        if parts.is_empty() {
            // A reader still finds the header or the schema.
            parts.push(create(0)?.finish()?);
            watch.note("no cell was selected");
        } else {
            lines.unseen().for_each(|column| watch.note(format!("no row has the column {column}")));
        }
        let statement = if parts.iter().any(|part| part.misleads_hive) {
            watch.note(
                "some values have line ends, which Hive cannot read from CSV; for Hive, use the format hive or parquet",
            );
            None
        } else {
            Some(statement::create_table(&scan.table, &lines.fields, self.format, &out.uri()?))
        };
        Ok(Exported { files: parts.len() as u64, bytes: parts.iter().map(|part| part.bytes).sum(), statement })
    }
}
