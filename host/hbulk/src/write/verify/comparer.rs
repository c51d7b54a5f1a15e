//! Walks one range of a table beside the cells that it should have.

use std::cmp::{Ordering, Reverse};

use hbulk_base::{Result, Watch, excerpt, now_ms};
use hbulk_hbase::{Client, Scan, Scanner, TableDescriptor};
use hbulk_hfile::Cell;
use hbulk_table::{Retention, Shadow, family_of};

use super::{MAX_SHOWN, Verification};

const CELLS_PER_CHECK: u64 = 1 << 12;
/// After this many of the table's own cells in a row, a new scan is cheaper than reading on.
const MAX_PASSED: u64 = 50_000;

pub(super) struct Comparer<'a> {
    client: &'a Client,
    table: &'a TableDescriptor,
    watch: &'a Watch,
    end: Option<&'a [u8]>,
    /// Opened at the first expected row. `held` is its next cell.
    scanner: Option<Scanner<'a>>,
    held: Option<hbulk_hbase::Cell>,
    /// The row and family of the last expected cell.
    row: Vec<u8>,
    family: Vec<u8>,
    retention: Option<Retention>,
    shadow: Shadow,
    /// The table's last cell that was passed over, which may be what replaced an expected one.
    passed: Option<hbulk_hbase::Cell>,
    seen: u64,
    now: i64,
    found: Verification,
}

impl<'a> Comparer<'a> {
    pub(super) fn new(
        client: &'a Client,
        table: &'a TableDescriptor,
        end: Option<&'a [u8]>,
        watch: &'a Watch,
    ) -> Comparer<'a> {
        Comparer {
            client,
            table,
            watch,
            end,
            scanner: None,
            held: None,
            row: Vec::new(),
            family: Vec::new(),
            retention: None,
            shadow: Shadow::default(),
            passed: None,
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
        self.pass_until(Some(cell))?;
        if cell.family != self.family {
            self.retention = None;
        }
        if (cell.row, cell.family) != (&self.row, &self.family) {
            cell.row.clone_into(&mut self.row);
            cell.family.clone_into(&mut self.family);
            self.shadow = Shadow::default();
        }
        let retention = match self.retention {
            Some(known) => known,
            None => {
                *self.retention.insert(Retention::of(family_of(self.table, &String::from_utf8_lossy(cell.family))?))
            }
        };
        if !self.shadow.add(cell, retention, self.now) {
            self.found.hidden_versions += u64::from(self.shadow.is_surplus());
            return Ok(());
        }
        self.found.expected += 1;
        let is_same_column = |held: &&hbulk_hbase::Cell| {
            (&*held.row, &*held.family, &*held.qualifier) == (cell.row, cell.family, cell.qualifier)
        };
        let fault = match (
            self.held.as_ref().filter(|held| order(held, cell).is_eq()),
            self.passed.as_ref().filter(is_same_column),
        ) {
            (Some(held), _) if held.value == cell.value => return self.advance(),
            (Some(held), _) => Some(format!("is \"{}\"", excerpt(&held.value))),
            (None, Some(newer)) => Some(format!("is replaced by \"{}\" at {}", excerpt(&newer.value), newer.timestamp)),
            (None, None) => None,
        };
        *(if fault.is_some() { &mut self.found.different } else { &mut self.found.missing }) += 1;
        let what = format!("should be \"{}\", and {}", excerpt(cell.value), fault.as_deref().unwrap_or("is missing"));
        self.show([cell.row, cell.family, cell.qualifier], cell.timestamp, &what);
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Verification> {
        self.pass_until(None).map(|()| self.found)
    }

    /// Passes the table's cells below `next`, or else the rest of the current row. They are its own affair, unless a
    /// marker should have hidden them.
    fn pass_until(&mut self, next: Option<&Cell>) -> Result<()> {
        let mut passed = 0;
        loop {
            if let Some(next) = next.filter(|next| {
                self.scanner.is_none()
                    || (passed > MAX_PASSED
                        && self.held.as_ref().is_some_and(|held| *held.row > *self.row && *held.row < *next.row))
            }) {
                let scan =
                    Scan { start: next.row.into(), stop: self.end.unwrap_or_default().into(), ..Scan::default() };
                self.scanner = Some(self.client.scan(&self.table.name, scan)?);
                self.advance()?;
            }
            let is_due =
                |held: &mut hbulk_hbase::Cell| next.map_or(*held.row == *self.row, |next| order(held, next).is_lt());
            let Some(held) = self.held.take_if(is_due) else { return Ok(()) };
            if (&*held.row, &*held.family) == (&self.row, &self.family)
                && self.shadow.deletes(&held.qualifier, held.timestamp)
            {
                self.found.undeleted += 1;
                self.show(
                    [&held.row, &held.family, &held.qualifier],
                    held.timestamp,
                    "should be deleted, and is there",
                );
            }
            self.passed = Some(held);
            passed += 1;
            self.advance()?;
        }
    }

    fn advance(&mut self) -> Result<()> {
        self.held = self.scanner.as_mut().and_then(Iterator::next).transpose()?;
        Ok(())
    }

    fn show(&mut self, place: [&[u8]; 3], timestamp: i64, what: &str) {
        if self.found.shown.len() < MAX_SHOWN {
            let [row, family, qualifier] = place.map(excerpt);
            self.found.shown.push(format!("row {row}, column {family}:{qualifier}, timestamp {timestamp}: {what}"));
        }
    }
}

fn order(held: &hbulk_hbase::Cell, cell: &Cell) -> Ordering {
    (&*held.row, &*held.family, &*held.qualifier, Reverse(held.timestamp)).cmp(&(
        cell.row,
        cell.family,
        cell.qualifier,
        Reverse(cell.timestamp),
    ))
}
