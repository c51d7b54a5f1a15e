//! Walks the cells of a data block, in the layout that the parent module gives.
//!
//! Values stay where they are and only the current key is rebuilt, so memory does not depend on how well a block was
//! encoded.

use std::ops::Range;

use super::delta::KeyDecoder;
use super::dictionary::Dictionary;
use crate::block::BlockKind;
use crate::cell::Cell;
use crate::cell_format::{CellFormat, LENGTHS_LEN};
use crate::cell_kind::CellKind;
use crate::error::{Error, Result};
use crate::key::Key;
use crate::options::Encoding;
use crate::wire::Fields;

/// A cell as places in the cursor's buffers, which lets it outlive a borrow of them.
struct Place {
    row: Range<usize>,
    qualifier: Range<usize>,
    value: Range<usize>,
    tags: Range<usize>,
    timestamp: i64,
    kind: CellKind,
    mvcc: u64,
}

impl Place {
    /// Of a cell with no tags and no mvcc number, whose key starts at `start`.
    #[inline(always)]
    fn new(key: &[u8], start: usize, value: Range<usize>) -> Result<Self> {
        let Key { row, family, qualifier, timestamp, code } = Key::parse(key)?;
        let kind = CellKind::from_code(code).ok_or_else(|| Error::corrupt(format_args!("unknown cell type {code}")))?;
        let row = start + 2..start + 2 + row.len();
        let family_end = row.end + 1 + family.len();
        Ok(Self {
            row,
            qualifier: family_end..family_end + qualifier.len(),
            value,
            tags: 0..0,
            timestamp,
            kind,
            mvcc: 0,
        })
    }
}

/// After an error it is of no use until the next [`load`](Self::load).
#[derive(Default)]
pub(crate) struct Cursor {
    format: CellFormat,
    block: Vec<u8>,
    /// The cells that have yet to be read.
    unread: Range<usize>,
    last: Option<Place>,
    /// Of the cells that were read, were they plain.
    plain_len: u64,
    stated_plain_len: Option<u64>,
    row_offsets: Option<Range<usize>>,
    keys: KeyDecoder,
    dictionary: Dictionary,
    expanded_tags: Vec<u8>,
}

impl Cursor {
    pub fn new(format: CellFormat) -> Self {
        Self { format, ..Self::default() }
    }

    /// Leaves it with no block.
    pub fn clear(&mut self) {
        (self.unread, self.last, self.plain_len) = (0..0, None, 0);
    }

    /// Takes a payload, and leaves a spare buffer in its place. The cursor is then before the first cell.
    pub fn load(&mut self, kind: BlockKind, payload: &mut Vec<u8>) -> Result<()> {
        self.clear();
        std::mem::swap(&mut self.block, payload);
        let mut fields = Fields(&self.block);
        if kind != BlockKind::of_data(self.format.encoding)
            || self.format.id().is_some_and(|id| fields.array().ok() != Some(id))
        {
            let encoding = self.format.encoding;
            return Err(Error::corrupt(format_args!("a data block does not have the file's encoding, {encoding}")));
        }
        let (start, mut end) = (self.format.cells_offset(), self.block.len());
        if self.format.is_delta() {
            self.stated_plain_len = Some(fields.len32()? as u64);
            self.keys.restart();
            self.dictionary.restart();
        } else if self.format.encoding == Encoding::RowIndexV1 {
            let misfit = || Error::corrupt("the row index of a data block does not fit in it");
            let (rest, &cells_len) = fields.0.split_last_chunk().ok_or_else(misfit)?;
            let cells_len = u32::from_be_bytes(cells_len) as usize;
            let (&rows, offsets) = rest.get(cells_len..).and_then(<[u8]>::split_first_chunk).ok_or_else(misfit)?;
            if offsets.len() as u64 != 4 * u64::from(u32::from_be_bytes(rows)) {
                return Err(misfit());
            }
            end = start + cells_len;
            self.row_offsets = Some(end + 4..end + 4 + offsets.len());
        }
        if start == end {
            return Err(Error::corrupt("a data block has no cells"));
        }
        self.unread = start..end;
        Ok(())
    }

    #[inline]
    pub fn is_at_end(&self) -> bool {
        self.unread.is_empty()
    }

    /// Checks the next cell, and makes it the last one read.
    #[inline]
    pub fn step(&mut self) -> Result<()> {
        if self.format.is_delta() {
            return self.step_delta();
        }
        let Range { start, end } = self.unread;
        let mut fields = Fields(&self.block[start..end]);
        let (key_len, value_len) = (fields.len32()?, fields.len32()?);
        let key = fields.bytes(key_len)?;
        let mut place = Place::new(key, start + LENGTHS_LEN, take(&mut fields, value_len, end)?)?;
        if self.format.tags {
            place.tags = fields.len16().and_then(|len| take(&mut fields, len, end))?;
        }
        if self.format.mvcc {
            place.mvcc = fields.vlong()? as u64;
        }
        self.unread.start = end - fields.0.len();
        self.plain_len += (self.unread.start - start) as u64;
        self.last = Some(place);
        Ok(())
    }

    fn step_delta(&mut self) -> Result<()> {
        // The buffers that it points into are about to change.
        let last_value = self.last.take().map_or(0..0, |last| last.value);
        let end = self.block.len();
        let mut fields = Fields(&self.block[self.unread.start..]);
        let value = match self.keys.next(self.format.encoding, &mut fields)? {
            Some(len) => take(&mut fields, len, end)?,
            None => last_value,
        };
        let mut plain_len = LENGTHS_LEN + self.keys.key().len() + value.len();
        let mut place = Place::new(self.keys.key(), 0, value)?;
        if self.format.tags {
            let len = fields.cint()?;
            place.tags = if self.format.compressed_tags {
                self.dictionary.expand(&self.block, &mut fields, len, &mut self.expanded_tags)?;
                0..len
            } else {
                take(&mut fields, len, end)?
            };
            plain_len += 2 + len;
        }
        if self.format.mvcc {
            let left = fields.0.len();
            place.mvcc = fields.vlong()? as u64;
            plain_len += left - fields.0.len();
        }
        self.unread.start = end - fields.0.len();
        self.plain_len += plain_len as u64;
        self.last = Some(place);
        Ok(())
    }

    /// The cell that was read last.
    #[inline(always)]
    pub fn cell(&self) -> Option<Cell<'_>> {
        let place = self.last.as_ref()?;
        let key = if self.format.is_delta() { self.keys.key() } else { &self.block };
        let tags = if self.format.compressed_tags { &self.expanded_tags } else { &self.block };
        Some(Cell {
            row: &key[place.row.clone()],
            family: &key[place.row.end + 1..place.qualifier.start],
            qualifier: &key[place.qualifier.clone()],
            timestamp: place.timestamp,
            kind: place.kind,
            value: &self.block[place.value.clone()],
            tags: &tags[place.tags.clone()],
        })
    }

    #[inline]
    pub fn mvcc(&self) -> u64 {
        self.last.as_ref().map_or(0, |place| place.mvcc)
    }

    /// The size of this block's cells so far, were they plain.
    pub fn plain_len(&self) -> u64 {
        self.plain_len
    }

    /// What a delta encoding states for all cells. A scan has no need of it, nor of the row offsets.
    pub fn stated_plain_len(&self) -> Option<u64> {
        self.stated_plain_len
    }

    /// Where ROW_INDEX_V1 states that the rows start.
    pub fn row_offsets(&self) -> Option<&[[u8; 4]]> {
        Some(self.block[self.row_offsets.clone()?].as_chunks().0)
    }
}

/// The place of the next `len` bytes, where `fields` reaches to `end`.
#[inline(always)]
fn take(fields: &mut Fields, len: usize, end: usize) -> Result<Range<usize>> {
    let start = end - fields.0.len();
    fields.bytes(len).map(|_| start..start + len)
}
