//! Cells as an interpreted guest gives them, in any order, and the run that the host makes of them.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use hbulk_wire::run::{Cell, Column, Op, OpenRow, PlannedColumn};
use hbulk_wire::{MAX_KEY_LEN, compare, is_same, sort_prefix};

use crate::Error;

/// With more columns than these, they are mostly made of data, and each cell names its own.
const MAX_PLANNED_COLUMNS: usize = 1024;

/// `None` is a string with half of a surrogate pair.
pub(crate) type Text<'a> = Option<Cow<'a, [u8]>>;

#[derive(Default)]
pub(crate) struct Loose<'a> {
    /// Each with its family.
    pub(crate) columns: Vec<(u32, Text<'a>)>,
    pub(crate) rows: Vec<LooseRow<'a>>,
    /// Each has a code: four times its column, plus its operation.
    pub(crate) cells: Vec<(u32, Text<'a>)>,
}

pub(crate) struct LooseRow<'a> {
    pub(crate) record: u32,
    pub(crate) key: Text<'a>,
    pub(crate) timestamp: Option<i64>,
    pub(crate) ttl: Option<i64>,
    pub(crate) cells: Range<usize>,
}

pub(crate) struct Sorted {
    pub(crate) run: Vec<u8>,
    /// If there are any, the run names these by index.
    pub(crate) columns: Vec<PlannedColumn>,
}

/// A cell's place in its row, its record, and its index. The row that has it comes last.
type Ranked<'r, 'a> = ((u32, Reverse<i64>, Reverse<Op>), u32, usize, &'r LooseRow<'a>);

impl<'a> Loose<'a> {
    /// Sorts and encodes the cells. The run is then checked like any other.
    pub(crate) fn into_run(
        self,
        job_timestamp: i64,
        max_bytes: usize,
        rejects: &mut Vec<(u32, String)>,
    ) -> Result<Sorted, Error> {
        let mut sorted: Vec<(u32, &[u8])> =
            self.columns.iter().filter_map(|(family, name)| Some((*family, name.as_deref()?))).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let rank_of = |(family, name): &(u32, Text)| {
            sorted.binary_search(&(*family, name.as_deref()?)).ok().map(|rank| rank as u32)
        };
        let ranks: Vec<Option<u32>> = self.columns.iter().map(rank_of).collect();
        let are_planned =
            sorted.len() <= MAX_PLANNED_COLUMNS && sorted.iter().all(|(_, name)| name.len() <= MAX_PLANNED_COLUMNS);

        let mut run = Vec::new();
        let mut cells: Vec<Ranked> = Vec::new();
        let mut bytes = 0;
        for same_key in self.by_key().chunk_by(|a, b| a.0 == b.0 && is_same(key_of(a.1), key_of(b.1))) {
            let key = key_of(same_key[0].1);
            cells.clear();
            for &(_, row) in same_key {
                for index in row.cells.clone() {
                    let (code, value) = &self.cells[index];
                    let rank = ranks
                        .get(*code as usize / 4)
                        .ok_or_else(|| Error::Malformed("a cell names an unknown column".into()))?;
                    let (Some(_), &Some(rank), Some(value)) = (&row.key, rank, value) else {
                        rejects
                            .push((row.record, "a string has half of a surrogate pair, which is no character".into()));
                        continue;
                    };
                    if key.len() > MAX_KEY_LEN {
                        rejects.push((
                            row.record,
                            format!("the row key has {} bytes, and HBase allows {MAX_KEY_LEN}", key.len()),
                        ));
                        continue;
                    }
                    bytes += key.len() + sorted[rank as usize].1.len() + value.len();
                    let op = [Op::Put, Op::DeleteVersion, Op::DeleteColumn, Op::DeleteFamily][*code as usize % 4];
                    cells.push((
                        (rank, Reverse(row.timestamp.unwrap_or(job_timestamp)), Reverse(op)),
                        row.record,
                        index,
                        row,
                    ));
                }
            }
            if bytes > max_bytes {
                return Err(Error::TooMuchOutput(max_bytes));
            }
            cells.sort_unstable_by_key(|&(place, record, index, _)| (place, record, index));
            for part in cells.chunk_by(|a, b| a.1 == b.1 && a.0 != b.0) {
                let mut open = OpenRow::new(&mut run, part[0].1, key, job_timestamp);
                for &((rank, Reverse(timestamp), Reverse(op)), _, index, row) in part {
                    let (family, qualifier) = sorted[rank as usize];
                    let column = if are_planned { Column::Planned(rank) } else { Column::Named { family, qualifier } };
                    let value = self.cells[index].1.as_deref().unwrap_or_default();
                    open.push(&mut run, &Cell { op, column, timestamp, ttl: row.ttl.filter(|_| op == Op::Put), value });
                }
                open.close(&mut run);
            }
        }
        run.shrink_to_fit();
        let planned = sorted.iter().filter(|_| are_planned);
        Ok(Sorted {
            run,
            columns: planned.map(|&(family, name)| PlannedColumn { family, qualifier: name.into() }).collect(),
        })
    }

    /// Each comes with the start of its key, as a number.
    fn by_key(&self) -> Vec<(u64, &LooseRow<'a>)> {
        let mut rows: Vec<_> = self.rows.iter().map(|row| (sort_prefix(key_of(row), 0), row)).collect();
        rows.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| compare(key_of(a.1), key_of(b.1))));
        rows
    }
}

fn key_of<'r>(row: &'r LooseRow) -> &'r [u8] {
    row.key.as_deref().unwrap_or_default()
}
