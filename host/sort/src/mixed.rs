//! The cells of one key from every run, in HBase's order and then in input order.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use hbulk_base::Result;
use hbulk_wire::run::{Op, Place};
use hbulk_wire::sort_prefix;

use crate::cursor::Cursor;
use crate::row::{HeldCell, HeldRow};

/// A clone reads ahead without moving the original.
pub(crate) trait MixedRow: Clone {
    fn key(&self) -> &[u8];
    fn current(&self) -> Option<HeldCell<'_>>;
    fn advance(&mut self) -> Result<()>;

    /// Takes the next cell if it is a put and the only cell of its column, and if that is quick to tell.
    fn next_lone_put(&mut self) -> Option<(&[u8], &HeldCell<'_>)> {
        None
    }
}

/// An empty vector with the memory of `used`, for items that differ in their lifetime.
pub(crate) fn recycled<T, U>(mut used: Vec<T>) -> Vec<U> {
    used.clear();
    used.into_iter().filter_map(|_| None).collect()
}

/// The family and the start of the qualifier, which decide most comparisons. The low 16 bits are free.
#[inline]
fn rank(place: &Place) -> u128 {
    let qualifier = u128::from(sort_prefix(place.qualifier, 0)) << 64 | u128::from(sort_prefix(place.qualifier, 8));
    u128::from(place.family) << 96 | qualifier >> 48 << 16
}

/// A row of up to 65,536 cells, all in memory.
#[derive(Default)]
pub(crate) struct GatheredRow<'a> {
    key: &'a [u8],
    cells: Vec<HeldCell<'a>>,
    /// Each cell's rank, with its index in the low bits.
    order: Vec<u128>,
}

impl<'a> GatheredRow<'a> {
    /// The rows of one run must be in its order.
    pub(crate) fn gather(&mut self, rows: &[HeldRow<'a>]) {
        for row in rows {
            self.key = row.key;
            for held in *row {
                self.order.push(rank(&held.place) | self.cells.len() as u128);
                self.cells.push(held);
            }
        }
        self.order.sort_unstable();
        for tied in self.order.chunk_by_mut(|a, b| a >> 16 == b >> 16).filter(|tied| tied.len() > 1) {
            tied.sort_unstable_by_key(|&ranked| {
                let held = &self.cells[usize::from(ranked as u16)];
                (&held.place, held.entry.origin, ranked)
            });
        }
    }

    pub(crate) fn cells(&self) -> GatheredCells<'_> {
        GatheredCells { key: self.key, cells: &self.cells, order: &self.order }
    }

    pub(crate) fn recycled(self) -> GatheredRow<'static> {
        GatheredRow { key: b"", cells: recycled(self.cells), order: recycled(self.order) }
    }
}

#[derive(Clone)]
pub(crate) struct GatheredCells<'a> {
    key: &'a [u8],
    cells: &'a [HeldCell<'a>],
    /// What is left of it.
    order: &'a [u128],
}

impl MixedRow for GatheredCells<'_> {
    fn key(&self) -> &[u8] {
        self.key
    }

    #[inline]
    fn current(&self) -> Option<HeldCell<'_>> {
        self.order.first().map(|&ranked| self.cells[usize::from(ranked as u16)])
    }

    #[inline]
    fn advance(&mut self) -> Result<()> {
        self.order.split_off_first();
        Ok(())
    }

    #[inline]
    fn next_lone_put(&mut self) -> Option<(&[u8], &HeldCell<'_>)> {
        let (&first, rest) = self.order.split_first()?;
        let held = &self.cells[usize::from(first as u16)];
        if held.cell.op != Op::Put || rest.first().is_some_and(|next| next >> 16 == first >> 16) {
            return None;
        }
        self.order = rest;
        Some((self.key, held))
    }
}

/// A row that is read as it is needed, and so can be larger than memory.
#[derive(Clone)]
pub(crate) struct StreamedRow<'a> {
    key: Vec<u8>,
    on_row: BinaryHeap<Head<'a>>,
    past_row: Vec<Head<'a>>,
}

impl<'a> StreamedRow<'a> {
    /// The cursors come with their numbers, and are all on one key.
    pub(crate) fn new(cursors: impl Iterator<Item = (usize, Cursor<'a>)>) -> StreamedRow<'a> {
        let head = |(number, cursor): (_, Cursor<'a>)| Head {
            rank: rank(&cursor.cell().place),
            number,
            cursor: cursor.into(),
        };
        let on_row: BinaryHeap<_> = cursors.map(head).collect();
        let key = on_row.peek().map_or_else(Vec::new, |head| head.cursor.key().to_vec());
        StreamedRow { key, on_row, past_row: Vec::new() }
    }

    /// Those that have more rows.
    pub(crate) fn into_cursors(self) -> impl Iterator<Item = (usize, Cursor<'a>)> {
        self.past_row.into_iter().map(|head| (head.number, *head.cursor))
    }
}

impl MixedRow for StreamedRow<'_> {
    fn key(&self) -> &[u8] {
        &self.key
    }

    fn current(&self) -> Option<HeldCell<'_>> {
        self.on_row.peek().map(|head| head.cursor.cell())
    }

    fn advance(&mut self) -> Result<()> {
        let Some(mut top) = self.on_row.peek_mut() else { return Ok(()) };
        let stays = top.cursor.next_cell();
        if !stays && !top.cursor.pass_rows(1)? {
            PeekMut::pop(top);
        } else if !stays && top.cursor.key() != self.key {
            self.past_row.push(PeekMut::pop(top));
        } else {
            top.rank = rank(&top.cursor.cell().place);
        }
        Ok(())
    }
}

/// The one with the lowest cell is the greatest.
#[derive(Clone)]
struct Head<'a> {
    rank: u128,
    number: usize,
    cursor: Box<Cursor<'a>>,
}

impl Ord for Head<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank.cmp(&self.rank).then_with(|| {
            let [theirs, ours] = [other, self].map(|head| head.cursor.cell());
            (theirs.place, theirs.entry.origin).cmp(&(ours.place, ours.entry.origin))
        })
    }
}

impl PartialOrd for Head<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Head<'_> {}
