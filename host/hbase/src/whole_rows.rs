//! Keeps a row from mixing two writes when its scanner is lost.
//!
//! A scanner sees one state of each row, but a new one may see a later state. So a row is held back until it is
//! complete, and a new scanner reads it again from its start. A row that is too large for that is given in parts, and a
//! new scanner must then bring those parts again unchanged.

use std::hash::{DefaultHasher, Hash, Hasher};

use bytes::Bytes;

use crate::{Cell, Cells};

const MAX_HELD_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct WholeRows {
    /// Cells of the last row, which may have more.
    held: Vec<Cells>,
    held_bytes: usize,
    last_held: Option<Cell>,
    /// The cells of that row that were given already.
    given: Option<Start>,
    /// As many of those as a new scanner has brought again.
    replayed: Option<Start>,
    last_given: Option<Cell>,
}

/// Each has the row.
#[derive(Debug)]
pub(crate) enum Fault {
    OutOfOrder(Vec<u8>),
    Changed(Vec<u8>),
}

/// The first cells of a row.
struct Start {
    row: Vec<u8>,
    cells: usize,
    digest: DefaultHasher,
}

impl Start {
    fn of(row: Vec<u8>) -> Start {
        Start { row, cells: 0, digest: DefaultHasher::new() }
    }

    fn add(&mut self, cell: &Cell) {
        self.cells += 1;
        cell.parts().hash(&mut self.digest);
    }
}

impl WholeRows {
    /// The row at which a new scanner must start, if this one has begun any.
    pub fn open_row(&self) -> Option<&[u8]> {
        let given = self.given.as_ref().map(|start| &start.row[..]);
        self.last_held.as_ref().map(Cell::row).or(given)
    }

    /// A new scanner starts at the open row.
    pub fn restart(&mut self) {
        (self.held, self.held_bytes, self.last_held) = Default::default();
        self.replayed = self.given.as_ref().map(|start| Start::of(start.row.clone()));
    }

    /// Takes a reply's cells, and gives those that are ready. None of the pieces is empty.
    pub fn admit(&mut self, mut cells: Cells, ends_region: bool) -> Result<Vec<Cells>, Fault> {
        self.drop_replayed(&mut cells, ends_region)?;
        let mut ready = Vec::new();
        if let Some(LastRow { before, first, last }) = self.check_order(&cells)? {
            let (earlier, tail) = cells.split_at(&first);
            if self.open_row() != Some(first.row()) {
                ready = self.take_held();
                self.given = None;
            }
            if let Some(before) = before {
                ready.push(earlier);
                self.last_given = cells.split_at(&before).1.next();
            }
            self.held_bytes += tail.size();
            self.held.push(tail);
            self.last_held = cells.split_at(&last).1.next();
        }
        if ends_region {
            ready.append(&mut self.take_held());
            self.given = None;
        } else if self.held_bytes > MAX_HELD_BYTES {
            let row = self.open_row().unwrap_or_default().to_vec();
            let mut part = self.take_held();
            let given = self.given.get_or_insert_with(|| Start::of(row));
            part.iter().cloned().flatten().for_each(|cell| given.add(&cell));
            ready.append(&mut part);
        }
        Ok(ready)
    }

    /// They are about to be given.
    fn take_held(&mut self) -> Vec<Cells> {
        self.held_bytes = 0;
        self.last_given = self.last_held.take().or(self.last_given.take());
        std::mem::take(&mut self.held)
    }

    fn drop_replayed(&mut self, cells: &mut Cells, ends_region: bool) -> Result<(), Fault> {
        let (Some(given), Some(replayed)) = (&self.given, &mut self.replayed) else { return Ok(()) };
        cells.take(given.cells - replayed.cells).for_each(|cell| replayed.add(&cell));
        if replayed.cells < given.cells && !ends_region {
            return Ok(());
        }
        if replayed.digest.finish() != given.digest.finish() {
            return Err(Fault::Changed(given.row.clone()));
        }
        self.replayed = None;
        Ok(())
    }

    /// Only a raw scan can give one key twice. `None` if there is no cell.
    fn check_order<'c>(&self, cells: &'c Cells) -> Result<Option<LastRow<'c>>, Fault> {
        let mut cells = cells.iter();
        let Some(first) = cells.next() else { return Ok(None) };
        if self
            .last_held
            .as_ref()
            .or(self.last_given.as_ref())
            .is_some_and(|previous| first.cmp_key(previous).0.is_lt())
        {
            return Err(Fault::OutOfOrder(first.row().into()));
        }
        let mut found = LastRow { before: None, last: first.clone(), first };
        for cell in cells {
            let (order, is_same_row) = cell.cmp_key(&found.last);
            if order.is_lt() {
                return Err(Fault::OutOfOrder(cell.row().into()));
            }
            if !is_same_row {
                (found.before, found.first) = (Some(found.last), cell.clone());
            }
            found.last = cell;
        }
        Ok(Some(found))
    }
}

/// The last row of a reply: its first and last cell there, and the cell before it.
struct LastRow<'c> {
    before: Option<Cell<&'c Bytes>>,
    first: Cell<&'c Bytes>,
    last: Cell<&'c Bytes>,
}
