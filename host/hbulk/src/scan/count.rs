//! Counts a table's rows and columns, from keys alone.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use hbulk_base::{Error, Remedy, Result, Setting, Stage, lock};
use hbulk_hbase::Detail;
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
        // By the family, a zero and the qualifier. No family has a zero, so these sort as the columns do.
        let total = Mutex::new(BTreeMap::<Vec<u8>, u64>::new());
        self.each_region(stage, Detail::Keys, |_, cells| {
            let mut own = HashMap::<Vec<u8>, u64>::new();
            let mut name = Vec::new();
            while let Some(cell) = cells.next()? {
                name.clear();
                [&cell.family[..], &[0], &cell.qualifier].iter().for_each(|part| name.extend_from_slice(part));
                if let Some(count) = own.get_mut(&name) {
                    *count += 1;
                } else if own.len() == limit {
                    return Err(too_many());
                } else {
                    own.insert(name.clone(), 1);
                }
            }
            let mut total = lock(&total);
            own.into_iter().for_each(|(name, count)| *total.entry(name).or_default() += count);
            if total.len() > limit { Err(too_many()) } else { Ok(()) }
        })?;
        let column = |(name, cells): (Vec<u8>, u64)| {
            let (family, rest) = name.split_at(name.iter().take_while(|&&byte| byte != 0).count());
            ColumnCount { family: family.into(), qualifier: rest[1..].into(), cells }
        };
        Ok(std::mem::take(&mut *lock(&total)).into_iter().map(column).collect())
    }
}
