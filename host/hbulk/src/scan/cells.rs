//! One source from end to end, for whoever wants to see its cells.

use std::sync::Arc;

use hbulk_base::{Result, Watch};
use hbulk_hbase::{Detail, Rows, TableName, open_regions};
use hbulk_hfile::{Cell, CellKind};
use hbulk_store::{HFiles, Merged};
use hbulk_table::{Selection, Versions};

use super::find::{Found, Purpose, find};
use super::source::CellSource;
use super::stream::{Origin, Sight, Starts, Stream};
use crate::connections::Connections;
use crate::steady::Steady;

/// Cells in HBase's order. Those of plain HFiles, and of a raw scan, include delete markers and the cells that they hide.
pub struct Cells<'a> {
    stream: Stream<'a>,
    /// Of a table that is read through its servers.
    steady: Option<Arc<Steady<'a>>>,
    selection: Selection,
    /// How many rows have been started, and whether the next cell that is given starts one.
    rows: u64,
    starts_row: bool,
    /// The family and qualifier of the row's last put, and how many it has had.
    column: (Vec<u8>, Vec<u8>),
    puts: u64,
    is_over: bool,
}

impl<'a> Cells<'a> {
    pub(crate) fn open(connections: &'a Connections, name: &str, selection: &Selection) -> Result<Cells<'a>> {
        selection.check()?;
        let rows = selection.range();
        let stream = match find(connections, name, Purpose::Look)? {
            Found::Table(table) => return Cells::of_table(connections, &table, selection),
            Found::HFiles(location) => {
                let merged =
                    Merged::of_files(&HFiles::at(&location)?.files, &rows, &|family| selection.takes_family(family))?;
                Stream::unjudged(Origin::Files(merged), false)
            }
            found => {
                let source = CellSource::of(connections, name, found, selection, Purpose::Look)?;
                let sight = if selection.raw { Sight::Stored(Detail::Values) } else { Sight::Reader(Detail::Values) };
                let mut all_versions = selection.clone();
                all_versions.versions.get_or_insert(Versions::ALL);
                source.stream(&rows, &all_versions, sight, 1, &Watch::default())
            }
        };
        Ok(Cells::new(stream, None, selection))
    }

    fn of_table(connections: &'a Connections, table: &TableName, selection: &Selection) -> Result<Cells<'a>> {
        let client = &connections.cluster()?.client;
        let range = selection.range();
        // A few rows seldom need more than one region, and the scanner looks up any other.
        let watched = if selection.max_rows.is_some() { Rows::only(&range.start) } else { range };
        let steady = Arc::new(Steady::watch(client, table, vec![watched])?);
        let scanner = client.scan_among(table, &open_regions(&steady.regions), selection.scan_of_all_versions());
        Ok(Cells::new(Stream::unjudged(Origin::served(scanner, &steady), false), Some(steady), selection))
    }

    fn new(stream: Stream<'a>, steady: Option<Arc<Steady<'a>>>, selection: &Selection) -> Cells<'a> {
        Cells {
            stream,
            steady,
            selection: selection.clone(),
            rows: 0,
            starts_row: false,
            column: Default::default(),
            puts: 0,
            is_over: false,
        }
    }

    /// `None` after the last cell.
    #[inline]
    pub fn next_cell(&mut self) -> Result<Option<Cell<'_>>> {
        while !self.is_over {
            let Some((starts, cell)) = self.stream.advance()?.zip(self.stream.current()) else { break };
            self.starts_row |= starts == Starts::Row;
            let starts_row = self.starts_row;
            if starts_row && self.selection.max_rows == Some(self.rows) {
                break;
            }
            if !self.selection.takes(&cell) {
                continue;
            }
            if starts_row {
                self.starts_row = false;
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
            return Ok(self.stream.current());
        }
        if let Some(steady) = self.steady.as_ref().filter(|_| !self.is_over) {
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
