//! Merges HFiles. Each is open only while the scan is within its rows, so their number does not matter.
//!
//! Of cells with equal keys, the one that a region server would serve comes first.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use hbulk_base::Result;
use hbulk_fs::Location;
use hbulk_hfile::{Cell, Description};

use crate::file::FileCells;

pub struct Merged {
    start: Vec<u8>,
    /// By first row and position, the last one first.
    unopened: Vec<(Vec<u8>, usize, Location)>,
    open: BinaryHeap<Open>,
    /// A file that all others come after. While there is one, `open` is empty and no key is compared.
    alone: Option<Open>,
}

/// It is on a cell. The one with the lowest is the greatest.
struct Open {
    cells: Box<FileCells>,
    position: usize,
    last_row: Vec<u8>,
}

/// The file that a cell is from.
pub struct FromFile {
    /// Among those that were given.
    pub position: usize,
    pub has_sequence_id: bool,
}

pub type TakeCell<'a> = &'a mut dyn FnMut(&Cell) -> Result<()>;

/// Gives `take` the files' cells from the row `start` on, and before the row `stop`.
pub fn read_rows(files: &[Location], start: &[u8], stop: Option<&[u8]>, take: TakeCell) -> Result<()> {
    let mut merged = Merged::within(files, start, stop, &|_| true)?;
    loop {
        merged.advance()?;
        match merged.current() {
            Some(cell) if stop.is_none_or(|stop| hbulk_wire::compare(cell.row, stop).is_lt()) => take(&cell)?,
            _ => return Ok(()),
        }
    }
}

impl Merged {
    pub fn new(files: &[Location]) -> Result<Merged> {
        Merged::within(files, b"", None, &|_| true)
    }

    /// It starts at `start`. Files that hold none of these rows and families are left out, but others are read to their end.
    pub fn within(
        files: &[Location],
        start: &[u8],
        stop: Option<&[u8]>,
        takes_family: &dyn Fn(&[u8]) -> bool,
    ) -> Result<Merged> {
        let mut unopened = Vec::new();
        for (position, file) in files.iter().enumerate() {
            let Description { first_key, last_key, .. } = FileCells::open(file)?.description();
            let Some((first, last)) = first_key.zip(last_key) else { continue };
            let has_rows = *start <= *last.row && stop.is_none_or(|stop| *first.row < *stop);
            if has_rows && takes_family(&last.family) {
                unopened.push((first.row, position, file.clone()));
            }
        }
        unopened.sort_by(|a, b| (&b.0, b.1).cmp(&(&a.0, a.1)));
        Ok(Merged { start: start.into(), unopened, open: BinaryHeap::new(), alone: None })
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Result<()> {
        if let Some(alone) = &mut self.alone
            && alone.cells.advance()?
        {
            return Ok(());
        }
        self.advance_among_files()
    }

    #[inline(never)]
    fn advance_among_files(&mut self) -> Result<()> {
        self.alone = None;
        if let Some(mut top) = self.open.peek_mut()
            && !top.cells.advance()?
        {
            PeekMut::pop(top);
        }
        while let Some((first_row, position, file)) = self.unopened.pop_if(|(first_row, ..)| {
            self.open.peek().and_then(|top| top.cells.current()).is_none_or(|lowest| **first_row <= *lowest.row)
        }) {
            let mut cells = Box::new(FileCells::open(&file)?);
            if first_row < self.start {
                cells.seek_row(&self.start)?;
            }
            if cells.advance()? {
                let last_row = cells.description().last_key.map(|key| key.row).unwrap_or_default();
                self.open.push(Open { cells, position, last_row });
            }
        }
        if let [only] = self.open.as_slice()
            && self.unopened.last().is_none_or(|(first_row, ..)| only.last_row < *first_row)
        {
            self.alone = self.open.pop();
        }
        Ok(())
    }

    pub fn next_cell(&mut self) -> Result<Option<(Cell<'_>, FromFile)>> {
        self.advance()?;
        let Some(Open { cells, position, .. }) = self.top() else { return Ok(None) };
        let from = FromFile { position: *position, has_sequence_id: cells.precedence().is_some() };
        Ok(cells.current().map(|cell| (cell, from)))
    }

    #[inline(always)]
    pub fn current(&self) -> Option<Cell<'_>> {
        self.top()?.cells.current()
    }

    #[inline(always)]
    fn top(&self) -> Option<&Open> {
        self.alone.as_ref().or(self.open.peek())
    }
}

impl Ord for Open {
    fn cmp(&self, other: &Open) -> Ordering {
        let cells = other.cells.current().zip(self.cells.current());
        cells
            .map_or(Ordering::Equal, |(theirs, ours)| theirs.cmp_key(&ours))
            .then_with(|| self.cells.precedence().cmp(&other.cells.precedence()))
            .then(other.position.cmp(&self.position))
    }
}

impl PartialOrd for Open {
    fn partial_cmp(&self, other: &Open) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Open {
    fn eq(&self, other: &Open) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Open {}
