//! Sends a job's cells as ordinary writes, for tables that need their coprocessors or replication.

use std::sync::atomic::{AtomicBool, Ordering};

use hbulk_hbase::{RowMutation, TableDescriptor};
use hbulk_hfile::{Cell, ttl_of};

use crate::build::{Build, Mapped, Target};
use crate::cluster::Cluster;
use crate::load::checks::{check_ages, hidden_versions};
use crate::steady::{Shown, Steady};
use crate::survey::{Ages, Depths, LoneSurvey};
use crate::threads::try_map;
use crate::timestamps::check_computed_timestamps;
use crate::write::{count_settled, for_workers, sink_of};
use crate::{ErrorKind, Result, Stage};

const BATCH_BYTES: usize = 2 << 20;

/// The whole input has been mapped by now, and is checked before the first cell is sent.
pub(crate) fn put(build: &Build, mapped: &Mapped, cluster: &Cluster, existing: Option<TableDescriptor>) -> Result<()> {
    let (Build { job, options, monitor, .. }, Mapped { sorted, target: Target { layout, .. } }) = (build, mapped);
    let findings = monitor.stage(Stage::Check, 0, || check(build, mapped))?;
    let depths = || findings.iter().map(|found| (found.family, &found.depths));
    let mut new_table = layout.clone();
    new_table.keep_every_version(depths());
    let table = existing.clone().map_or_else(|| new_table.descriptor(), Ok)?;
    check_computed_timestamps(findings.iter().map(|found| found.ages), &options.allow)?;
    check_ages(&table, findings.iter().map(|found| (found.family, found.ages)), options, monitor)?;
    let table = if existing.is_none() { cluster.create(&new_table, monitor)? } else { table };
    if existing.is_some() && options.snapshot {
        cluster.snapshot(&job.table.name, monitor)?;
    }
    monitor.tell_of_hidden_versions(hidden_versions(&table, depths())?);
    let steady = Steady::watch(&cluster.client, &job.table.name)?;

    // Workers mostly wait for the servers.
    let senders = 2 * options.workers();
    let (ranges, touched) =
        (for_workers(&sorted.keys, &layout.splits, senders, options.batch_bytes), AtomicBool::new(false));
    let send_range = |range: &_, go_on: &dyn Fn() -> Result<()>| {
        let send = |batch: Batch| {
            monitor.check_cancelled().and_then(|()| go_on())?;
            touched.store(true, Ordering::Relaxed);
            cluster.client.mutate(&job.table.name, &batch.rows, options.durability)?;
            tracing::debug!("step: sent");
            monitor.advance(batch.cells);
            Ok(())
        };
        let (mut batch, mut shown) = (Batch::default(), Shown::default());
        let mut add = |cell: &Cell| {
            // One with a TTL of its own may be gone by the end.
            if cell.tags.is_empty() {
                steady.show(&mut shown, cell.family, cell.row, cell.timestamp);
            }
            if batch.add(cell) < BATCH_BYTES { Ok(()) } else { send(std::mem::take(&mut batch)) }
        };
        sorted.read(*range, job.map.duplicates, &mut sink_of(layout, &mut add))?;
        if batch.rows.is_empty() { Ok(()) } else { send(batch) }
    };
    let sent = monitor.stage(Stage::Put, sorted.cells, || try_map(senders, &ranges, send_range));
    sent.and_then(|_| steady.check("written")).map_err(|error| {
        let help = format!(
            "to write the rest without adding versions, run the same command with --timestamp {}",
            build.timestamp
        );
        if touched.into_inner() { error.with_kind(ErrorKind::PartlyLoaded).help(help) } else { error }
    })
}

/// About one family's cells in one range of keys.
struct Findings<'a> {
    family: &'a str,
    ages: Ages,
    depths: Depths,
}

/// Fails if there are conflicts.
fn check<'a>(build: &Build, mapped: &'a Mapped) -> Result<Vec<Findings<'a>>> {
    let (Build { job, options, monitor, files, .. }, Mapped { sorted, target: Target { layout, .. } }) =
        (build, mapped);
    let ranges = for_workers(&sorted.keys, &layout.splits, options.workers(), options.batch_bytes);
    let parts = try_map(options.workers(), &ranges, |&range, _| {
        let mut surveys = vec![LoneSurvey::default(); layout.families.len()];
        let note = |cell: &Cell| {
            let family = layout.families.partition_point(|family| family.name.as_bytes() < cell.family);
            surveys[family].add(cell);
            monitor.check_cancelled()
        };
        let settled = sorted.read(range, job.map.duplicates, &mut sink_of(layout, note))?;
        let mut findings = Vec::new();
        for (family, LoneSurvey { mut survey, .. }) in layout.families.iter().zip(surveys) {
            monitor.update(|report| report.cells += survey.cells);
            findings.push(Findings { family: &family.name, ages: survey.ages, depths: survey.take_depths() });
        }
        Ok((settled, findings))
    })?;
    let (settled, findings): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    count_settled(settled, layout, job, &|file| files[file].to_string(), monitor)?;
    Ok(findings.into_iter().flatten().collect())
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
