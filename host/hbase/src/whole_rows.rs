//! Keeps a row from mixing two writes when its scanner is lost.
//!
//! A scanner sees one state of each row, but a new one may see a later state. So a row is held back until it is
//! complete, and a new scanner reads it again from its start. A row that is too large for that is given in parts, and a
//! new scanner must then bring those parts again unchanged.

use std::hash::{DefaultHasher, Hash, Hasher};

use bytes::Bytes;

use crate::Cell;

const MAX_HELD_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct WholeRows {
    /// Cells of the last row, which may have more.
    held: Vec<Cell>,
    held_bytes: usize,
    /// The cells of that row that were given already.
    given: Option<Start>,
    /// As many of those as a new scanner has brought again.
    replayed: Option<Start>,
    last_given: Option<Cell>,
}

/// Each has the row.
#[derive(Debug)]
pub(crate) enum Fault {
    OutOfOrder(Bytes),
    Changed(Bytes),
}

/// The first cells of a row.
struct Start {
    row: Bytes,
    cells: usize,
    digest: DefaultHasher,
}

impl Start {
    fn of(row: Bytes) -> Start {
        Start { row, cells: 0, digest: DefaultHasher::new() }
    }

    fn add(&mut self, cell: &Cell) {
        self.cells += 1;
        (&cell.row, &cell.family, &cell.qualifier, cell.timestamp, cell.kind, &cell.value).hash(&mut self.digest);
    }
}

impl WholeRows {
    /// The row at which a new scanner must start, if this one has begun any.
    pub fn open_row(&self) -> Option<&Bytes> {
        let given = self.given.as_ref().map(|start| &start.row);
        self.held.first().map(|cell| &cell.row).or(given)
    }

    /// A new scanner starts at the open row.
    pub fn restart(&mut self) {
        self.held.clear();
        self.held_bytes = 0;
        self.replayed = self.given.as_ref().map(|start| Start::of(start.row.clone()));
    }

    /// Takes a reply's cells, and gives those that are ready.
    pub fn admit(&mut self, mut cells: Vec<Cell>, ends_region: bool) -> Result<Vec<Cell>, Fault> {
        self.drop_replayed(&mut cells, ends_region)?;
        self.check_order(&cells)?;
        let mut ready = Vec::new();
        if let Some(last_row) = cells.last().map(|cell| cell.row.clone()) {
            let earlier = cells.iter().rposition(|cell| cell.row != last_row);
            let mut tail = cells.split_off(earlier.map_or(0, |index| index + 1));
            if self.open_row() != Some(&last_row) {
                cells.splice(..0, self.take_held());
                ready = cells;
                self.given = None;
            }
            self.held_bytes += tail.iter().map(size_of_cell).sum::<usize>();
            self.held.append(&mut tail);
        }
        if ends_region {
            ready.append(&mut self.take_held());
            self.given = None;
        } else if self.held_bytes > MAX_HELD_BYTES {
            let mut part = self.take_held();
            let given = self.given.get_or_insert_with(|| Start::of(part[0].row.clone()));
            part.iter().for_each(|cell| given.add(cell));
            ready.append(&mut part);
        }
        if let Some(last) = ready.last() {
            self.last_given = Some(last.clone());
        }
        Ok(ready)
    }

    fn take_held(&mut self) -> Vec<Cell> {
        self.held_bytes = 0;
        std::mem::take(&mut self.held)
    }

    fn drop_replayed(&mut self, cells: &mut Vec<Cell>, ends_region: bool) -> Result<(), Fault> {
        let (Some(given), Some(replayed)) = (&self.given, &mut self.replayed) else { return Ok(()) };
        let count = cells.len().min(given.cells - replayed.cells);
        cells.drain(..count).for_each(|cell| replayed.add(&cell));
        if replayed.cells < given.cells && !ends_region {
            return Ok(());
        }
        if replayed.digest.finish() != given.digest.finish() {
            return Err(Fault::Changed(given.row.clone()));
        }
        self.replayed = None;
        Ok(())
    }

    /// Only a raw scan can give one key twice.
    fn check_order(&self, cells: &[Cell]) -> Result<(), Fault> {
        let mut previous = self.held.last().or(self.last_given.as_ref());
        for cell in cells {
            if previous.is_some_and(|previous| cell.key() < previous.key()) {
                return Err(Fault::OutOfOrder(cell.row.clone()));
            }
            previous = Some(cell);
        }
        Ok(())
    }
}

fn size_of_cell(cell: &Cell) -> usize {
    size_of::<Cell>() + cell.row.len() + cell.qualifier.len() + cell.value.len()
}
