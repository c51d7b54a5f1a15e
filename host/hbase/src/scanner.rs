//! Scanning a table across its regions, and resuming after a fault.

use std::collections::VecDeque;

use crate::error::Reaction;
use crate::region::holding;
use crate::region_scan::RegionScan;
use crate::whole_rows::{Fault, WholeRows};
use crate::{Cell, Cells, Client, Error, ListedRegion, Region, Right, Rows, Scan, Scope, TableName};

/// The cells of a scan in HBase's order, each row in one state. It ends after its first error.
///
/// It holds one reply, another on its way, and up to 16 MiB of a row that is not yet complete.
pub struct Scanner<'a> {
    client: &'a Client,
    table: TableName,
    scan: Scan,
    /// Those that need no lookup, in key order.
    regions: Vec<Region>,
    current: Option<RegionScan<'a>>,
    /// Where the next region scan starts. `None` once the scan is over.
    next_row: Option<Vec<u8>>,
    rows: WholeRows,
    /// The next cells, and those after them.
    batch: Cells,
    ready: VecDeque<Cells>,
}

impl Client {
    /// A scan that outlasts expired scanners and regions that move or split, with no gap and no repeat.
    ///
    /// It looks each region up when it gets there, and waits for one that is closed.
    pub fn scan(&self, table: &TableName, scan: Scan) -> Scanner<'_> {
        self.scan_among(table, &[], scan)
    }

    /// As [`Client::scan`], without looking up these `regions`, which are in key order. They may be stale.
    pub fn scan_among(&self, table: &TableName, regions: &[Region], scan: Scan) -> Scanner<'_> {
        let first = regions.partition_point(|region| region.start <= scan.start).saturating_sub(1);
        let wanted = regions[first..].iter().take_while(|region| !scan.stops_by(&region.start));
        Scanner::new(self, table, wanted.cloned().collect(), scan)
    }

    /// The part of `scan` within the rows of `region`. It does not matter if the region is no more.
    pub fn scan_region(&self, table: &TableName, region: &ListedRegion, mut scan: Scan) -> Scanner<'_> {
        let Rows { start, stop } = &region.rows;
        scan.start = scan.start.max(start.clone());
        if !stop.is_empty() && !scan.stops_by(stop) {
            scan.stop.clone_from(stop);
        }
        Scanner::new(self, table, region.open.iter().cloned().collect(), scan)
    }
}

impl Iterator for Scanner<'_> {
    type Item = Result<Cell, Error>;

    fn next(&mut self) -> Option<Result<Cell, Error>> {
        let mut cell = None;
        self.next_into(&mut cell).map(|()| cell).transpose()
    }
}

impl Scanner<'_> {
    /// Puts the next cell in the place of the last one, which is faster than iterating. That is empty at the end.
    #[inline(always)]
    pub fn next_into(&mut self, slot: &mut Option<Cell>) -> Result<(), Error> {
        loop {
            self.batch.next_into(slot);
            match slot {
                Some(cell) if !self.scan.raw || self.scan.selects(cell) => return Ok(()),
                None if !self.refill()? => return Ok(()),
                _ => {}
            }
        }
    }

    /// Returns whether there are more cells.
    #[inline(never)]
    fn refill(&mut self) -> Result<bool, Error> {
        while self.ready.is_empty() && self.next_row.is_some() {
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
                let scope = Scope::Table(self.table.clone());
                return Err(client.explain(error, Right::Read, scope, "read its cells"));
            }
        }
        self.batch = self.ready.pop_front().unwrap_or_default();
        Ok(!self.batch.is_empty())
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
            batch: Cells::default(),
            ready: VecDeque::new(),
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
                Fault::OutOfOrder(row) => Error::OutOfOrder { table: self.table.clone(), row },
                Fault::Changed(row) => Error::RowChanged { table: self.table.clone(), row },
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
        self.ready = cells.into();
        Ok(())
    }

    fn open(&mut self) -> Result<RegionScan<'a>, Error> {
        let row = self.next_row.as_deref().unwrap_or_default();
        let region = match holding(&self.regions, row) {
            Some(known) => known.clone(),
            None => self.client.read_open_region_at(&self.table, row)?,
        };
        self.client.require_in(&self.table, &region, Right::Read, &self.scan.columns_sent())?;
        self.rows.restart();
        // A scanner that expires is opened again in the same region.
        if self.regions.is_empty() {
            self.regions.push(region.clone());
        }
        Ok(RegionScan::new(self.client, region, self.scan.to_proto(row)))
    }
}
