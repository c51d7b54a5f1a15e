//! Walks one range of a table beside the cells that it should have.

use std::cmp::{Ordering, Reverse};

use hbulk_base::{KeyText, Result, Watch, excerpt, now_ms};
use hbulk_hbase::{Client, Scan};
use hbulk_hfile::Cell;
use hbulk_table::{Fate, Retention, Shadow, family_of};
use hbulk_wire::is_same;

use super::markers::{Marker, Markers};
use super::reader::Reader;
use super::{MAX_SHOWN, MayLose, Verification};
use crate::schema::Schema;

const CELLS_PER_CHECK: u64 = 1 << 12;

pub(super) struct Comparer<'a> {
    table: &'a Schema,
    may_lose: &'a MayLose,
    watch: &'a Watch,
    reader: Reader<'a>,
    markers: Markers<'a>,
    /// The row and family of the last expected cell.
    row: Vec<u8>,
    family: Vec<u8>,
    retention: Option<Retention>,
    shadow: Shadow,
    passed: Passed,
    seen: u64,
    now: i64,
    found: Verification,
}

/// The table's last cell that was read, and how many versions of its column were.
#[derive(Default)]
struct Passed {
    cell: Option<hbulk_hbase::Cell>,
    versions: u64,
}

impl Passed {
    #[inline(always)]
    fn add(&mut self, held: &hbulk_hbase::Cell) {
        let is_earlier = |last: &hbulk_hbase::Cell| {
            is_same(last.qualifier(), held.qualifier()) && column_of(last) == column_of(held)
        };
        self.versions = if self.cell.as_ref().is_some_and(is_earlier) { self.versions + 1 } else { 1 };
        held.copy_to(&mut self.cell);
    }

    fn in_column_of(&self, cell: &Cell) -> Option<&hbulk_hbase::Cell> {
        self.cell.as_ref().filter(|newer| column_of(newer) == [cell.row, cell.family, cell.qualifier])
    }
}

impl<'a> Comparer<'a> {
    /// `scan` ends with the range.
    pub(super) fn new(
        client: &'a Client,
        table: &'a Schema,
        scan: Scan,
        may_lose: &'a MayLose,
        watch: &'a Watch,
    ) -> Comparer<'a> {
        Comparer {
            table,
            may_lose,
            watch,
            markers: Markers::new(Reader::new(
                client,
                &table.descriptor.name,
                Scan { raw: true, ..scan.clone() },
                watch,
            )),
            reader: Reader::new(client, &table.descriptor.name, scan, watch),
            row: Vec::new(),
            family: Vec::new(),
            retention: None,
            shadow: Shadow::default(),
            passed: Passed::default(),
            seen: 0,
            now: now_ms(),
            found: Verification::default(),
        }
    }

    /// Cells come in HBase's order.
    pub(super) fn expect(&mut self, cell: &Cell) -> Result<()> {
        self.seen += 1;
        if self.seen.is_multiple_of(CELLS_PER_CHECK) {
            self.watch.advance(CELLS_PER_CHECK);
            self.watch.check_cancelled()?;
            self.now = now_ms();
        }
        // Mostly the table's next cell is this one, in the row and family of the last. Nothing is to be passed then.
        let is_in_step = self.reader.peek().is_some_and(|held| has_key_of(held, cell));
        let retention = match self.retention {
            Some(known) if is_in_step && is_same(cell.row, &self.row) && is_same(cell.family, &self.family) => known,
            _ => self.move_to(cell)?,
        };
        let fate = self.shadow.judge(cell, retention, self.now);
        if fate != Fate::Seen {
            self.found.hidden_versions += u64::from(fate == Fate::Surplus);
            return Ok(());
        }
        let fault = match self.reader.peek().filter(|held| is_in_step || has_key_of(held, cell)) {
            Some(held) if is_same(held.value(), cell.value) => {
                self.found.expected += 1;
                self.passed.add(held);
                return self.reader.advance();
            }
            Some(held) => {
                self.found.different += 1;
                Some(format!("is \"{}\"", excerpt(held.value())))
            }
            None if self.may_be_surplus(cell) => {
                self.found.hidden_versions += 1;
                return Ok(());
            }
            None => self.judge_absent(cell, retention)?,
        };
        let Some(fault) = fault else {
            self.found.superseded += 1;
            return Ok(());
        };
        self.found.expected += 1;
        let what = format!("should be \"{}\", and {fault}", excerpt(cell.value));
        self.show([cell.row, cell.family, cell.qualifier], cell.timestamp, &what);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Verification> {
        self.pass_within_row(None).map(|()| self.found)
    }

    /// Passes the table's cells below this one, and gives what its family keeps.
    #[inline(never)]
    fn move_to(&mut self, cell: &Cell) -> Result<Retention> {
        self.pass_within_row(Some(cell))?;
        if cell.family != self.family {
            self.retention = None;
        }
        if (cell.row, cell.family) != (&self.row, &self.family) {
            cell.row.clone_into(&mut self.row);
            cell.family.clone_into(&mut self.family);
            self.shadow = Shadow::default();
            self.reader.pass_to_row(cell.row)?;
            self.pass_within_row(Some(cell))?;
        }
        if let Some(known) = self.retention {
            return Ok(known);
        }
        let retention = match self.table.is_hidden() {
            true => Retention::EVERYTHING,
            false => Retention::of(family_of(&self.table.descriptor, &String::from_utf8_lossy(cell.family))?),
        };
        Ok(*self.retention.insert(retention))
    }

    /// Passes the current row's cells below `next`. They are the table's own affair, unless a marker should have hidden
    /// them.
    fn pass_within_row(&mut self, next: Option<&Cell>) -> Result<()> {
        loop {
            let is_due =
                |held: &hbulk_hbase::Cell| held.row() == self.row && next.is_none_or(|next| order(held, next).is_lt());
            let Some(held) = self.reader.next_if(is_due)? else { return Ok(()) };
            if held.family() == self.family && self.shadow.deletes(held.qualifier(), held.timestamp) {
                self.found.undeleted += 1;
                self.show(column_of(&held), held.timestamp, "should be deleted, and is there");
            }
            self.passed.add(&held);
        }
    }

    /// Whether an absent cell lies below newer ones of its own run, in a family that keeps an unknown number of versions.
    fn may_be_surplus(&self, cell: &Cell) -> bool {
        self.table.is_hidden() && self.shadow.visible_versions() > 1 && self.passed.in_column_of(cell).is_some()
    }

    /// Counts and words the fault. `None` if the cell has rightly lost to a newer one.
    fn judge_absent(&mut self, cell: &Cell, retention: Retention) -> Result<Option<String>> {
        let is_full = self.table.is_hidden() || !retention.keeps(self.passed.versions, cell.timestamp, self.now);
        let replacement = self.passed.in_column_of(cell).filter(|_| is_full);
        let is_newer = |marker: &Marker| marker.timestamp > cell.timestamp;
        let markers = match (replacement, self.may_lose) {
            (Some(_), MayLose::ToNewerCells { .. }) => return Ok(None),
            (Some(newer), MayLose::Never) => {
                self.found.different += 1;
                self.found.has_late_cells = true;
                return Ok(Some(format!("is replaced by \"{}\" at {}", excerpt(newer.value()), newer.timestamp)));
            }
            (None, _) => self.markers.hiding(cell)?,
        };
        match self.may_lose {
            MayLose::Never => self.found.has_late_cells |= markers.iter().any(is_newer),
            MayLose::ToNewerCells { markers: kinds } => {
                if markers.iter().any(|marker| is_newer(marker) && kinds.contains(&marker.kind)) {
                    return Ok(None);
                }
            }
        }
        self.found.missing += 1;
        Ok(Some(match markers.first() {
            Some(marker) => format!("is missing, under a delete marker at {}", marker.timestamp),
            None => "is missing".into(),
        }))
    }

    fn show(&mut self, place: [&[u8]; 3], timestamp: i64, what: &str) {
        if self.found.shown.len() < MAX_SHOWN {
            let [row, family, qualifier] = place.map(KeyText);
            self.found.shown.push(format!("row {row}, column {family}:{qualifier}, timestamp {timestamp}: {what}"));
        }
    }
}

fn column_of(held: &hbulk_hbase::Cell) -> [&[u8]; 3] {
    [held.row(), held.family(), held.qualifier()]
}

#[inline(always)]
fn has_key_of(held: &hbulk_hbase::Cell, cell: &Cell) -> bool {
    held.timestamp == cell.timestamp
        && is_same(held.qualifier(), cell.qualifier)
        && is_same(held.row(), cell.row)
        && is_same(held.family(), cell.family)
}

fn order(held: &hbulk_hbase::Cell, cell: &Cell) -> Ordering {
    let expected = ([cell.row, cell.family, cell.qualifier], Reverse(cell.timestamp));
    (column_of(held), Reverse(held.timestamp)).cmp(&expected)
}
