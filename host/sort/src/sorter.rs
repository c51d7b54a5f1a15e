//! Takes runs from many threads, and spills them past the memory budget.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use hbulk_base::{Result, Watch, lock};
use hbulk_fs::Location;
use hbulk_sandbox::CheckedRun;
use serde::{Deserialize, Serialize};

use crate::block::{Block, Columns, Context, Origin};
use crate::checksum::Checksum;
use crate::cursor::Run;
use crate::piece::Piece;
use crate::sample::Sample;
use crate::sorted::Sorted;
use crate::spill::write_spill;
use crate::spill_file::Spill;

/// This many spills of one size are merged into one, which bounds open files and buffers.
const FAN_IN: usize = 64;

#[derive(Clone)]
pub struct Budget {
    /// For the runs that are held.
    pub bytes: usize,
    /// How many push at once.
    pub threads: usize,
    /// About the size of a run.
    pub run_bytes: usize,
    pub spill_dir: Location,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SpillCounts {
    pub files: u64,
    pub bytes: u64,
}

pub struct Sorter {
    budget: Budget,
    /// The bytes that all sorters which share the budget have taken. Each may hold its own part of that.
    all_taken: Arc<AtomicU64>,
    timestamp: i64,
    keeps_checksum: bool,
    watch: Watch,
    state: Mutex<State>,
    spilled: Condvar,
}

#[derive(Default)]
struct State {
    held: VecDeque<Arc<Block>>,
    held_bytes: usize,
    taken: u64,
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
    spill_counts: SpillCounts,
}

impl Sorter {
    /// `timestamp` is the one that the runs were made with.
    pub fn new(budget: Budget, timestamp: i64, watch: &Watch) -> Sorter {
        let state = State { sample: Sample::with_step(budget.run_bytes / 32), ..State::default() };
        Sorter {
            budget,
            all_taken: Arc::default(),
            timestamp,
            keeps_checksum: false,
            watch: watch.clone(),
            state: Mutex::new(state),
            spilled: Condvar::new(),
        }
    }

    /// One for other cells, which shares this one's budget.
    pub fn sibling(&self) -> Sorter {
        Sorter { all_taken: self.all_taken.clone(), ..Sorter::new(self.budget.clone(), self.timestamp, &self.watch) }
    }

    /// Spills what it may no longer hold, now that its siblings have taken more.
    pub fn make_room(&self) -> Result<()> {
        self.spill_if_need_be(lock(&self.state))
    }

    /// Fills [`Sorted::checksum`].
    pub fn keeping_checksum(self) -> Sorter {
        Sorter { keeps_checksum: true, ..self }
    }

    /// For records that were drawn as `fraction` of some input. The sample then stands for all of it.
    pub fn for_fraction(self, fraction: f64) -> Sorter {
        lock(&self.state).sample.draw_from(fraction);
        self
    }

    /// So that even a few rows can be cut evenly. It costs a hash for each.
    pub fn sampling_every_row(self) -> Sorter {
        lock(&self.state).sample.offers_every_row = true;
        self
    }

    pub fn spill_counts(&self) -> SpillCounts {
        lock(&self.state).spill_counts
    }

    /// Past the budget, this spills before it returns.
    pub fn push(&self, run: CheckedRun, columns: &Columns, origin: impl Fn(u32) -> Origin) -> Result<()> {
        if run.rows.is_empty() {
            return Ok(());
        }
        if self.keeps_checksum {
            let checksum = Checksum::of_run(&run.bytes, columns, self.timestamp);
            lock(&self.state).checksum += checksum;
        }
        let CheckedRun { cells, has_ttl, .. } = run;
        self.hold(Block::from_run(run, origin), std::slice::from_ref(columns), cells, has_ttl)
    }

    /// Takes what [`Sorted::pieces`] gave. Returns the digest of its cells, or `None` if it is damaged.
    pub fn push_piece(&self, bytes: &[u8], families: usize) -> Result<Option<u64>> {
        let Some(Piece { block, sets, cells, has_ttl, digest }) = Piece::decode(bytes, families, self.timestamp) else {
            return Ok(None);
        };
        self.hold(block, &sets, cells, has_ttl).map(|()| Some(digest))
    }

    /// `sets` are what the block's entries name.
    fn hold(&self, mut block: Block, sets: &[Columns], cells: u64, has_ttl: bool) -> Result<()> {
        // Before its columns may be spelt out, which depends on the runs that came earlier.
        lock(&self.state).sample.add(&block);
        match sets.iter().map(|set| lock(&self.state).id_of(set)).collect::<Option<Vec<_>>>() {
            Some(ids) => block.renumber_sets(&ids),
            None => block = block.with_columns_spelt_out(sets, self.timestamp),
        }
        let mut state = lock(&self.state);
        state.cells += cells;
        state.has_ttl |= has_ttl;
        state.held_bytes += block.size();
        state.taken += block.size() as u64;
        self.all_taken.fetch_add(block.size() as u64, Ordering::Relaxed);
        state.held.push_back(Arc::new(block));
        self.spill_if_need_be(state)
    }

    fn spill_if_need_be(&self, state: MutexGuard<State>) -> Result<()> {
        let all_taken = self.all_taken.load(Ordering::Relaxed).max(1);
        let allowed = (self.budget.bytes as u128 * u128::from(state.taken) / u128::from(all_taken)) as usize;
        // How much one thread spills at once.
        let share = allowed / self.budget.threads.clamp(1, 8);
        let over_budget = |state: &State| state.held_bytes + state.spilling_bytes > allowed;
        let must_wait = |state: &mut State| over_budget(state) && state.spilling_bytes > 0 && state.held_bytes < share;
        let mut state = self.spilled.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        if !over_budget(&state) || state.held.is_empty() {
            return Ok(());
        }
        let mut taken = Taken { sorter: self, runs: Vec::new(), bytes: 0 };
        while taken.bytes <= share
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
        let spill = write_spill(runs, &context, &self.budget.spill_dir, self.budget.run_bytes / 16, &self.watch)?;
        let counts = &mut lock(&self.state).spill_counts;
        counts.files += 1;
        counts.bytes += spill.len();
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

    pub fn finish(self) -> Sorted {
        let state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        let spills = state.tiers.into_iter().flatten().map(Run::Spilled);
        Sorted {
            runs: state.held.into_iter().map(Run::Held).chain(spills).collect(),
            context: Context { columns: state.columns, timestamp: self.timestamp },
            sample: state.sample,
            keys: Default::default(),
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
struct Taken<'s> {
    sorter: &'s Sorter,
    runs: Vec<Run>,
    bytes: usize,
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        self.runs.clear();
        lock(&self.sorter.state).spilling_bytes -= self.bytes;
        self.sorter.spilled.notify_all();
    }
}
