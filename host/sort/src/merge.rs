//! Merges runs: by whole rows where a key is in one place only, and cell by cell where it is not.

use hbulk_base::Result;
use hbulk_wire::run::{PlannedColumn, Row};
use hbulk_wire::{common_prefix_len, sort_prefix};

use crate::block::Entry;
use crate::cursor::{Context, Cursor, HeldCell, Run};
use crate::ranges::KeyRange;

/// It is called once for each key, in order.
pub(crate) trait Visitor {
    /// A row of puts from one record.
    fn plain(&mut self, entry: Entry, row: Row, columns: &[PlannedColumn]) -> Result<()>;
    /// Any other row. It must be read to its end.
    fn mixed(&mut self, cells: &mut MixedRow) -> Result<()>;
}

struct Head<'a> {
    prefix: u64,
    cursor: Box<Cursor<'a>>,
}

impl<'a> Head<'a> {
    fn new(cursor: Box<Cursor<'a>>, skip: usize) -> Head<'a> {
        Head { prefix: sort_prefix(cursor.row().key, skip), cursor }
    }

    #[inline(always)]
    fn is_below(&self, other: &Head) -> bool {
        if self.prefix != other.prefix {
            self.prefix < other.prefix
        } else {
            self.cursor.row().key < other.cursor.row().key
        }
    }
}

pub(crate) fn merge(runs: &[Run], context: &Context, range: KeyRange, visitor: &mut impl Visitor) -> Result<()> {
    let skip = shared_prefix_len(runs, range);
    let mut heap = Vec::new();
    for run in runs {
        heap.extend(Cursor::open(run, context, range)?.map(|cursor| Head::new(Box::new(cursor), skip)));
    }
    heapify(&mut heap, Head::is_below);
    let mut mixed = MixedRow::default();
    while let Some((top, others)) = heap.split_first_mut() {
        let entry = top.cursor.entry();
        if entry.is_plain() && others.iter().take(2).all(|child| top.is_below(child)) {
            visitor.plain(entry, top.cursor.row(), top.cursor.columns())?;
            match top.cursor.next_row()? {
                true => top.prefix = sort_prefix(top.cursor.row().key, skip),
                false => drop(heap.swap_remove(0)),
            }
            sift_down(&mut heap, 0, Head::is_below);
            continue;
        }
        mixed.key.clear();
        mixed.key.extend_from_slice(top.cursor.row().key);
        while heap.first().is_some_and(|top| top.cursor.row().key == mixed.key) {
            mixed.on_row.push(CellHead::new(heap.swap_remove(0).cursor));
            sift_down(&mut heap, 0, Head::is_below);
        }
        heapify(&mut mixed.on_row, CellHead::is_below);
        visitor.mixed(&mut mixed)?;
        for cursor in mixed.past_row.drain(..) {
            heap.push(Head::new(cursor, skip));
            sift_up_last(&mut heap, Head::is_below);
        }
    }
    Ok(())
}

/// Keys often start alike, and a prefix taken from that part would decide nothing.
fn shared_prefix_len(runs: &[Run], range: KeyRange) -> usize {
    let bounds = runs.iter().map(Run::first_and_last_key);
    let Some((low, high)) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else { return 0 };
    common_prefix_len(low.max(range.start), range.end.map_or(high, |end| end.min(high)))
}

/// The cells of one key from every run, in HBase's order and then in input order. It streams, so a row can be larger
/// than memory. A clone reads ahead without moving the original.
#[derive(Clone, Default)]
#[allow(clippy::vec_box, reason = "cursors move between heaps")]
pub(crate) struct MixedRow<'a> {
    key: Vec<u8>,
    /// A heap.
    on_row: Vec<CellHead<'a>>,
    past_row: Vec<Box<Cursor<'a>>>,
}

impl MixedRow<'_> {
    pub(crate) fn key(&self) -> &[u8] {
        &self.key
    }

    pub(crate) fn current(&self) -> Option<HeldCell<'_>> {
        self.on_row.first().map(|head| head.cursor.cell())
    }

    pub(crate) fn advance(&mut self) -> Result<()> {
        let Some(top) = self.on_row.first_mut() else { return Ok(()) };
        let stays = top.cursor.next_cell();
        if !stays && !top.cursor.next_row()? {
            self.on_row.swap_remove(0);
        } else if !stays && top.cursor.row().key != self.key {
            self.past_row.push(self.on_row.swap_remove(0).cursor);
        } else {
            top.rank = rank(&top.cursor);
        }
        sift_down(&mut self.on_row, 0, CellHead::is_below);
        Ok(())
    }
}

#[derive(Clone)]
struct CellHead<'a> {
    rank: (u32, u64, u64),
    cursor: Box<Cursor<'a>>,
}

impl<'a> CellHead<'a> {
    fn new(cursor: Box<Cursor<'a>>) -> CellHead<'a> {
        CellHead { rank: rank(&cursor), cursor }
    }

    #[inline(always)]
    fn is_below(&self, other: &CellHead) -> bool {
        if self.rank != other.rank {
            return self.rank < other.rank;
        }
        let a = self.cursor.cell();
        let b = other.cursor.cell();
        (a.place, a.entry.origin) < (b.place, b.entry.origin)
    }
}

/// The family and the start of the qualifier, which spare most comparisons the parsing of both cells.
fn rank(cursor: &Cursor) -> (u32, u64, u64) {
    let place = cursor.cell().place;
    let (first, rest) = place.qualifier.split_at(place.qualifier.len().min(8));
    (place.family, sort_prefix(first, 0), sort_prefix(rest, 0))
}

// `BinaryHeap` hides the top's children, which show at once whether its key is in another run too.

fn heapify<T>(heap: &mut [T], is_below: impl Fn(&T, &T) -> bool) {
    (0..heap.len() / 2).rev().for_each(|index| sift_down(heap, index, &is_below));
}

#[inline]
fn sift_down<T>(heap: &mut [T], mut parent: usize, is_below: impl Fn(&T, &T) -> bool) {
    while let left = 2 * parent + 1
        && left < heap.len()
    {
        let child = left + usize::from(heap.get(left + 1).is_some_and(|right| is_below(right, &heap[left])));
        if !is_below(&heap[child], &heap[parent]) {
            break;
        }
        heap.swap(parent, child);
        parent = child;
    }
}

fn sift_up_last<T>(heap: &mut [T], is_below: impl Fn(&T, &T) -> bool) {
    let mut child = heap.len() - 1;
    while child > 0 && is_below(&heap[child], &heap[(child - 1) / 2]) {
        heap.swap(child, (child - 1) / 2);
        child = (child - 1) / 2;
    }
}
