//! Finds the repeats in a block of plain cells by its structure, with no search.
//!
//! A general compressor hashes every byte to learn what the layout already says:
//!
//! | Part of a cell | Likely repeats |
//! |---|---|
//! | the two lengths | the last cell with these lengths |
//! | row and family, timestamp | the cell before |
//! | qualifier to value | the last cell with this column and value, or else with this column |
//!
//! Each guess is compared with the payload and runs as far as the bytes agree, often into the next cell. So a wrong
//! guess, or a payload that is not cells at all, costs space and never correctness.

use super::deflate::{MAX_DISTANCE, MAX_MATCH, Tokens};
use crate::cell_format::{CellFormat, LENGTHS_LEN, ROW_OFFSET};
use crate::key::SUFFIX_LEN;

/// A shorter match takes more bits than its literals.
const SHORTEST_MATCH: usize = 4;

/// Where each hash was last seen.
struct Recent {
    /// 16 bits of the hash, and the low 16 bits of the place: enough to give any distance that deflate allows.
    slots: [(u16, u16); 1 << Self::SLOT_BITS],
}

impl Recent {
    const SLOT_BITS: u32 = 12;

    /// Notes `hash` at `place`, and gives the distance to where it was before, or 0.
    #[inline(always)]
    fn replace(&mut self, hash: u64, place: usize) -> usize {
        let check = (hash >> 32) as u16;
        let slot = &mut self.slots[(hash >> (64 - Self::SLOT_BITS)) as usize];
        let (old_check, old_place) = std::mem::replace(slot, (check, place as u16));
        let distance = usize::from((place as u16).wrapping_sub(old_place));
        std::hint::select_unpredictable((old_check == check) & (distance <= MAX_DISTANCE), distance, 0)
    }
}

#[inline(always)]
fn mix(a: u64, b: u64) -> u64 {
    (a ^ b.rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Zeros if they would lie outside the payload.
#[inline(always)]
fn load<const N: usize>(payload: &[u8], at: usize) -> [u8; N] {
    payload.get(at..at.wrapping_add(N)).and_then(|bytes| bytes.try_into().ok()).unwrap_or([0; N])
}

/// A hash of the length and the first and last eight bytes of `payload[start..end]`.
#[inline(always)]
fn fingerprint(payload: &[u8], start: usize, end: usize) -> u64 {
    let len = end.wrapping_sub(start);
    let surplus = 8 * (8 - len.clamp(1, 8));
    let first = u64::from_le_bytes(load(payload, start)) << surplus;
    let last = u64::from_le_bytes(load(payload, end.wrapping_sub(8))) >> surplus;
    mix(first, len as u64).wrapping_add(last)
}

/// Sends a payload front to back.
struct Cursor<'a, T> {
    payload: &'a [u8],
    tokens: &'a mut T,
    /// All before this has been sent.
    sent: usize,
}

impl<T: Tokens> Cursor<'_, T> {
    /// Sends up to the end of the match at `at`, if the unsent bytes there repeat those `distance` before.
    #[inline(always)]
    fn try_repeat(&mut self, at: usize, distance: usize) {
        let at = at.max(self.sent);
        if distance.wrapping_sub(1) >= at.min(MAX_DISTANCE) {
            return;
        }
        let len = match_len(self.payload, at, distance);
        if len >= SHORTEST_MATCH {
            self.tokens.literals(self.payload, self.sent, at);
            self.sent = at + len;
            let mut left = len;
            while left > MAX_MATCH {
                let part = MAX_MATCH.min(left - SHORTEST_MATCH);
                self.tokens.repeat(part, distance);
                left -= part;
            }
            self.tokens.repeat(left, distance);
        }
    }
}

/// It may stop short within the last 16 bytes of the payload.
#[inline(always)]
fn match_len(payload: &[u8], at: usize, distance: usize) -> usize {
    let Some(new) = payload.get(at..) else { return 0 };
    let old = &payload[at - distance..][..new.len()];
    let mut len = 0;
    for (&new, &old) in new.as_chunks().0.iter().zip(old.as_chunks().0) {
        let difference = u128::from_le_bytes(new) ^ u128::from_le_bytes(old);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += 16;
    }
    len
}

/// Gives all of `payload` to `tokens`.
#[inline(always)]
pub(super) fn tokenize(payload: &[u8], format: CellFormat, tokens: &mut impl Tokens) {
    let mut recent = Recent { slots: [(0, 0); _] };
    let mut cursor = Cursor { payload, tokens, sent: 0 };
    let (mut start, mut last_start, mut last_timestamp) = (format.cells_offset(), 0, 0);
    while start + ROW_OFFSET <= payload.len() {
        let lengths = u64::from_be_bytes(load(payload, start));
        let family = start + ROW_OFFSET + usize::from(u16::from_be_bytes(load(payload, start + LENGTHS_LEN)));
        let qualifier = family + 1 + usize::from(load::<1>(payload, family)[0]);
        let value = start + LENGTHS_LEN + ((lengths >> 32) as usize).min(payload.len());
        let value_end = value + (lengths as u32 as usize).min(payload.len());
        let timestamp = value.saturating_sub(SUFFIX_LEN);

        let column = mix(fingerprint(payload, qualifier, timestamp), 0);
        let same_lengths = recent.replace(mix(lengths, 0), start);
        let same_column = recent.replace(column, family);
        let same_value = recent.replace(mix(fingerprint(payload, value, value_end), column), family);

        if cursor.sent + SHORTEST_MATCH <= start + LENGTHS_LEN {
            cursor.try_repeat(start, same_lengths);
        }
        if cursor.sent < family {
            cursor.try_repeat(start + LENGTHS_LEN, start - last_start);
        }
        cursor.try_repeat(family, std::hint::select_unpredictable(same_value != 0, same_value, same_column));
        if cursor.sent < value {
            cursor.try_repeat(timestamp, timestamp.wrapping_sub(last_timestamp));
            cursor.try_repeat(value, same_value);
        }

        (last_start, last_timestamp) = (start, timestamp);
        start = value_end + usize::from(format.mvcc);
        if format.tags {
            let tags_len = usize::from(u16::from_be_bytes(load(payload, value_end)));
            if tags_len > 0 {
                let tags = mix(fingerprint(payload, value_end, value_end + 2 + tags_len), 0);
                cursor.try_repeat(value_end, recent.replace(tags, value_end));
            }
            start += 2 + tags_len;
        }
    }
    cursor.tokens.literals(payload, cursor.sent, payload.len());
}
