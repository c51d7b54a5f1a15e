//! Writes a table's cells as files that Hive reads: one part for each region, or each piece of a large one.
//!
//! `passing` applies what `computed` works out. `shape` turns cells into lines of typed values, and `text` or `parquet`
//! turns those into bytes.

mod cell_text;
mod computed;
mod formulas;
mod parquet;
mod part;
mod passing;
mod shape;
mod spec;
mod statement;
mod text;
mod value;

use std::sync::atomic::{AtomicU64, Ordering};

use cell_text::CellText;
use computed::Computed;
pub use formulas::Formulas;
use hbulk_base::{Error, Result, Stage, Watch, caught};
use hbulk_fs::{Location, start_output};
use hbulk_hbase::Detail;
use part::Part;
use passing::Passing;
use shape::Lines;
pub use spec::{Compression, Export, ExportFormat, Shape};
use value::Value;
pub use value::ValueType;

use crate::connections::Connections;
use crate::options::Options;
use crate::report::Report;
use crate::scan::{CellSource, PartCells, Starts, TableScan};

/// A column of the output.
struct Field {
    name: String,
    kind: ValueType,
}

/// What an export wrote.
struct Exported {
    files: u64,
    bytes: u64,
    /// Rows and cells, if not all that were read.
    passed: Option<(u64, u64)>,
    /// With which Hive reads the files, if it can.
    statement: Option<String>,
}

impl Export {
    pub(crate) fn run(
        &self,
        connections: &Connections,
        options: &Options,
        watch: &Watch,
        report: &mut Report,
    ) -> Result<()> {
        self.check()?;
        let computed = Computed::of(self)?;
        let selection =
            computed.as_ref().map_or_else(|| self.selection.clone(), |computed| computed.to_read(&self.selection));
        let watch = &watch.at_rate(options.rate.or(self.rate));
        let source = CellSource::open(connections, &self.table, &selection, &options.allow)?;
        let scan = TableScan::new(source, options.threads.get(), watch);
        let exported = self.publish(&scan, computed.as_ref(), &connections.storage.locate(&self.out)?, watch);
        report.add_scan(&scan);
        let Exported { files, bytes, passed, statement } = exported?;
        (report.rows, report.cells) = passed.unwrap_or((report.rows, report.cells));
        report.files = files;
        report.bytes = bytes;
        report.statement = statement;
        Ok(())
    }

    fn publish(
        &self,
        scan: &TableScan,
        computed: Option<&Computed>,
        out: &Location,
        watch: &Watch,
    ) -> Result<Exported> {
        let output = start_output(out, self.overwrite)?;
        let published = caught(|| {
            let exported = self.write(scan, computed, &*output, out, watch)?;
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
        computed: Option<&Computed>,
        output: &dyn hbulk_fs::Output,
        out: &Location,
        watch: &Watch,
    ) -> Result<Exported> {
        let lines = Lines::new(self, scan, computed)?;
        let create = |number| Part::create(self, &lines.fields, output, number, out);
        let (passed_rows, passed_cells) = (AtomicU64::new(0), AtomicU64::new(0));
        let write_part = |number, cells: &mut PartCells| {
            if self.shape == Shape::Cells && self.format != ExportFormat::Parquet && computed.is_none() {
                return write_cells_as_text(cells, &lines, || create(number))?.map(Part::finish).transpose();
            }
            let mut part = None;
            let write = |line: &[Value]| match &mut part {
                Some(part) => Part::write(part, line),
                None => part.insert(create(number)?).write(line),
            };
            let Some(computed) = computed else {
                lines.read(cells, write)?;
                return part.map(Part::finish).transpose();
            };
            let mut passing = Passing::new(cells, computed, &self.selection, &passed_rows)?;
            lines.read(&mut passing, write)?;
            let finished = part.map(Part::finish).transpose()?;
            passed_rows.fetch_add(passing.rows, Ordering::Relaxed);
            passed_cells.fetch_add(passing.cells_given, Ordering::Relaxed);
            Ok(finished)
        };
        let by_region = scan.each_part(Stage::Scan, Detail::Values, |number, cells| {
            let written = write_part(number, cells);
            if written.as_ref().is_err_and(Error::is_passing) {
                output.take_back(&part::stem(number))?;
            }
            written
        })?;

        for column in computed.iter().flat_map(|computed| computed.unseen()) {
            watch.note(format!("no row has the column {column}"));
        }
        let passed = computed.map(|_| (passed_rows.into_inner(), passed_cells.into_inner()));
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
            let name = scan.source.table().map_or("exported".into(), ToString::to_string);
            Some(statement::create_table(&name, &lines.fields, self.format, &out.uri()?))
        };
        Ok(Exported { files: parts.len() as u64, bytes: parts.iter().map(|part| part.bytes).sum(), passed, statement })
    }
}

/// The usual export, in less time than its lines would take one by one. `None` if there is no cell.
fn write_cells_as_text<'a>(
    cells: &mut PartCells,
    lines: &Lines,
    create: impl Fn() -> Result<Part<'a>>,
) -> Result<Option<Part<'a>>> {
    let mut part = None;
    let mut text = CellText::default();
    cells.each(
        #[inline(always)]
        |cell, _, starts| {
            let part = match &mut part {
                Some(part) => part,
                None => part.insert(create()?),
            };
            let decode = |field, bytes| lines.decode(cell, field, bytes);
            part.write_text(|writer| text.write(cell, starts > Starts::Column, decode, writer))
        },
    )?;
    Ok(part)
}
