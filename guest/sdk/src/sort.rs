//! Puts the rows that a mapper wrote into the order of a run.

use hbulk_wire::append;
use hbulk_wire::run::{Cell, Column, OpenRow, Place, PlannedColumn, ROW_HEADER_LEN, Row};

use crate::order::KeyOrder;

/// Rows of planned columns below this index are put in order without comparing them.
pub(crate) const MAX_QUICK_COLUMNS: usize = 64;

/// A row in the staging buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Staged {
    start: u32,
    end: u32,
    key_len: u16,
    /// Whether its cells rise strictly.
    sorted: bool,
}

impl Staged {
    #[inline]
    pub(crate) fn new(start: usize, end: usize, key_len: usize, sorted: bool) -> Staged {
        Staged { start: start as u32, end: end as u32, key_len: key_len as u16, sorted }
    }

    #[inline(always)]
    fn bytes<'a>(&self, staging: &'a [u8]) -> &'a [u8] {
        &staging[self.start as usize..self.end as usize]
    }

    #[inline(always)]
    fn key<'a>(&self, staging: &'a [u8]) -> &'a [u8] {
        &staging[self.start as usize + ROW_HEADER_LEN..][..self.key_len.into()]
    }

    #[inline(always)]
    fn row<'a>(&self, staging: &'a [u8]) -> Row<'a> {
        Row::read(&mut self.bytes(staging)).expect("a staged row is well-formed")
    }
}

pub(crate) fn into_run(staging: &[u8], rows: &[Staged], plan: &[PlannedColumn], timestamp: i64) -> Vec<u8> {
    let order = KeyOrder::of(rows.len(), |index| rows[index].key(staging));
    let mut run = Vec::with_capacity(staging.len());
    let (mut cells, mut slots) = (Vec::new(), [&[][..]; MAX_QUICK_COLUMNS]);
    for group in order.groups() {
        let group = group.map(|index| &rows[index]);
        let mut others = group.clone();
        let Some(first) = others.next() else { continue };
        let is_alone = others.len() == 0;
        if is_alone && first.sorted {
            append(&mut run, first.bytes(staging));
        } else if is_alone && let Some(mut filled) = place_by_index(first.row(staging), timestamp, &mut slots) {
            append(&mut run, &first.bytes(staging)[..ROW_HEADER_LEN + usize::from(first.key_len)]);
            while filled != 0 {
                append(&mut run, slots[filled.trailing_zeros() as usize]);
                filled &= filled - 1;
            }
        } else if group.clone().all(|staged| staged.sorted)
            && rise(group.clone().map(|staged| staged.row(staging)), plan, timestamp)
        {
            group.for_each(|staged| append(&mut run, staged.bytes(staging)));
        } else {
            cells.clear();
            group.for_each(|staged| decode(staged.row(staging), plan, timestamp, &mut cells));
            cells.sort_unstable_by(|a, b| a.place.cmp(&b.place).then(a.sequence.cmp(&b.sequence)));
            encode(first.key(staging), &cells, timestamp, &mut run);
        }
    }
    run
}

/// Whether each cell sorts after the one before, as when records add to a series.
#[inline(never)]
fn rise<'a>(rows: impl Iterator<Item = Row<'a>>, plan: &'a [PlannedColumn], job_timestamp: i64) -> bool {
    let mut last = None;
    for mut row in rows {
        let mut timestamp = job_timestamp;
        while let Some(cell) = Cell::read(&mut row.cells, timestamp) {
            timestamp = cell.timestamp;
            let place = cell.place(plan);
            if place <= last {
                return false;
            }
            last = place;
        }
    }
    true
}

/// Puts each cell's bytes in its column's slot, and gives a bit for each such slot. That takes different planned columns,
/// and no timestamp that a later cell would inherit.
#[inline(never)]
fn place_by_index<'a>(mut row: Row<'a>, timestamp: i64, slots: &mut [&'a [u8]; MAX_QUICK_COLUMNS]) -> Option<u64> {
    let mut filled = 0;
    while !row.cells.is_empty() {
        let start = row.cells;
        let cell = Cell::read(&mut row.cells, timestamp).filter(|cell| cell.timestamp == timestamp)?;
        let Column::Planned(index) = cell.column else { return None };
        let bit = 1_u64.checked_shl(index).filter(|bit| filled & bit == 0)?;
        slots[index as usize] = &start[..start.len() - row.cells.len()];
        filled |= bit;
    }
    Some(filled)
}

struct Loose<'a> {
    place: Place<'a>,
    sequence: usize,
    record: u32,
    cell: Cell<'a>,
}

#[inline(never)]
fn decode<'a>(mut row: Row<'a>, plan: &'a [PlannedColumn], mut timestamp: i64, out: &mut Vec<Loose<'a>>) {
    while let Some(cell) = Cell::read(&mut row.cells, timestamp) {
        timestamp = cell.timestamp;
        let place = cell.place(plan).expect("a staged cell names a planned column");
        out.push(Loose { place, sequence: out.len(), record: row.record, cell });
    }
}

#[inline(never)]
fn encode(key: &[u8], cells: &[Loose], timestamp: i64, run: &mut Vec<u8>) {
    for part in cells.chunk_by(|a, b| a.record == b.record && a.place != b.place) {
        let mut row = OpenRow::new(run, part[0].record, key, timestamp);
        part.iter().for_each(|loose| row.push(run, &loose.cell));
        row.close(run);
    }
}
