//! Finds the columns that a mapper keeps writing by name, so that they cost no more than declared ones.

use std::collections::BTreeMap;

use hbulk_wire::run::{Cell, Column, PlannedColumn, Row};
use hbulk_wire::{compare, is_same};

use crate::sort::MAX_QUICK_COLUMNS;

/// How many records are watched.
pub(crate) const RECORDS: u32 = 16;

/// The named columns that occur more than once in these rows, in HBase's order.
pub(crate) fn recurring_columns(mut rows: &[u8]) -> Vec<PlannedColumn> {
    let mut counts = BTreeMap::<_, u32>::new();
    while let Some(mut row) = Row::read(&mut rows) {
        while let Some(cell) = Cell::read(&mut row.cells, 0) {
            if let Column::Named { family, qualifier } = cell.column {
                *counts.entry((family, qualifier)).or_default() += 1;
            }
        }
    }
    let recurring = counts.into_iter().filter(|(_, count)| *count > 1).take(MAX_QUICK_COLUMNS);
    recurring.map(|((family, qualifier), _)| PlannedColumn { family, qualifier: qualifier.into() }).collect()
}

/// Mappers mostly write their columns in one order, so the guess is what followed the same column last time.
#[derive(Debug, Default)]
pub(crate) struct Finder {
    successors: Vec<usize>,
    last: usize,
}

impl Finder {
    pub(crate) fn new(plan: &[PlannedColumn]) -> Finder {
        Finder { successors: vec![0; plan.len()], last: 0 }
    }

    #[inline]
    pub(crate) fn find(&mut self, plan: &[PlannedColumn], family: u32, qualifier: &[u8]) -> Option<u32> {
        let guess = self.successors.get_mut(self.last)?;
        if plan[*guess].family != family || !is_same(&plan[*guess].qualifier, qualifier) {
            *guess = plan
                .binary_search_by(|known| known.family.cmp(&family).then_with(|| compare(&known.qualifier, qualifier)))
                .ok()?;
        }
        self.last = *guess;
        Some(self.last as u32)
    }
}

#[cfg(test)]
mod tests {
    use hbulk_wire::batch::Span;

    use super::*;
    use crate::{Function, Kind, NoConfig, Output, Record, Reject, Session, Setup};

    /// Key, family, qualifier, timestamp and value. Some columns are rare, repeated, or at another time.
    fn cells_of(number: u32) -> Vec<(String, u32, String, i64, String)> {
        let mut columns = vec![(1, "a".to_owned(), 5), (0, "z".into(), 5), (0, "m".into(), 5)];
        columns.rotate_left(number as usize % 7 / 3);
        columns.extend(number.is_multiple_of(5).then(|| (0, format!("n{number}"), 5)));
        columns.extend(number.is_multiple_of(11).then(|| (0, "m".into(), 9)));
        columns.extend(number.is_multiple_of(13).then(|| (1, "a".into(), 5)));
        let cell =
            |(family, qualifier, at)| (format!("{:02}", number * 37 % 90), family, qualifier, at, number.to_string());
        columns.into_iter().map(cell).collect()
    }

    fn map(record: &Record, out: &mut Output, _: &NoConfig) -> Result<(), Reject> {
        let cells = cells_of(record.require("n")?);
        let mut row = out.row(&*cells[0].0)?;
        for (_, family, qualifier, timestamp, value) in &cells {
            row.timestamp(*timestamp)?.put((["d", "e"][*family as usize], qualifier), &**value);
        }
        Ok(())
    }

    #[test]
    fn learnt_columns_give_the_same_cells_in_order() {
        let setup = Setup::new(vec![("n".into(), Kind::Int32)], vec!["d".into(), "e".into()], 5, "{}".into());
        let mut session = Session::open_with(setup, |setup| Function::bind(map, setup)).unwrap();
        let spans: Vec<_> = (0..100).flat_map(|index| Span::between(4 * index, 4 * index + 4).to_bytes()).collect();
        let data: Vec<_> = (0..100_i32).flat_map(i32::to_le_bytes).collect();
        let mapped = session.map_batch(100, &spans, &data).unwrap();
        let learnt: Vec<_> = mapped.columns.iter().map(|column| (column.family, &*column.qualifier)).collect();
        assert_eq!(learnt, [(0, &b"m"[..]), (0, b"z"), (1, b"a")]);

        let (mut found, mut run) = (Vec::new(), &mapped.run[..]);
        let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
        while let Some(mut row) = Row::read(&mut run) {
            let mut timestamp = 5;
            while let Some(cell) = Cell::read(&mut row.cells, timestamp) {
                let (family, qualifier) = cell.column.resolve(&mapped.columns).unwrap();
                timestamp = cell.timestamp;
                found.push((text(row.key), family, text(qualifier), timestamp, text(cell.value)));
            }
        }
        let mut expected: Vec<_> = (0..100).flat_map(cells_of).collect();
        expected.sort_by_key(|(key, family, qualifier, at, _)| (key.clone(), *family, qualifier.clone(), -at));
        assert_eq!(found, expected);
    }
}
