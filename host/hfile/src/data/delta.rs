//! The encodings that store a key as its difference from the one before. Each block starts afresh.
//!
//! ```text
//! PREFIX     key length less shared, value length, shared, rest of the key
//! DIFF       flags, [key length], [value length], shared, rest of row and qualifier, timestamp, [type]
//! FAST_DIFF  flags, [key length], [value length], shared, rest of row and qualifier, end of timestamp, [type]
//!
//! then       [value]
//!            tags length, tags      if the file has tags
//!            vlong mvcc             if the file has mvcc numbers
//! ```
//!
//! Lengths are `cint`s, and count bytes of the plain key. A flag says that a [field] is as before and left out.
//! DIFF has the family, with its length byte, before a block's first cell, and FAST_DIFF has it in that cell's key.
//! DIFF's timestamp has its low byte first, and may be the distance from the one before.

use super::bytes::{Padded, Slots, shared_bytes};
use crate::error::{Error, Result};
use crate::key::{Key, SUFFIX_LEN};
use crate::options::Encoding;
use crate::wire::Fields;

/// The flags that both encodings have, in different bits.
struct Same {
    key_len: u8,
    value_len: u8,
    code: u8,
}

const DIFF: Same = Same { key_len: 1, value_len: 2, code: 4 };
const DIFF_DISTANCE: u8 = 8;
/// Three bits from here hold the timestamp's length less one.
const DIFF_LEN_SHIFT: u8 = 4;
const DIFF_NEGATIVE: u8 = 128;

const FAST_DIFF: Same = Same { key_len: 8, value_len: 16, code: 32 };
/// How many high bytes the timestamp shares.
const FAST_DIFF_SHARED_MASK: u8 = 7;
const FAST_DIFF_SAME_VALUE: u8 = 64;

/// The parts of a cell that flags speak of.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub key_len: usize,
    pub value_len: usize,
    pub timestamp: i64,
    pub code: u8,
}

/// A key to write, and how it differs from the one before. Each method writes up to the value.
pub(super) struct Change<'a> {
    /// The block has no cell yet, so nothing is shared and `old` means nothing.
    pub first: bool,
    pub old: Shape,
    pub new: Shape,
    /// Row length, row, family length, family.
    pub head: Padded<'a>,
    pub row_end: usize,
    /// All of `head`, or less than `row_end`.
    pub shared_head: usize,
    pub qualifier: Padded<'a>,
    pub shared_qualifier: usize,
    /// Only FAST_DIFF can say so.
    pub same_value: bool,
}

impl Change<'_> {
    #[inline(always)]
    pub fn put_prefix(&self, out: &mut Slots) {
        let shared = self.shared_head + self.shared_qualifier;
        let same_column = shared + SUFFIX_LEN == self.new.key_len;
        let shared_timestamp = if same_column { self.shared_timestamp() } else { 0 };
        out.put_cint(self.new.key_len - shared - shared_timestamp);
        out.put_cint(self.new.value_len);
        out.put_cint(shared + shared_timestamp);
        self.put_names(out, self.head.len);
        self.put_timestamp_end(out, shared_timestamp);
        out.put(&[self.new.code]);
    }

    #[inline(always)]
    pub fn put_diff(&self, out: &mut Slots) {
        let len_of = |number: i64| 8 - shared_bytes(number.unsigned_abs() | 1, 0);
        let distance = self.old.timestamp.wrapping_sub(self.new.timestamp);
        let is_distance = !self.first && len_of(distance) < len_of(self.new.timestamp);
        let number = if is_distance { distance } else { self.new.timestamp };
        let flags = flag(is_distance, DIFF_DISTANCE) | flag(number < 0, DIFF_NEGATIVE);
        if self.first {
            out.put(&self.head.get()[self.row_end..]);
        }
        let flags = self.put_flags_and_lengths(out, DIFF, flags | (len_of(number) as u8 - 1) << DIFF_LEN_SHIFT);
        self.put_names(out, self.row_end);
        out.put_start(&number.unsigned_abs().to_le_bytes(), len_of(number));
        out.put_start(&[self.new.code], (flags & DIFF.code == 0).into());
    }

    #[inline(always)]
    pub fn put_fast_diff(&self, out: &mut Slots) {
        let shared_timestamp = if self.first { 0 } else { self.shared_timestamp().min(7) };
        let flags = shared_timestamp as u8 | flag(self.same_value, FAST_DIFF_SAME_VALUE);
        let flags = self.put_flags_and_lengths(out, FAST_DIFF, flags);
        self.put_names(out, if self.first { self.head.len } else { self.row_end });
        self.put_timestamp_end(out, shared_timestamp);
        out.put_start(&[self.new.code], (flags & FAST_DIFF.code == 0).into());
    }

    #[inline(always)]
    fn shared_timestamp(&self) -> usize {
        shared_bytes(self.old.timestamp as u64, self.new.timestamp as u64)
    }

    /// Gives all the flags.
    #[inline(always)]
    fn put_flags_and_lengths(&self, out: &mut Slots, same: Same, own_flags: u8) -> u8 {
        let Self { old, new, .. } = self;
        let repeats = flag(old.key_len == new.key_len, same.key_len)
            | flag(old.value_len == new.value_len, same.value_len)
            | flag(old.code == new.code, same.code);
        let flags = own_flags | flag(!self.first, repeats);
        out.put(&[flags]);
        out.put_cint_if(flags & same.key_len == 0, new.key_len);
        out.put_cint_if(flags & same.value_len == 0, new.value_len);
        out.put_cint(self.shared_head + self.shared_qualifier);
        flags
    }

    /// What is not shared of the head up to `head_end`, and of the qualifier.
    #[inline(always)]
    fn put_names(&self, out: &mut Slots, head_end: usize) {
        if self.shared_head < head_end {
            out.put_padded(Padded { len: head_end, ..self.head }.after(self.shared_head));
        }
        out.put_padded(self.qualifier.after(self.shared_qualifier));
    }

    #[inline(always)]
    fn put_timestamp_end(&self, out: &mut Slots, shared: usize) {
        out.put_start(&self.new.timestamp.unbounded_shl(8 * shared as u32).to_be_bytes(), 8 - shared);
    }
}

#[inline(always)]
fn flag(set: bool, bits: u8) -> u8 {
    u8::from(set) * bits
}

/// Rebuilds the keys of a block one by one. It grows only by bytes that the block holds.
#[derive(Default)]
pub(super) struct KeyDecoder {
    /// Empty before a block's first cell.
    key: Vec<u8>,
    /// With its length byte.
    family: Vec<u8>,
    row_end: usize,
    last: Shape,
}

impl KeyDecoder {
    pub fn restart(&mut self) {
        self.key.clear();
        (self.row_end, self.last) = (usize::MAX, Shape::default());
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// Reads up to the value. Gives its length, or `None` if it is the last cell's.
    #[inline]
    pub fn next(&mut self, encoding: Encoding, fields: &mut Fields) -> Result<Option<usize>> {
        match encoding {
            Encoding::FastDiff => self.next_fast_diff(fields),
            Encoding::Diff => self.next_diff(fields).map(Some),
            _ => self.next_prefix(fields).map(Some),
        }
    }

    fn next_prefix(&mut self, fields: &mut Fields) -> Result<usize> {
        let (rest_len, value_len, shared) = (fields.cint()?, fields.cint()?, fields.cint()?);
        if shared > self.key.len() {
            return Err(misfit());
        }
        self.key.truncate(shared);
        self.key.extend_from_slice(fields.bytes(rest_len)?);
        Ok(value_len)
    }

    fn next_diff(&mut self, fields: &mut Fields) -> Result<usize> {
        if self.key.is_empty() {
            let family = fields.u8().and_then(|len| fields.bytes(len.into()))?;
            self.set_family(family);
        }
        let (flags, shared) = self.flags_and_lengths(fields, DIFF)?;
        self.names(fields, shared)?;
        let bytes = fields.bytes(usize::from(flags >> DIFF_LEN_SHIFT & 7) + 1)?;
        let number = bytes.iter().rfold(0, |sum, &byte| sum << 8 | i64::from(byte));
        let number = if flags & DIFF_NEGATIVE != 0 { number.wrapping_neg() } else { number };
        self.last.timestamp =
            if flags & DIFF_DISTANCE != 0 { self.last.timestamp.wrapping_sub(number) } else { number };
        self.suffix(fields, flags & DIFF.code != 0)?;
        Ok(self.last.value_len)
    }

    fn next_fast_diff(&mut self, fields: &mut Fields) -> Result<Option<usize>> {
        let last_value_len = self.last.value_len;
        let (flags, shared) = self.flags_and_lengths(fields, FAST_DIFF)?;
        if self.key.is_empty() {
            let bytes = fields.bytes(self.last.key_len)?;
            let key = Key::parse(bytes)?;
            self.set_family(key.family);
            (self.row_end, self.last.timestamp, self.last.code) = (2 + key.row.len(), key.timestamp, key.code);
            self.key.extend_from_slice(bytes);
            return if (flags, shared) == (0, 0) { Ok(Some(self.last.value_len)) } else { Err(misfit()) };
        }
        self.names(fields, shared)?;
        let end = fields.bytes(8 - usize::from(flags & FAST_DIFF_SHARED_MASK))?;
        let start = self.last.timestamp.unbounded_shr(8 * end.len() as u32);
        self.last.timestamp = end.iter().fold(start, |sum, &byte| sum << 8 | i64::from(byte));
        self.suffix(fields, flags & FAST_DIFF.code != 0)?;
        match flags & FAST_DIFF_SAME_VALUE {
            0 => Ok(Some(self.last.value_len)),
            _ if self.last.value_len == last_value_len => Ok(None),
            _ => Err(misfit()),
        }
    }

    fn set_family(&mut self, family: &[u8]) {
        self.family.clear();
        self.family.push(family.len() as u8);
        self.family.extend_from_slice(family);
    }

    /// Gives the flags and the shared length.
    #[inline(always)]
    fn flags_and_lengths(&mut self, fields: &mut Fields, same: Same) -> Result<(u8, usize)> {
        let flags = fields.u8()?;
        if flags & same.key_len == 0 {
            self.last.key_len = fields.cint()?;
        }
        if flags & same.value_len == 0 {
            self.last.value_len = fields.cint()?;
        }
        Ok((flags, fields.cint()?))
    }

    /// Rebuilds the key up to its timestamp.
    #[inline(always)]
    fn names(&mut self, fields: &mut Fields, shared: usize) -> Result<()> {
        if shared > self.key.len().saturating_sub(SUFFIX_LEN) {
            return Err(misfit());
        }
        self.key.truncate(shared);
        if shared < self.row_end {
            self.fill_to(2, fields)?;
            self.row_end = 2 + Fields(&self.key).len16()?;
            self.fill_to(self.row_end, fields)?;
            self.key.extend_from_slice(&self.family);
        }
        if self.last.key_len < self.key.len() + SUFFIX_LEN {
            return Err(misfit());
        }
        self.fill_to(self.last.key_len - SUFFIX_LEN, fields)
    }

    #[inline(always)]
    fn fill_to(&mut self, len: usize, fields: &mut Fields) -> Result<()> {
        self.key.extend_from_slice(fields.bytes(len.saturating_sub(self.key.len()))?);
        Ok(())
    }

    #[inline(always)]
    fn suffix(&mut self, fields: &mut Fields, same_code: bool) -> Result<()> {
        if !same_code {
            self.last.code = fields.u8()?;
        }
        self.key.extend(self.last.timestamp.to_be_bytes());
        self.key.push(self.last.code);
        Ok(())
    }
}

#[cold]
fn misfit() -> Error {
    Error::corrupt("the lengths of an encoded cell do not fit the cell before")
}
