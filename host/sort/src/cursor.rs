//! A position within one run, held or spilled.

use std::ops::Range;
use std::sync::Arc;

use hbulk_base::Result;
use hbulk_wire::run::{Cell, PlannedColumn, ROW_HEADER_LEN, Row};

use crate::block::{Block, Context, Entry};
use crate::prefetch::prefetch;
use crate::ranges::KeyRange;
use crate::row::{HeldCell, HeldRow};
use crate::spill_file::Spill;

/// So many cache lines of the next row are asked for ahead.
const ROW_LINES: usize = 4;

pub(crate) enum Run {
    Held(Arc<Block>),
    Spilled(Spill),
}

impl Run {
    pub(crate) fn first_and_last_key(&self) -> (&[u8], &[u8]) {
        match self {
            Run::Held(block) => (block.first_key(), block.last_key()),
            Run::Spilled(spill) => (&spill.first_key, &spill.last_key),
        }
    }
}

/// It is on a cell, until a step returns false.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    context: &'a Context,
    block: Arc<Block>,
    index: usize,
    /// A copy, as the block's has left the cache by the time that the row is due.
    entry: Entry,
    /// In the block's bytes: the row's key, and the end of the cells that follow it.
    key: Range<usize>,
    cells_end: usize,
    /// The range ends before this row of the block.
    limit: usize,
    /// Where the next block is, unless the range ends in this one.
    more: Option<(&'a Spill, u64)>,
    end: Option<&'a [u8]>,
    /// Within the row's cells, with the timestamp that holds there.
    cell_offset: usize,
    timestamp: i64,
}

impl<'a> Cursor<'a> {
    /// `None` if the run has no row in the range.
    pub(crate) fn open(run: &'a Run, context: &'a Context, range: KeyRange<'a>) -> Result<Option<Cursor<'a>>> {
        let (first, last) = run.first_and_last_key();
        if last < range.start || range.end.is_some_and(|end| end <= first) {
            return Ok(None);
        }
        let (block, more) = match run {
            Run::Held(block) => (block.clone(), None),
            Run::Spilled(spill) => spill.block_reaching(range.start)?,
        };
        let index = block.count_below(range.start);
        let mut cursor = Cursor {
            context,
            entry: block.entries[0],
            block,
            index,
            key: 0..0,
            cells_end: 0,
            limit: 0,
            more,
            end: range.end,
            cell_offset: 0,
            timestamp: context.timestamp,
        };
        cursor.find_limit();
        Ok(cursor.arrive().then_some(cursor))
    }

    fn find_limit(&mut self) {
        self.limit = self.end.map_or(self.block.entries.len(), |end| self.block.count_below(end));
        if self.limit < self.block.entries.len() {
            self.more = None;
        }
    }

    /// Returns whether there is a row at `index`.
    #[inline(always)]
    fn arrive(&mut self) -> bool {
        let Some(entry) = self.block.entries.get(self.index).filter(|_| self.index < self.limit) else { return false };
        let row = self.block.row(entry);
        let start = entry.offset as usize + ROW_HEADER_LEN;
        self.key = start..start + row.key.len();
        self.cells_end = self.key.end + row.cells.len();
        self.entry = *entry;
        prefetch::<ROW_LINES, _>(&self.block.bytes[self.cells_end..]);
        prefetch::<1, _>(&self.block.entries[self.index + 1..]);
        true
    }

    #[inline(always)]
    pub(crate) fn entry(&self) -> Entry {
        self.entry
    }

    #[inline(always)]
    pub(crate) fn key(&self) -> &[u8] {
        &self.block.bytes[self.key.clone()]
    }

    #[inline]
    fn cells(&self) -> &[u8] {
        &self.block.bytes[self.key.end..self.cells_end]
    }

    #[inline(always)]
    fn columns(&self) -> &'a [PlannedColumn] {
        &self.context.columns[self.entry().columns() as usize]
    }

    #[inline(always)]
    pub(crate) fn row(&self) -> HeldRow<'_> {
        HeldRow::new(self.key(), &self.block.bytes[self.key.end..], self.cells().len(), self.entry(), self.context)
    }

    /// Adds this row and those after it that have its key. Gives how many, or `None` if that would take more than
    /// `room` bytes, or if there may be more in the next block.
    #[inline]
    pub(crate) fn rows_of_key<'s>(&'s self, rows: &mut Vec<HeldRow<'s>>, room: &mut usize) -> Option<usize> {
        rows.push(self.row());
        *room = room.checked_sub(self.cells().len())?;
        if self.entry().is_plain() {
            return Some(1);
        }
        let later = &self.block.entries[self.index + 1..self.limit];
        for (count, entry) in (1..).zip(later) {
            let Row { key, cells, .. } = self.block.row(entry);
            if key != self.key() {
                return Some(count);
            }
            let onward = &self.block.bytes[entry.offset as usize + ROW_HEADER_LEN + key.len()..];
            rows.push(HeldRow::new(key, onward, cells.len(), *entry, self.context));
            *room = room.checked_sub(cells.len())?;
        }
        self.more.is_none().then_some(1 + later.len())
    }

    pub(crate) fn cell(&self) -> HeldCell<'_> {
        let cell = Cell::read(&mut &self.cells()[self.cell_offset..], self.timestamp);
        HeldCell::new(self.entry(), cell.expect("the cells of a block were checked"), self.columns())
    }

    #[inline(always)]
    pub(crate) fn pass_rows(&mut self, count: usize) -> Result<bool> {
        self.cell_offset = 0;
        self.timestamp = self.context.timestamp;
        self.index += count;
        if self.arrive() { Ok(true) } else { self.next_block() }
    }

    /// Moves on within the row. Returns false, and stays, at its last cell.
    pub(crate) fn next_cell(&mut self) -> bool {
        let mut rest = &self.cells()[self.cell_offset..];
        let Some(cell) = Cell::read(&mut rest, self.timestamp).filter(|_| !rest.is_empty()) else { return false };
        (self.cell_offset, self.timestamp) = (self.cells().len() - rest.len(), cell.timestamp);
        true
    }

    #[cold]
    fn next_block(&mut self) -> Result<bool> {
        let Some((spill, offset)) = self.more else { return Ok(false) };
        (self.block, self.more) = spill.block_at(offset)?;
        self.index = 0;
        self.find_limit();
        Ok(self.arrive())
    }
}
