//! Hands out chunks. Workers take turns at the readers, so no thread is set aside for reading.
//!
//! A worker takes the earliest split that nobody is reading, and opens another only if there is none. One plain file
//! so feeds many workers, and many compressed files are decompressed side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use hbulk_base::{Result, caught, lock};
use hbulk_source::{Chunk, Input, Reader, Source, Split};

/// A chunk's place in the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) split: usize,
    pub(super) chunk: u64,
}

/// `None` marks the end of a split.
type Cut<'a> = Result<Option<Box<dyn Chunk + 'a>>>;
type OpenReader<'a> = Box<dyn Reader<'a> + 'a>;

pub(super) struct Feed<'a> {
    source: &'a Source,
    input: &'a Input<'a>,
    splits: &'a [Split],
    max_open: usize,
    state: Mutex<State<'a>>,
    changed: Condvar,
}

struct State<'a> {
    /// By the position of their next chunk.
    idle: BTreeMap<Position, OpenReader<'a>>,
    busy: BTreeSet<usize>,
    next_split: usize,
    /// Splits from this one on are of no more use.
    end: usize,
    /// Until a split has given a chunk, splits are opened one at a time, as [`Source::open`] asks.
    started: bool,
    spent: Duration,
}

impl<'a> Feed<'a> {
    pub(super) fn new(source: &'a Source, input: &'a Input<'a>, splits: &'a [Split], max_open: usize) -> Feed<'a> {
        let state = State {
            idle: BTreeMap::new(),
            busy: BTreeSet::new(),
            next_split: 0,
            end: splits.len(),
            started: false,
            spent: Duration::ZERO,
        };
        Feed { source, input, splits, max_open, state: Mutex::new(state), changed: Condvar::new() }
    }

    /// While `in_order` holds, only the earliest unfinished split is read.
    pub(super) fn next(&self, in_order: impl Fn() -> bool) -> Option<(Position, Cut<'a>)> {
        let (position, reader) = self.take_turn(in_order)?;
        let mut turn = Turn { feed: self, position, unfinished: None };
        let start = Instant::now();
        let cut = caught(|| {
            let mut reader = match reader {
                Some(reader) => reader,
                None => self.source.open(self.input, &self.splits[position.split])?,
            };
            let chunk = reader.next()?;
            turn.unfinished = chunk.is_some().then_some(reader);
            Ok(chunk)
        });
        lock(&self.state).spent += start.elapsed();
        Some((position, cut))
    }

    /// At the readers, by all workers together.
    pub(super) fn seconds_spent(&self) -> f64 {
        lock(&self.state).spent.as_secs_f64()
    }

    pub(super) fn stop_from(&self, split: usize) {
        let mut state = lock(&self.state);
        state.end = state.end.min(split);
        self.changed.notify_all();
    }

    fn take_turn(&self, in_order: impl Fn() -> bool) -> Option<(Position, Option<OpenReader<'a>>)> {
        let mut state = lock(&self.state);
        loop {
            let end = state.end;
            state.idle.retain(|position, _| position.split < end);
            let one_at_a_time = !state.started || in_order();
            let may_read = |state: &State, split| !one_at_a_time || state.busy.first().is_none_or(|&busy| split < busy);
            let turn = match state.idle.first_key_value() {
                Some((position, _)) if may_read(&state, position.split) => {
                    state.idle.pop_first().map(|(position, reader)| (position, Some(reader)))
                }
                None if state.next_split < end
                    && state.busy.len() < self.max_open
                    && may_read(&state, state.next_split) =>
                {
                    state.next_split += 1;
                    Some((Position { split: state.next_split - 1, chunk: 0 }, None))
                }
                _ if state.busy.is_empty() => return None,
                _ => None,
            };
            if let Some(turn) = turn {
                state.busy.insert(turn.0.split);
                return Some(turn);
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// A turn ends when this is dropped, so that not even a panic leaves the other workers waiting.
struct Turn<'f, 'a> {
    feed: &'f Feed<'a>,
    position: Position,
    unfinished: Option<OpenReader<'a>>,
}

impl Drop for Turn<'_, '_> {
    fn drop(&mut self) {
        let mut state = lock(&self.feed.state);
        state.busy.remove(&self.position.split);
        if let Some(reader) = self.unfinished.take() {
            state.idle.insert(Position { chunk: self.position.chunk + 1, ..self.position }, reader);
            state.started = true;
        }
        self.feed.changed.notify_all();
    }
}
