//! Rows in the layout of a mapper's run, with what the host knows about each.

use std::sync::Arc;

use hbulk_sandbox::CheckedRun;
use hbulk_wire::run::{Cell, Column, OpenRow, PlannedColumn, Row};
use serde::{Deserialize, Serialize};

/// The columns that a mapper's cells name by index.
pub type Columns = Arc<[PlannedColumn]>;

/// What is needed to make sense of a row's cells.
pub(crate) struct Context {
    pub(crate) columns: Vec<Columns>,
    pub(crate) timestamp: i64,
}

/// Where a record stands in the input, and which of a table's outputs has mapped it. These sort in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin(u64);

impl Origin {
    const LINE_BITS: u32 = 36;
    const OUTPUT_BITS: u32 = 4;
    pub const MAX_OUTPUTS: usize = 1 << Self::OUTPUT_BITS;

    #[inline]
    pub fn new(split: usize, line: u64) -> Origin {
        Origin(((split as u64) << Self::LINE_BITS | line) << Self::OUTPUT_BITS)
    }

    #[inline]
    pub fn of_output(self, rank: u8) -> Origin {
        Origin(self.0 | u64::from(rank))
    }

    pub fn split(self) -> usize {
        (self.0 >> (Self::LINE_BITS + Self::OUTPUT_BITS)) as usize
    }

    pub fn line(self) -> u64 {
        self.0 >> Self::OUTPUT_BITS & ((1 << Self::LINE_BITS) - 1)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub(crate) origin: Origin,
    pub(crate) offset: u32,
    /// The id of the row's [`Columns`], above one bit for `is_plain`.
    tag: u32,
}

impl Entry {
    pub(crate) const ENCODED_LEN: usize = 16;

    pub(crate) fn new(origin: Origin, offset: usize, columns: u32, plain: bool) -> Entry {
        Entry { origin, offset: offset as u32, tag: columns << 1 | u32::from(plain) }
    }

    pub(crate) fn at(self, offset: u32) -> Entry {
        Entry { offset, ..self }
    }

    pub(crate) fn columns(self) -> u32 {
        self.tag >> 1
    }

    /// No other row of the run has this key, and all its cells are puts.
    pub(crate) fn is_plain(self) -> bool {
        self.tag & 1 != 0
    }

    pub(crate) fn to_bytes(self) -> [u8; Self::ENCODED_LEN] {
        (u128::from(self.origin.0) << 64 | u128::from(self.offset) << 32 | u128::from(self.tag)).to_le_bytes()
    }

    pub(crate) fn from_bytes(bytes: [u8; Self::ENCODED_LEN]) -> Entry {
        let all = u128::from_le_bytes(bytes);
        Entry { origin: Origin((all >> 64) as u64), offset: (all >> 32) as u32, tag: all as u32 }
    }
}

/// It has at least one row.
#[derive(Debug, Default)]
pub(crate) struct Block {
    pub(crate) bytes: Vec<u8>,
    pub(crate) entries: Vec<Entry>,
}

impl Block {
    /// Its entries name set 0.
    pub(crate) fn from_run(run: CheckedRun, origin: impl Fn(u32) -> Origin) -> Block {
        let entries = run.rows.iter().map(|row| Entry::new(origin(row.record), row.offset as usize, 0, row.plain));
        Block { entries: entries.collect(), bytes: run.bytes }
    }

    /// `ids` are by the numbers that the entries have now.
    pub(crate) fn renumber_sets(&mut self, ids: &[u32]) {
        for entry in &mut self.entries {
            *entry = Entry::new(entry.origin, entry.offset as usize, ids[entry.columns() as usize], entry.is_plain());
        }
    }

    /// The same cells, none of which needs its set of columns any more.
    pub(crate) fn with_columns_spelt_out(&self, sets: &[Columns], job_timestamp: i64) -> Block {
        let mut spelt = Block::default();
        for entry in &self.entries {
            let mut row = self.row(entry);
            let mut timestamp = job_timestamp;
            spelt.entries.push(Entry::new(entry.origin, spelt.bytes.len(), 0, entry.is_plain()));
            let columns = &sets[entry.columns() as usize];
            let mut open = OpenRow::new(&mut spelt.bytes, row.record, row.key, job_timestamp);
            while let Some(cell) = Cell::read(&mut row.cells, timestamp) {
                timestamp = cell.timestamp;
                let (family, qualifier) = cell.column.resolve(columns).expect("the columns of a block were checked");
                open.push(&mut spelt.bytes, &Cell { column: Column::Named { family, qualifier }, ..cell });
            }
            open.close(&mut spelt.bytes);
        }
        spelt
    }

    pub(crate) fn size(&self) -> usize {
        size_of::<Block>() + self.bytes.capacity() + self.entries.capacity() * size_of::<Entry>()
    }

    #[inline(always)]
    pub(crate) fn row(&self, entry: &Entry) -> Row<'_> {
        Row::read(&mut &self.bytes[entry.offset as usize..]).expect("the rows of a block were checked")
    }

    pub(crate) fn first_key(&self) -> &[u8] {
        self.row(&self.entries[0]).key
    }

    pub(crate) fn last_key(&self) -> &[u8] {
        self.row(&self.entries[self.entries.len() - 1]).key
    }

    /// How many rows have a key below this one.
    pub(crate) fn count_below(&self, key: &[u8]) -> usize {
        match self.last_key() < key {
            true => self.entries.len(),
            false => self.entries.partition_point(|entry| self.row(entry).key < key),
        }
    }
}
