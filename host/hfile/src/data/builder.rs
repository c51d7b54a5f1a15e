//! Fills a data block, in the layout that the parent module gives.

use std::ops::Range;

use super::bytes::{Slots, rank, same, shared_bytes, shared_len};
use super::delta::{Change, Shape};
use crate::cell::Cell;
use crate::cell_format::{CellFormat, ID_LEN, LENGTHS_LEN};
use crate::key::{Key, SUFFIX_LEN};
use crate::options::Encoding;

/// A head up to this long is copied at this fixed size, which needs no call.
const SHORT_HEAD: usize = 64;
/// Room beyond a cell's plain size, for such stores and for a delta that is larger than the cell.
const SLACK: usize = SHORT_HEAD;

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
    /// The last cell's qualifier, which a delta does not hold whole. Then padding.
    qualifier_copy: Vec<u8>,
    /// In `qualifier_copy` for the delta encodings, else in `buffer`.
    qualifier: Range<usize>,
    qualifier_rank: u64,
    last: Shape,
    /// In `buffer`. Only FAST_DIFF keeps it.
    last_value: Range<usize>,
}

impl DataBlock {
    pub fn new(format: CellFormat) -> Self {
        Self { format, len: format.cells_offset(), qualifier_copy: vec![0; 16], ..Self::default() }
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
        let qualifier =
            &(if self.format.is_delta() { &self.qualifier_copy } else { &self.buffer })[self.qualifier.clone()];
        Some(Key { row, family, qualifier, timestamp: self.last.timestamp, code: self.last.code })
    }

    /// Whether the cell is a later column of the current row and family. It is quick, and may miss one that is.
    #[inline]
    pub fn is_later_column(&self, cell: &Cell) -> bool {
        rank(cell.qualifier) > self.qualifier_rank
            && self.row_and_family().is_some_and(|(row, family)| same(row, cell.row) && same(family, cell.family))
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
        out.put(row);
        out.put(&[family.len() as u8]);
        out.put(family);
    }

    /// Adds a cell of the current row. The caller has checked its order, and that its lengths fit their fields.
    #[inline]
    pub fn push(&mut self, cell: &Cell) {
        let key_len = self.head_len + cell.qualifier.len() + SUFFIX_LEN;
        let shape = Shape { key_len, value_len: cell.value.len(), timestamp: cell.timestamp, code: cell.kind.code() };
        let extras_len = 2 * usize::from(self.format.tags) + cell.tags.len() + usize::from(self.format.mvcc);
        let plain_len = LENGTHS_LEN + key_len + cell.value.len() + extras_len;
        if self.buffer.len() < self.len + plain_len + SLACK {
            self.buffer.resize(self.len + plain_len + SLACK, 0);
        }
        let rank = rank(cell.qualifier);
        if self.format.is_delta() {
            self.push_delta(cell, shape, rank);
            self.copy_qualifier(cell.qualifier, rank);
            (self.qualifier.end, self.last) = (cell.qualifier.len(), shape);
        } else {
            self.push_plain(cell, key_len);
            let qualifier = self.len + LENGTHS_LEN + self.head_len;
            self.qualifier = qualifier..qualifier + cell.qualifier.len();
            (self.last.timestamp, self.last.code) = (shape.timestamp, shape.code);
            self.len += plain_len;
        }
        self.plain_len += plain_len;
        (self.shared_head, self.qualifier_rank) = (self.head_len, rank);
    }

    #[inline(always)]
    fn copy_qualifier(&mut self, qualifier: &[u8], rank: u64) {
        match (qualifier.len(), self.qualifier_copy.first_chunk_mut::<16>()) {
            (len @ ..=16, Some(copy)) => {
                copy[..8].copy_from_slice(&rank.to_be_bytes());
                if let Some(end) = qualifier.last_chunk::<8>() {
                    copy[len - 8..len].copy_from_slice(end);
                }
            }
            _ => qualifier.clone_into(&mut self.qualifier_copy),
        }
    }

    #[inline(always)]
    fn push_plain(&mut self, cell: &Cell, key_len: usize) {
        if self.format.encoding == Encoding::RowIndexV1 && self.shared_head != self.head_len {
            self.row_offsets.push((self.plain_len as u32).to_be_bytes());
        }
        let mut out = Slots(&mut self.buffer[self.len..]);
        out.put(&((key_len as u64) << 32 | cell.value.len() as u64).to_be_bytes());
        match self.head.first_chunk::<SHORT_HEAD>() {
            Some(head) if self.head_len <= SHORT_HEAD => out.put_start(head, self.head_len),
            _ => out.put(&self.head[..self.head_len]),
        }
        out.put_short(cell.qualifier);
        out.put(&cell.timestamp.to_be_bytes());
        out.put(&[cell.kind.code()]);
        out.put_short(cell.value);
        if self.format.tags {
            out.put(&(cell.tags.len() as u16).to_be_bytes());
            out.put(cell.tags);
        }
        if self.format.mvcc {
            out.put(&[0]);
        }
    }

    #[inline(always)]
    fn push_delta(&mut self, cell: &Cell, shape: Shape, rank: u64) {
        let shared_qualifier = if self.shared_head != self.head_len {
            0
        } else if rank != self.qualifier_rank {
            shared_bytes(rank, self.qualifier_rank).min(self.qualifier.end)
        } else {
            shared_len(&self.qualifier_copy[..self.qualifier.end], cell.qualifier)
        };
        let change = Change {
            first: self.plain_len == 0,
            old: self.last,
            new: shape,
            head: &self.head[..self.head_len],
            row_end: 2 + self.row_len,
            shared_head: self.shared_head,
            qualifier: cell.qualifier,
            qualifier_rank: rank,
            shared_qualifier,
        };
        let buffer_len = self.buffer.len();
        let (written, free) = self.buffer.split_at_mut(self.len);
        let mut out = Slots(free);
        match self.format.encoding {
            Encoding::FastDiff => {
                let same_value = !change.first && same(&written[self.last_value.clone()], cell.value);
                change.put_fast_diff(&mut out, same_value);
                if !same_value {
                    let start = buffer_len - out.0.len();
                    self.last_value = start..start + cell.value.len();
                    out.put_short(cell.value);
                }
            }
            Encoding::Diff => {
                change.put_diff(&mut out);
                out.put_short(cell.value);
            }
            _ => {
                change.put_prefix(&mut out);
                out.put_short(cell.value);
            }
        }
        if self.format.tags {
            out.put_cint(cell.tags.len());
            out.put(cell.tags);
        }
        if self.format.mvcc {
            out.put(&[0]);
        }
        self.len = buffer_len - out.0.len();
    }
}
