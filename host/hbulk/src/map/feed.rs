//! Hands out chunks. Workers take turns at the readers, so no thread is set aside for reading.
//!
//! A worker takes the earliest part that nobody is reading, and opens another split only if there is none. One plain file
//! so feeds many workers, and many compressed files or the row groups of one are decoded side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use hbulk_base::{Result, caught, lock};
use hbulk_source::{Chunk, Input, Reader, Source, Split};

/// A chunk's place in the input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) split: usize,
    part: u64,
    pub(super) chunk: u64,
}

/// What stands at a position.
pub(super) enum Cut<T> {
    Chunk(T),
    /// The part is over, and the input goes on here.
    End(Position),
}

impl Position {
    fn start_of(split: usize, part: u64) -> Position {
        Position { split, part, chunk: 0 }
    }
}

struct OpenPart<'a> {
    reader: Box<dyn Reader<'a> + 'a>,
    is_last: bool,
    spent: Duration,
}

impl<'a> OpenPart<'a> {
    fn new(reader: Box<dyn Reader<'a> + 'a>) -> OpenPart<'a> {
        OpenPart { reader, is_last: true, spent: Duration::ZERO }
    }
}

pub(super) struct Feed<'a> {
    source: &'a Source<'a>,
    input: &'a Input<'a>,
    splits: &'a [Split],
    max_open: usize,
    state: Mutex<State<'a>>,
    changed: Condvar,
}

struct State<'a> {
    /// By the position of their next chunk.
    idle: BTreeMap<Position, OpenPart<'a>>,
    busy: BTreeSet<Position>,
    next_split: usize,
    /// Splits from this one on are of no more use.
    end: usize,
    /// Until a split has given a chunk, splits are opened one at a time, as [`Source::open`] asks.
    started: bool,
    /// For each split, the time that its slowest part has taken.
    spent: Vec<Duration>,
}

type Unmapped<'a> = Cut<Box<dyn Chunk + 'a>>;

impl<'a> Feed<'a> {
    pub(super) fn new(source: &'a Source<'a>, input: &'a Input<'a>, splits: &'a [Split], max_open: usize) -> Feed<'a> {
        let state = State {
            idle: BTreeMap::new(),
            busy: BTreeSet::new(),
            next_split: 0,
            end: splits.len(),
            started: false,
            spent: vec![Duration::ZERO; splits.len()],
        };
        Feed { source, input, splits, max_open, state: Mutex::new(state), changed: Condvar::new() }
    }

    /// While `in_order` holds, only the earliest unfinished part is read.
    pub(super) fn next(&self, in_order: impl Fn() -> bool) -> Option<(Position, Result<Unmapped<'a>>)> {
        let (position, part) = self.take_turn(in_order)?;
        let mut turn = Turn { feed: self, position, spent: Duration::ZERO, unfinished: None, later_parts: None };
        let start = Instant::now();
        let cut = caught(|| {
            let mut part = match part {
                Some(part) => part,
                None => OpenPart::new(self.source.open(self.input, &self.splits[position.split])?),
            };
            let chunk = part.reader.next()?;
            part.spent += start.elapsed();
            turn.spent = part.spent;
            let Some(chunk) = chunk else {
                let Position { split, part: number, .. } = position;
                let (split, number) = if part.is_last { (split + 1, 0) } else { (split, number + 1) };
                return Ok(Cut::End(Position::start_of(split, number)));
            };
            turn.later_parts = part.reader.split_off().map(OpenPart::new);
            part.is_last &= turn.later_parts.is_none();
            turn.unfinished = Some(part);
            Ok(Cut::Chunk(chunk))
        });
        Some((position, cut))
    }

    /// At the readers. Of the parts of a split, which are read side by side, only the slowest counts.
    pub(super) fn seconds_spent(&self) -> f64 {
        lock(&self.state).spent.iter().sum::<Duration>().as_secs_f64()
    }

    pub(super) fn stop_from(&self, split: usize) {
        let mut state = lock(&self.state);
        state.end = state.end.min(split);
        self.changed.notify_all();
    }

    fn take_turn(&self, in_order: impl Fn() -> bool) -> Option<(Position, Option<OpenPart<'a>>)> {
        let mut state = lock(&self.state);
        loop {
            let end = state.end;
            state.idle.retain(|position, _| position.split < end);
            let one_at_a_time = !state.started || in_order();
            let may_read =
                |state: &State, position| !one_at_a_time || state.busy.first().is_none_or(|&busy| position < busy);
            let unopened = Position::start_of(state.next_split, 0);
            let turn = match state.idle.first_key_value() {
                Some((&position, _)) if may_read(&state, position) => {
                    state.idle.pop_first().map(|(position, part)| (position, Some(part)))
                }
                None if state.next_split < end && state.busy.len() < self.max_open && may_read(&state, unopened) => {
                    state.next_split += 1;
                    Some((unopened, None))
                }
                _ if state.busy.is_empty() => return None,
                _ => None,
            };
            if let Some(turn) = turn {
                state.busy.insert(turn.0);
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
    spent: Duration,
    unfinished: Option<OpenPart<'a>>,
    later_parts: Option<OpenPart<'a>>,
}

impl Drop for Turn<'_, '_> {
    fn drop(&mut self) {
        let mut state = lock(&self.feed.state);
        let Position { split, part, .. } = self.position;
        state.busy.remove(&self.position);
        state.spent[split] = state.spent[split].max(self.spent);
        if let Some(later) = self.later_parts.take() {
            state.idle.insert(Position::start_of(split, part + 1), later);
        }
        if let Some(reader) = self.unfinished.take() {
            state.idle.insert(Position { chunk: self.position.chunk + 1, ..self.position }, reader);
            state.started = true;
        }
        self.feed.changed.notify_all();
    }
}
