//! Holds sorted runs, spills them past the memory budget, and merges any range of keys from all of them.
//!
//! Duplicates are settled only in that last merge, so the result does not depend on what was spilled.

mod block;
mod checksum;
mod cursor;
mod merge;
mod pack;
mod piece;
mod sample;
mod settle;
mod spill;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

pub(crate) use block::Origin;
use block::{Block, Columns, Entry};
pub(crate) use checksum::Checksum;
use cursor::{Context, Run};
use hbulk_sandbox::CheckedRun;
pub(crate) use merge::KeyRange;
use piece::{Encoder, Piece};
pub(crate) use sample::Keys;
use sample::Sample;
pub(crate) use settle::{CellSink, Conflict, MAX_CONFLICTS_SHOWN, Settled};
use spill::Spill;

use crate::job::Duplicates;
use crate::threads::lock;
use crate::{Error, ErrorKind, Monitor, Options, Result};

/// This many spills of one size are merged into one, which bounds open files and buffers.
const FAN_IN: usize = 64;

pub(crate) struct Sorter<'a> {
    budget: usize,
    /// How much one worker spills at once.
    share: usize,
    spill_dir: PathBuf,
    block_bytes: usize,
    timestamp: i64,
    keeps_checksum: bool,
    monitor: &'a Monitor,
    state: Mutex<State>,
    spilled: Condvar,
}

#[derive(Default)]
struct State {
    held: VecDeque<Arc<Block>>,
    held_bytes: usize,
    /// Taken from `held`, and still in memory.
    spilling_bytes: usize,
    /// By how often they have been merged.
    tiers: Vec<Vec<Spill>>,
    columns: Vec<Columns>,
    column_ids: HashMap<Columns, u32>,
    column_bytes: usize,
    sample: Sample,
    cells: u64,
    has_ttl: bool,
    checksum: Checksum,
}

impl<'a> Sorter<'a> {
    /// `timestamp` is the one that the runs were made with.
    pub(crate) fn new(options: &Options, timestamp: i64, monitor: &'a Monitor) -> Sorter<'a> {
        let threads = options.workers();
        let for_workers = threads.saturating_mul(options.worker_bytes());
        let budget = options.memory - for_workers.min(options.memory / 2);
        Sorter {
            budget,
            share: budget / threads.min(8),
            spill_dir: options.spill_dir(),
            block_bytes: options.batch_bytes / 16,
            timestamp,
            keeps_checksum: options.verify,
            monitor,
            state: Mutex::new(State { sample: Sample::new(options.batch_bytes / 32), ..State::default() }),
            spilled: Condvar::new(),
        }
    }

    /// For input that is `fraction` of the whole, so that as many keys are sampled as would be of that.
    pub(crate) fn sampling_more_densely(self, fraction: f64) -> Self {
        let step = lock(&self.state).sample.step as f64 * fraction;
        lock(&self.state).sample = Sample::new(step as usize);
        self
    }

    /// Past the budget, this spills before it returns.
    pub(crate) fn push(&self, run: CheckedRun, columns: &Columns, origin: impl Fn(u32) -> Origin) -> Result<()> {
        if run.rows.is_empty() {
            return Ok(());
        }
        let (cells, has_ttl) = (run.cells, run.has_ttl);
        let checksum = if self.keeps_checksum {
            Checksum::of_run(&run.bytes, columns, self.timestamp)
        } else {
            Checksum::default()
        };
        lock(&self.state).checksum += checksum;
        self.hold(Block::from_run(run, origin), std::slice::from_ref(columns), cells, has_ttl)
    }

    /// Takes what [`Sorted::pieces`] gave. Returns the digest of its cells, or `None` if it is damaged.
    pub(crate) fn push_piece(&self, bytes: &[u8], families: usize) -> Result<Option<u64>> {
        let Some(Piece { block, sets, cells, has_ttl, digest }) = Piece::decode(bytes, families, self.timestamp) else {
            return Ok(None);
        };
        self.hold(block, &sets, cells, has_ttl).map(|()| Some(digest))
    }

    /// `sets` are what the block's entries name.
    fn hold(&self, mut block: Block, sets: &[Columns], cells: u64, has_ttl: bool) -> Result<()> {
        match sets.iter().map(|set| lock(&self.state).id_of(set)).collect::<Option<Vec<_>>>() {
            Some(ids) => block.entries.iter_mut().for_each(|entry| {
                *entry =
                    Entry::new(entry.origin, entry.offset as usize, ids[entry.columns() as usize], entry.is_plain());
            }),
            None => block = block.with_columns_spelt_out(sets, self.timestamp),
        }
        let mut state = lock(&self.state);
        state.sample.add(&block);
        state.cells += cells;
        state.has_ttl |= has_ttl;
        state.held_bytes += block.size();
        state.held.push_back(Arc::new(block));
        let over_budget = |state: &State| state.held_bytes + state.spilling_bytes > self.budget;
        let must_wait =
            |state: &mut State| over_budget(state) && state.spilling_bytes > 0 && state.held_bytes < self.share;
        let mut state = self.spilled.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        if !over_budget(&state) || state.held.is_empty() {
            return Ok(());
        }
        let mut taken = Taken { sorter: self, runs: Vec::new(), bytes: 0 };
        while taken.bytes <= self.share
            && let Some(block) = state.held.pop_front()
        {
            taken.bytes += block.size();
            taken.runs.push(Run::Held(block));
        }
        state.held_bytes -= taken.bytes;
        state.spilling_bytes += taken.bytes;
        drop(state);
        let spill = self.spill(&taken.runs)?;
        drop(taken);
        self.file(spill, 0)
    }

    fn spill(&self, runs: &[Run]) -> Result<Spill> {
        let context = Context { columns: lock(&self.state).columns.clone(), timestamp: self.timestamp };
        let spill = Spill::write(runs, &context, &self.spill_dir, self.block_bytes, self.monitor)?;
        self.monitor.update(|report| {
            report.spills += 1;
            report.spilled_bytes += spill.len();
        });
        Ok(spill)
    }

    fn file(&self, spill: Spill, tier: usize) -> Result<()> {
        let mut state = lock(&self.state);
        if state.tiers.len() == tier {
            state.tiers.push(Vec::new());
        }
        state.tiers[tier].push(spill);
        if state.tiers[tier].len() < FAN_IN {
            return Ok(());
        }
        let full: Vec<Run> = state.tiers[tier].drain(..).map(Run::Spilled).collect();
        drop(state);
        let merged = self.spill(&full)?;
        drop(full);
        self.file(merged, tier + 1)
    }

    pub(crate) fn finish(self) -> Sorted {
        let state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        let spills = state.tiers.into_iter().flatten().map(Run::Spilled);
        Sorted {
            runs: state.held.into_iter().map(Run::Held).chain(spills).collect(),
            context: Context { columns: state.columns, timestamp: self.timestamp },
            keys: state.sample.finish(),
            cells: state.cells,
            has_ttl: state.has_ttl,
            checksum: state.checksum,
        }
    }
}

impl State {
    /// `None` once too many are known. JSON can bring new columns with every batch.
    fn id_of(&mut self, columns: &Columns) -> Option<u32> {
        const MAX_COLUMN_BYTES: usize = 16 << 20;
        if !self.column_ids.contains_key(columns) && self.column_bytes < MAX_COLUMN_BYTES {
            self.column_bytes +=
                columns.iter().map(|column| 2 * size_of_val(column) + column.qualifier.len()).sum::<usize>();
            self.column_ids.insert(columns.clone(), self.columns.len() as u32);
            self.columns.push(columns.clone());
        }
        self.column_ids.get(columns).copied()
    }
}

/// Runs that one worker is spilling. Dropping them wakes those who wait for memory, also after an error.
struct Taken<'s, 'a> {
    sorter: &'s Sorter<'a>,
    runs: Vec<Run>,
    bytes: usize,
}

impl Drop for Taken<'_, '_> {
    fn drop(&mut self) {
        self.runs.clear();
        lock(&self.sorter.state).spilling_bytes -= self.bytes;
        self.sorter.spilled.notify_all();
    }
}

/// Every cell of a job. Threads can read different ranges at once.
pub(crate) struct Sorted {
    runs: Vec<Run>,
    context: Context,
    pub(crate) keys: Keys,
    /// Before duplicates are settled.
    pub(crate) cells: u64,
    pub(crate) has_ttl: bool,
    /// Of the cells as they left the mapper, if the job is to be verified.
    pub(crate) checksum: Checksum,
}

impl Sorted {
    /// Of the range's cells as the merge gives them, before duplicates are settled.
    pub(crate) fn checksum_of(&self, range: KeyRange) -> Result<Checksum> {
        let mut summing = checksum::Summing { sum: Checksum::default(), timestamp: self.context.timestamp };
        merge::merge(&self.runs, &self.context, range, &mut summing).map(|()| summing.sum)
    }

    /// Gives `take` the range's cells, duplicates and all, for [`Sorter::push_piece`]. Returns their digest.
    pub(crate) fn pieces(
        &self,
        range: KeyRange,
        block_bytes: usize,
        mut take: impl FnMut(Vec<u8>) -> Result<()>,
    ) -> Result<u64> {
        let failed = |error| Error::new(ErrorKind::Storage, format!("cannot compress sorted cells: {error}"));
        let (mut encoder, mut digest, sets) = (Encoder::new().map_err(failed)?, 0_u64, &self.context.columns);
        pack::pack(&self.runs, &self.context, range, block_bytes, |block| {
            let (piece, own) = encoder.encode(block, sets, self.context.timestamp).map_err(failed)?;
            digest = digest.wrapping_add(own);
            take(piece)
        })?;
        Ok(digest)
    }

    /// Gives `sink` the range's cells in HBase's order, no two of them equal.
    pub(crate) fn read(&self, range: KeyRange, policy: Duplicates, sink: &mut impl CellSink) -> Result<Settled> {
        let mut settler = settle::Settler::new(policy, self.context.timestamp, sink);
        merge::merge(&self.runs, &self.context, range, &mut settler)?;
        Ok(settler.finish())
    }
}
