//! A position within one run, held or spilled.

use std::sync::Arc;

use hbulk_base::Result;
use hbulk_wire::run::{Cell, Place, PlannedColumn, Row};

use crate::block::{Block, Columns, Entry};
use crate::ranges::KeyRange;
use crate::spill_file::Spill;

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

/// What is needed to make sense of a row's cells.
pub(crate) struct Context {
    pub(crate) columns: Vec<Columns>,
    pub(crate) timestamp: i64,
}

/// A cell, and the row that it is in.
pub(crate) struct HeldCell<'a> {
    pub(crate) entry: Entry,
    pub(crate) cell: Cell<'a>,
    pub(crate) place: Place<'a>,
    /// How many bytes of the row follow it.
    rest: usize,
}

/// It is on a cell, until a step returns false.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    context: &'a Context,
    block: Arc<Block>,
    index: usize,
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
            block,
            index,
            limit: 0,
            more,
            end: range.end,
            cell_offset: 0,
            timestamp: context.timestamp,
        };
        cursor.find_limit();
        Ok((cursor.index < cursor.limit).then_some(cursor))
    }

    fn find_limit(&mut self) {
        self.limit = self.end.map_or(self.block.entries.len(), |end| self.block.count_below(end));
        if self.limit < self.block.entries.len() {
            self.more = None;
        }
    }

    #[inline]
    pub(crate) fn entry(&self) -> Entry {
        self.block.entries[self.index]
    }

    #[inline]
    pub(crate) fn row(&self) -> Row<'_> {
        self.block.row(&self.block.entries[self.index])
    }

    #[inline]
    pub(crate) fn columns(&self) -> &'a [PlannedColumn] {
        &self.context.columns[self.entry().columns() as usize]
    }

    pub(crate) fn cell(&self) -> HeldCell<'_> {
        let mut rest = &self.row().cells[self.cell_offset..];
        let cell = Cell::read(&mut rest, self.timestamp).expect("the cells of a block were checked");
        let place = cell.place(self.columns()).expect("the columns of a block were checked");
        HeldCell { entry: self.entry(), cell, place, rest: rest.len() }
    }

    #[inline]
    pub(crate) fn next_row(&mut self) -> Result<bool> {
        self.cell_offset = 0;
        self.timestamp = self.context.timestamp;
        self.index += 1;
        if self.index < self.limit { Ok(true) } else { self.next_block() }
    }

    /// Moves on within the row. Returns false, and stays, at its last cell.
    pub(crate) fn next_cell(&mut self) -> bool {
        let HeldCell { cell: Cell { timestamp, .. }, rest, .. } = self.cell();
        if rest > 0 {
            self.cell_offset = self.row().cells.len() - rest;
            self.timestamp = timestamp;
        }
        rest > 0
    }

    #[cold]
    fn next_block(&mut self) -> Result<bool> {
        let Some((spill, offset)) = self.more else { return Ok(false) };
        (self.block, self.more) = spill.block_at(offset)?;
        self.index = 0;
        self.find_limit();
        Ok(self.limit > 0)
    }
}
