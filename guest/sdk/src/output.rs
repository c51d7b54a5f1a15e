//! The cells of a batch, as a mapper writes them: in record order, and in any order within a row.

use hbulk_wire::MAX_KEY_LEN;
use hbulk_wire::batch::Span;
use hbulk_wire::run::{self, Cell, Op, OpenRow, PlannedColumn};

use crate::learn::{Finder, recurring_columns};
use crate::setup::find_family;
use crate::sort::{self, Staged};
use crate::{CellValue, Column, Family, Field, Record, Reject};

#[derive(Debug)]
pub struct Output {
    /// The declared or learnt columns, in HBase's order and without repeats.
    pub(crate) plan: Vec<PlannedColumn>,
    /// For each [`Column`] handle, its index in `plan`.
    ranks: Vec<u32>,
    finder: Finder,
    families: Vec<String>,
    /// A mistake of the mapper's, not of the record's. It fails the job.
    pub(crate) fault: Option<String>,
    timestamp: i64,
    record: u32,
    bytes: Vec<u8>,
    rows: Vec<Staged>,
}

impl Output {
    pub(crate) fn new(declared: &[PlannedColumn], families: Vec<String>, timestamp: i64) -> Output {
        let mut plan = declared.to_vec();
        plan.sort_unstable();
        plan.dedup();
        let ranks = declared.iter().map(|column| plan.partition_point(|other| other < column) as u32).collect();
        Output {
            plan,
            ranks,
            finder: Finder::default(),
            families,
            fault: None,
            timestamp,
            record: 0,
            bytes: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Starts a row. One that gets no cell is not written.
    #[inline(always)]
    pub fn row(&mut self, key: impl CellValue) -> Result<Row<'_>, Reject> {
        let key = match key.cell_bytes() {
            Some(key) if (1..=MAX_KEY_LEN).contains(&key.len()) => key,
            unfit => return Err(unfit_key(unfit)),
        };
        let open = Some(OpenRow::new(&mut self.bytes, self.record, key, self.timestamp));
        Ok(Row {
            timestamp: self.timestamp,
            ttl: None,
            next_rank: 0,
            sorted: true,
            key_len: key.len(),
            open,
            out: self,
        })
    }

    /// Runs `map` for one record, and takes back what it wrote if it fails.
    #[inline]
    pub(crate) fn record(
        &mut self,
        index: u32,
        map: impl FnOnce(&mut Self) -> Result<(), Reject>,
    ) -> Result<(), Reject> {
        let (bytes, rows) = (self.bytes.len(), self.rows.len());
        self.record = index;
        map(self).inspect_err(|_| {
            self.bytes.truncate(bytes);
            self.rows.truncate(rows);
        })
    }

    /// A fresh instance would otherwise copy the rows each time that its memory grows.
    pub(crate) fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes);
    }

    /// A run must depend on its batch alone, not on which batches this instance happened to get before.
    pub(crate) fn forget_learnt_columns(&mut self) {
        if self.ranks.is_empty() {
            self.plan.clear();
            self.finder = Finder::default();
        }
    }

    /// The plan must be empty, as the rows so far are left as they are.
    #[cold]
    pub(crate) fn learn_columns(&mut self) -> &[PlannedColumn] {
        self.plan = recurring_columns(&self.bytes);
        self.finder = Finder::new(&self.plan);
        &self.plan
    }

    pub(crate) fn take_run(&mut self) -> Vec<u8> {
        let run = sort::into_run(&self.bytes, &self.rows, &self.plan, self.timestamp);
        self.bytes.clear();
        self.rows.clear();
        run
    }
}

#[cold]
fn unfit_key(key: Option<&[u8]>) -> Reject {
    match key {
        None => "the row key is NULL".into(),
        Some([]) => "the row key is empty".into(),
        Some(key) => format!("the row key has {} bytes, and HBase allows {MAX_KEY_LEN}", key.len()).into(),
    }
}

/// A row that is being written. Cells written in the order of their columns need no sorting.
#[derive(Debug)]
pub struct Row<'a> {
    out: &'a mut Output,
    /// Taken only when the row is dropped.
    open: Option<OpenRow>,
    timestamp: i64,
    ttl: Option<i64>,
    /// A planned column from this one on is sure to sort after every cell so far.
    next_rank: u32,
    sorted: bool,
    key_len: usize,
}

impl Row<'_> {
    /// Sets the timestamp of the cells that follow, in milliseconds.
    pub fn timestamp(&mut self, milliseconds: i64) -> Result<&mut Self, Reject> {
        if !(0..i64::MAX).contains(&milliseconds) {
            return Err(format!("the timestamp {milliseconds} is outside HBase's range, which starts at 0").into());
        }
        self.timestamp = milliseconds;
        Ok(self)
    }

    /// Makes the puts that follow expire this many milliseconds after their timestamp.
    pub fn ttl(&mut self, milliseconds: i64) -> Result<&mut Self, Reject> {
        if milliseconds <= 0 {
            return Err(format!("the time to live is {milliseconds} ms, and must be above 0").into());
        }
        self.ttl = Some(milliseconds);
        Ok(self)
    }

    #[inline(always)]
    pub fn put(&mut self, column: impl ColumnRef, value: impl CellValue) {
        if let Some(value) = value.cell_bytes() {
            column.write(self, Op::Put, value);
        }
    }

    /// The same as `put(column, record.bytes(field))` for each, only faster.
    #[inline(always)]
    pub fn copy(&mut self, record: &Record, copies: &[(Column, Field)]) {
        let record = *record;
        self.put_each(copies, move |&(column, field)| (column, record.onward(field)));
    }

    /// The same as `put(column, values.get(span))` for each, only faster. It gains if 32 bytes follow the last value.
    #[inline(always)]
    #[doc(hidden)]
    pub fn put_spans(&mut self, values: &[u8], spans: &[(Column, Span)]) {
        self.put_each(spans, move |&(column, span)| (column, span.onward(values)));
    }

    /// `cell_of` gives the column, bytes that start with the value, and its length.
    #[inline(always)]
    fn put_each<'v, T>(&mut self, mut items: &[T], cell_of: impl Fn(&T) -> (Column, Option<(&'v [u8], usize)>) + Copy) {
        while !items.is_empty() {
            items = self.put_short(items, cell_of);
            if let Some(item) = items.split_off_first() {
                let (column, value) = cell_of(item);
                self.put_any(column, value.map(|(onward, len)| &onward[..len]));
            }
        }
    }

    #[inline(never)]
    fn put_any(&mut self, column: Column, value: Option<&[u8]>) {
        self.put(column, value);
    }

    /// Gives the items that are left. Its loop is small and stands apart, as only then do its variables get registers.
    #[inline(never)]
    fn put_short<'i, 'v, T>(
        &mut self,
        mut items: &'i [T],
        cell_of: impl Fn(&T) -> (Column, Option<(&'v [u8], usize)>),
    ) -> &'i [T] {
        if self.ttl.is_some() || !self.open.as_ref().is_some_and(|open| open.holds(self.timestamp)) {
            return items;
        }
        let ranks = &self.out.ranks[..];
        let mut next_rank = self.next_rank;
        while let [item, rest @ ..] = items {
            if let (column, Some((value, len))) = cell_of(item) {
                let Some(&rank) = ranks.get(column.0).filter(|&&rank| rank >= next_rank) else { break };
                if !run::push_short_bare(&mut self.out.bytes, rank, value, len) {
                    break;
                }
                next_rank = rank + 1;
            }
            items = rest;
        }
        self.next_rank = next_rank;
        items
    }

    /// Deletes the column's versions up to the timestamp.
    pub fn delete(&mut self, column: impl ColumnRef) {
        column.write(self, Op::DeleteColumn, b"");
    }

    /// Deletes only the version that has the timestamp.
    pub fn delete_version(&mut self, column: impl ColumnRef) {
        column.write(self, Op::DeleteVersion, b"");
    }

    /// Deletes the row's cells in the family, up to the timestamp.
    pub fn delete_family(&mut self, family: impl FamilyRef) {
        (family, b"").write(self, Op::DeleteFamily, b"");
    }

    /// Deletes the row's cells in every family, up to the timestamp.
    pub fn delete_row(&mut self) {
        (0..self.out.families.len() as u32).for_each(|family| self.delete_family(Family(family)));
    }

    #[inline(always)]
    fn planned(&mut self, op: Op, rank: u32, value: &[u8]) {
        self.sorted &= rank >= self.next_rank;
        self.next_rank = rank + 1;
        self.push(op, run::Column::Planned(rank), value);
    }

    fn named(&mut self, op: Op, family: Family, qualifier: &[u8], value: &[u8]) {
        if let Some(rank) = self.out.finder.find(&self.out.plan, family.0, qualifier) {
            return self.planned(op, rank, value);
        }
        self.sorted &= self.next_rank == 0;
        self.next_rank = u32::MAX;
        self.push(op, run::Column::Named { family: family.0, qualifier }, value);
    }

    #[inline(always)]
    fn push(&mut self, op: Op, column: run::Column, value: &[u8]) {
        let ttl = self.ttl.filter(|_| op == Op::Put);
        if let Some(open) = &mut self.open {
            open.push(&mut self.out.bytes, &Cell { op, column, timestamp: self.timestamp, ttl, value });
        }
    }
}

impl Drop for Row<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(start) = self.open.take().and_then(|open| open.close(&mut self.out.bytes)) {
            self.out.rows.push(Staged::new(start, self.out.bytes.len(), self.key_len, self.sorted));
        }
    }
}

/// A family's name, or a [`Family`] from the setup.
pub trait FamilyRef {
    #[doc(hidden)]
    fn resolve(self, families: &[String]) -> Result<Family, String>;
}

impl FamilyRef for Family {
    fn resolve(self, _: &[String]) -> Result<Family, String> {
        Ok(self)
    }
}

impl FamilyRef for &str {
    #[inline]
    fn resolve(self, families: &[String]) -> Result<Family, String> {
        find_family(self, families)
    }
}

/// `"family:qualifier"`, a pair of a family and any bytes, or a [`Column`] from the setup.
pub trait ColumnRef {
    #[doc(hidden)]
    fn write(self, row: &mut Row, op: Op, value: &[u8]);
}

impl ColumnRef for Column {
    #[inline(always)]
    fn write(self, row: &mut Row, op: Op, value: &[u8]) {
        row.planned(op, row.out.ranks[self.0], value);
    }
}

impl<F: FamilyRef, Q: AsRef<[u8]>> ColumnRef for (F, Q) {
    #[inline]
    fn write(self, row: &mut Row, op: Op, value: &[u8]) {
        match self.0.resolve(&row.out.families) {
            Ok(family) => row.named(op, family, self.1.as_ref(), value),
            Err(fault) => row.out.fault = Some(fault),
        }
    }
}

impl ColumnRef for &str {
    #[inline]
    fn write(self, row: &mut Row, op: Op, value: &[u8]) {
        match self.split_once(':') {
            Some(column) => column.write(row, op, value),
            None => row.out.fault = Some(format!("the column `{self}` is not written as family:qualifier")),
        }
    }
}
