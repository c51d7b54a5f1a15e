//! The sink that sends ordinary writes, for tables that need their coprocessors or replication.

use std::sync::atomic::{AtomicBool, Ordering};

use hbulk_base::{ErrorKind, Result, Stage, Watch, try_map};
use hbulk_hbase::{Durability, RowMutation};
use hbulk_hfile::{Cell, ttl_of};
use hbulk_sort::KeyRange;

use super::SortedCells;
use crate::resources::Resources;
use crate::steady::{Shown, Steady};

const BATCH_BYTES: usize = 2 << 20;
/// A batch ends with a row, unless the row takes it past this.
const MAX_BATCH_BYTES: usize = 2 * BATCH_BYTES;

/// Once any cell may have been sent, a failure is of the kind [`ErrorKind::PartlyLoaded`].
pub(crate) fn send_puts(
    cells: &SortedCells,
    steady: &Steady,
    durability: Durability,
    resources: &Resources,
    watch: &Watch,
) -> Result<()> {
    let is_touched = AtomicBool::new(false);
    // Workers mostly wait for the servers.
    let senders = 2 * resources.workers;
    let batch_bytes = watch.portion(senders).map_or(BATCH_BYTES, |portion| BATCH_BYTES.min(portion as usize));
    let send_range = |range: &KeyRange, go_on: &dyn Fn() -> Result<()>| {
        let send = |batch: Batch| {
            watch.pay(batch.bytes as u64, go_on)?;
            is_touched.store(true, Ordering::Relaxed);
            steady.client.mutate(&steady.table, &batch.rows, durability)?;
            tracing::debug!("step: sent");
            watch.advance(batch.cells);
            Ok(())
        };
        let mut batch = Batch::default();
        let mut shown = Shown::default();
        cells.read(*range, |cell| {
            // One with a TTL of its own may be gone by the end.
            if cell.tags.is_empty() {
                steady.show(&mut shown, cell.family, cell.row, cell.timestamp);
            }
            if batch.ends_before(cell, batch_bytes) {
                send(std::mem::take(&mut batch))?;
            }
            batch.add(cell);
            Ok(())
        })?;
        if batch.rows.is_empty() { Ok(()) } else { send(batch) }
    };

    let ranges = cells.ranges(&steady.regions, senders, resources);
    let sent = watch.stage(Stage::Put, cells.count(), || {
        try_map(senders, &ranges, send_range)?;
        steady.check_written(watch)
    });
    sent.map_err(|error| if is_touched.into_inner() { error.with_kind(ErrorKind::PartlyLoaded) } else { error })
}

#[derive(Default)]
struct Batch {
    rows: Vec<RowMutation>,
    cells: u64,
    bytes: usize,
}

impl Batch {
    fn ends_before(&self, cell: &Cell, wanted_bytes: usize) -> bool {
        let is_full = self.bytes >= wanted_bytes && self.rows.last().is_some_and(|last| last.row() != cell.row);
        is_full || self.bytes >= MAX_BATCH_BYTES
    }

    fn add(&mut self, cell: &Cell) {
        if self.rows.last().is_none_or(|last| last.row() != cell.row) {
            self.rows.push(RowMutation::new(cell.row));
        }
        if let Some(row) = self.rows.last_mut() {
            let before = row.encoded_len();
            row.push(cell.family, cell.qualifier, cell.timestamp, cell.kind.code(), ttl_of(cell.tags), cell.value);
            self.bytes += row.encoded_len() - before;
        }
        self.cells += 1;
    }
}
