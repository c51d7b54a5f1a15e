//! Scans and puts go on in whatever regions a table has, also in the empty ones that truncating it leaves.
//!
//! They also go on in a family that was deleted and added again. The table stays enabled for that, but every region is
//! opened anew. A restart does the same, so the table is then asked for some cells that it was seen to have.

use std::collections::HashSet;
use std::sync::Mutex;

use hbulk_base::{Error, ErrorKind, Result, lock, now_ms};
use hbulk_hbase::{Client, Detail, Epoch, ListedRegion, Region, Rows, Scan, TableName, open_regions, row_after};
use hbulk_hfile::Printable;
use hbulk_table::{Retention, opening};

/// A table as it was before it was read or written.
pub(crate) struct Steady<'a> {
    pub(crate) client: &'a Client,
    pub(crate) table: TableName,
    epoch: Epoch,
    /// The rows that are read or written, in key order, and the regions that held them.
    rows: Vec<Rows>,
    pub(crate) regions: Vec<ListedRegion>,
    seen: Mutex<Vec<Seen>>,
}

struct Seen {
    family: Vec<u8>,
    row: Vec<u8>,
    timestamp: i64,
}

/// The families of which one reader or writer has shown a cell.
#[derive(Default)]
pub(crate) struct Shown(Vec<Vec<u8>>);

impl<'a> Steady<'a> {
    pub(crate) fn watch(client: &'a Client, table: &TableName, rows: Vec<Rows>) -> Result<Steady<'a>> {
        let epoch = client.epoch(table)?;
        let regions = regions_of(client, table, &rows)?;
        Ok(Steady { client, table: table.clone(), epoch, rows, regions, seen: Mutex::default() })
    }

    /// Remembers the cell, if it is the caller's first in its family.
    #[inline]
    pub(crate) fn show(&self, shown: &mut Shown, family: &[u8], row: &[u8], timestamp: i64) {
        if !shown.0.iter().any(|known| known == family) {
            shown.0.push(family.into());
            lock(&self.seen).push(Seen { family: family.into(), row: row.into(), timestamp });
        }
    }

    /// Fails if the work may have begun on one table and ended on another. `done` is "read" or "written".
    pub(crate) fn check(&self, done: &str) -> Result<()> {
        let table = &self.table;
        if self.client.epoch(table)? != self.epoch {
            let message = format!("table {table} was truncated, restored, dropped or disabled while it was {done}");
            return Err(Error::new(ErrorKind::Cluster, message));
        }
        match self.lost_family()? {
            Some(family) => Err(self.family_was_deleted(&family, done)),
            None => Ok(()),
        }
    }

    pub(crate) fn family_was_deleted(&self, family: &[u8], done: &str) -> Error {
        let message = format!("family {} was deleted from {} while it was {done}", Printable(family), self.table);
        Error::new(ErrorKind::Cluster, message)
    }

    fn lost_family(&self) -> Result<Option<Vec<u8>>> {
        let regions = open_regions(&regions_of(self.client, &self.table, &self.rows)?);
        let before: HashSet<_> = open_regions(&self.regions).iter().map(opening).collect();
        if regions.iter().any(|region| before.contains(&opening(region))) {
            return Ok(None);
        }
        for seen in lock(&self.seen).iter() {
            if !self.is_held(seen, &regions)? && !self.has_expired(seen)? {
                return Ok(Some(seen.family.clone()));
            }
        }
        Ok(None)
    }

    /// What has replaced or deleted the cell counts too.
    fn is_held(&self, Seen { family, row, .. }: &Seen, regions: &[Region]) -> Result<bool> {
        let scan = Scan {
            start: row.clone(),
            stop: row_after(row),
            columns: vec![(family.clone(), None)],
            raw: true,
            detail: Detail::Rows,
            ..Scan::default()
        };
        match self.client.scan_among(&self.table, regions, scan).next().transpose() {
            Err(error) if error.is_exception("NoSuchColumnFamilyException") => Ok(false),
            first => Ok(first?.is_some()),
        }
    }

    fn has_expired(&self, seen: &Seen) -> Result<bool> {
        let table = self.client.describe(&self.table)?;
        let family = table.as_ref().and_then(|table| table.family(&seen.family));
        Ok(family.is_some_and(|family| Retention::of(family).has_expired(seen.timestamp, now_ms())))
    }
}

/// Looks up only the regions that hold `wanted`. Those are in key order, and each is one row unless it stands alone.
pub(crate) fn regions_of(client: &Client, table: &TableName, wanted: &[Rows]) -> Result<Vec<ListedRegion>> {
    let mut regions: Vec<ListedRegion> = Vec::new();
    for rows in wanted {
        if regions.last().is_none_or(|last| !last.rows.contains(&rows.start)) {
            regions.extend(client.regions(table, rows)?);
        }
    }
    Ok(regions)
}
