//! Cells, and the cell blocks that carry them.
//!
//! Layout of one cell in a block (HBase's `KeyValueCodecWithTags`), big-endian:
//!
//! ```text
//! cell = u32 length of the rest, u32 key length, u32 value length, key, value, [u16 tags length, tags]
//! key  = u16 row length, row, u8 family length, family, qualifier, i64 timestamp, u8 kind
//! ```

use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use bytes::Bytes;
use hbulk_wire::{compare, is_same};

/// From the start of a cell to its row.
const ROW_OFFSET: usize = 14;
/// The timestamp and the kind.
const SUFFIX_LEN: usize = 9;
const TAGS_LENGTH_LEN: usize = 2;

/// It shares the buffer of the reply that brought it, so keeping one keeps about 2 MiB alive.
#[derive(Clone)]
pub struct Cell<B = Arc<Bytes>> {
    block: B,
    /// Where the parts start in the block. A length comes between the row and the family.
    row: u32,
    family: u32,
    qualifier: u32,
    value: u32,
    value_end: u32,
    end: u32,
    pub timestamp: i64,
    /// HBase's type code: 4 Put, 8 Delete, 10 DeleteFamilyVersion, 12 DeleteColumn, 14 DeleteFamily.
    pub kind: u8,
}

impl Cell {
    /// As `clone_from`. Counting references would cost more than all else that a scan does with a cell.
    #[inline(always)]
    pub fn copy_to(&self, slot: &mut Option<Cell>) {
        match slot {
            Some(other) if Arc::ptr_eq(&other.block, &self.block) => other.move_to(self),
            _ => *slot = Some(self.clone()),
        }
    }

    /// `other` is in the same block.
    #[inline(always)]
    fn move_to<B>(&mut self, other: &Cell<B>) {
        let Cell { row, family, qualifier, value, value_end, end, timestamp, kind, .. } = *other;
        (self.row, self.family, self.qualifier, self.value, self.end) = (row, family, qualifier, value, end);
        (self.value_end, self.timestamp, self.kind) = (value_end, timestamp, kind);
    }

    /// With a buffer of its own.
    pub fn new([row, family, qualifier]: [&[u8]; 3], timestamp: i64, kind: u8, value: &[u8]) -> Cell {
        let block = [row, &[family.len() as u8], family, qualifier, &[0; SUFFIX_LEN], value].concat();
        let family_at = row.len() as u32 + 1;
        let end = block.len() as u32;
        let (qualifier, value) = (family_at + family.len() as u32, end - value.len() as u32);
        let block = Arc::new(block.into());
        Cell { block, row: 0, family: family_at, qualifier, value, value_end: end, end, timestamp, kind }
    }
}

impl<B: Deref<Target = Bytes>> Cell<B> {
    #[inline(always)]
    pub fn row(&self) -> &[u8] {
        &self.block[self.row as usize..self.family as usize - 1]
    }

    #[inline(always)]
    pub fn family(&self) -> &[u8] {
        &self.block[self.family as usize..self.qualifier as usize]
    }

    #[inline(always)]
    pub fn qualifier(&self) -> &[u8] {
        &self.block[self.qualifier as usize..self.value as usize - SUFFIX_LEN]
    }

    #[inline(always)]
    pub fn value(&self) -> &[u8] {
        &self.block[self.value as usize..self.value_end as usize]
    }

    #[inline(always)]
    pub fn tags(&self) -> &[u8] {
        self.block.get(self.value_end as usize + TAGS_LENGTH_LEN..self.end as usize).unwrap_or_default()
    }

    #[inline(always)]
    fn row_and_family(&self) -> &[u8] {
        &self.block[self.row as usize..self.qualifier as usize]
    }

    /// What it takes in a reply.
    #[inline]
    pub fn size(&self) -> usize {
        ROW_OFFSET + (self.end - self.row) as usize
    }

    /// HBase's order, and whether they have the same row.
    #[inline(always)]
    pub(crate) fn cmp_key(&self, other: &Cell<impl Deref<Target = Bytes>>) -> (Ordering, bool) {
        let has_same_start = self.family - self.row == other.family - other.row
            && is_same(self.row_and_family(), other.row_and_family());
        if !has_same_start {
            let rows = compare(self.row(), other.row());
            return (rows.then_with(|| self.family().cmp(other.family())), rows.is_eq());
        }
        let versions = || (other.timestamp, other.kind).cmp(&(self.timestamp, self.kind));
        (compare(self.qualifier(), other.qualifier()).then_with(versions), true)
    }

    pub(crate) fn deletes_family(&self) -> bool {
        matches!(self.kind, 10 | 14)
    }

    pub(crate) fn parts(&self) -> ([&[u8]; 3], i64, u8, &[u8]) {
        ([self.row(), self.family(), self.qualifier()], self.timestamp, self.kind, self.value())
    }
}

impl PartialEq for Cell {
    fn eq(&self, other: &Cell) -> bool {
        self.parts() == other.parts()
    }
}

impl Eq for Cell {}

impl fmt::Debug for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.parts().fmt(f)
    }
}

/// Cells as a reply has them. Each is decoded when it is taken, so that they take no more memory than the reply.
#[derive(Clone, Default)]
pub(crate) struct Cells {
    block: Arc<Bytes>,
    /// Of those that are left.
    start: u32,
    end: u32,
}

impl Cells {
    /// `None` if the lengths in the block do not add up to `count` cells.
    pub(crate) fn checked(block: Bytes, count: u64) -> Option<Cells> {
        let end = u32::try_from(block.len()).ok()?;
        let (mut start, mut found) = (0, 0);
        while start < end {
            start = decode_cell(&block, start as usize)?.end;
            found += 1;
        }
        (found == count).then(|| Cells { block: Arc::new(block), start: 0, end })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// What they take in a reply.
    pub fn size(&self) -> usize {
        (self.end - self.start) as usize
    }

    /// Without taking them, and without counting references.
    #[inline(always)]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Cell<&Bytes>> {
        let at = |start: u32| if start < self.end { decode_cell(&*self.block, start as usize) } else { None };
        std::iter::successors(at(self.start), move |cell| at(cell.end))
    }

    /// As `*slot = self.next()`, with no reference counted while the reply stays the same.
    #[inline(always)]
    pub(crate) fn next_into(&mut self, slot: &mut Option<Cell>) {
        if let Some(cell) = slot
            && Arc::ptr_eq(&cell.block, &self.block)
            && !self.is_empty()
            && let Some(next) = decode_cell(&*self.block, self.start as usize)
        {
            self.start = next.end;
            return cell.move_to(&next);
        }
        *slot = self.next();
    }

    /// `cell` is one of these. Gives those before it, and the rest.
    pub(crate) fn split_at(&self, cell: &Cell<&Bytes>) -> (Cells, Cells) {
        let middle = cell.row - ROW_OFFSET as u32;
        (Cells { end: middle, ..self.clone() }, Cells { start: middle, ..self.clone() })
    }
}

impl Iterator for Cells {
    type Item = Cell;

    fn next(&mut self) -> Option<Cell> {
        if self.is_empty() {
            return None;
        }
        let cell = decode_cell(self.block.clone(), self.start as usize)?;
        self.start = cell.end;
        Some(cell)
    }
}

#[inline(always)]
fn decode_cell<B: Deref<Target = Bytes>>(block: B, start: usize) -> Option<Cell<B>> {
    let head: &[u8; ROW_OFFSET] = block[start..].first_chunk()?;
    let [length, key_length, value_length] =
        std::array::from_fn(|at| u32::from_be_bytes(head.as_chunks().0[at]) as usize);
    let row = start + ROW_OFFSET;
    let family = row + usize::from(u16::from_be_bytes([head[12], head[13]])) + 1;
    let qualifier = family + usize::from(*block.get(family - 1)?);
    let value = row - 2 + key_length;
    let value_end = value + value_length;
    let end = start + 4 + length;
    if qualifier + SUFFIX_LEN > value || end > block.len() {
        return None;
    }
    if end != value_end {
        let (tags_length, tags) = block.get(value_end..end)?.split_first_chunk()?;
        if usize::from(u16::from_be_bytes(*tags_length)) != tags.len() {
            return None;
        }
    }
    let &[timestamp @ .., kind] = block[..value].last_chunk::<SUFFIX_LEN>()?;
    let [row, family, qualifier, value, value_end, end] =
        [row, family, qualifier, value, value_end, end].map(|at| at as u32);
    Some(Cell { block, row, family, qualifier, value, value_end, end, timestamp: i64::from_be_bytes(timestamp), kind })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode_block(block: Bytes, count: u64) -> Option<Vec<Cell>> {
        Cells::checked(block, count).map(Vec::from_iter)
    }

    const BLOCK: &[u8] = b"\0\0\0\x1b\0\0\0\x10\0\0\0\x03\0\x02r1\x01fq\0\0\0\0\0\0\x01\x02\x04abc";

    #[test]
    fn decodes_each_part() {
        let cell = Cell::new([b"r1", b"f", b"q"], 258, 4, b"abc");
        assert_eq!(cell.parts(), ([&b"r1"[..], b"f", b"q"], 258, 4, &b"abc"[..]));
        assert_eq!(decode_block(BLOCK.repeat(2).into(), 2), Some(vec![cell.clone(), cell]));
    }

    #[test]
    fn refuses_every_truncation_and_every_oversized_length() {
        for length in 1..BLOCK.len() {
            assert_eq!(decode_block(BLOCK[..length].into(), 1), None, "cut at {length}");
        }
        for position in (0..14).chain([16]) {
            let mut block = BLOCK.to_vec();
            block[position] = 0xff;
            assert_eq!(decode_block(block.into(), 1), None, "byte {position}");
        }
    }
}
