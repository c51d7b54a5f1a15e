//! Reads a table's regions side by side, as a reader of the table sees them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use hbulk_base::{Error, ErrorKind, Result, Stage, Watch, try_map};
use hbulk_fs::Rewrites;
use hbulk_hbase::{Detail, ListedRegion, Scan, Scanner, TableName};
use hbulk_hfile::Cell;
use hbulk_table::as_file_cell;
use hbulk_wire::is_same;

use super::Selection;
use crate::cluster::Cluster;
use crate::schema::Schema;
use crate::steady::{Shown, Steady};

/// How much is read between looks at the watch.
const BYTES_PER_CHECK: u64 = 64 << 10;

pub(crate) struct TableScan<'a> {
    cluster: &'a Cluster,
    pub(crate) table: TableName,
    pub(crate) selection: &'a Selection,
    /// With their numbers in key order. Neighbours here are on different servers, where there are several.
    /// Those that were closed come last, so that they hold up no other.
    regions: Vec<(usize, ListedRegion)>,
    steady: Steady<'a>,
    /// Those that are read, as far as they are known.
    families: Vec<Vec<u8>>,
    workers: usize,
    watch: &'a Watch,
    rows: AtomicU64,
    cells: AtomicU64,
}

pub(crate) struct ScanCounts {
    pub(crate) regions: u64,
    pub(crate) rows: u64,
    pub(crate) cells: u64,
}

impl<'a> TableScan<'a> {
    pub(crate) fn open(
        cluster: &'a Cluster,
        table: &str,
        selection: &'a Selection,
        threads: usize,
        watch: &'a Watch,
    ) -> Result<Self> {
        selection.check()?;
        if selection.raw {
            return Err(Error::job("an export or a count takes what a reader sees, and cannot be raw"));
        }
        let name = table.strip_prefix("table:").unwrap_or(table).parse().map_err(Error::job)?;
        let named: Vec<_> = selection.columns.iter().map(|column| &column.family[..]).collect();
        let schema = Schema::of(&cluster.client, &name, &named)?;
        let steady = Steady::watch(&cluster.client, &name, vec![selection.range()])?;
        for family in named {
            schema.check_has(family).map_err(|error| error.with_kind(ErrorKind::Job))?;
        }
        let mut regions: Vec<_> = steady.regions.iter().cloned().enumerate().collect();
        // The first rows can only be found in order.
        let workers = if selection.max_rows.is_some() { 1 } else { threads };
        if selection.max_rows.is_none() {
            let mut counts = HashMap::new();
            regions.sort_by_cached_key(|(_, region)| {
                let Some(open) = &region.open else { return usize::MAX };
                *counts.entry(open.server.to_string()).and_modify(|count| *count += 1).or_insert(0)
            });
        }
        let families = schema.descriptor.families.into_iter().map(|family| family.name);
        let families = families.filter(|family| selection.takes_family(family)).collect();
        Ok(TableScan {
            cluster,
            table: name,
            selection,
            regions,
            steady,
            families,
            workers,
            watch,
            rows: AtomicU64::new(0),
            cells: AtomicU64::new(0),
        })
    }

    /// Has `read` called for each region, with its number, and gives what it returned. The counts start anew.
    ///
    /// A region is read again if `read` fails to write in a way that may pass.
    pub(crate) fn each_region<T: Send>(
        &self,
        stage: Stage,
        detail: Detail,
        read: impl Fn(usize, &mut RegionCells) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let scan = Scan { detail, batch_bytes: self.watch.portion(self.workers), ..self.selection.visible_scan() };
        self.rows.store(0, Ordering::Relaxed);
        self.cells.store(0, Ordering::Relaxed);
        let read_once = |(number, region): &(usize, ListedRegion), go_on: &dyn Fn() -> Result<()>| {
            let max_rows = self.selection.max_rows.map_or(u64::MAX, |limit| limit - self.counts().rows);
            let scanner = (max_rows > 0).then(|| self.cluster.client.scan_region(&self.table, region, scan.clone()));
            let mut cells = RegionCells {
                scan: self,
                go_on,
                scanner,
                cell: None,
                shown: Shown::default(),
                row: Vec::new(),
                rows: 0,
                max_rows,
                unreported: (0, 0),
                reported: 0,
            };
            let found = read(*number, &mut cells);
            if found.as_ref().is_err_and(Error::is_passing) {
                self.cells.fetch_sub(cells.reported, Ordering::Relaxed);
            }
            let found = found?;
            self.rows.fetch_add(cells.rows, Ordering::Relaxed);
            cells.check_in()?;
            Ok(found)
        };
        let read_region =
            |region: &_, go_on: &dyn Fn() -> Result<()>| Rewrites::outlast(self.watch, || read_once(region, go_on));
        let found = self.watch.stage(stage, 0, || try_map(self.workers, &self.regions, read_region))?;
        self.steady.check_read()?;
        self.check_families()?;
        Ok(found)
    }

    /// The descriptor tells of a deleted family before the regions do, and of one that showed no cell.
    fn check_families(&self) -> Result<()> {
        let families: Vec<_> = self.families.iter().map(Vec::as_slice).collect();
        let now = Schema::of(&self.cluster.client, &self.table, &families)?.descriptor;
        match self.families.iter().find(|family| now.family(family).is_none()) {
            Some(deleted) => Err(self.steady.family_was_deleted(deleted, "read")),
            None => Ok(()),
        }
    }

    /// Of the last pass, as far as it got.
    pub(crate) fn counts(&self) -> ScanCounts {
        ScanCounts {
            regions: self.regions.len() as u64,
            rows: self.rows.load(Ordering::Relaxed),
            cells: self.cells.load(Ordering::Relaxed),
        }
    }
}

pub(crate) struct RegionCells<'a> {
    scan: &'a TableScan<'a>,
    go_on: &'a dyn Fn() -> Result<()>,
    scanner: Option<Scanner<'a>>,
    cell: Option<hbulk_hbase::Cell>,
    shown: Shown,
    /// That of the last cell. No row has an empty key.
    row: Vec<u8>,
    rows: u64,
    max_rows: u64,
    /// Cells and their bytes.
    unreported: (u64, u64),
    reported: u64,
}

impl RegionCells<'_> {
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Result<Option<Cell<'_>>> {
        if self.unreported.1 >= BYTES_PER_CHECK {
            self.check_in()?;
        }
        let Some(scanner) = &mut self.scanner else { return Ok(None) };
        scanner.next_into(&mut self.cell)?;
        let Some(held) = &self.cell else { return Ok(None) };
        let cell = as_file_cell(held)?;
        if !is_same(cell.row, &self.row) {
            if self.rows == self.max_rows {
                self.scanner = None;
                return Ok(None);
            }
            cell.row.clone_into(&mut self.row);
            self.rows += 1;
        }
        self.scan.steady.show(&mut self.shown, cell.family, cell.row, cell.timestamp);
        self.unreported.0 += 1;
        self.unreported.1 += held.size() as u64;
        Ok(Some(cell))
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
