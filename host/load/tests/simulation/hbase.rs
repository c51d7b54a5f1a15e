//! A table and its regions, with what real servers were seen to do.
//!
//! A server moves a call's files into its store one by one, cannot be stopped, and has no rollback. It looks for all of
//! them first, and gives up at one that has gone since.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use hbulk_fs::memory::Memory;
use hbulk_hbase::{Cell, ListedRegion, Region, Rows, Scan, Server, TableDescriptor};
use hbulk_hfile::CellKind;
use hbulk_store::FileCells;

use crate::data::{FAMILIES, QUALIFIER, ROWS};
use crate::history::{Fault, Random};

const CLOSED_MS: [i64; 4] = [200, 5_000, 60_000, 250_000];

/// Row, family, qualifier and timestamp.
pub type Key = (Vec<u8>, Vec<u8>, Vec<u8>, Reverse<i64>);

/// Each value, and how many store files have it.
pub type Cells = BTreeMap<Key, (Vec<u8>, u32)>;

#[derive(Default)]
pub struct HBase {
    /// `None` if there is no table.
    pub descriptor: Option<TableDescriptor>,
    pub regions: Vec<Region>,
    /// By their names, the regions that are on no server, and until when.
    closed: BTreeMap<Vec<u8>, i64>,
    pub now_ms: i64,
    pub cells: Cells,
    pub epoch: u64,
    /// The cells after each call so far.
    snapshots: Vec<Cells>,
    /// For region names and opening times.
    counter: i64,
}

/// The files that a server has still to take.
pub struct Call {
    pub run: usize,
    pub region: Region,
    pub paths: VecDeque<String>,
    pub copies: bool,
}

impl HBase {
    pub fn create(&mut self, descriptor: TableDescriptor, splits: &[Vec<u8>]) {
        self.descriptor = Some(descriptor);
        self.cells.clear();
        self.epoch += 1;
        let bounds: Vec<&[u8]> =
            [&[][..]].into_iter().chain(splits.iter().map(Vec::as_slice)).chain([&[][..]]).collect();
        self.regions = bounds.windows(2).map(|pair| self.new_region(pair[0], pair[1])).collect();
    }

    fn new_region(&mut self, start: &[u8], end: &[u8]) -> Region {
        self.counter += 1;
        let server = Server { host: "server".into(), port: 1 };
        Region {
            name: self.counter.to_string().into(),
            start: start.into(),
            end: end.into(),
            server,
            opened_ms: self.counter,
        }
    }

    /// Calls to its old opening find it no more.
    pub fn reopen(&mut self, name: &[u8]) {
        self.counter += 1;
        if let Some(region) = self.regions.iter_mut().find(|region| region.name == name) {
            region.opened_ms = self.counter;
        }
    }

    /// Returns false if the fault cannot happen now.
    pub fn suffer(&mut self, fault: Fault, random: &mut Random) -> bool {
        let Some(descriptor) = self.descriptor.clone() else { return false };
        let index = random.below(self.regions.len() as u64) as usize;
        let Region { name, start, end, .. } = self.regions[index].clone();
        match fault {
            Fault::Split => {
                let inner: Vec<_> =
                    ROWS.chunks(1).filter(|row| self.regions[index].contains(row) && **row != *start).collect();
                if inner.is_empty() {
                    return false;
                }
                let middle = random.pick(&inner);
                let halves = [self.new_region(&start, middle), self.new_region(middle, &end)];
                self.regions.splice(index..=index, halves);
            }
            Fault::Merge if self.regions.len() > 1 => {
                let first = index.saturating_sub(1);
                let (start, end) = (self.regions[first].start.clone(), self.regions[first + 1].end.clone());
                let merged = self.new_region(&start, &end);
                self.regions.splice(first..=first + 1, [merged]);
            }
            Fault::Move => {
                self.regions[index].server.port = 1 + random.below(3) as u16;
                self.reopen(&name);
            }
            Fault::Close => {
                self.closed.insert(name.clone(), self.now_ms + random.pick(&CLOSED_MS));
                self.reopen(&name);
            }
            Fault::Truncate => {
                let keeps_splits = random.below(2) == 0;
                let splits: Vec<_> = self.regions.iter().skip(1).map(|region| region.start.clone()).collect();
                self.create(descriptor, if keeps_splits { &splits } else { &[] });
                let key = (vec![random.pick(ROWS)], FAMILIES[0].into(), b"theirs".into(), Reverse(5000));
                self.cells.insert(key, (b"x".into(), 1));
            }
            Fault::Drop => {
                self.descriptor = None;
                self.regions.clear();
                self.cells.clear();
                self.epoch += 1;
            }
            Fault::Restore => {
                let moment = random.below(self.snapshots.len() as u64 + 1) as usize;
                self.cells = self.snapshots.get(moment).cloned().unwrap_or_default();
                self.epoch += 1;
                for region in self.regions.clone() {
                    self.reopen(&region.name);
                }
            }
            _ => return false,
        }
        true
    }

    /// The region that answers a call meant for this one. It may have been opened anew on the same server.
    pub fn serving(&self, wanted: &Region) -> Option<Region> {
        let found = self.regions.iter().find(|region| region.name == wanted.name && region.server == wanted.server);
        found.filter(|region| self.is_open(region)).cloned()
    }

    fn is_open(&self, region: &Region) -> bool {
        self.closed.get(&region.name).is_none_or(|until_ms| *until_ms <= self.now_ms)
    }

    pub fn listed(&self, rows: &Rows) -> Vec<ListedRegion> {
        let list =
            |region: &Region| ListedRegion { rows: region.rows(), open: self.is_open(region).then(|| region.clone()) };
        self.regions.iter().map(list).filter(|region| region.rows.overlaps(rows)).collect()
    }

    pub fn open_all(&mut self) {
        self.closed.clear();
    }

    pub fn fits(region: &Region, files: &Memory, path: &str) -> bool {
        let description = FileCells::open(&files.at(path)).unwrap().description();
        [description.first_key, description.last_key].iter().flatten().all(|key| region.contains(&key.row))
    }

    /// Moves the call's next file out of the staging directory, and serves it if it `is_listed`. Returns false if there
    /// is none, or if the region has closed since the call began.
    pub fn take_file(&mut self, call: &mut Call, files: &Memory, is_listed: bool) -> bool {
        let Some(path) = call.paths.pop_front().filter(|_| self.regions.contains(&call.region)) else { return false };
        let file = files.at(&path);
        let Ok(mut cells) = FileCells::open(&file) else { return false };
        while is_listed && let Some(cell) = cells.next_cell().unwrap() {
            let key = (cell.row.into(), cell.family.into(), cell.qualifier.into(), Reverse(cell.timestamp));
            self.cells.entry(key).or_insert((cell.value.into(), 0)).1 += 1;
        }
        if !call.copies {
            file.remove().unwrap();
        }
        self.snapshots.push(self.cells.clone());
        true
    }

    pub fn scan(&self, scan: &Scan) -> Vec<Cell> {
        let is_wanted = |(row, family, _, Reverse(timestamp)): &Key| {
            *row >= scan.start
                && (scan.stop.is_empty() || *row < scan.stop)
                && scan.columns.iter().any(|(wanted, _)| wanted == family)
                && scan.time_range.as_ref().is_none_or(|range| range.contains(timestamp))
        };
        let mut found = Vec::new();
        for (key, (value, _)) in self.cells.iter().filter(|(key, _)| is_wanted(key)) {
            let (row, family, qualifier, Reverse(timestamp)) = key;
            found.push(Cell::new([row, family, qualifier], *timestamp, CellKind::Put.code(), value));
        }
        found
    }

    /// By timestamp, how many of the loaded cells the table has.
    pub fn loaded_cells(&self) -> BTreeMap<i64, usize> {
        let mut counts = BTreeMap::new();
        for ((row, _, qualifier, Reverse(timestamp)), (value, _)) in &self.cells {
            if qualifier == QUALIFIER && value == row {
                *counts.entry(*timestamp).or_default() += 1;
            }
        }
        counts
    }
}
