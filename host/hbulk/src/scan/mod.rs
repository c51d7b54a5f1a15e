//! Reads cells back: from HFiles, merged, or from a table.

mod count;
mod regions;
mod selection;

pub use count::{ColumnCount, Count};
pub(crate) use count::{count_by_column, count_rows};
use hbulk_base::Result;
use hbulk_fs::Location;
use hbulk_hbase::{Rows, Scanner, TableName, open_regions};
use hbulk_hfile::{Cell, CellKind};
use hbulk_store::{HFiles, Merged};
use hbulk_table::as_file_cell;
use hbulk_wire::is_same;
pub(crate) use regions::{RegionCells, TableScan};
pub use selection::{Column, Selection, Versions};

use crate::cluster::Cluster;
use crate::steady::{Shown, Steady};

/// Cells in HBase's order. Those of files, and of a raw scan, include delete markers and the cells that they hide.
pub struct Cells<'a> {
    source: Origin<'a>,
    selection: Selection,
    stop: Option<Vec<u8>>,
    /// How many rows have been started, and the last of them.
    rows: u64,
    row: Vec<u8>,
    /// The family and qualifier of the row's last put, and how many it has had.
    column: (Vec<u8>, Vec<u8>),
    puts: u64,
    is_over: bool,
}

enum Origin<'a> {
    Files(Merged),
    Table { scanner: Box<Scanner<'a>>, current: Option<hbulk_hbase::Cell>, steady: Box<Steady<'a>>, shown: Shown },
}

impl<'a> Cells<'a> {
    pub(crate) fn of_files(location: &Location, selection: &Selection) -> Result<Cells<'a>> {
        let (start, stop) = selection.rows();
        let files = HFiles::at(location)?.files;
        let merged = Merged::within(&files, &start, stop.as_deref(), &|family| selection.takes_family(family))?;
        Ok(Cells::new(Origin::Files(merged), selection))
    }

    pub(crate) fn of_table(cluster: &'a Cluster, table: &TableName, selection: &Selection) -> Result<Cells<'a>> {
        let range = selection.range();
        // A few rows seldom need more than one region, and the scanner looks up any other.
        let watched = if selection.max_rows.is_some() { Rows::only(&range.start) } else { range };
        let steady = Box::new(Steady::watch(&cluster.client, table, vec![watched])?);
        let regions = open_regions(&steady.regions);
        let scanner = Box::new(cluster.client.scan_among(table, &regions, selection.scan_of_all_versions()));
        Ok(Cells::new(Origin::Table { scanner, current: None, steady, shown: Shown::default() }, selection))
    }

    fn new(source: Origin<'a>, selection: &Selection) -> Cells<'a> {
        Cells {
            source,
            stop: selection.rows().1,
            selection: selection.clone(),
            rows: 0,
            row: Vec::new(),
            column: Default::default(),
            puts: 0,
            is_over: false,
        }
    }

    /// `None` after the last cell.
    #[inline]
    pub fn next_cell(&mut self) -> Result<Option<Cell<'_>>> {
        while !self.is_over {
            self.source.advance()?;
            let in_range = |cell: &Cell| self.stop.as_ref().is_none_or(|stop| *cell.row < **stop);
            let Some(cell) = self.source.current().filter(in_range) else { break };
            let starts_row = self.rows == 0 || !is_same(cell.row, &self.row);
            if starts_row && self.selection.max_rows == Some(self.rows) {
                break;
            }
            if !self.selection.takes(&cell) {
                continue;
            }
            if starts_row {
                cell.row.clone_into(&mut self.row);
                self.rows += 1;
                self.puts = 0;
            }
            if let Some(Versions(versions)) = self.selection.versions
                && cell.kind == CellKind::Put
            {
                if (cell.family, cell.qualifier) != (&self.column.0, &self.column.1) {
                    self.column = (cell.family.into(), cell.qualifier.into());
                    self.puts = 0;
                }
                self.puts += 1;
                if self.puts > versions.get().into() {
                    continue;
                }
            }
            return Ok(self.source.current());
        }
        if let Origin::Table { steady, .. } = &self.source
            && !self.is_over
        {
            steady.check_read()?;
        }
        self.is_over = true;
        Ok(None)
    }

    /// How many rows the cells so far are from.
    pub fn rows(&self) -> u64 {
        self.rows
    }
}

impl Origin<'_> {
    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        match self {
            Origin::Files(merged) => merged.advance(),
            Origin::Table { scanner, current, steady, shown } => {
                scanner.next_into(current)?;
                if let Some(cell) = current {
                    // It fails if the type is unknown.
                    as_file_cell(cell)?;
                    steady.show(shown, cell.family(), cell.row(), cell.timestamp);
                }
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn current(&self) -> Option<Cell<'_>> {
        match self {
            Origin::Files(merged) => merged.current(),
            Origin::Table { current, .. } => as_file_cell(current.as_ref()?).ok(),
        }
    }
}
