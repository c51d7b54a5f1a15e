//! Scanning a table across its regions, and resuming after a fault.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::vec;

use prost::Message;

use crate::error::Reaction;
use crate::region_scan::RegionScan;
use crate::whole_rows::{Fault, WholeRows};
use crate::{Cell, Client, Error, Region, TableName, proto};

/// The server cuts a reply after the cell that passes this size, even inside a row.
const BATCH_BYTES: u64 = 2 << 20;

/// What to read. The default is every version of every cell.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    pub start: Vec<u8>,
    /// Exclusive. Empty means the end of the table.
    pub stop: Vec<u8>,
    /// Each is a family, whole or with one qualifier. None at all means every family.
    pub columns: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    pub time_range: Option<Range<i64>>,
    /// Also give delete markers, and the cells that they hide. A family's markers come with any of its columns.
    pub raw: bool,
    /// `None` means all.
    pub max_versions: Option<u32>,
    pub detail: Detail,
    /// Makes replies smaller than the usual 2 MiB.
    pub batch_bytes: Option<u64>,
}

/// How much of the chosen cells the server sends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    #[default]
    Values,
    /// Every value is empty.
    Keys,
    /// The same, and only the first cell of each row.
    Rows,
}

impl Detail {
    fn filter(self) -> Option<proto::Filter> {
        const MUST_PASS_ALL: u32 = 1;
        let filter =
            |name, settings| proto::Filter { class: format!("org.apache.hadoop.hbase.filter.{name}"), settings };
        let keys = || filter("KeyOnlyFilter", proto::KeyOnlyFilter { length_as_value: false }.encode_to_vec());
        match self {
            Detail::Values => None,
            Detail::Keys => Some(keys()),
            Detail::Rows => {
                let filters = vec![filter("FirstKeyOnlyFilter", Vec::new()), keys()];
                Some(filter("FilterList", proto::FilterList { operator: MUST_PASS_ALL, filters }.encode_to_vec()))
            }
        }
    }
}

impl Scan {
    pub(crate) fn to_proto(&self, start: &[u8]) -> proto::Scan {
        let mut families: BTreeMap<&[u8], BTreeSet<Option<&[u8]>>> = BTreeMap::new();
        for (family, qualifier) in &self.columns {
            // The server refuses qualifiers in a raw scan, so `selects` applies them here.
            families.entry(family).or_default().insert(qualifier.as_deref().filter(|_| !self.raw));
        }
        let families = families.into_iter().map(|(name, qualifiers)| proto::scan::Family {
            name: name.into(),
            qualifiers: qualifiers.into_iter().map(|q| q.map(Vec::from)).collect::<Option<_>>().unwrap_or_default(),
        });
        let raw = self.raw.then(|| proto::Pair { key: b"_raw_".into(), value: vec![0xff] });
        proto::Scan {
            families: families.collect(),
            attributes: raw.into_iter().collect(),
            start: start.into(),
            stop: self.stop.clone(),
            time_range: self.time_range.as_ref().map(|t| proto::scan::TimeRange { from: t.start.max(0), to: t.end }),
            max_versions: self.max_versions.unwrap_or(u32::MAX).min(i32::MAX as u32),
            cache_blocks: false,
            max_result_size: self.batch_bytes.unwrap_or(BATCH_BYTES).clamp(1, BATCH_BYTES),
            filter: self.detail.filter(),
        }
    }

    fn selects(&self, cell: &Cell) -> bool {
        let matches = |(family, qualifier): &(Vec<u8>, Option<Vec<u8>>)| {
            *family == cell.family && qualifier.as_ref().is_none_or(|q| *q == cell.qualifier || cell.deletes_family())
        };
        !self.raw || self.columns.is_empty() || self.columns.iter().any(matches)
    }

    fn stops_by(&self, row: &[u8]) -> bool {
        !self.stop.is_empty() && *self.stop <= *row
    }

    /// The server would read equal start and stop rows as a Get, and refuse the other cases.
    fn is_empty(&self) -> bool {
        self.stops_by(&self.start)
            || self.max_versions == Some(0)
            || self.time_range.as_ref().is_some_and(|range| range.end <= range.start.max(0))
    }
}

/// The least key after `row`. A scan that stops there ends with `row`.
pub fn row_after(row: &[u8]) -> Vec<u8> {
    [row, &[0]].concat()
}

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
