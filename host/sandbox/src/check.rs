//! The run checker. Everything after it relies on what it proves, and nothing before it is trusted.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use hbulk_wire::run::{Cell, Column, Op, Place, PlannedColumn, Row, read_bare};
use hbulk_wire::{MAX_KEY_LEN, compare};

use crate::Error;

/// What HBase adds to a cell's row, family, qualifier and value when it compares the cell with its size limit.
const CELL_OVERHEAD: usize = 24;

/// A run whose rows all parse, name known columns, and stand in order.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct CheckedRun {
    pub bytes: Vec<u8>,
    pub rows: Vec<CheckedRow>,
    /// The number of records that have a cell.
    pub accepted: u32,
    pub cells: u64,
    /// The cells' size with their keys spelt out, as HBase holds them.
    pub cell_bytes: u64,
    pub has_ttl: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct CheckedRow {
    pub offset: u32,
    pub record: u32,
    /// No other row of the run has this key, and all its cells are puts.
    pub plain: bool,
}

/// What a batch became.
#[derive(Debug, Default)]
pub struct Mapped {
    pub run: CheckedRun,
    /// Record indexes, rising strictly, with their reasons. None of them has a cell in the run.
    pub rejects: Vec<(u32, String)>,
}

/// What a run is checked against.
#[derive(Clone, Debug)]
pub struct RunRules {
    family_lens: Vec<usize>,
    columns: Arc<[PlannedColumn]>,
    /// For each column, the size of a cell without its row key and its value.
    column_sizes: Vec<usize>,
    timestamp: i64,
    max_cell_bytes: usize,
}

/// Why each bad record is bad, by its index.
type Faults = BTreeMap<u32, String>;

impl RunRules {
    pub fn new(
        families: &[String],
        columns: Arc<[PlannedColumn]>,
        timestamp: i64,
        max_cell_bytes: usize,
    ) -> Result<RunRules, Error> {
        let family_lens = families.iter().map(String::len).collect();
        let mut rules =
            RunRules { family_lens, columns: Arc::default(), column_sizes: Vec::new(), timestamp, max_cell_bytes };
        rules.replace_columns(columns).map(|()| rules)
    }

    pub fn replace_columns(&mut self, columns: Arc<[PlannedColumn]>) -> Result<(), Error> {
        if columns.iter().any(|column| column.family as usize >= self.family_lens.len()) {
            return Err(Error::Malformed("its plan names an unknown family".into()));
        }
        if !columns.is_sorted_by(|a, b| a < b) {
            return Err(Error::Malformed("its plan's columns are out of order".into()));
        }
        let size =
            |column: &PlannedColumn| CELL_OVERHEAD + self.family_lens[column.family as usize] + column.qualifier.len();
        self.column_sizes = columns.iter().map(size).collect();
        self.columns = columns;
        Ok(())
    }

    pub fn columns(&self) -> &Arc<[PlannedColumn]> {
        &self.columns
    }

    /// Checks a mapper's answer to a batch of `records` records.
    ///
    /// A broken layout is the mapper's fault and an error. A cell that HBase cannot store rejects its record.
    pub fn check(&self, bytes: Vec<u8>, rejects: Vec<(u32, String)>, records: u32) -> Result<Mapped, Error> {
        if let Some((index, _)) = rejects.iter().find(|(index, _)| *index >= records) {
            return Err(Error::Malformed(format!("it rejects record {index} of {records}")));
        }
        let mut faults: Faults = rejects.into_iter().collect();
        let mut run = self.walk(bytes, records, &mut faults)?;
        if !faults.is_empty() {
            run = self.leave_out(run, records, |record| faults.contains_key(&record))?;
        }
        Ok(Mapped { run, rejects: faults.into_iter().collect() })
    }

    /// Takes the cells of some records out of a run that has been checked. `is_left_out` tells them by their index.
    pub fn leave_out(
        &self,
        run: CheckedRun,
        records: u32,
        is_left_out: impl Fn(u32) -> bool,
    ) -> Result<CheckedRun, Error> {
        if !run.rows.iter().any(|row| is_left_out(row.record)) {
            return Ok(run);
        }
        self.walk(without_records(&run, is_left_out), records, &mut Faults::new())
    }

    fn walk(&self, bytes: Vec<u8>, records: u32, faults: &mut Faults) -> Result<CheckedRun, Error> {
        let mut run = CheckedRun { rows: Vec::with_capacity(records as usize), ..CheckedRun::default() };
        let mut has_cells = vec![false; records as usize];
        let mut previous: Option<Row> = None;
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            let offset = bytes.len() - rest.len();
            let malformed = |what: &str| Error::Malformed(format!("at byte {offset} of a run, {what}"));
            let row = Row::read(&mut rest).ok_or_else(|| malformed("a row reaches past the end"))?;
            let seen = has_cells.get_mut(row.record as usize).ok_or_else(|| malformed("the record is out of range"))?;
            run.accepted += u32::from(!std::mem::replace(seen, true));
            let mut plain = match self.size_if_usual(row) {
                Some((cells, bytes)) => {
                    run.cells += cells;
                    run.cell_bytes += bytes;
                    true
                }
                None => self.walk_cells(row, &mut run, faults).map_err(malformed)?,
            };
            if let (Some(before), Some(entry)) = (previous, run.rows.last_mut()) {
                match compare(before.key, row.key) {
                    Ordering::Less => {}
                    Ordering::Equal if self.continues(before, row) => (entry.plain, plain) = (false, false),
                    _ => return Err(malformed("the rows are out of order")),
                }
            }
            let offset = u32::try_from(offset).map_err(|_| malformed("the run is too long"))?;
            run.rows.push(CheckedRow { offset, record: row.record, plain });
            previous = Some(row);
        }
        run.bytes = bytes;
        Ok(run)
    }

    /// The count and the size of the cells, if they are all bare and surely right. Else `walk_cells` must judge them.
    #[inline(always)]
    fn size_if_usual(&self, mut row: Row) -> Option<(u64, u64)> {
        let mut cells = 0;
        let mut bytes = 0;
        let mut lowest_column = 0;
        loop {
            let (column, len) = read_bare(&mut row.cells).filter(|(column, _)| *column >= lowest_column)?;
            row.cells = row.cells.get(len..)?;
            bytes += self.column_sizes.get(column as usize)? + row.key.len() + len;
            cells += 1;
            lowest_column = column + 1;
            if row.cells.is_empty() {
                break;
            }
        }
        let is_storable = bytes <= self.max_cell_bytes
            && (1..=MAX_KEY_LEN).contains(&row.key.len())
            && (0..i64::MAX).contains(&self.timestamp);
        is_storable.then_some((cells, bytes as u64))
    }

    /// Whether `row` may follow `before`, which has the same key. The cells of both have been checked.
    fn continues(&self, mut before: Row, mut row: Row) -> bool {
        let mut last = None;
        while let Some(cell) = Cell::read(&mut before.cells, last.map_or(self.timestamp, |last: Cell| last.timestamp)) {
            last = Some(cell);
        }
        let first = Cell::read(&mut row.cells, self.timestamp);
        let [last, first] = [last, first].map(|cell| cell?.place(&self.columns));
        (last, before.record) <= (first, row.record)
    }

    /// Returns whether they are all puts.
    #[inline(never)]
    fn walk_cells(&self, mut row: Row, run: &mut CheckedRun, faults: &mut Faults) -> Result<bool, &'static str> {
        let mut fault = |reason: String| {
            faults.entry(row.record).or_insert(reason);
        };
        if !(1..=MAX_KEY_LEN).contains(&row.key.len()) {
            fault(format!("the row key has {} bytes, and HBase needs 1 to {MAX_KEY_LEN}", row.key.len()));
        }
        let mut last: Option<Place> = None;
        let mut only_puts = true;
        let (mut timestamp, mut last_planned) = (self.timestamp, u32::MAX);
        while !row.cells.is_empty() {
            let cell = Cell::read(&mut row.cells, timestamp).ok_or("a cell is cut off or has unknown flags")?;
            timestamp = cell.timestamp;
            let place = cell.place(&self.columns).ok_or("a cell names an unknown column")?;
            let family_len = self.family_lens.get(place.family as usize).ok_or("a cell names an unknown family")?;
            let later_column = matches!(cell.column, Column::Planned(index) if index > last_planned);
            if !later_column && last.is_some_and(|last| place <= last) {
                return Err("the cells are out of order");
            }
            last = Some(place);
            last_planned = if let Column::Planned(index) = cell.column { index } else { u32::MAX };
            if cell.op != Op::Put {
                only_puts = false;
                let stray_qualifier = cell.op == Op::DeleteFamily && !place.qualifier.is_empty();
                if stray_qualifier || !cell.value.is_empty() || cell.ttl.is_some() {
                    return Err("a delete carries data");
                }
            }
            let size = CELL_OVERHEAD + row.key.len() + family_len + place.qualifier.len() + cell.value.len();
            if size > self.max_cell_bytes || !(0..i64::MAX).contains(&timestamp) || cell.ttl.is_some_and(|ttl| ttl <= 0)
            {
                fault(self.why_unstorable(&cell, size));
            }
            run.cells += 1;
            run.cell_bytes += size as u64;
            run.has_ttl |= cell.ttl.is_some();
        }
        last.map(|_| only_puts).ok_or("a row has no cell")
    }

    #[cold]
    fn why_unstorable(&self, cell: &Cell, size: usize) -> String {
        match cell.ttl {
            _ if size > self.max_cell_bytes => {
                format!("a cell has {size} bytes, and the limit (table.max_cell_size) is {}", self.max_cell_bytes)
            }
            Some(ttl) if ttl <= 0 => format!("the time to live is {ttl} ms, and must be above 0"),
            _ => format!("the timestamp {} is outside HBase's range, which starts at 0", cell.timestamp),
        }
    }
}

fn without_records(run: &CheckedRun, is_left_out: impl Fn(u32) -> bool) -> Vec<u8> {
    let ends = run.rows.iter().skip(1).map(|row| row.offset as usize).chain([run.bytes.len()]);
    let kept = run.rows.iter().zip(ends).filter(|(row, _)| !is_left_out(row.record));
    kept.map(|(row, end)| &run.bytes[row.offset as usize..end]).collect::<Vec<_>>().concat()
}
