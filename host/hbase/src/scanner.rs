//! Scanning a table across its regions, and resuming after a fault.

use std::vec;

use crate::error::Reaction;
use crate::region_scan::RegionScan;
use crate::whole_rows::{Fault, WholeRows};
use crate::{Cell, Client, Error, Region, Scan, TableName};

/// The cells of a scan in HBase's order, each row in one state. It ends after its first error.
///
/// It holds one reply, another on its way, and up to 16 MiB of a row that is not yet complete.
pub struct Scanner<'a> {
    client: &'a Client,
    table: TableName,
    scan: Scan,
    /// Empty when they must be looked up again.
    regions: Vec<Region>,
    current: Option<RegionScan<'a>>,
    /// Where the next region scan starts. `None` once the scan is over.
    next_row: Option<Vec<u8>>,
    rows: WholeRows,
    batch: vec::IntoIter<Cell>,
}

impl Client {
    /// A scan that outlasts expired scanners and regions that move or split, with no gap and no repeat.
    pub fn scan(&self, table: &TableName, scan: Scan) -> Result<Scanner<'_>, Error> {
        Ok(Scanner::new(self, table, self.regions(table)?, scan))
    }

    /// As [`Client::scan`], without asking for the table's `regions` again. It does not matter if they are no more.
    pub fn scan_among(&self, table: &TableName, regions: &[Region], scan: Scan) -> Scanner<'_> {
        let first = regions.partition_point(|region| region.start <= scan.start).saturating_sub(1);
        let wanted = regions[first..].iter().take_while(|region| !scan.stops_by(&region.start));
        Scanner::new(self, table, wanted.cloned().collect(), scan)
    }

    /// The part of `scan` within the rows of `region`, if it has any. It does not matter if the region is no more.
    pub fn scan_region(&self, table: &TableName, region: &Region, mut scan: Scan) -> Option<Scanner<'_>> {
        scan.start = scan.start.max(region.start.clone());
        if !region.end.is_empty() && !scan.stops_by(&region.end) {
            scan.stop.clone_from(&region.end);
        }
        (!scan.is_empty()).then(|| Scanner::new(self, table, vec![region.clone()], scan))
    }
}

impl Iterator for Scanner<'_> {
    type Item = Result<Cell, Error>;

    fn next(&mut self) -> Option<Result<Cell, Error>> {
        loop {
            if let Some(cell) = self.batch.find(|cell| self.scan.selects(cell)) {
                return Some(Ok(cell));
            }
            self.next_row.as_ref()?;
            let client = self.client;
            let fetched = client.retry(|| {
                self.fetch().inspect_err(|error| {
                    if error.reaction() == Reaction::LookUpAgain {
                        self.regions.clear();
                    }
                })
            });
            if let Err(error) = fetched {
                self.next_row = None;
                return Some(Err(error));
            }
        }
    }
}

impl<'a> Scanner<'a> {
    fn new(client: &'a Client, table: &TableName, regions: Vec<Region>, scan: Scan) -> Scanner<'a> {
        Scanner {
            client,
            table: table.clone(),
            regions,
            current: None,
            next_row: (!scan.is_empty()).then(|| scan.start.clone()),
            scan,
            rows: WholeRows::default(),
            batch: Vec::new().into_iter(),
        }
    }

    /// A new scanner is read until it has got further, so that old ground does not pass for progress in `retry`.
    fn fetch(&mut self) -> Result<(), Error> {
        let is_new = self.current.is_none();
        let mut current = match self.current.take() {
            Some(current) => current,
            None => self.open()?,
        };
        let mut cells = Vec::new();
        while cells.is_empty() && !current.is_finished() {
            let reply = current.next_batch()?;
            cells = self.rows.admit(reply, current.is_finished()).map_err(|fault| match fault {
                Fault::OutOfOrder(row) => Error::OutOfOrder { table: self.table.clone(), row: row.into() },
                Fault::Changed(row) => Error::RowChanged { table: self.table.clone(), row: row.into() },
            })?;
            if !is_new {
                break;
            }
        }
        if current.is_finished() {
            let end = &current.region.end;
            self.next_row = (!end.is_empty() && !self.scan.stops_by(end)).then(|| end.clone());
        } else {
            if let Some(row) = self.rows.open_row() {
                self.next_row = Some(row.to_vec());
            }
            self.current = Some(current);
        }
        self.batch = cells.into_iter();
        Ok(())
    }

    fn open(&mut self) -> Result<RegionScan<'a>, Error> {
        if self.regions.is_empty() {
            self.regions = self.client.read_regions(&self.table)?;
        }
        let row = self.next_row.as_deref().unwrap_or_default();
        // The regions cover the scan, so at least one starts at or before any of its rows.
        let region = &self.regions[self.regions.partition_point(|region| *region.start <= *row) - 1];
        self.rows.restart();
        Ok(RegionScan::new(self.client, region.clone(), self.scan.to_proto(row)))
    }
}
