//! Writes the lines of each part of a source into a file of its own.

use std::sync::atomic::{AtomicU64, Ordering};

use hbulk_base::{Error, Result, Stage, Watch};
use hbulk_fs::Location;
use hbulk_hbase::Detail;

use super::cell_text::CellText;
use super::computed::Computed;
use super::part::{self, Finished, Part};
use super::passing::Passing;
use super::phoenix::PhoenixLines;
use super::shape::Lines;
use super::{Export, ExportFormat, Field, Shape, Value, statement};
use crate::scan::{PartCells, Starts, TableScan};

/// Where the cells come from, and where their files go.
pub(super) struct Transfer<'a> {
    pub(super) export: &'a Export,
    pub(super) scan: &'a TableScan<'a>,
    pub(super) output: &'a dyn hbulk_fs::Output,
    pub(super) out: &'a Location,
    pub(super) watch: &'a Watch,
}

/// What an export wrote.
pub(super) struct Exported {
    pub(super) files: u64,
    pub(super) bytes: u64,
    /// Rows and cells, if not all that were read.
    pub(super) passed: Option<(u64, u64)>,
    /// With which Hive reads the files, if it can.
    pub(super) statement: Option<String>,
}

impl Transfer<'_> {
    pub(super) fn write_cells(&self, computed: Option<&Computed>) -> Result<Exported> {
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

    pub(super) fn write_phoenix(&self, lines: &PhoenixLines) -> Result<Exported> {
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
