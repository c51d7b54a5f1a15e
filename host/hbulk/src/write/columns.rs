//! The bare cells of a row, as a writer takes them fastest.

use hbulk_hfile::{Column, Padded, Qualifier};
use hbulk_sort::HeldRow;

/// Input can bring new sets of columns without end, and a worker keeps this many columns of them.
const MAX_KEPT: usize = 16_384;

/// By the number of a set of columns, made when first needed. Each has its family.
#[derive(Default)]
pub(super) struct Qualifiers {
    sets: Vec<Vec<Option<(u32, Qualifier)>>>,
    kept: usize,
}

impl Qualifiers {
    /// The next cells of `row`, while they are bare and of this family.
    #[inline(always)]
    pub(super) fn columns<'v>(&mut self, row: HeldRow<'v>, family: u32) -> impl Iterator<Item = Column<'_, 'v>> {
        if self.sets.get(row.columns_number()).is_none_or(Vec::is_empty) && self.kept + row.columns.len() <= MAX_KEPT {
            self.add(&row);
        }
        let set = self.sets.get(row.columns_number()).map_or(&[][..], |set| set);
        Columns { row, family, set }
    }

    #[cold]
    fn add(&mut self, row: &HeldRow) {
        self.sets.resize_with(self.sets.len().max(row.columns_number() + 1), Vec::new);
        let set = row.columns.iter().map(|column| Some((column.family, Qualifier::new(&column.qualifier)?)));
        self.sets[row.columns_number()] = set.collect();
        self.kept += row.columns.len();
    }
}

struct Columns<'q, 'v> {
    row: HeldRow<'v>,
    family: u32,
    set: &'q [Option<(u32, Qualifier)>],
}

impl<'q, 'v> Iterator for Columns<'q, 'v> {
    type Item = Column<'q, 'v>;

    #[inline(always)]
    fn next(&mut self) -> Option<Column<'q, 'v>> {
        let (column, len, bytes) = self.row.next_bare()?;
        let (_, qualifier) = self.set.get(column)?.as_ref().filter(|(family, _)| *family == self.family)?;
        Some(Column { qualifier, value: Padded { bytes, len } })
    }
}
