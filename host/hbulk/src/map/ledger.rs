//! Counts records in input order, however the workers finish, so that a run always stops at the same bad record.

use std::collections::BTreeMap;
use std::sync::Mutex;

use hbulk_base::{MaxErrors, RecordCounts, Rejected, Result, Watch, caught, lock};
use hbulk_source::{BadRecord, Preamble, Rejects, Source, Split};

use super::Tally;
use super::feed::{Cut, Position};
use super::tally::{add_each, too_many_bad};

/// Of bad records that wait for an earlier part to finish.
const MAX_BACKLOG_BYTES: usize = 16 << 20;

/// What became of a chunk's records.
#[derive(Default)]
pub(super) struct ChunkTally {
    pub(super) counts: RecordCounts,
    pub(super) accepted_by_target: Vec<u64>,
    /// In order.
    pub(super) bad: Vec<BadRecord>,
    pub(super) preamble: Option<Preamble>,
}

type Entry = Result<Cut<ChunkTally>>;

pub(super) struct Ledger<'a> {
    source: &'a Source<'a>,
    splits: &'a [Split],
    max_errors: MaxErrors,
    watch: &'a Watch,
    state: Mutex<State<'a>>,
}

#[derive(Default)]
struct State<'a> {
    rejects: Option<Rejects<'a>>,
    next: Position,
    waiting: BTreeMap<Position, Entry>,
    waiting_bytes: usize,
    tally: Tally,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(
        source: &'a Source<'a>,
        splits: &'a [Split],
        max_errors: MaxErrors,
        rejects: Option<Rejects<'a>>,
        watch: &'a Watch,
    ) -> Ledger<'a> {
        Ledger { source, splits, max_errors, watch, state: Mutex::new(State { rejects, ..State::default() }) }
    }

    pub(super) fn is_backlogged(&self) -> bool {
        lock(&self.state).waiting_bytes > MAX_BACKLOG_BYTES
    }

    /// Returns whether the run goes on.
    pub(super) fn enter(&self, position: Position, entry: Entry) -> bool {
        let state = &mut *lock(&self.state);
        state.waiting_bytes += size_of_entry(&entry);
        state.waiting.insert(position, entry);
        while state.tally.failure.is_none()
            && let Some(entry) = state.waiting.remove(&state.next)
        {
            state.waiting_bytes -= size_of_entry(&entry);
            match entry {
                Ok(Cut::Chunk(chunk)) => {
                    let split = &self.splits[state.next.split];
                    if let Err(error) = caught(|| self.count(chunk, split, state)) {
                        state.tally.failure = Some(self.source.explain(split, error));
                    }
                    state.next.chunk += 1;
                }
                Ok(Cut::End(next)) => state.next = next,
                Err(error) => state.tally.failure = Some(error),
            }
        }
        state.tally.failure.is_none()
    }

    fn count(&self, chunk: ChunkTally, split: &Split, state: &mut State) -> Result<()> {
        let before = state.tally.records.rejected;
        state.tally.records += chunk.counts;
        add_each(&mut state.tally.accepted_by_target, &chunk.accepted_by_target);
        self.watch.add_records(chunk.counts);
        let name = if chunk.bad.is_empty() { String::new() } else { split.to_string() };
        for (number, bad) in (before + 1..).zip(chunk.bad) {
            self.watch.tell_of_reject(Rejected::new(&name, bad.line, &bad.reason, &bad.exact));
            if let (Some(rejects), Some(preamble)) = (&mut state.rejects, &chunk.preamble) {
                rejects.add(state.next.split, preamble, &bad)?;
            }
            if matches!(self.max_errors, MaxErrors::Count(allowed) if number > allowed) {
                return Err(too_many_bad(bad.error(split), &format!("this is bad record {number}"), self.max_errors));
            }
            state.tally.keep_bad(|| bad.error(split));
        }
        Ok(())
    }

    /// Fills in the counts, also if the run has failed.
    pub(super) fn close(&self, tally: &mut Tally) -> Result<()> {
        let State { tally: own, rejects, .. } = std::mem::take(&mut *lock(&self.state));
        tally.records = own.records;
        tally.accepted_by_target = own.accepted_by_target;
        tally.bad = own.bad;
        let kept = rejects.map(Rejects::finish).transpose();
        if let Ok(Some(whereabouts)) = &kept
            && tally.records.rejected > 0
        {
            tally.notes.add(whereabouts);
        }
        match own.failure {
            Some(failure) => Err(failure),
            None => kept.map(drop),
        }
    }
}

fn size_of_entry(entry: &Entry) -> usize {
    let Ok(Cut::Chunk(tally)) = entry else { return 0 };
    tally.bad.iter().map(|bad| size_of::<BadRecord>() + bad.text.len() + bad.exact.len() + bad.reason.len()).sum()
}
