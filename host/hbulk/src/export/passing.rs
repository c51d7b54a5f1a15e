//! The cells that an export writes, with the values of its computed fields.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use hbulk_base::Result;
use hbulk_hfile::{Cell, CellKind};
use hbulk_table::Selection;
use hbulk_wire::{append, is_same};

use super::computed::{Calculator, Computed};
use crate::scan::PartCells;

pub(super) trait Feed {
    /// The calculator has the values for this cell, if there is one.
    fn next(&mut self) -> Result<Option<(Cell<'_>, Option<&Calculator<'_>>)>>;
}

impl Feed for PartCells<'_, '_> {
    #[inline(always)]
    fn next(&mut self) -> Result<Option<(Cell<'_>, Option<&Calculator<'_>>)>> {
        Ok(PartCells::next(self)?.map(|cell| (cell, None)))
    }
}

/// Leaves out what does not pass, and the columns that are read only for the expressions.
pub(super) struct Passing<'p, 's, 'a> {
    cells: &'p mut PartCells<'s, 'a>,
    calculator: Calculator<'p>,
    is_for_each_cell: bool,
    needs_the_row: bool,
    exported: &'p Selection,
    /// How many more rows may pass.
    max_rows: u64,
    /// A whole row if that is needed, or else one cell. `next` is the first that has not been given.
    held: Held,
    next: usize,
    has_begun: bool,
    row_passes: bool,
    row_is_counted: bool,
    pub(super) rows: u64,
    pub(super) cells_given: u64,
}

#[derive(Default)]
struct Held {
    row: Vec<u8>,
    data: Vec<u8>,
    /// The family, the qualifier, the value and the tags, and the timestamp.
    cells: Vec<([Range<usize>; 4], i64)>,
}

impl Held {
    #[inline]
    fn add(&mut self, cell: &Cell) {
        let parts = [cell.family, cell.qualifier, cell.value, cell.tags].map(|part| {
            append(&mut self.data, part);
            self.data.len() - part.len()..self.data.len()
        });
        self.cells.push((parts, cell.timestamp));
    }

    #[inline]
    fn cell(&self, index: usize) -> Cell<'_> {
        let (parts, timestamp) = &self.cells[index];
        let [family, qualifier, value, tags] = parts.clone().map(|part| &self.data[part]);
        Cell { row: &self.row, family, qualifier, timestamp: *timestamp, kind: CellKind::Put, value, tags }
    }

    fn all(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        (0..self.cells.len()).map(|index| self.cell(index))
    }
}

impl<'p, 's, 'a> Passing<'p, 's, 'a> {
    /// `passed` counts the rows of the parts that are done.
    pub(super) fn new(
        cells: &'p mut PartCells<'s, 'a>,
        computed: &'p Computed,
        exported: &'p Selection,
        passed: &AtomicU64,
    ) -> Result<Self> {
        Ok(Passing {
            cells,
            calculator: computed.calculator()?,
            is_for_each_cell: computed.is_for_each_cell(),
            needs_the_row: computed.needs_the_row(),
            exported,
            max_rows: exported.max_rows.map_or(u64::MAX, |limit| limit - passed.load(Ordering::Relaxed)),
            held: Held::default(),
            next: 0,
            has_begun: false,
            row_passes: false,
            row_is_counted: false,
            rows: 0,
            cells_given: 0,
        })
    }

    /// Returns false at the end.
    fn hold_more(&mut self) -> Result<bool> {
        if self.max_rows == 0 {
            return Ok(false);
        }
        let first = if std::mem::replace(&mut self.has_begun, true) {
            self.cells.current()
        } else {
            PartCells::next(self.cells)?
        };
        let Some(first) = first else { return Ok(false) };
        let starts_row = !is_same(first.row, &self.held.row);
        if starts_row && self.rows == self.max_rows {
            return Ok(false);
        }
        if starts_row {
            first.row.clone_into(&mut self.held.row);
            self.row_is_counted = false;
        }
        self.next = 0;
        self.held.data.clear();
        self.held.cells.clear();
        self.held.add(&first);
        while let Some(cell) =
            PartCells::next(self.cells)?.filter(|cell| self.needs_the_row && is_same(cell.row, &self.held.row))
        {
            self.held.add(&cell);
        }
        if starts_row {
            self.row_passes = self.is_for_each_cell || self.calculator.passes(&self.held.cell(0), self.held.all())?;
        }
        Ok(true)
    }
}

impl Feed for Passing<'_, '_, '_> {
    fn next(&mut self) -> Result<Option<(Cell<'_>, Option<&Calculator<'_>>)>> {
        loop {
            if (self.next == self.held.cells.len() || !self.row_passes) && !self.hold_more()? {
                return Ok(None);
            }
            let cell = self.held.cell(self.next);
            self.next += 1;
            if self.row_passes
                && self.exported.takes(&cell)
                && (!self.is_for_each_cell || self.calculator.passes(&cell, self.held.all())?)
            {
                break;
            }
        }
        self.rows += u64::from(!std::mem::replace(&mut self.row_is_counted, true));
        self.cells_given += 1;
        Ok(Some((self.held.cell(self.next - 1), Some(&self.calculator))))
    }
}
