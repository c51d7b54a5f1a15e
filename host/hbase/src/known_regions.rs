//! The open regions that a client has looked up. Its writes find out by failing when one is stale.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::{Arc, Mutex};

use crate::sync::lock;
use crate::{ListedRegion, Region, TableName};

/// Each table's regions by their start keys. No two overlap.
#[derive(Default)]
pub(crate) struct KnownRegions(Mutex<HashMap<TableName, ByStart>>);

type ByStart = BTreeMap<Vec<u8>, Arc<Region>>;

impl KnownRegions {
    pub fn holding(&self, table: &TableName, row: &[u8]) -> Option<Arc<Region>> {
        let tables = lock(&self.0);
        let (_, region) = tables.get(table)?.range::<[u8], _>((Unbounded, Included(row))).next_back()?;
        region.contains(row).then(|| region.clone())
    }

    /// They replace what was known of their rows.
    pub fn learn(&self, table: &TableName, listed: &[ListedRegion]) {
        let mut tables = lock(&self.0);
        let known = tables.entry(table.clone()).or_default();
        for ListedRegion { rows, open } in listed {
            let stop = if rows.stop.is_empty() { Unbounded } else { Excluded(&rows.stop[..]) };
            while let Some((start, last)) = known.range::<[u8], _>((Unbounded, stop)).next_back()
                && last.rows().overlaps(rows)
            {
                known.remove(&start.clone());
            }
            if let Some(region) = open {
                known.insert(region.start.clone(), Arc::new(region.clone()));
            }
        }
    }

    /// Another thread may have looked it up again already, and that answer stays.
    pub fn forget(&self, table: &TableName, stale: &Arc<Region>) {
        if let Some(known) = lock(&self.0).get_mut(table)
            && known.get(&stale.start).is_some_and(|region| Arc::ptr_eq(region, stale))
        {
            known.remove(&stale.start);
        }
    }
}
