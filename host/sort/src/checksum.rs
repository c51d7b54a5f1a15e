//! A sum over cells that does not depend on their order.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::AddAssign;

use hbulk_base::Result;
use hbulk_wire::run::{Cell, Place, PlannedColumn, Row};

use crate::merge::Visitor;
use crate::mixed::MixedRow;
use crate::row::HeldRow;

/// It means nothing outside the process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checksum(u64);

impl AddAssign for Checksum {
    fn add_assign(&mut self, other: Checksum) {
        self.0 = self.0.wrapping_add(other.0);
    }
}

impl Checksum {
    pub(crate) fn of_run(mut bytes: &[u8], columns: &[PlannedColumn], timestamp: i64) -> Checksum {
        let mut sum = Checksum::default();
        while let Some(row) = Row::read(&mut bytes) {
            sum.add_row(row, columns, timestamp);
        }
        sum
    }

    fn add_row(&mut self, mut row: Row, columns: &[PlannedColumn], mut timestamp: i64) {
        while let Some(cell) = Cell::read(&mut row.cells, timestamp) {
            timestamp = cell.timestamp;
            self.add_cell(row.key, cell.place(columns).expect("the columns of a run were checked"), &cell);
        }
    }

    fn add_cell(&mut self, key: &[u8], Place { family, qualifier, .. }: Place, cell: &Cell) {
        let mut hasher = DefaultHasher::new();
        (key, family, qualifier, cell.timestamp, cell.op, cell.ttl, cell.value).hash(&mut hasher);
        *self += Checksum(hasher.finish());
    }
}

impl Visitor for Checksum {
    fn plain(&mut self, row: HeldRow) -> Result<()> {
        row.for_each(|held| self.add_cell(row.key, held.place, &held.cell));
        Ok(())
    }

    fn mixed(&mut self, cells: &mut impl MixedRow) -> Result<()> {
        while let Some(held) = cells.current() {
            self.add_cell(cells.key(), held.place, &held.cell);
            cells.advance()?;
        }
        Ok(())
    }
}
