//! What the cells of some files add up to.

use std::collections::{BTreeMap, BTreeSet};

use hbulk_hfile::{Cell, CellKind, Printable, Verified, ttl_of};
use serde::Serialize;

const LARGEST_KEPT: usize = 3;
/// The lengths, the timestamp and the type, which a cell has beside its parts.
const CELL_OVERHEAD: usize = 20;

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    pub families: BTreeSet<String>,
    /// Empty if there are no cells, like `last_row`.
    #[serde(with = "hbulk_base::printable")]
    pub first_row: Vec<u8>,
    #[serde(with = "hbulk_base::printable")]
    pub last_row: Vec<u8>,
    pub rows: u64,
    pub cells: u64,
    pub cells_by_type: BTreeMap<&'static str, u64>,
    pub cells_with_ttl: u64,
    /// The lowest and the highest timestamp.
    pub time_range: Option<(i64, i64)>,
    /// Of the files.
    pub bytes: u64,
    pub data_blocks: u64,
    /// The cells with no encoding and no codec, then encoded, then compressed.
    pub cell_bytes: u64,
    pub encoded_bytes: u64,
    pub stored_bytes: u64,
    /// The largest first.
    pub largest_rows: Vec<LargeRow>,
    pub largest_cells: Vec<LargeCell>,
}

/// A row's cells in one file.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LargeRow {
    #[serde(with = "hbulk_base::printable")]
    pub row: Vec<u8>,
    pub cells: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LargeCell {
    #[serde(with = "hbulk_base::printable")]
    pub row: Vec<u8>,
    /// `family:qualifier`.
    #[serde(with = "hbulk_base::printable")]
    pub column: Vec<u8>,
    pub timestamp: i64,
    pub bytes: u64,
}

impl Statistics {
    pub(super) fn merged(mut self, other: &Statistics) -> Statistics {
        if other.cells > 0 && (self.cells == 0 || other.first_row < self.first_row) {
            self.first_row.clone_from(&other.first_row);
        }
        self.last_row = self.last_row.max(other.last_row.clone());
        self.families.extend(other.families.iter().cloned());
        other.cells_by_type.iter().for_each(|(name, count)| *self.cells_by_type.entry(name).or_default() += count);
        other.time_range.into_iter().for_each(|(low, high)| self.widen_time(low, high));
        self.rows += other.rows;
        self.cells += other.cells;
        self.cells_with_ttl += other.cells_with_ttl;
        self.bytes += other.bytes;
        self.data_blocks += other.data_blocks;
        self.cell_bytes += other.cell_bytes;
        self.encoded_bytes += other.encoded_bytes;
        self.stored_bytes += other.stored_bytes;
        for row in &other.largest_rows {
            keep_largest(&mut self.largest_rows, |row| row.bytes, row.bytes, || row.clone());
        }
        for cell in &other.largest_cells {
            keep_largest(&mut self.largest_cells, |cell| cell.bytes, cell.bytes, || cell.clone());
        }
        self
    }

    fn widen_time(&mut self, low: i64, high: i64) {
        self.time_range = Some(self.time_range.map_or((low, high), |known| (known.0.min(low), known.1.max(high))));
    }
}

#[inline]
fn keep_largest<T>(kept: &mut Vec<T>, size_of: impl Fn(&T) -> u64, size: u64, item: impl FnOnce() -> T) {
    if kept.get(LARGEST_KEPT - 1).is_none_or(|smallest| size_of(smallest) < size) {
        kept.insert(kept.partition_point(|other| size_of(other) >= size), item());
        kept.truncate(LARGEST_KEPT);
    }
}

/// Takes the cells of one file, in order.
#[derive(Default)]
pub(super) struct Counter {
    total: Statistics,
    row: LargeRow,
    /// By the type's code.
    by_type: [u64; 16],
}

impl Counter {
    #[inline]
    pub(super) fn add(&mut self, cell: &Cell) {
        if self.total.cells == 0 {
            self.total.first_row = cell.row.into();
            self.total.families.insert(Printable(cell.family).to_string());
        }
        if cell.row != self.row.row {
            self.end_row();
            cell.row.clone_into(&mut self.row.row);
        }
        let parts = [cell.row, cell.family, cell.qualifier, cell.value, cell.tags];
        let bytes = (CELL_OVERHEAD + parts.iter().map(|part| part.len()).sum::<usize>()) as u64;
        self.row.cells += 1;
        self.row.bytes += bytes;
        self.by_type[usize::from(cell.kind.code())] += 1;
        self.total.cells += 1;
        self.total.cell_bytes += bytes;
        self.total.cells_with_ttl += u64::from(!cell.tags.is_empty() && ttl_of(cell.tags).is_some());
        self.total.widen_time(cell.timestamp, cell.timestamp);
        let column = || [cell.family, b":", cell.qualifier].concat();
        let large = || LargeCell { row: cell.row.into(), column: column(), timestamp: cell.timestamp, bytes };
        keep_largest(&mut self.total.largest_cells, |cell| cell.bytes, bytes, large);
    }

    fn end_row(&mut self) {
        if self.row.cells > 0 {
            self.total.rows += 1;
            keep_largest(&mut self.total.largest_rows, |row| row.bytes, self.row.bytes, || self.row.clone());
            self.row.cells = 0;
            self.row.bytes = 0;
        }
    }

    pub(super) fn finish(mut self, bytes: u64, verified: &Verified) -> Statistics {
        self.end_row();
        let counts = (0..).zip(self.by_type).filter(|(_, count)| *count > 0);
        Statistics {
            last_row: self.row.row,
            cells_by_type: counts
                .filter_map(|(code, count)| Some((CellKind::from_code(code)?.name(), count)))
                .collect(),
            bytes,
            data_blocks: verified.data_blocks,
            encoded_bytes: verified.uncompressed_data_bytes,
            stored_bytes: verified.data_bytes,
            ..self.total
        }
    }
}
