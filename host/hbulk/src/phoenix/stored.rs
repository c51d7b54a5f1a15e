//! Compares new cells with what an indexed Phoenix table has.
//!
//! Loaded cells pass by Phoenix's coprocessors, so nobody would remove the index's row for a value that they replace.

use std::collections::BTreeSet;

use hbulk_base::{Error, ErrorKind, KeyText, Result, Setting, Stage, Watch, try_map};
use hbulk_hbase::{Client, Detail, Scan, TableName};
use hbulk_hfile::{Cell, CellKind};
use hbulk_phoenix::Table;
use hbulk_phoenix_rows::RowReader;
use hbulk_sort::KeyRange;
use hbulk_table::{Manifest, rows_of};

use crate::resources::Resources;
use crate::steady::regions_of;
use crate::write::{Markers, Reader, SortedCells};

pub(super) struct Stored<'a> {
    pub(super) client: &'a Client,
    pub(super) resources: &'a Resources,
    pub(super) watch: &'a Watch,
    pub(super) cells: &'a SortedCells<'a>,
    pub(super) manifest: &'a Manifest,
}

impl Stored<'_> {
    /// A row may be new, or have the values that the table has in every column of an index.
    pub(super) fn check_rows(&self, table: &Table) -> Result<()> {
        let indexed: BTreeSet<_> = table.indexes.iter().flat_map(|index| index.sources.iter().copied()).collect();
        let indexed = Vec::from_iter(indexed.into_iter().filter(|&column| table.columns[column].family.is_some()));
        let scan = Scan { max_versions: Some(1), ..Scan::default() };
        self.in_ranges(&table.physical, scan, |range, stored| {
            let (new, old) = (RowReader::new(&table.layout), RowReader::new(&table.layout));
            let mut rows = Rows { table, indexed: &indexed, stored, key: Vec::new(), replaces_a_row: false, new, old };
            self.cells.read(range, |cell| rows.add(cell))?;
            rows.compare()
        })
    }

    /// A marker could hide a row in the table and not in an index, or the reverse.
    pub(super) fn check_markers(&self) -> Result<()> {
        let name = self.manifest.table.table_name()?;
        self.in_ranges(&name, Scan { raw: true, detail: Detail::Valueless, ..Scan::default() }, |range, stored| {
            let mut markers = Markers::new(stored);
            self.cells.read(range, |cell| {
                if cell.kind != CellKind::Put || markers.hiding(cell)?.is_empty() {
                    return Ok(());
                }
                let message = format!(
                    "row {} of {name} was deleted after the timestamp {}, so the table and its index would disagree",
                    KeyText(cell.row),
                    cell.timestamp
                );
                Err(Error::new(ErrorKind::Conflicts, message)
                    .help("a major compaction of the table and its indexes removes their markers, once Phoenix's lookback has passed")
                    .advise("or give the cells later timestamps, as they get with no {}", Setting::Timestamp))
            })
        })
    }

    /// Nothing is read if `scan` finds nothing where the cells go.
    fn in_ranges(
        &self,
        name: &TableName,
        scan: Scan,
        check: impl Fn(KeyRange, Reader) -> Result<()> + Sync,
    ) -> Result<()> {
        let Stored { client, resources, watch, cells, manifest } = *self;
        let rows = rows_of(&manifest.files);
        let first = Scan { start: rows.start, stop: rows.stop, batch_bytes: Some(1), ..scan.clone() };
        if client.scan(name, first).next().transpose()?.is_none() {
            return Ok(());
        }
        let regions = regions_of(client, name, &cells.rows()?)?;
        let ranges = cells.ranges(&regions, resources.workers, resources);
        watch.stage(Stage::Check, 0, || {
            try_map(resources.workers, &ranges, |&range, _| {
                watch.check_cancelled()?;
                let scan = Scan { stop: range.end.unwrap_or_default().into(), ..scan.clone() };
                check(range, Reader::new(client, name, scan, watch))
            })
        })?;
        Ok(())
    }
}

struct Rows<'a> {
    table: &'a Table,
    indexed: &'a [usize],
    stored: Reader<'a>,
    /// These are of the row that the last cell was in.
    key: Vec<u8>,
    replaces_a_row: bool,
    new: RowReader<'a>,
    old: RowReader<'a>,
}

impl Rows<'_> {
    fn add(&mut self, cell: &Cell) -> Result<()> {
        if cell.row != self.key {
            self.compare()?;
            cell.row.clone_into(&mut self.key);
            self.stored.pass_to_row(cell.row)?;
            self.replaces_a_row = self.stored.peek().is_some_and(|next| next.row() == cell.row);
            if self.replaces_a_row {
                self.new.start_without_key();
            }
        }
        match cell.kind {
            // Only a replacement of all rows has these, and that replaces the indexes too.
            CellKind::DeleteFamily => self.replaces_a_row = false,
            CellKind::Put if self.replaces_a_row => {
                self.new.add(cell.family, cell.qualifier, cell.value).ok_or_else(|| self.damaged())?;
            }
            _ => {}
        }
        Ok(())
    }

    fn compare(&mut self) -> Result<()> {
        if !self.replaces_a_row {
            return Ok(());
        }
        self.old.start_without_key();
        while let Some(cell) = self.stored.next_if(|next| next.row() == self.key)? {
            self.old.add(cell.family(), cell.qualifier(), cell.value()).ok_or_else(|| self.damaged())?;
        }
        let Some(&column) = self.indexed.iter().find(|&&column| self.new.value(column) != self.old.value(column))
        else {
            return Ok(());
        };
        let index = self.table.indexes.iter().find(|index| index.sources.contains(&column));
        let message = format!(
            "{} has the row {} with another {}, which its index {} would not forget",
            self.table.name,
            KeyText(&self.key),
            self.table.columns[column].name,
            index.map(|index| index.physical.to_string()).unwrap_or_default(),
        );
        Err(Error::new(ErrorKind::Conflicts, message)
            .help("change such rows with UPSERT, and load only new ones")
            .help("or drop the index, and create it again after the load"))
    }

    fn damaged(&self) -> Error {
        let message =
            format!("row {} of {} has a cell that Phoenix did not write", KeyText(&self.key), self.table.name);
        Error::new(ErrorKind::Format, message)
    }
}
