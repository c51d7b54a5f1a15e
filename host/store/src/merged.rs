//! Merges HFiles. Each is open only while the scan is within its rows, so their number does not matter.
//!
//! Of cells with equal keys, the one that a region server would serve comes first.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use hbulk_base::Result;
use hbulk_fs::Location;
use hbulk_hbase::Rows;
use hbulk_hfile::{Cell, Description};
use hbulk_wire::compare;

use crate::file::{FileCells, StoreFile};

/// A file with cells, and what it states about them.
#[derive(Clone)]
pub(crate) struct KnownFile {
    pub(crate) file: StoreFile,
    pub(crate) family: Vec<u8>,
    pub(crate) first_row: Vec<u8>,
    pub(crate) last_row: Vec<u8>,
    pub(crate) bytes: u64,
    /// The highest timestamp.
    pub(crate) newest: i64,
}

impl KnownFile {
    /// `None` if it has no cell.
    pub(crate) fn new(file: &StoreFile, opened: &FileCells) -> Option<KnownFile> {
        let Description { first_key, last_key, bytes, time_range, .. } = opened.description();
        let (first, last) = first_key.zip(last_key)?;
        let newest = time_range.map_or(i64::MAX, |(_, newest)| newest);
        let (first_row, last_row) = (first.row, last.row);
        Some(KnownFile { file: file.clone(), family: last.family, first_row, last_row, bytes, newest })
    }

    /// The part of `rows` that is this file's to give, if it may have cells there.
    pub(crate) fn share_of(&self, rows: &Rows) -> Option<Rows> {
        let share = self.file.rows().within(rows);
        let has_cells = !share.is_empty() && share.start <= self.last_row && share.reaches(&self.first_row);
        has_cells.then_some(share)
    }
}

#[derive(Default)]
pub struct Merged {
    /// By first row and position, the last one first.
    unopened: Vec<Unopened>,
    /// The file with the current cell, and those that wait with later ones.
    top: Option<Box<Open>>,
    others: BinaryHeap<Box<Open>>,
    /// All other files come after `top`, so no key is compared.
    is_alone: bool,
}

struct Unopened {
    known: KnownFile,
    rows: Rows,
    position: usize,
}

/// It is on a cell. The one with the lowest is the greatest.
struct Open {
    cells: FileCells,
    position: usize,
    last_row: Vec<u8>,
    /// If the file goes on beyond it.
    stop: Option<Vec<u8>>,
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
    let rows = Rows { start: start.into(), stop: stop.unwrap_or_default().into() };
    let mut merged = Merged::of_files(files, &rows, &|_| true)?;
    loop {
        merged.advance()?;
        match merged.current() {
            Some(cell) => take(&cell)?,
            None => return Ok(()),
        }
    }
}

impl Merged {
    pub fn of_files(files: &[Location], rows: &Rows, takes_family: &dyn Fn(&[u8]) -> bool) -> Result<Merged> {
        let mut known = Vec::new();
        for (position, file) in files.iter().map(StoreFile::at).enumerate() {
            let found = KnownFile::new(&file, &file.open()?).filter(|found| takes_family(&found.family));
            known.extend(found.map(|found| (position, found)));
        }
        Ok(Merged::new(known, rows))
    }

    pub(crate) fn new(files: impl IntoIterator<Item = (usize, KnownFile)>, rows: &Rows) -> Merged {
        let share =
            |(position, known): (usize, KnownFile)| Some(Unopened { rows: known.share_of(rows)?, known, position });
        let mut unopened: Vec<_> = files.into_iter().filter_map(share).collect();
        unopened.sort_by(|a, b| (b.first_row(), b.position).cmp(&(a.first_row(), a.position)));
        Merged { unopened, ..Merged::default() }
    }

    /// Returns whether there is another cell.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        if let Some(top) = &mut self.top {
            if !top.advance()? {
                self.top = None;
            } else if self.is_alone {
                return Ok(true);
            }
        }
        self.choose_top()
    }

    #[inline(never)]
    fn choose_top(&mut self) -> Result<bool> {
        match &mut self.top {
            Some(top) => {
                if let Some(mut next) = self.others.peek_mut().filter(|next| **next > *top) {
                    std::mem::swap(top, &mut next);
                }
            }
            None => self.top = self.others.pop(),
        }
        while let Some(due) = self.unopened.pop_if(|next| {
            let lowest = self.top.as_ref().and_then(|top| top.cells.current());
            lowest.is_none_or(|lowest| compare(next.first_row(), lowest.row).is_le())
        }) {
            self.others.extend(self.top.take());
            self.others.extend(due.open(self.others.len())?);
            self.top = self.others.pop();
        }
        let Some(top) = &self.top else { return Ok(false) };
        self.is_alone =
            self.others.is_empty() && self.unopened.last().is_none_or(|next| *top.last_row < *next.first_row());
        Ok(true)
    }

    pub fn next_cell(&mut self) -> Result<Option<(Cell<'_>, FromFile)>> {
        self.advance()?;
        let Some(Open { cells, position, .. }) = self.top.as_deref() else { return Ok(None) };
        let from = FromFile { position: *position, has_sequence_id: cells.precedence().is_some() };
        Ok(cells.current().map(|cell| (cell, from)))
    }

    #[inline(always)]
    pub fn current(&self) -> Option<Cell<'_>> {
        self.top.as_ref()?.cells.current()
    }
}

impl Unopened {
    fn first_row(&self) -> &[u8] {
        (&self.known.first_row).max(&self.rows.start)
    }

    /// `None` if it has no cell in its rows.
    fn open(self, others: usize) -> Result<Option<Box<Open>>> {
        let Unopened { known, rows, position } = self;
        let mut cells = known.file.open_beside(others)?;
        if known.first_row < rows.start {
            cells.seek_row(&rows.start)?;
        }
        let stop = (!rows.reaches(&known.last_row)).then_some(rows.stop);
        let mut open = Box::new(Open { cells, position, last_row: known.last_row, stop });
        Ok(open.advance()?.then_some(open))
    }
}

impl Open {
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        let has_cell = self.cells.advance()?;
        Ok(match &self.stop {
            Some(stop) => self.cells.current().is_some_and(|cell| compare(cell.row, stop).is_lt()),
            None => has_cell,
        })
    }
}

impl Ord for Open {
    #[inline]
    fn cmp(&self, other: &Open) -> Ordering {
        let Some((ours, theirs)) = self.cells.current().zip(other.cells.current()) else { return Ordering::Equal };
        compare(theirs.row, ours.row)
            .then_with(|| theirs.cmp_key(&ours))
            .then_with(|| self.cells.precedence().cmp(&other.cells.precedence()))
            .then(other.position.cmp(&self.position))
    }
}

impl PartialOrd for Open {
    #[inline]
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
