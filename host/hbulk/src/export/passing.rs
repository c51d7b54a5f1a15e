//! The cells that an export writes, with the values of its computed fields.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use hbulk_base::Result;
use hbulk_hfile::{Cell, CellKind};
use hbulk_table::Selection;
use hbulk_wire::{append, is_same};

use super::computed::{Calculator, Computed};
use crate::scan::{PartCells, Starts};

pub(super) trait Feed {
    /// Gives `take` each cell, whether it starts a row, and the calculator that has its values, if there is one.
    fn each(&mut self, take: impl FnMut(&Cell, bool, Option<&Calculator>) -> Result<()>) -> Result<()>;
}

impl Feed for PartCells<'_, '_> {
    #[inline(always)]
    fn each(&mut self, mut take: impl FnMut(&Cell, bool, Option<&Calculator>) -> Result<()>) -> Result<()> {
        PartCells::each(self, |cell, _, starts| take(cell, starts == Starts::Row, None))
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
    /// A whole row if that is needed, or else one cell.
    held: Held,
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
            row_passes: false,
            row_is_counted: false,
            rows: 0,
            cells_given: 0,
        })
    }

    /// Takes the current cell, and the rest of its row if that is needed. Returns false at the end.
    fn hold_more(&mut self) -> Result<bool> {
        let Some(first) = self.cells.current() else { return Ok(false) };
        let starts_row = !is_same(first.row, &self.held.row);
        if starts_row && self.rows == self.max_rows {
            return Ok(false);
        }
        if starts_row {
            first.row.clone_into(&mut self.held.row);
            self.row_is_counted = false;
        }
        self.held.data.clear();
        self.held.cells.clear();
        self.held.add(&first);
        while let Some(cell) = self.cells.next()?.filter(|cell| self.needs_the_row && is_same(cell.row, &self.held.row))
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
    fn each(&mut self, mut take: impl FnMut(&Cell, bool, Option<&Calculator>) -> Result<()>) -> Result<()> {
        if self.max_rows > 0 {
            self.cells.next()?;
        }
        while self.max_rows > 0 && self.hold_more()? {
            for cell in self.held.all().filter(|cell| self.row_passes && self.exported.takes(cell)) {
                if self.is_for_each_cell && !self.calculator.passes(&cell, self.held.all())? {
                    continue;
                }
                let starts_row = !std::mem::replace(&mut self.row_is_counted, true);
                self.rows += u64::from(starts_row);
                self.cells_given += 1;
                take(&cell, starts_row, Some(&self.calculator))?;
            }
        }
        Ok(())
    }
}
