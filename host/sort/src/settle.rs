//! The duplicate rule: which of several cells for one row, column and timestamp is written.
//!
//! A delete marker and a put that it would hide at its own timestamp are rivals too. Where the put wins over an
//! earlier delete, the marker moves back a millisecond, so that it still removes what was there before.

use std::cmp::Reverse;
use std::collections::HashMap;

use hbulk_base::Result;
use hbulk_wire::run::{Op, Place};
use serde::{Deserialize, Serialize};

use crate::block::{Entry, Origin};
use crate::merge::Visitor;
use crate::mixed::MixedRow;
use crate::row::{HeldCell, HeldRow};

const MAX_CONFLICTS_SHOWN: usize = 10;
const MAX_VALUE_SHOWN: usize = 1024;

/// Which of several different values for one cell is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Duplicates {
    #[default]
    Error,
    First,
    Last,
}

pub trait CellSink {
    /// Comes before a row's cells.
    fn start_row(&mut self, key: &[u8]) -> Result<()>;
    fn cell(&mut self, key: &[u8], place: Place, ttl: Option<i64>, value: &[u8]) -> Result<()>;
    /// All cells of a row, which are puts.
    #[inline]
    fn puts(&mut self, mut row: HeldRow) -> Result<()> {
        let key = row.key;
        row.try_for_each(|held| self.cell(key, held.place, held.cell.ttl, held.cell.value))
    }
    /// The run is bound to fail, and goes on only to count the conflicts.
    fn give_up(&mut self);
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Settled {
    pub rows: u64,
    pub duplicates: u64,
    pub conflicts: u64,
    /// One for each of the lowest keys.
    pub shown: Vec<Conflict>,
    /// The lowest key that two records have, with these.
    pub repeated: Option<(Vec<u8>, [Origin; 2])>,
}

impl Settled {
    /// Adds what the merge of another range found.
    pub fn add(&mut self, other: Settled) {
        self.rows += other.rows;
        self.duplicates += other.duplicates;
        self.conflicts += other.conflicts;
        self.shown.extend(other.shown);
        self.shown.sort_by(|a, b| a.key.cmp(&b.key));
        self.shown.truncate(MAX_CONFLICTS_SHOWN);
        self.repeated = self.repeated.take().into_iter().chain(other.repeated).min();
    }

    fn note_repeated(&mut self, key: &[u8], one: Origin, other: Origin) {
        self.repeated.get_or_insert_with(|| (key.into(), [one.min(other), one.max(other)]));
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Conflict {
    pub key: Vec<u8>,
    pub family: u32,
    pub qualifier: Vec<u8>,
    /// In input order. A delete has no value.
    pub rivals: [(Origin, Option<Vec<u8>>); 2],
}

/// The first and the last of some equal cells.
#[derive(Clone, Copy)]
struct Extent {
    first: Origin,
    last: Origin,
}

impl Extent {
    fn widen(extent: &mut Option<Extent>, origin: Origin) {
        let Extent { first, last } = extent.unwrap_or(Extent { first: origin, last: origin });
        *extent = Some(Extent { first: first.min(origin), last: last.max(origin) });
    }
}

/// A delete marker, and the puts that it would hide at its own timestamp.
#[derive(Clone, Copy)]
struct Contest {
    marker: Extent,
    puts: Option<Extent>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Kept,
    Moved,
    Dropped,
}

impl Contest {
    /// Within one record, a delete counts as coming before its puts.
    fn fate(self, policy: Duplicates) -> Fate {
        match (policy, self.puts) {
            (Duplicates::First, Some(puts)) if puts.first < self.marker.first => Fate::Dropped,
            (Duplicates::First, Some(puts)) if puts.first == self.marker.first => Fate::Moved,
            (Duplicates::Last, Some(puts)) if puts.last >= self.marker.last => Fate::Moved,
            _ => Fate::Kept,
        }
    }

    fn spares(self, put: Origin, policy: Duplicates) -> bool {
        match (self.fate(policy), policy) {
            (Fate::Dropped, _) => true,
            (Fate::Moved, Duplicates::First) => put == self.marker.first,
            (Fate::Moved, _) => put >= self.marker.last,
            (Fate::Kept, _) => false,
        }
    }
}

/// The cells of one column at one timestamp.
#[derive(Default)]
struct Group {
    family: u32,
    qualifier: Vec<u8>,
    timestamp: i64,
    /// By [`Op`].
    markers: [Option<Extent>; 4],
    /// The put that is winning so far. Its value is in `value`.
    put: Option<(Origin, Option<i64>)>,
    value: Vec<u8>,
    is_conflict: bool,
}

impl Group {
    fn holds(&self, place: &Place) -> bool {
        (self.family, &*self.qualifier, self.timestamp) == (place.family, place.qualifier, place.timestamp.0)
    }

    fn restart(&mut self, place: &Place) {
        place.qualifier.clone_into(&mut self.qualifier);
        self.family = place.family;
        self.timestamp = place.timestamp.0;
        (self.markers, self.put, self.is_conflict) = ([None; 4], None, false);
    }

    fn place(&self, op: Op) -> Place<'_> {
        Place { family: self.family, qualifier: &self.qualifier, timestamp: Reverse(self.timestamp), op: Reverse(op) }
    }
}

pub(crate) struct Settler<'s, S> {
    policy: Duplicates,
    sink: &'s mut S,
    settled: Settled,
    group: Group,
    /// The row's family markers by timestamp, for the family that was last looked through.
    family_contests: Option<(u32, HashMap<i64, Contest>)>,
    /// The group's markers that move back. They join the next group of the column, if it has that timestamp.
    moved: Vec<Op>,
}

impl<'s, S: CellSink> Settler<'s, S> {
    pub(crate) fn new(policy: Duplicates, sink: &'s mut S) -> Self {
        let (settled, group) = Default::default();
        Settler { policy, sink, settled, group, family_contests: None, moved: Vec::new() }
    }

    pub(crate) fn finish(self) -> Settled {
        self.settled
    }

    fn family_contest(&self) -> Option<Contest> {
        let (_, contests) = self.family_contests.as_ref().filter(|(family, _)| *family == self.group.family)?;
        contests.get(&self.group.timestamp).copied()
    }

    fn add(&mut self, key: &[u8], HeldCell { entry: Entry { origin, .. }, cell, .. }: HeldCell) {
        self.settled.duplicates += 1;
        if cell.op != Op::Put {
            return Extent::widen(&mut self.group.markers[cell.op as usize], origin);
        }
        if let Some(contest) = self.family_contest().filter(|contest| !contest.spares(origin, self.policy)) {
            return self.conflict(key, [(contest.marker.first, None), (origin, Some(cell.value))]);
        }
        if let Some((first, _)) = self.group.put {
            self.settled.note_repeated(key, first, origin);
        }
        match (self.group.put, self.policy) {
            (None, _) | (_, Duplicates::Last) => {
                self.group.put = Some((origin, cell.ttl));
                cell.value.clone_into(&mut self.group.value);
            }
            (Some((first, ttl)), Duplicates::Error) if (ttl, &*self.group.value) != (cell.ttl, cell.value) => {
                let value = std::mem::take(&mut self.group.value);
                self.conflict(key, [(first, Some(&value)), (origin, Some(cell.value))]);
                self.group.value = value;
            }
            _ => {}
        }
    }

    /// It is one only if the job picks no winner.
    fn conflict(&mut self, key: &[u8], mut rivals: [(Origin, Option<&[u8]>); 2]) {
        if self.policy != Duplicates::Error || std::mem::replace(&mut self.group.is_conflict, true) {
            return;
        }
        self.sink.give_up();
        self.settled.conflicts += 1;
        let shown = &mut self.settled.shown;
        if shown.len() < MAX_CONFLICTS_SHOWN && shown.last().is_none_or(|last| last.key != key) {
            rivals.sort_by_key(|(origin, _)| *origin);
            let rivals = rivals
                .map(|(origin, value)| (origin, value.map(|value| value[..value.len().min(MAX_VALUE_SHOWN)].into())));
            shown.push(Conflict {
                key: key.into(),
                family: self.group.family,
                qualifier: self.group.qualifier.clone(),
                rivals,
            });
        }
    }

    /// Writes the group. `arrived` are markers that moved here from the millisecond after.
    fn close_group(&mut self, key: &[u8], arrived: &[Op]) -> Result<()> {
        let mut put = self.group.put;
        for op in [Op::DeleteFamily, Op::DeleteColumn, Op::DeleteVersion] {
            let contest = self.group.markers[op as usize].and_then(|marker| match op {
                Op::DeleteFamily => self.family_contest(),
                _ => Some(Contest { marker, puts: put.map(|(origin, _)| Extent { first: origin, last: origin }) }),
            });
            let fate = contest.map(|contest| contest.fate(self.policy));
            if let (Some(contest), Some((origin, _))) = (contest, put)
                && !contest.spares(origin, self.policy)
            {
                let value = std::mem::take(&mut self.group.value);
                self.conflict(key, [(contest.marker.first, None), (origin, Some(&value))]);
                put = None;
            }
            // A version delete that moved would remove another version, and nothing comes before timestamp 0.
            if fate == Some(Fate::Moved) && op != Op::DeleteVersion && self.group.timestamp > 0 {
                self.moved.push(op);
            }
            if fate == Some(Fate::Kept) || arrived.contains(&op) {
                self.settled.duplicates -= 1;
                self.sink.cell(key, self.group.place(op), None, b"")?;
            }
        }
        let Some((_, ttl)) = put else { return Ok(()) };
        self.settled.duplicates -= 1;
        self.sink.cell(key, self.group.place(Op::Put), ttl, &self.group.value)
    }
}

impl<S: CellSink> Visitor for Settler<'_, S> {
    #[inline(always)]
    fn plain(&mut self, row: HeldRow) -> Result<()> {
        self.settled.rows += 1;
        self.sink.start_row(row.key)?;
        self.sink.puts(row)
    }

    /// In a feed of changes, one record mostly wins in every column.
    fn takes_whole(&mut self, rows: &[HeldRow]) -> Result<bool> {
        let winner = match self.policy {
            Duplicates::Last => rows.iter().enumerate().max_by_key(|(_, row)| row.entry.origin),
            _ => rows.iter().enumerate().min_by_key(|(_, row)| row.entry.origin),
        };
        let Some((position, &winner)) = winner.filter(|_| rows.len() > 1) else { return Ok(false) };
        let mut duplicates = 0;
        for &other in rows[..position].iter().chain(&rows[position + 1..]) {
            let may_lose = self.policy != Duplicates::Error || other.cell_bytes() == winner.cell_bytes();
            let Some(cells) = covered(winner, other).filter(|_| may_lose) else { return Ok(false) };
            duplicates += cells;
            self.settled.note_repeated(winner.key, winner.entry.origin, other.entry.origin);
        }
        self.settled.duplicates += duplicates;
        self.plain(winner).map(|()| true)
    }

    fn mixed(&mut self, cells: &mut impl MixedRow) -> Result<()> {
        self.settled.rows += 1;
        self.sink.start_row(cells.key())?;
        self.family_contests = None;
        loop {
            let arrived = std::mem::take(&mut self.moved);
            if arrived.is_empty() && self.family_contests.is_none() {
                while let Some((key, held)) = cells.next_lone_put() {
                    self.sink.cell(key, held.place, held.cell.ttl, held.cell.value)?;
                }
            }
            match cells.current() {
                _ if !arrived.is_empty() => {
                    self.group.timestamp -= 1;
                    (self.group.markers, self.group.put, self.group.is_conflict) = ([None; 4], None, false);
                }
                Some(first) => self.group.restart(&first.place),
                None => return Ok(()),
            }
            while let Some(held) = cells.current().filter(|held| self.group.holds(&held.place)) {
                let family = held.place.family;
                if held.cell.op == Op::DeleteFamily
                    && self.family_contests.as_ref().is_none_or(|(seen, _)| *seen != family)
                {
                    self.family_contests = Some((family, look_through(family, cells.clone())?));
                }
                self.add(cells.key(), held);
                cells.advance()?;
            }
            self.close_group(cells.key(), &arrived)?;
        }
    }
}

/// How many cells `other` has, if `winner` has all their columns, and both have only bare cells.
#[inline]
fn covered(mut winner: HeldRow, mut other: HeldRow) -> Option<u64> {
    if winner.columns_number() != other.columns_number() {
        return None;
    }
    let mut cells = 0;
    while !other.is_empty() {
        let (column, ..) = other.next_bare()?;
        while winner.next_bare()?.0 != column {}
        cells += 1;
    }
    while !winner.is_empty() {
        winner.next_bare()?;
    }
    Some(cells)
}

/// A family marker sorts before the puts that decide its fate, so those are read twice.
fn look_through(family: u32, mut cells: impl MixedRow) -> Result<HashMap<i64, Contest>> {
    let mut contests = HashMap::<i64, Contest>::new();
    while let Some(HeldCell { entry: Entry { origin, .. }, cell, .. }) =
        cells.current().filter(|held| held.place.family == family)
    {
        match (cell.op, contests.get_mut(&cell.timestamp)) {
            (Op::DeleteFamily, Some(contest)) => contest.marker.last = origin,
            (Op::DeleteFamily, None) => {
                contests.insert(cell.timestamp, Contest { marker: Extent { first: origin, last: origin }, puts: None });
            }
            (Op::Put, Some(contest)) => Extent::widen(&mut contest.puts, origin),
            _ => {}
        }
        cells.advance()?;
    }
    Ok(contests)
}
