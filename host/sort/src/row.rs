//! A row of a block, and its cells.

use hbulk_wire::run::{Cell, Place, PlannedColumn, read_bare};

use crate::block::{Context, Entry};

/// A cell, and the row that it is in.
#[derive(Clone, Copy)]
pub struct HeldCell<'a> {
    pub(crate) entry: Entry,
    pub cell: Cell<'a>,
    pub place: Place<'a>,
}

impl<'a> HeldCell<'a> {
    #[inline(always)]
    pub(crate) fn new(entry: Entry, cell: Cell<'a>, columns: &'a [PlannedColumn]) -> HeldCell<'a> {
        HeldCell { entry, cell, place: cell.place(columns).expect("the columns of a block were checked") }
    }
}

/// Cells of one key and one record, which rise strictly. It is an iterator over them.
#[derive(Clone, Copy)]
pub struct HeldRow<'a> {
    pub key: &'a [u8],
    pub columns: &'a [PlannedColumn],
    pub(crate) entry: Entry,
    /// The cells that are left, and then the rest of the block, which has `beyond` bytes.
    onward: &'a [u8],
    beyond: usize,
    timestamp: i64,
}

impl<'a> HeldRow<'a> {
    /// The cells are the first `len` bytes of `onward`.
    #[inline(always)]
    pub(crate) fn new(key: &'a [u8], onward: &'a [u8], len: usize, entry: Entry, context: &'a Context) -> Self {
        let columns = &context.columns[entry.columns() as usize];
        HeldRow { key, columns, entry, onward, beyond: onward.len() - len, timestamp: context.timestamp }
    }

    /// Rows with the same number have the same `columns`.
    #[inline]
    pub fn columns_number(&self) -> usize {
        self.entry.columns() as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.onward.len() == self.beyond
    }

    /// As a run has them.
    #[inline]
    pub(crate) fn cell_bytes(&self) -> &'a [u8] {
        &self.onward[..self.onward.len() - self.beyond]
    }

    #[inline(always)]
    pub fn has_bare_next(&self) -> bool {
        !self.is_empty() && read_bare(&mut { self.onward }).is_some()
    }

    /// `onward` is what follows a value that a copy of this row has given by [`HeldRow::next_bare`].
    #[inline(always)]
    pub fn go_on_from(&mut self, onward: &'a [u8]) {
        self.onward = onward;
    }

    /// Takes the next cell if it is a put at the timestamp of the one before, with a planned column and no ttl.
    ///
    /// Gives the column, the length of the value, and bytes that start with the value and mostly go on.
    #[inline(always)]
    pub fn next_bare(&mut self) -> Option<(usize, usize, &'a [u8])> {
        if self.is_empty() {
            return None;
        }
        let (column, len) = read_bare(&mut self.onward)?;
        let value = self.onward;
        self.onward = &value[len..];
        Some((column as usize, len, value))
    }
}

impl<'a> Iterator for HeldRow<'a> {
    type Item = HeldCell<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<HeldCell<'a>> {
        if self.is_empty() {
            return None;
        }
        let cell = Cell::read(&mut self.onward, self.timestamp).expect("the cells of a block were checked");
        self.timestamp = cell.timestamp;
        Some(HeldCell::new(self.entry, cell, self.columns))
    }
}
