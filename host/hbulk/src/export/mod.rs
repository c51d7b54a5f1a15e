//! Writes a table's cells as files that Hive reads: one part for each region, or each piece of a large one.
//!
//! `passing` applies what `computed` works out. `shape` or `phoenix` turns cells into lines of typed values, and `text` or `parquet`
//! turns those into bytes.

mod cell_text;
mod computed;
mod formulas;
mod parquet;
mod part;
mod passing;
mod phoenix;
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
use part::{Finished, Part};
use passing::Passing;
use phoenix::{Opened, PhoenixLines};
use shape::Lines;
pub use spec::{Compression, Export, ExportFormat, Shape};
use value::Value;
pub use value::ValueType;

use crate::connections::Connections;
use crate::options::Options;
use crate::report::Report;
use crate::scan::{CellSource, PartCells, Selection, Starts, TableScan};

/// A column of the output.
#[derive(Clone)]
struct Field {
    name: String,
    /// Of a list, these two are about its items.
    kind: ValueType,
    has_micros: bool,
    is_list: bool,
}

impl Field {
    fn new(name: &str, kind: ValueType) -> Field {
        Field { name: name.into(), kind, has_micros: false, is_list: false }
    }
}

/// Where the cells come from, and where their files go.
struct Transfer<'a> {
    export: &'a Export,
    scan: &'a TableScan<'a>,
    output: &'a dyn hbulk_fs::Output,
    out: &'a Location,
    watch: &'a Watch,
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
        let watch = &watch.at_rate(options.rate.or(self.rate));
        let open = |selection: &Selection| CellSource::open(connections, &self.table, selection, &options.allow);
        let (source, phoenix, computed) = match phoenix::open(self, connections, &open, watch)? {
            Opened::Phoenix(source, table) => (source, Some(table), None),
            Opened::Other(source) => {
                self.check_types()?;
                let computed = Computed::of(self)?;
                let selection = computed.as_ref().map_or(self.selection.clone(), |it| it.to_read(&self.selection));
                let source = source.filter(|source| source.selection == selection);
                (source.map_or_else(|| open(&selection), Ok)?, None, computed)
            }
        };
        let lines = phoenix.as_ref().map(|table| PhoenixLines::new(self, table)).transpose()?;
        let scan = TableScan::new(source, options.threads.get(), watch);
        let exported = self.publish(&scan, &connections.storage.locate(&self.out)?, watch, |transfer| match &lines {
            Some(lines) => transfer.write_phoenix(lines),
            None => transfer.write_cells(computed.as_ref()),
        });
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
        out: &Location,
        watch: &Watch,
        write: impl FnOnce(&Transfer) -> Result<Exported>,
    ) -> Result<Exported> {
        let output = start_output(out, self.overwrite)?;
        let published = caught(|| {
            let exported = write(&Transfer { export: self, scan, output: &*output, out, watch })?;
            watch.check_cancelled()?;
            if let Some(left) = output.publish()? {
                watch.note(format!("the export is complete, but {}", left.message()));
            }
            Ok(exported)
        });
        published.map_err(|error| error.after_cleanup(output.discard()))
    }
}

impl Transfer<'_> {
    fn write_cells(&self, computed: Option<&Computed>) -> Result<Exported> {
        let Transfer { export, watch, .. } = *self;
        let lines = Lines::new(export, self.scan, computed)?;
        let (passed_rows, passed_cells) = (AtomicU64::new(0), AtomicU64::new(0));
        let parts = self.each_part(|number, cells| {
            if export.shape == Shape::Cells && export.format != ExportFormat::Parquet && computed.is_none() {
                let create = || self.create(&lines.fields, number);
                return write_cells_as_text(cells, &lines, create)?.map(Part::finish).transpose();
            }
            let mut part = None;
            let write = |line: &[Value]| self.write_line(&mut part, &lines.fields, number, line);
            let Some(computed) = computed else {
                lines.read(cells, write)?;
                return part.map(Part::finish).transpose();
            };
            let mut passing = Passing::new(cells, computed, &export.selection, &passed_rows)?;
            lines.read(&mut passing, write)?;
            let finished = part.map(Part::finish).transpose()?;
            passed_rows.fetch_add(passing.rows, Ordering::Relaxed);
            passed_cells.fetch_add(passing.cells_given, Ordering::Relaxed);
            Ok(finished)
        })?;

        for column in computed.iter().flat_map(|computed| computed.unseen()) {
            watch.note(format!("no row has the column {column}"));
        }
        if !parts.is_empty() {
            lines.unseen().for_each(|column| watch.note(format!("no row has the column {column}")));
        }
        let passed = computed.map(|_| (passed_rows.into_inner(), passed_cells.into_inner()));
        Ok(Exported { passed, ..self.finish(parts, &lines.fields)? })
    }

    fn write_phoenix(&self, lines: &PhoenixLines) -> Result<Exported> {
        let parts = self.each_part(|number, cells| {
            let mut part = None;
            lines.read(cells, |line| self.write_line(&mut part, &lines.fields, number, line))?;
            part.map(Part::finish).transpose()
        })?;
        lines.note_strays(self.watch);
        self.finish(parts, &lines.fields)
    }

    /// `write` gives `None` for a part with no line.
    fn each_part(
        &self,
        write: impl Fn(usize, &mut PartCells) -> Result<Option<Finished>> + Sync,
    ) -> Result<Vec<Finished>> {
        let by_region = self.scan.each_part(Stage::Scan, Detail::Values, |number, cells| {
            let written = write(number, cells);
            if written.as_ref().is_err_and(Error::is_passing) {
                self.output.take_back(&part::stem(number))?;
            }
            written
        })?;
        Ok(by_region.into_iter().flatten().collect())
    }

    fn create<'p>(&'p self, fields: &'p [Field], number: usize) -> Result<Part<'p>> {
        Part::create(self.export, fields, self.output, number, self.out)
    }

    /// The first line creates the part.
    #[inline]
    fn write_line<'p>(
        &'p self,
        part: &mut Option<Part<'p>>,
        fields: &'p [Field],
        number: usize,
        line: &[Value],
    ) -> Result<()> {
        match part {
            Some(part) => part.write(line),
            None => part.insert(self.create(fields, number)?).write(line),
        }
    }

    fn finish(&self, mut parts: Vec<Finished>, fields: &[Field]) -> Result<Exported> {
        if parts.is_empty() {
            // A reader still finds the header or the schema.
            parts.push(self.create(fields, 0)?.finish()?);
            self.watch.note("no cell was selected");
        }
        let statement = if parts.iter().any(|part| part.misleads_hive) {
            self.watch.note(
                "some values have line ends, which Hive cannot read from CSV; for Hive, use the format hive or parquet",
            );
            None
        } else {
            let name = self.scan.source.table().map_or("exported".into(), ToString::to_string);
            Some(statement::create_table(&name, fields, self.export.format, &self.out.uri()?))
        };
        Ok(Exported {
            files: parts.len() as u64,
            bytes: parts.iter().map(|part| part.bytes).sum(),
            passed: None,
            statement,
        })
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
