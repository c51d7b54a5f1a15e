//! Fills a data block, in the layout that the parent module gives.

use std::ops::Range;

use super::bytes::{Padded, Slots, rank, same, shared_bytes, shared_len};
use super::column::Column;
use super::delta::{Change, Shape};
use crate::cell::Cell;
use crate::cell_format::{CellFormat, ID_LEN, LENGTHS_LEN};
use crate::cell_kind::CellKind;
use crate::key::{Key, SUFFIX_LEN};
use crate::options::Encoding;

/// A head up to this long is copied at this fixed size, which needs no call.
const SHORT_HEAD: usize = 64;
/// Room beyond a cell's plain size, for such stores and for a delta that is larger than the cell.
const SLACK: usize = 2 * SHORT_HEAD + MAX_COLUMN_LEN;
const GROWTH: usize = 8 * SLACK;
/// For [`DataBlock::push_columns`]: the longest value, and the most room that a cell needs beside its head.
const MAX_COLUMN_VALUE_LEN: usize = 127;
const MAX_COLUMN_LEN: usize = 256;

/// The data block being filled.
///
/// Reading back bytes that were just stored stalls the processor. So what the next cell is compared with is kept
/// apart from the block.
#[derive(Default)]
pub(crate) struct DataBlock {
    format: CellFormat,
    /// Only grows, so that appending is copying and nothing else.
    buffer: Vec<u8>,
    len: usize,
    /// Of the cells, were they plain.
    plain_len: usize,
    row_offsets: Vec<[u8; 4]>,
    /// How the keys of the current row start: row length, row, family length, family. Then padding to `SHORT_HEAD`.
    head: Vec<u8>,
    head_len: usize,
    row_len: usize,
    /// How much of the head the last cell of this block had too.
    shared_head: usize,
    /// The last cell's, which a delta does not hold whole. Then padding.
    qualifier: Vec<u8>,
    qualifier_len: usize,
    qualifier_rank: u64,
    last: Shape,
    /// In `buffer`.
    last_value: Range<usize>,
}

impl DataBlock {
    pub fn new(format: CellFormat) -> Self {
        Self { format, len: format.cells_offset(), ..Self::default() }
    }

    pub fn format(&self) -> CellFormat {
        self.format
    }

    /// What HBase holds against the block size.
    #[inline]
    pub fn size(&self) -> usize {
        self.plain_len + 4 * self.row_offsets.len()
    }

    /// Completes the payload of a block that has cells. Doing so again changes nothing.
    pub fn seal(&mut self) -> &[u8] {
        let Some(id) = self.format.id() else { return &self.buffer[..self.len] };
        self.buffer[..ID_LEN].copy_from_slice(&id);
        let plain_len = (self.plain_len as u32).to_be_bytes();
        if self.format.is_delta() {
            Slots(&mut self.buffer[ID_LEN..]).put(&plain_len);
            return &self.buffer[..self.len];
        }
        let end = self.len + 4 * (self.row_offsets.len() + 2);
        self.buffer.resize(self.buffer.len().max(end), 0);
        let mut out = Slots(&mut self.buffer[self.len..]);
        out.put(&(self.row_offsets.len() as u32).to_be_bytes());
        out.put(self.row_offsets.as_flattened());
        out.put(&plain_len);
        &self.buffer[..end]
    }

    #[inline]
    fn row_and_family(&self) -> Option<(&[u8], &[u8])> {
        Some((self.head.get(2..2 + self.row_len)?, self.head.get(3 + self.row_len..self.head_len)?))
    }

    #[inline]
    pub fn last_key(&self) -> Option<Key<'_>> {
        let (row, family) = self.row_and_family()?;
        let qualifier = self.last_qualifier();
        Some(Key { row, family, qualifier, timestamp: self.last.timestamp, code: self.last.code })
    }

    /// Whether the cell is a later column of the current row and family. It is quick, and may miss one that is.
    #[inline]
    pub fn is_later_column(&self, cell: &Cell) -> bool {
        rank(cell.qualifier) > self.qualifier_rank
            && self.row_and_family().is_some_and(|(row, family)| same(row, cell.row) && same(family, cell.family))
    }

    #[inline]
    pub fn ends_with_put(&self) -> bool {
        self.plain_len > 0 && self.last.code == CellKind::Put.code()
    }

    /// The row stays current.
    pub fn clear(&mut self) {
        (self.len, self.plain_len, self.shared_head) = (self.format.cells_offset(), 0, 0);
        self.row_offsets.clear();
    }

    /// The row differs from the current one.
    #[inline]
    pub fn start_row(&mut self, row: &[u8], family: &[u8]) {
        self.shared_head = if self.plain_len == 0 || !self.format.is_delta() {
            0
        } else if row.len() == self.row_len {
            2 + shared_len(&self.head[2..2 + self.row_len], row)
        } else {
            usize::from(row.len() >> 8 == self.row_len >> 8)
        };
        (self.row_len, self.head_len) = (row.len(), 3 + row.len() + family.len());
        if self.head.len() < self.head_len {
            self.head.resize(self.head_len.max(SHORT_HEAD), 0);
        }
        let mut out = Slots(&mut self.head);
        out.put(&(row.len() as u16).to_be_bytes());
        out.put_short(row);
        out.put(&[family.len() as u8]);
        out.put_short(family);
    }

    /// Adds a cell of the current row. The caller has checked its order, and that its lengths fit their fields.
    #[inline(always)]
    pub fn push(&mut self, cell: &Cell) {
        let key_len = self.head_len + cell.qualifier.len() + SUFFIX_LEN;
        let shape = Shape { key_len, value_len: cell.value.len(), timestamp: cell.timestamp, code: cell.kind.code() };
        let plain_len = plain_len(self.format, shape) + cell.tags.len();
        if self.buffer.len() < self.len + plain_len + SLACK {
            self.buffer.resize(self.len + plain_len + GROWTH, 0);
        }
        if self.format.encoding == Encoding::RowIndexV1 && self.shared_head != self.head_len {
            self.row_offsets.push((self.plain_len as u32).to_be_bytes());
        }
        let rank = rank(cell.qualifier);
        let shared_qualifier = match self.format.is_delta() && self.shared_head == self.head_len {
            true => shared((self.last_qualifier(), self.qualifier_rank), (cell.qualifier, rank)),
            false => 0,
        };
        let (written, free) = self.buffer.split_at_mut(self.len);
        let first = self.plain_len == 0;
        let same_value =
            self.format.encoding == Encoding::FastDiff && !first && same(&written[self.last_value.clone()], cell.value);
        let change = Change {
            first,
            old: self.last,
            new: shape,
            head: Padded { bytes: &self.head, len: self.head_len },
            row_end: 2 + self.row_len,
            shared_head: self.shared_head,
            qualifier: Padded::exact(cell.qualifier),
            shared_qualifier,
            same_value,
        };
        let (value_end, len) = put_cell(self.format, &change, Padded::exact(cell.value), cell.tags, free);
        if !same_value {
            self.last_value = self.len + value_end - cell.value.len()..self.len + value_end;
        }
        self.len += len;
        self.plain_len += plain_len;
        self.shared_head = self.head_len;
        self.last = shape;
        self.keep_qualifier(Padded::exact(cell.qualifier), rank);
    }

    /// Adds later columns of the last cell's row, with its timestamp and type, while the block is below `full_size`. It
    /// stops at the first that it cannot take at once, also at one that is out of order.
    #[inline(always)]
    pub fn push_columns<'q, 'v>(
        &mut self,
        columns: impl Iterator<Item = Column<'q, 'v>>,
        full_size: usize,
    ) -> Option<Added<'v>> {
        // With the format as a constant, each of these becomes a loop of its own.
        let usual = |encoding| CellFormat { encoding, ..CellFormat::default() };
        match (self.format.encoding, self.format.tags || self.format.mvcc || self.head_len > SHORT_HEAD) {
            (Encoding::None, false) => self.push_columns_as(usual(Encoding::None), SHORT_HEAD, columns, full_size),
            (Encoding::FastDiff, false) => {
                self.push_columns_as(usual(Encoding::FastDiff), SHORT_HEAD, columns, full_size)
            }
            _ => self.push_columns_as(self.format, usize::MAX, columns, full_size),
        }
    }

    #[inline(always)]
    fn push_columns_as<'q, 'v>(
        &mut self,
        format: CellFormat,
        max_head_len: usize,
        columns: impl Iterator<Item = Column<'q, 'v>>,
        full_size: usize,
    ) -> Option<Added<'v>> {
        let room = full_size.saturating_sub(self.size());
        let head = Padded {
            bytes: &self.head[..self.head_len.min(max_head_len).max(SHORT_HEAD)],
            len: self.head_len.min(max_head_len),
        };
        let timestamp = self.last.timestamp;
        let shape = |qualifier_len, value_len| Shape {
            key_len: head.len + qualifier_len + SUFFIX_LEN,
            value_len,
            timestamp,
            code: CellKind::Put.code(),
        };
        let (written, free) = self.buffer.split_at_mut(self.len);
        let mut qualifier = (&self.qualifier[..self.qualifier_len], self.qualifier_rank);
        let mut value = &written[self.last_value.clone()];
        let mut value_end = self.last_value.end;
        let mut last = None;
        let (mut cells, mut value_bytes, mut added_len, mut len) = (0, 0, 0, 0);
        for column in columns {
            let new = (column.qualifier.padded().get(), column.qualifier.rank);
            let Some(out) =
                free.get_mut(len..).and_then(|rest| rest.get_mut(..head.len.max(SHORT_HEAD) + MAX_COLUMN_LEN))
            else {
                break;
            };
            if added_len >= room
                || column.value.len > MAX_COLUMN_VALUE_LEN
                || !(new.1 > qualifier.1 || new.0 > qualifier.0)
            {
                break;
            }
            let new_value = column.value.get();
            let change = Change {
                first: false,
                old: shape(qualifier.0.len(), value.len()),
                new: shape(new.0.len(), new_value.len()),
                head,
                row_end: head.len,
                shared_head: head.len,
                qualifier: column.qualifier.padded(),
                shared_qualifier: if format.is_delta() { shared(qualifier, new).min(new.0.len()) } else { 0 },
                same_value: format.encoding == Encoding::FastDiff && is_repeat(value, new_value),
            };
            let ends = put_cell(format, &change, column.value, b"", out);
            if !change.same_value {
                value_end = written.len() + len + ends.0;
            }
            len += ends.1;
            added_len += plain_len(format, change.new);
            cells += 1;
            value_bytes += new_value.len();
            (qualifier, value, last) = (new, new_value, Some(column));
        }
        let last = last?;
        self.last = shape(qualifier.0.len(), last.value.len);
        self.len += len;
        self.plain_len += added_len;
        self.last_value = value_end - last.value.len..value_end;
        self.keep_qualifier(last.qualifier.padded(), last.qualifier.rank);
        let key_bytes = added_len - value_bytes - cells * plain_len(format, Shape::default());
        Some(Added { cells, last_value: last.value, key_bytes, value_bytes })
    }

    #[inline(always)]
    fn last_qualifier(&self) -> &[u8] {
        &self.qualifier[..self.qualifier_len]
    }

    #[inline(always)]
    fn keep_qualifier(&mut self, qualifier: Padded, rank: u64) {
        if self.qualifier.len() < qualifier.len + Padded::ENOUGH {
            self.qualifier.resize(qualifier.len + Padded::ENOUGH, 0);
        }
        Slots(&mut self.qualifier).put_padded(qualifier);
        (self.qualifier_len, self.qualifier_rank) = (qualifier.len, rank);
    }
}

/// What [`Writer::append_columns`](crate::Writer::append_columns) has taken.
#[derive(Clone, Copy, Debug)]
pub struct Added<'v> {
    pub cells: usize,
    pub last_value: Padded<'v>,
    pub(crate) key_bytes: usize,
    pub(crate) value_bytes: usize,
}

/// `old == new`. Equal lengths alone are too common for a branch.
#[inline(always)]
fn is_repeat(old: &[u8], new: &[u8]) -> bool {
    let sign = |value: &[u8]| value.len() << 8 | usize::from(value.last().copied().unwrap_or(0));
    sign(old) == sign(new) && old == new
}

/// Of a cell with no tags.
#[inline(always)]
fn plain_len(format: CellFormat, shape: Shape) -> usize {
    LENGTHS_LEN + shape.key_len + shape.value_len + 2 * usize::from(format.tags) + usize::from(format.mvcc)
}

/// How many bytes two qualifiers share at their start. Each comes with its rank.
#[inline(always)]
fn shared((old, old_rank): (&[u8], u64), (new, new_rank): (&[u8], u64)) -> usize {
    if old_rank == new_rank { shared_len(old, new) } else { shared_bytes(old_rank, new_rank).min(old.len()) }
}

/// Gives where the value ends, and where the cell does. `room` must have the cell's plain size, and `SLACK`.
#[inline(always)]
fn put_cell(format: CellFormat, change: &Change, value: Padded, tags: &[u8], room: &mut [u8]) -> (usize, usize) {
    let room_len = room.len();
    let mut out = Slots(room);
    match format.encoding {
        Encoding::FastDiff => change.put_fast_diff(&mut out),
        Encoding::Diff => change.put_diff(&mut out),
        Encoding::Prefix => change.put_prefix(&mut out),
        _ => put_plain(change, &mut out),
    }
    if !change.same_value {
        out.put_padded(value);
    }
    let value_end = room_len - out.0.len();
    if format.tags {
        match format.is_delta() {
            true => out.put_cint(tags.len()),
            false => out.put(&(tags.len() as u16).to_be_bytes()),
        }
        out.put(tags);
    }
    if format.mvcc {
        out.put(&[0]);
    }
    (value_end, room_len - out.0.len())
}

/// Up to the value.
#[inline(always)]
fn put_plain(Change { new, head, qualifier, .. }: &Change, out: &mut Slots) {
    out.put(&((new.key_len as u64) << 32 | new.value_len as u64).to_be_bytes());
    match head.bytes.first_chunk::<SHORT_HEAD>() {
        Some(bytes) if head.len <= SHORT_HEAD => out.put_start(bytes, head.len),
        _ => out.put(head.get()),
    }
    out.put_padded(*qualifier);
    out.put(&new.timestamp.to_be_bytes());
    out.put(&[new.code]);
}
