//! Reads the parts of a source side by side, with counts, progress and a rate.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use hbulk_base::{Error, Result, Stage, Watch, try_map};
use hbulk_fs::Rewrites;
use hbulk_hbase::{Detail, Rows};
use hbulk_hfile::Cell;
use hbulk_table::{Fate, Selection};
use hbulk_wire::{append, is_same};

use super::source::CellSource;
use super::stream::{Sight, Stream};

/// How much is read between looks at the watch.
const BYTES_PER_CHECK: u64 = 64 << 10;
/// What a cell takes in a reply beside its row, column and value.
const CELL_OVERHEAD: usize = 24;

pub(crate) struct TableScan<'a> {
    pub(crate) source: CellSource<'a>,
    pub(crate) workers: usize,
    watch: Watch,
    rows: AtomicU64,
    cells: AtomicU64,
}

pub(crate) struct ScanCounts {
    pub(crate) regions: u64,
    pub(crate) rows: u64,
    pub(crate) cells: u64,
}

impl<'a> TableScan<'a> {
    pub(crate) fn new(source: CellSource<'a>, threads: usize, watch: &Watch) -> TableScan<'a> {
        // The first rows can only be found in order.
        let workers = if source.selection.max_rows.is_some() { 1 } else { threads };
        TableScan { source, workers, watch: watch.clone(), rows: AtomicU64::new(0), cells: AtomicU64::new(0) }
    }

    /// A region each, or a piece of a large stored one. They have their numbers in key order.
    ///
    /// Neighbours here are on different servers, where there are several. Closed regions come last, so that they hold up
    /// no other.
    pub(crate) fn parts(&self) -> Result<Vec<(usize, Rows)>> {
        let selection = &self.source.selection;
        let Some(regions) = self.source.served_regions() else {
            let parts = match selection.max_rows {
                Some(_) => vec![selection.range()],
                None => self.source.parts(&self.source.splits(), self.workers, u64::MAX)?,
            };
            return Ok(parts.into_iter().enumerate().collect());
        };
        let mut regions: Vec<_> = regions.iter().enumerate().collect();
        if selection.max_rows.is_none() {
            let mut counts = HashMap::new();
            regions.sort_by_cached_key(|(_, region)| {
                let Some(open) = &region.open else { return usize::MAX };
                *counts.entry(open.server.to_string()).and_modify(|count| *count += 1).or_insert(0)
            });
        }
        Ok(regions.into_iter().map(|(number, region)| (number, region.rows.within(&selection.range()))).collect())
    }

    /// Has `read` called for what a reader sees of each part, with its number, and gives what it returned. The counts
    /// start anew.
    ///
    /// A part is read again if `read` fails to write in a way that may pass.
    pub(crate) fn each_part<T: Send>(
        &self,
        stage: Stage,
        detail: Detail,
        read: impl Fn(usize, &mut PartCells) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let selection = &self.source.selection;
        self.rows.store(0, Ordering::Relaxed);
        self.cells.store(0, Ordering::Relaxed);
        let read_once = |(number, rows): &(usize, Rows), go_on: &dyn Fn() -> Result<()>| {
            let mut cells = self.cells(rows, selection, Sight::Reader(detail), go_on);
            cells.max_rows -= self.counts_so_far().0.min(cells.max_rows);
            let found = read(*number, &mut cells);
            if found.as_ref().is_err_and(Error::is_passing) {
                self.cells.fetch_sub(cells.reported, Ordering::Relaxed);
            }
            let found = found?;
            cells.finish()?;
            Ok(found)
        };
        let read_part =
            |part: &_, go_on: &dyn Fn() -> Result<()>| Rewrites::outlast(&self.watch, || read_once(part, go_on));
        let found = self.watch.stage(stage, 0, || try_map(self.workers, &self.parts()?, read_part))?;
        self.source.check_read()?;
        Ok(found)
    }

    /// The limit of `selection` holds for these cells alone.
    pub(crate) fn cells<'s>(
        &'s self,
        rows: &Rows,
        selection: &Selection,
        sight: Sight,
        go_on: &'s (dyn Fn() -> Result<()> + 's),
    ) -> PartCells<'s, 'a> {
        PartCells {
            scan: self,
            go_on,
            stream: self.source.stream(rows, selection, sight, self.workers, &self.watch),
            is_over: rows.is_empty(),
            row: Vec::new(),
            rows: 0,
            max_rows: selection.max_rows.unwrap_or(u64::MAX),
            unreported: (0, 0),
            reported: 0,
        }
    }

    fn counts_so_far(&self) -> (u64, u64) {
        (self.rows.load(Ordering::Relaxed), self.cells.load(Ordering::Relaxed))
    }

    /// Of the last pass, as far as it got.
    pub(crate) fn counts(&self) -> ScanCounts {
        let (rows, cells) = self.counts_so_far();
        let regions = self.source.served_regions().map_or_else(|| self.source.splits().len() + 1, <[_]>::len);
        ScanCounts { regions: regions as u64, rows, cells }
    }
}

pub(crate) struct PartCells<'s, 'a> {
    scan: &'s TableScan<'a>,
    go_on: &'s dyn Fn() -> Result<()>,
    stream: Stream<'a>,
    is_over: bool,
    /// That of the last cell. No row has an empty key.
    row: Vec<u8>,
    rows: u64,
    max_rows: u64,
    /// Cells and their bytes.
    unreported: (u64, u64),
    reported: u64,
}

impl PartCells<'_, '_> {
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Result<Option<Cell<'_>>> {
        Ok(self.next_with_fate()?.map(|(cell, _)| cell))
    }

    #[inline(always)]
    pub(crate) fn next_with_fate(&mut self) -> Result<Option<(Cell<'_>, Fate)>> {
        if self.unreported.1 >= BYTES_PER_CHECK {
            self.check_in()?;
        }
        if self.is_over || self.max_rows == 0 {
            return Ok(None);
        }
        self.stream.advance()?;
        let Some(cell) = self.stream.current() else {
            self.is_over = true;
            return Ok(None);
        };
        if !is_same(cell.row, &self.row) {
            if self.rows == self.max_rows {
                self.is_over = true;
                return Ok(None);
            }
            self.row.clear();
            append(&mut self.row, cell.row);
            self.rows += 1;
        }
        self.unreported.0 += 1;
        self.unreported.1 +=
            (CELL_OVERHEAD + cell.row.len() + cell.family.len() + cell.qualifier.len() + cell.value.len()) as u64;
        Ok(Some((cell, self.stream.fate())))
    }

    /// The cell that was given last.
    #[inline(always)]
    pub(crate) fn current(&self) -> Option<Cell<'_>> {
        if self.is_over || self.max_rows == 0 { None } else { self.stream.current() }
    }

    /// Adds its counts to those of the scan.
    pub(crate) fn finish(mut self) -> Result<()> {
        self.scan.rows.fetch_add(self.rows, Ordering::Relaxed);
        self.check_in()
    }

    #[cold]
    fn check_in(&mut self) -> Result<()> {
        let (cells, bytes) = std::mem::take(&mut self.unreported);
        self.reported += cells;
        self.scan.watch.advance(cells);
        self.scan.cells.fetch_add(cells, Ordering::Relaxed);
        self.scan.watch.pay(bytes, self.go_on)
    }
}
