//! Counts a table's rows and columns, from keys alone.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use hbulk_base::{Error, Remedy, Result, Setting, Stage, lock};
use hbulk_hbase::Detail;
use hbulk_hfile::Cell;
use hbulk_wire::is_same;
use serde::Serialize;

use super::TableScan;

const MAX_COUNTED_COLUMNS: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Count {
    pub rows: u64,
    /// In HBase's order, if they were asked for.
    pub columns: Vec<ColumnCount>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ColumnCount {
    #[serde(with = "hbulk_base::printable")]
    pub family: Vec<u8>,
    #[serde(with = "hbulk_base::printable")]
    pub qualifier: Vec<u8>,
    /// With one version of each, this is the number of rows that have the column.
    pub cells: u64,
}

pub(crate) fn count_rows(scan: &TableScan) -> Result<Count> {
    scan.each_region(Stage::Scan, Detail::Rows, |_, cells| {
        while cells.next()?.is_some() {}
        Ok(())
    })?;
    Ok(Count { rows: scan.counts().rows, columns: Vec::new() })
}

pub(crate) fn count_by_column(scan: &TableScan) -> Result<Count> {
    let advice = Remedy::using("choose families or columns with {}", Setting::Columns.into());
    let columns = scan.columns(Stage::Scan, MAX_COUNTED_COLUMNS, &[advice])?;
    Ok(Count { rows: scan.counts().rows, columns })
}

impl TableScan<'_> {
    /// Fails with `advice` as soon as there are more than `limit`.
    pub(crate) fn columns(&self, stage: Stage, limit: usize, advice: &[Remedy]) -> Result<Vec<ColumnCount>> {
        let too_many = || {
            let error = Error::job(format!("{} has more than {limit} different columns", self.table));
            advice.iter().cloned().fold(error, Error::remedy)
        };
        let total = Mutex::new(BTreeMap::new());
        self.each_region(stage, Detail::Keys, |_, cells| {
            let mut own = Tally::default();
            while let Some(cell) = cells.next()? {
                own.add(&cell);
                if own.columns.len() > limit {
                    return Err(too_many());
                }
            }
            let mut total = lock(&total);
            for ColumnCount { family, qualifier, cells } in own.columns {
                *total.entry((family, qualifier)).or_default() += cells;
            }
            if total.len() > limit { Err(too_many()) } else { Ok(()) }
        })?;
        let column = |((family, qualifier), cells)| ColumnCount { family, qualifier, cells };
        Ok(std::mem::take(&mut *lock(&total)).into_iter().map(column).collect())
    }
}

/// Rows mostly have the same columns, so the one that followed the last time is tried first.
#[derive(Default)]
struct Tally {
    columns: Vec<ColumnCount>,
    successors: Vec<usize>,
    last: usize,
    /// By the family, a zero and the qualifier. No family has a zero.
    indexes: HashMap<Vec<u8>, usize>,
    name: Vec<u8>,
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, cell: &Cell) {
        let is_its =
            |column: &ColumnCount| is_same(&column.qualifier, cell.qualifier) && is_same(&column.family, cell.family);
        let guess = self.successors.get(self.last).copied().filter(|&guess| is_its(&self.columns[guess]));
        self.last = guess.unwrap_or_else(|| self.look_up(cell.family, cell.qualifier));
        self.columns[self.last].cells += 1;
    }

    #[inline(never)]
    fn look_up(&mut self, family: &[u8], qualifier: &[u8]) -> usize {
        self.name.clear();
        [family, &[0], qualifier].iter().for_each(|part| self.name.extend_from_slice(part));
        let index = self.indexes.get(&self.name).copied().unwrap_or(self.columns.len());
        if index == self.columns.len() {
            self.indexes.insert(self.name.clone(), index);
            self.columns.push(ColumnCount { family: family.into(), qualifier: qualifier.into(), cells: 0 });
            self.successors.push(0);
        }
        self.successors[self.last] = index;
        index
    }
}
