//! One thread's calls to the mapper.
//!
//! A custom mapper gets a fresh instance for each call, so what it remembers cannot depend on which thread ran it. If
//! it crashes, its records are halved until the one at fault stands alone, and that one is rejected.
//!
//! A short record can give many cells. So a batch is mapped in slices, each sized by what the one before became.

use std::ops::Range;
use std::sync::Arc;

use hbulk_base::{MaxErrors, RecordCounts, Result};
use hbulk_sandbox::{Batch, CheckedRun, Error as Fault, Instance};
use hbulk_source::{BadRecord, MAX_BATCH_VALUES, Records, Schema, Split};
use hbulk_wire::batch::Span;
use hbulk_wire::run::PlannedColumn;

use super::Bindings;
use super::bindings::Binding;

/// What the cells of a slice should take, and how much more than its records they may take in the built-in mapper.
const SLICE_BYTES: usize = 4 << 20;
const MAX_GROWTH_BYTES: usize = 6 << 20;
/// A slice that became too large is tried again in this many.
const SHRINK: u32 = 8;
/// Nothing tells what a custom mapper will write. A batch with more records than this has short ones, and is probed.
const MAX_CUSTOM_RECORDS: u32 = 16_384;
const PROBE_RECORDS: u32 = 1024;

pub(super) struct Worker<'a> {
    bindings: &'a Bindings<'a>,
    /// Once more records than this have crashed the mapper, the job is lost and the rest are not tried.
    max_crashes: u64,
    /// Of the built-in mapper, while it has no state.
    kept: Option<(Arc<Schema>, Instance)>,
}

/// What became of a batch's records.
#[derive(Default)]
pub(crate) struct MappedBatch {
    pub(crate) counts: RecordCounts,
    /// In order, with those that never reached the mapper.
    pub(crate) bad: Vec<BadRecord>,
}

pub(crate) struct MappedRun {
    /// The index in the batch of the run's record 0.
    pub(crate) first: u32,
    pub(crate) run: CheckedRun,
    /// What the run names by index.
    pub(crate) columns: Arc<[PlannedColumn]>,
}

/// A batch that is being mapped.
struct Task<'t> {
    records: &'t Records,
    split: &'t Split,
    binding: Arc<Binding>,
    /// Of the records, for a mapper that may draw random numbers.
    digest: u64,
    done: MappedBatch,
}

enum Call {
    Mapped(MappedRun),
    /// With the reason.
    Crashed(String),
    TooLarge,
}

impl<'a> Worker<'a> {
    pub(super) fn new(bindings: &'a Bindings<'a>, max_errors: MaxErrors) -> Self {
        let max_crashes = if let MaxErrors::Count(count) = max_errors { count } else { u64::MAX };
        Worker { bindings, max_crashes, kept: None }
    }

    /// Gives `take` each run as soon as it is made.
    pub(super) fn map(
        &mut self,
        records: &mut Records,
        split: &Split,
        take: &mut dyn FnMut(MappedRun, &Records) -> Result<()>,
    ) -> Result<MappedBatch> {
        let bad = std::mem::take(&mut records.bad);
        let counts = RecordCounts { accepted: 0, rejected: bad.len() as u64, filtered: records.skipped };
        let done = MappedBatch { counts, bad };
        if records.batch.count == 0 {
            return Ok(done);
        }
        let binding = self.bindings.bind(&records.schema, split)?;
        let digest = if self.bindings.is_custom() { records.digest() } else { 0 };
        let mut task = Task { records, split, binding, digest, done };
        self.map_slices(&mut task, take)?;
        task.done.bad.sort_by_key(|bad| bad.line);
        task.done.counts.rejected = task.done.bad.len() as u64;
        Ok(task.done)
    }

    fn map_slices(&mut self, task: &mut Task, take: &mut dyn FnMut(MappedRun, &Records) -> Result<()>) -> Result<()> {
        let count = task.records.batch.count;
        let (mut step, max_step) = match self.bindings.is_custom() {
            true if count > MAX_CUSTOM_RECORDS => (PROBE_RECORDS, MAX_CUSTOM_RECORDS),
            true => (count, MAX_CUSTOM_RECORDS),
            false => ((MAX_BATCH_VALUES / task.binding.columns.max(1)).max(1) as u32, count),
        };
        let mut start = 0;
        let mut crashes = 0;
        let mut has_crashed = false;
        while start < count && crashes <= self.max_crashes {
            self.bindings.check_cancelled()?;
            let range = start..count.min(start + step);
            let len = range.len() as u32;
            match self.call(task, range.clone())? {
                Call::Mapped(part) => {
                    let fitting = len as usize * SLICE_BYTES / part.run.bytes.len().max(1);
                    // Where records crash the mapper, a long step would only be halved again.
                    let longest = if has_crashed { max_step.min(2 * len) } else { max_step };
                    step = fitting.clamp(1, longest as usize) as u32;
                    start = range.end;
                    take(part, task.records)?;
                }
                Call::Crashed(reason) if len == 1 => {
                    task.done.bad.push(task.records.rejected(start, reason));
                    crashes += 1;
                    start += 1;
                }
                Call::Crashed(_) => {
                    has_crashed = true;
                    step = len / 2;
                }
                Call::TooLarge => step = len.div_ceil(SHRINK),
            }
        }
        Ok(())
    }

    fn call(&mut self, task: &mut Task, range: Range<u32>) -> Result<Call> {
        let Task { records, split, binding, digest, done } = task;
        let bindings = self.bindings;
        let (line, _) = records.sources[range.start as usize];
        let failed = |fault| bindings.failed(&format!("{split}:{line} and on"), &fault);
        let mut instance = match self.kept.take() {
            Some((schema, instance)) if schema == records.schema => instance,
            _ => bindings.open(binding, vec![split.number as u64, line, *digest]).map_err(failed)?,
        };
        let part = (range.len() < records.batch.count as usize).then(|| part_of(&records.batch, range.clone()));
        let batch = part.as_ref().unwrap_or(&records.batch);
        let outcome = match bindings.is_custom() || range.len() == 1 {
            true => instance.map(batch),
            false => instance.map_thriftily(batch, batch.data.len() + MAX_GROWTH_BYTES),
        };
        // What it printed on the way is printed again by the halves.
        if range.len() == 1 || !matches!(outcome, Err(Fault::Trapped(_))) {
            bindings.record_usage(&mut instance);
        }
        let mapped = match outcome {
            Err(crash @ Fault::Trapped(_)) => return Ok(Call::Crashed(crash.to_string())),
            Err(Fault::BatchTooLarge) => return Ok(Call::TooLarge),
            other => other.map_err(failed)?,
        };
        if bindings.is_custom() {
            bindings.check_missing(&records.schema, split, instance.take_missing())?;
        }
        done.counts.accepted += u64::from(mapped.run.accepted);
        done.counts.filtered += (range.len() - mapped.run.accepted as usize - mapped.rejects.len()) as u64;
        let rejects = mapped.rejects.into_iter();
        done.bad.extend(rejects.map(|(index, reason)| records.rejected(range.start + index, reason)));
        let columns = instance.columns().clone();
        if !bindings.is_custom() {
            self.kept = Some((records.schema.clone(), instance));
        }
        Ok(Call::Mapped(MappedRun { first: range.start, run: mapped.run, columns }))
    }
}

fn part_of(batch: &Batch, range: Range<u32>) -> Batch {
    let spans = batch.spans.as_chunks().0;
    let width = spans.len() / batch.count as usize;
    let mut part = Batch { count: range.len() as u32, spans: Vec::new(), data: Vec::new() };
    for span in &spans[range.start as usize * width..range.end as usize * width] {
        let moved = Span::from_bytes(*span).get(&batch.data).map_or(Span::NULL, |value| {
            part.data.extend_from_slice(value);
            Span::between(part.data.len() - value.len(), part.data.len())
        });
        part.spans.extend(moved.to_bytes());
    }
    part
}
