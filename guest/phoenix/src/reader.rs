//! Finds the columns of a table's row in its key and its cells.

use hbulk_wire::{append, compare};

use crate::layout::{Content, Layout, Values};
use crate::{key, packed};

#[derive(Debug)]
pub struct RowReader<'a> {
    layout: &'a Layout,
    values: Values,
    /// The first of the layout's cells that the row may yet have.
    next_cell: usize,
}

impl<'a> RowReader<'a> {
    pub fn new(layout: &'a Layout) -> RowReader<'a> {
        RowReader { layout, values: Values::default(), next_cell: 0 }
    }

    /// Forgets the row before. `None` if this is no key of the table.
    pub fn start(&mut self, key: &[u8]) -> Option<()> {
        self.start_without_key();
        key::read(self.layout, key, &mut self.values)
    }

    /// For a reader of the cells alone.
    pub fn start_without_key(&mut self) {
        self.values.bytes.clear();
        self.values.places.clear();
        self.values.places.resize(self.layout.columns.len(), None);
        self.next_cell = 0;
    }

    /// Cells come in HBase's order, one for each column. Returns whether the table has this one, or `None` if it is damaged.
    #[inline]
    pub fn add(&mut self, family: &[u8], qualifier: &[u8], value: &[u8]) -> Option<bool> {
        let Values { bytes, places } = &mut self.values;
        let mut keep = |column: usize, value: &[u8]| {
            append(bytes, value);
            places[column] = Some(bytes.len() - value.len()..bytes.len());
        };
        while let Some(cell) = self.layout.cells.get(self.next_cell) {
            let order = compare(cell.family.as_bytes(), family).then_with(|| compare(&cell.qualifier, qualifier));
            if order.is_gt() {
                break;
            }
            self.next_cell += 1;
            match &cell.content {
                _ if order.is_lt() => continue,
                Content::Constant(_) => {}
                Content::Column(column) => keep(*column, value),
                Content::Packed(columns) => packed::read(value, |place, value| {
                    if let Some(&Some(column)) = columns.get(place) {
                        keep(column, value);
                    }
                })?,
            }
            return Some(true);
        }
        Some(false)
    }

    /// As a query shows it. NULL is empty.
    #[inline]
    pub fn value(&self, column: usize) -> &[u8] {
        self.values.or_default(column, self.layout)
    }

    /// Whether the row holds a value for the column, if only a NULL.
    pub fn has(&self, column: usize) -> bool {
        self.values.places[column].is_some()
    }
}
