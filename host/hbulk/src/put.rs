//! Sends a job's cells as ordinary writes, for tables that need their coprocessors or replication.

use std::sync::atomic::{AtomicBool, Ordering};

use hbulk_hbase::{RowMutation, TableDescriptor};
use hbulk_hfile::{Cell, CellKind, ttl_of};

use crate::build::{Build, Mapped, Target};
use crate::cluster::Cluster;
use crate::load::checks::check_ages;
use crate::manifest::Ages;
use crate::threads::try_map;
use crate::write::{count_settled, for_workers, sink_of};
use crate::{ErrorKind, Result, Stage};

const BATCH_BYTES: usize = 2 << 20;

/// The whole input has been mapped by now, and is checked before the first cell is sent.
pub(crate) fn put(build: &Build, mapped: &Mapped, cluster: &Cluster, existing: Option<TableDescriptor>) -> Result<()> {
    let (Build { job, options, monitor, .. }, Mapped { sorted, target: Target { layout, .. } }) = (build, mapped);
    let ages = monitor.stage(Stage::Check, 0, || check(build, mapped))?;
    let names = layout.families.iter().map(|family| family.name.as_str());
    check_ages(&existing.clone().map_or_else(|| layout.descriptor(), Ok)?, names.zip(ages), options, monitor)?;
    if existing.is_none() {
        cluster.create(layout, monitor)?;
    } else if options.snapshot {
        cluster.snapshot(&job.table.name, monitor)?;
    }

    // Workers mostly wait for the servers.
    let mut wider = (*options).clone();
    wider.threads = options.threads.saturating_add(options.threads.get());
    let (ranges, touched) = (for_workers(&sorted.keys, &layout.splits, &wider), AtomicBool::new(false));
    let send_range = |range: &_, go_on: &dyn Fn() -> Result<()>| {
        let send = |batch: Batch| {
            monitor.check_cancelled().and_then(|()| go_on())?;
            touched.store(true, Ordering::Relaxed);
            cluster.client.mutate(&job.table.name, &batch.rows, options.durability)?;
            monitor.advance(batch.cells);
            Ok(())
        };
        let mut batch = Batch::default();
        let mut add =
            |cell: &Cell| if batch.add(cell) < BATCH_BYTES { Ok(()) } else { send(std::mem::take(&mut batch)) };
        sorted.read(*range, job.map.duplicates, &mut sink_of(layout, &mut add))?;
        if batch.rows.is_empty() { Ok(()) } else { send(batch) }
    };
    monitor.stage(Stage::Put, sorted.cells, || try_map(wider.threads.get(), &ranges, send_range)).map(drop).map_err(
        |error| {
            let help = format!(
                "to write the rest without adding versions, run the same command with --timestamp {}",
                build.timestamp
            );
            if touched.into_inner() { error.with_kind(ErrorKind::PartlyLoaded).help(help) } else { error }
        },
    )
}

/// Finds conflicts, and gives each family's timestamps.
fn check(build: &Build, Mapped { sorted, target: Target { layout, .. } }: &Mapped) -> Result<Vec<Ages>> {
    let Build { job, options, monitor, files, .. } = build;
    let parts = try_map(options.threads.get(), &for_workers(&sorted.keys, &layout.splits, options), |&range, _| {
        let (mut ages, mut cells) = (vec![Ages::NONE; layout.families.len()], 0);
        let note = |cell: &Cell| {
            let family = layout.families.partition_point(|family| family.name.as_bytes() < cell.family);
            ages[family].add(cell.timestamp, cell.kind == CellKind::Put);
            cells += 1;
            monitor.check_cancelled()
        };
        let settled = sorted.read(range, job.map.duplicates, &mut sink_of(layout, note))?;
        monitor.update(|report| report.cells += cells);
        Ok((settled, ages))
    })?;
    let (settled, parts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    count_settled(settled, layout, job, &|file| files[file].to_string(), monitor)?;
    let of_family = |family: usize| Ages {
        oldest_put: parts.iter().filter_map(|ages: &Vec<Ages>| ages[family].oldest_put).min(),
        newest: parts.iter().map(|ages| ages[family].newest).max().unwrap_or(0),
    };
    Ok((0..layout.families.len()).map(of_family).collect())
}

#[derive(Default)]
struct Batch {
    rows: Vec<RowMutation>,
    cells: u64,
    bytes: usize,
}

impl Batch {
    /// Gives the batch's size.
    fn add(&mut self, cell: &Cell) -> usize {
        if self.rows.last().is_none_or(|last| last.row() != cell.row) {
            self.rows.push(RowMutation::new(cell.row));
        }
        if let Some(row) = self.rows.last_mut() {
            let before = row.encoded_len();
            row.push(cell.family, cell.qualifier, cell.timestamp, cell.kind.code(), ttl_of(cell.tags), cell.value);
            self.bytes += row.encoded_len() - before;
        }
        self.cells += 1;
        self.bytes
    }
}
