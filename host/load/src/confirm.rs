//! Asks the table whether it has a file's cells.
//!
//! A cell counts as held if the table has it, or has what would hide it anyway: a delete marker, newer versions, or a
//! TTL that it has outlived. Every lack is an error of the kind [`ErrorKind::Mismatch`].

use hbulk_base::{Error, ErrorKind, KeyText, Result};
use hbulk_hbase::{Region, Rows, Scan, TableDescriptor, TableName, open_regions, row_after};
use hbulk_hfile::{Cell, CellKind, ttl_tag};
use hbulk_store::TakeCell;
use hbulk_table::{
    BuiltFile, CellKey, Fate, LastKey, Retention, Servers, Shadow, Step, TableCells, Witness, as_file_cell,
};

use crate::host::Host;

/// After this many of the table's own cells in a row, a new scan is cheaper than reading on.
const MAX_PASSED: u64 = 50_000;
/// A witness needs one row, so the server should not read far ahead.
const WITNESS_REPLY_BYTES: u64 = 64 << 10;

/// Gives the cells that a file was made of, in HBase's order.
pub type Originals<'a> = Box<dyn Fn(&BuiltFile, TakeCell) -> Result<()> + Sync + 'a>;

/// A table as it is now.
pub(crate) struct Present<'a> {
    servers: &'a dyn Servers,
    host: &'a dyn Host,
    table: TableDescriptor,
    /// Those that were asked for, and are open.
    pub(crate) regions: Vec<Region>,
}

impl<'a> Present<'a> {
    pub(crate) fn of(
        servers: &'a dyn Servers,
        host: &'a dyn Host,
        name: &TableName,
        rows: &Rows,
    ) -> Result<Present<'a>> {
        let dropped = || Error::new(ErrorKind::Mismatch, format!("table {name} has been dropped"));
        let table = servers.describe(name)?.ok_or_else(dropped)?;
        Ok(Present { servers, host, table, regions: open_regions(&servers.regions(name, rows)?) })
    }

    pub(crate) fn check_witnesses(&self, file: &BuiltFile) -> Result<()> {
        if file.witnesses.is_empty() {
            return self.check_witness(file, &file.first_cell, None);
        }
        file.witnesses.iter().try_for_each(|witness| self.check_witness(file, &witness.key, Some(witness)))
    }

    fn check_witness(&self, file: &BuiltFile, key: &CellKey, witness: Option<&Witness>) -> Result<()> {
        let tag = witness.and_then(|witness| witness.ttl).map(ttl_tag);
        let scan = Scan {
            stop: row_after(&key.row),
            time_range: Some(key.timestamp..i64::MAX),
            batch_bytes: Some(WITNESS_REPLY_BYTES),
            ..Scan::default()
        };
        let cell = Cell {
            row: &key.row,
            family: file.family.as_bytes(),
            qualifier: &key.qualifier,
            timestamp: key.timestamp,
            kind: CellKind::from_code(key.kind).unwrap_or(CellKind::Put),
            value: b"",
            tags: tag.as_ref().map_or(b"", |tag| &tag[..]),
        };
        let is_its_value = |value: &[u8]| witness.is_none_or(|witness| crc32fast::hash(value) == witness.value_crc32);
        self.search(&file.family, scan)?.expect(&cell, is_its_value)
    }

    pub(crate) fn check_every_cell(&self, file: &BuiltFile, originals: &Originals) -> Result<()> {
        let mut search = self.search(&file.family, Scan { stop: file.end_row(), ..Scan::default() })?;
        let mut last = LastKey::default();
        originals(file, &mut |cell| match last.move_to(cell) {
            Step::SameKey => Ok(()),
            _ => search.expect(cell, |value| value == cell.value),
        })
    }

    fn search(&self, family: &str, scan: Scan) -> Result<Search<'_>> {
        let removed = || format!("table {} no longer has the family {family}", self.table.name);
        let settings =
            self.table.family(family.as_bytes()).ok_or_else(|| Error::new(ErrorKind::Mismatch, removed()))?;
        Ok(Search {
            present: self,
            scan: Scan { columns: vec![(family.into(), None)], raw: true, ..scan },
            retention: Retention::of(settings),
            scanner: None,
            held: None,
            row: Vec::new(),
            shadow: Shadow::default(),
            now: self.host.now_ms(),
        })
    }
}

/// Walks one family of the table, markers and all, beside the cells that it should hold.
struct Search<'a> {
    present: &'a Present<'a>,
    scan: Scan,
    retention: Retention,
    scanner: Option<TableCells<'a>>,
    /// The scanner's next cell.
    held: Option<hbulk_hbase::Cell>,
    /// That of the last expected cell, and what the table's cells so far hide in it.
    row: Vec<u8>,
    shadow: Shadow,
    /// When that row was reached.
    now: i64,
}

impl Search<'_> {
    fn expect(&mut self, cell: &Cell, is_its_value: impl Fn(&[u8]) -> bool) -> Result<()> {
        if cell.row != self.row {
            self.pass_to_row(cell.row)?;
        }
        while let Some(held) = &self.held {
            let held = as_file_cell(held)?;
            let order = held.cmp_key(cell);
            if order.is_eq() && is_its_value(held.value) {
                return Ok(());
            }
            if order.is_ge() {
                break;
            }
            self.shadow.judge(&held, self.retention, self.now);
            self.advance()?;
        }
        if cell.kind == CellKind::Put && self.shadow.judge(cell, self.retention, self.now) != Fate::Seen {
            return Ok(());
        }
        let [row, family, qualifier] = [cell.row, cell.family, cell.qualifier].map(KeyText);
        let table = &self.present.table.name;
        let message = format!("table {table} lacks a cell that was loaded, in row {row}, column {family}:{qualifier}");
        Err(Error::new(ErrorKind::Mismatch, message))
    }

    fn pass_to_row(&mut self, row: &[u8]) -> Result<()> {
        row.clone_into(&mut self.row);
        self.shadow = Shadow::default();
        let mut passed = 0;
        while self.scanner.is_none() || self.held.as_ref().is_some_and(|held| held.row() < row) {
            if self.scanner.is_none() || passed == MAX_PASSED {
                let Present { servers, table, regions, .. } = self.present;
                let scan = Scan { start: row.into(), ..self.scan.clone() };
                self.scanner = Some(servers.scan(&table.name, regions, scan));
            }
            self.advance()?;
            passed += 1;
        }
        self.now = self.present.host.now_ms();
        Ok(())
    }

    fn advance(&mut self) -> Result<()> {
        self.held = self.scanner.as_mut().and_then(Iterator::next).transpose()?;
        Ok(())
    }
}
