//! One thread's calls to the mappers.
//!
//! A custom mapper gets a fresh instance for each call, so what it remembers cannot depend on which thread ran it. If
//! it crashes, its records are halved until the one at fault stands alone, and that one is rejected.
//!
//! A short record can give many cells. So a batch is mapped in slices, each sized by what the one before became.
//!
//! Every output maps a slice before any of its cells are passed on, as a record that one rejects must leave all.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use hbulk_base::{Error, ErrorKind, MaxErrors, RecordCounts, Result, Setting, Watch};
use hbulk_expr::Mapping;
use hbulk_sandbox::{Batch, CheckedRun, Error as Fault, Instance, Mapped, RunRules};
use hbulk_source::{BadRecord, MAX_BATCH_VALUES, Records, Schema, Split};
use hbulk_wire::batch::Span;
use hbulk_wire::run::PlannedColumn;

use super::Bindings;
use super::bindings::Binding;
use crate::resources::Resources;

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
    targets: usize,
    /// Once more records than this have crashed a mapper, the job is lost and the rest are not tried.
    max_crashes: u64,
    /// How much more than the record the cells of one that is exploded may take.
    max_record_growth: usize,
    watch: &'a Watch,
    /// By output. They are of the built-in mapper, which has no state.
    kept: Vec<Option<(Arc<Schema>, Instance)>>,
}

/// What became of a batch's records.
#[derive(Default)]
pub(crate) struct MappedBatch {
    pub(crate) counts: RecordCounts,
    pub(super) accepted_by_target: Vec<u64>,
    /// In order, with those that never reached a mapper.
    pub(crate) bad: Vec<BadRecord>,
}

pub(crate) struct MappedRun {
    /// Both are of the output that made it.
    pub(crate) target: usize,
    pub(super) rank: u8,
    /// The index in the batch of the run's record 0.
    pub(crate) first: u32,
    pub(crate) run: CheckedRun,
    /// What the run names by index.
    pub(crate) columns: Arc<[PlannedColumn]>,
}

/// A batch that is being mapped.
struct Task<'t> {
    records: &'t mut Records,
    split: &'t Split,
    binding: Arc<Binding>,
    /// Of the records, for a mapper that may draw random numbers.
    digest: u64,
    done: MappedBatch,
}

enum Call<T> {
    Mapped(T),
    /// With the reason.
    Crashed(String),
    TooLarge,
}

impl<'a> Worker<'a> {
    pub(super) fn new(
        bindings: &'a Bindings<'a>,
        targets: usize,
        max_errors: MaxErrors,
        resources: &Resources,
        watch: &'a Watch,
    ) -> Self {
        Worker {
            bindings,
            targets,
            max_crashes: if let MaxErrors::Count(count) = max_errors { count } else { u64::MAX },
            max_record_growth: resources.for_one_record().max(MAX_GROWTH_BYTES),
            watch,
            kept: bindings.outputs.iter().map(|_| None).collect(),
        }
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
        let done = MappedBatch { counts, accepted_by_target: vec![0; self.targets], bad };
        if records.batch.count == 0 {
            return Ok(done);
        }
        let binding = self.bindings.bind(&records.schema, split)?;
        let digest = if self.bindings.has_custom() { records.digest() } else { 0 };
        let mut task = Task { records, split, binding, digest, done };
        self.map_slices(&mut task, take)?;
        task.done.bad.sort_by_key(|bad| bad.line);
        task.done.counts.rejected = task.done.bad.len() as u64;
        Ok(task.done)
    }

    fn map_slices(&mut self, task: &mut Task, take: &mut dyn FnMut(MappedRun, &Records) -> Result<()>) -> Result<()> {
        let count = task.records.batch.count;
        let columns: usize = task.binding.outputs.iter().map(|(output, _)| output.columns).sum();
        let (mut step, max_step) = match self.bindings.has_custom() {
            true if count > MAX_CUSTOM_RECORDS => (PROBE_RECORDS, MAX_CUSTOM_RECORDS),
            true => (count, MAX_CUSTOM_RECORDS),
            false => ((MAX_BATCH_VALUES / columns.max(1)).max(1) as u32, count),
        };
        let mut start = 0;
        let mut crashes = 0;
        let mut has_crashed = false;
        while start < count && crashes <= self.max_crashes {
            self.watch.check_cancelled()?;
            let range = start..count.min(start + step);
            let len = range.len() as u32;
            match self.map_slice(task, range.clone())? {
                Call::Mapped(parts) => {
                    let bytes: usize = parts.iter().map(|part| part.run.bytes.len()).sum();
                    let fitting = len as usize * SLICE_BYTES / bytes.max(1);
                    // Where records crash the mapper, a long step would only be halved again.
                    let longest = if has_crashed { max_step.min(2 * len) } else { max_step };
                    step = fitting.clamp(1, longest as usize) as u32;
                    start = range.end;
                    parts.into_iter().try_for_each(|part| take(part, task.records))?;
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
                Call::TooLarge if len == 1 => return Err(self.too_many_cells(task, start)),
                Call::TooLarge => step = len.div_ceil(SHRINK),
            }
        }
        Ok(())
    }

    /// Gives a run for each output, and counts the records.
    fn map_slice(&mut self, task: &mut Task, range: Range<u32>) -> Result<Call<Vec<MappedRun>>> {
        let mut answers = Vec::new();
        let mut rejects = BTreeMap::new();
        for (number, output) in self.bindings.outputs.iter().enumerate() {
            let (mapped, rules) = match self.call(number, task, range.clone())? {
                Call::Mapped(answer) => answer,
                Call::Crashed(reason) => return Ok(Call::Crashed(output.titled(reason))),
                Call::TooLarge => return Ok(Call::TooLarge),
            };
            for (index, reason) in mapped.rejects {
                rejects.entry(index).or_insert_with(|| output.titled(reason));
            }
            answers.push((mapped.run, rules));
        }

        let count = range.len() as u32;
        let mut runs = Vec::new();
        for ((mut run, rules), output) in answers.into_iter().zip(&self.bindings.outputs) {
            if !rejects.is_empty() {
                let rest = rules.leave_out(run, count, |index| rejects.contains_key(&index));
                run = rest.map_err(|fault| output.failed(&task.split.to_string(), &fault))?;
            }
            let columns = rules.columns().clone();
            runs.push(MappedRun {
                target: output.output.target,
                rank: output.output.rank,
                first: range.start,
                run,
                columns,
            });
        }

        let Task { records, done, .. } = task;
        let accepted = records_in(&runs, count);
        done.counts.accepted += accepted;
        done.counts.filtered += u64::from(count) - accepted - rejects.len() as u64;
        for of_a_target in runs.chunk_by(|a, b| a.target == b.target) {
            done.accepted_by_target[of_a_target[0].target] += records_in(of_a_target, count);
        }
        done.bad.extend(rejects.into_iter().map(|(index, reason)| records.rejected(range.start + index, reason)));
        Ok(Call::Mapped(runs))
    }

    fn call(&mut self, number: usize, task: &mut Task, range: Range<u32>) -> Result<Call<(Mapped, RunRules)>> {
        let Task { records, split, binding, digest, .. } = task;
        let output = &self.bindings.outputs[number];
        let (binding, places) = &binding.outputs[number];
        let (line, _) = records.sources[range.start as usize];
        let failed = |fault| output.failed(&format!("{split}:{line} and on"), &fault);
        let mut instance = match self.kept[number].take() {
            Some((schema, instance)) if schema == records.schema => instance,
            _ => output.open(binding, vec![split.number as u64, line, *digest]).map_err(failed)?,
        };
        let growth = match output.mapping() {
            Some(_) if range.len() > 1 => Some(MAX_GROWTH_BYTES),
            mapping => mapping.is_some_and(Mapping::explodes).then_some(self.max_record_growth),
        };
        let outcome = with_part(&mut records.batch, range.clone(), places.as_deref(), |batch| match growth {
            Some(growth) => instance.map_thriftily(batch, batch.data.len() + growth),
            None => instance.map(batch),
        });
        // What it printed on the way is printed again by the halves.
        if range.len() == 1 || !matches!(outcome, Err(Fault::Trapped(_))) {
            output.record_usage(&mut instance);
        }
        let mapped = match outcome {
            Err(crash @ Fault::Trapped(_)) => return Ok(Call::Crashed(crash.to_string())),
            Err(Fault::BatchTooLarge) => return Ok(Call::TooLarge),
            other => other.map_err(failed)?,
        };
        let rules = instance.rules().clone();
        // An instance never gives memory back, so one that has grown is not kept.
        if output.is_custom() {
            output.check_missing(&records.schema, split, instance.take_missing())?;
        } else if mapped.run.bytes.len() <= records.batch.data.len() + MAX_GROWTH_BYTES {
            self.kept[number] = Some((records.schema.clone(), instance));
        }
        Ok(Call::Mapped((mapped, rules)))
    }

    /// It is no bad record, as what is loaded must not depend on the memory.
    fn too_many_cells(&self, task: &Task, index: u32) -> Error {
        let limit = bytesize::ByteSize(self.max_record_growth as u64);
        let message = format!("this record explodes into over {limit} of cells, which must all be in memory at once");
        Error::new(ErrorKind::Mapper, message)
            .at_line(task.split, task.records.sources[index as usize].0)
            .advise("raise {}; one record may take a quarter of it, up to 512 MiB", Setting::Memory)
    }
}

/// How many of `count` records have a cell in any of the runs.
fn records_in(runs: &[MappedRun], count: u32) -> u64 {
    let most = runs.iter().map(|mapped| mapped.run.accepted).max().unwrap_or(0);
    if runs.len() == 1 || most == count {
        return most.into();
    }
    let mut has_cells = vec![false; count as usize];
    for row in runs.iter().flat_map(|mapped| &mapped.run.rows) {
        has_cells[row.record as usize] = true;
    }
    has_cells.into_iter().map(u64::from).sum()
}

/// Lends `take` a batch of these records. It has only the fields at `places`, if those are given.
fn with_part<T>(batch: &mut Batch, range: Range<u32>, places: Option<&[usize]>, take: impl FnOnce(&Batch) -> T) -> T {
    let is_whole = range.len() == batch.count as usize;
    if is_whole && places.is_none() {
        return take(batch);
    }
    let spans = batch.spans.as_chunks::<{ Span::ENCODED_LEN }>().0;
    let width = spans.len() / batch.count as usize;
    let mut chosen = Vec::with_capacity(range.len() * places.map_or(width, <[usize]>::len));
    for record in range.clone().map(|index| &spans[index as usize * width..][..width]) {
        match places {
            Some(places) => chosen.extend(places.iter().map(|&place| record[place])),
            None => chosen.extend_from_slice(record),
        }
    }
    let mut part = Batch { count: range.len() as u32, spans: chosen.into_flattened(), data: Vec::new() };
    if is_whole {
        part.data = std::mem::take(&mut batch.data);
        let taken = take(&part);
        batch.data = part.data;
        return taken;
    }
    for span in part.spans.as_chunks_mut().0 {
        if let Some(value) = Span::from_bytes(*span).get(&batch.data) {
            part.data.extend_from_slice(value);
            *span = Span::between(part.data.len() - value.len(), part.data.len()).to_bytes();
        }
    }
    take(&part)
}
