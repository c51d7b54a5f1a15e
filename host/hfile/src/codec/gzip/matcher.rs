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

use wide::u8x16;

use super::tokens::{MAX_DISTANCE, Token, Tokens};
use crate::cell_format::{CellFormat, LENGTHS_LEN, ROW_OFFSET};
use crate::key::SUFFIX_LEN;

/// A shorter match takes more bits than its literals.
const SHORTEST_MATCH: usize = 4;

/// So many bytes are compared at once.
const WINDOW: usize = 64;
/// A cell is looked at through this many bytes. With its places as `u8`, no load from them needs a check.
const VIEW: usize = 2 * 256 + WINDOW;

/// Where each hash was last seen.
struct Recent {
    /// The place, plus a multiple of 65,536 that the hash picks.
    slots: [u32; 1 << Self::SLOT_BITS],
}

impl Recent {
    const SLOT_BITS: u32 = 12;

    /// Notes `hash` at `place`, and gives the distance to where it was before. If it was not, that is mostly too far.
    #[inline(always)]
    fn replace(&mut self, hash: u64, place: usize) -> usize {
        let new = ((hash >> 16) as u32 & 0xFFFF_0000).wrapping_add(place as u32);
        new.wrapping_sub(std::mem::replace(&mut self.slots[(hash >> (64 - Self::SLOT_BITS)) as usize], new)) as usize
    }
}

#[inline(always)]
fn mix(word: u64) -> u64 {
    word.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Of the first and the last eight of `len` bytes, which start with `first` and end with `last`.
#[inline(always)]
fn fingerprint(first: [u8; 8], last: [u8; 8], len: usize) -> u64 {
    let surplus = [56, 56, 48, 40, 32, 24, 16, 8, 0][len.min(8)];
    let [first, last] = [first, last].map(u64::from_le_bytes);
    (first << surplus).rotate_left(29).wrapping_add(last >> surplus) ^ len as u64
}

/// Zeros if they would lie outside.
#[inline(always)]
fn load<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes.get(at..).and_then(|rest| rest.first_chunk()).copied().unwrap_or([0; N])
}

/// How many bytes are the same from the start on.
#[inline(always)]
fn same_in<const N: usize>(new: &[u8; N], old: &[u8; N]) -> usize {
    let lanes = new.as_chunks().0.iter().zip(old.as_chunks().0).rev();
    let same = |(&new, &old)| u64::from(u8x16::from_array(new).simd_eq(u8x16::from_array(old)).to_bitmask());
    lanes.map(same).fold(0, |all: u64, lane| all << 16 | lane).trailing_ones() as usize
}

#[inline(never)]
fn match_len(payload: &[u8], at: usize, distance: usize) -> usize {
    let (Some(new), Some(old)) = (payload.get(at..), payload.get(at.wrapping_sub(distance)..)) else { return 0 };
    let mut len = 0;
    for (new, old) in new.as_chunks::<WINDOW>().0.iter().zip(old.as_chunks().0) {
        let same = same_in(new, old);
        len += same;
        if same < WINDOW {
            return len;
        }
    }
    len + new[len..].iter().zip(&old[len..]).take_while(|(new, old)| new == old).count()
}

/// Sends a payload front to back.
struct Cursor<'a, 't> {
    payload: &'a [u8],
    tokens: Tokens<'t>,
    /// All before this has been sent.
    sent: usize,
}

impl Cursor<'_, '_> {
    /// Sends up to the end of the match at `at`, if the unsent bytes there repeat those `distance` before.
    #[inline(always)]
    fn try_repeat(&mut self, at: usize, distance: usize) {
        if !is_in_reach(distance) {
            return;
        }
        let at = at.max(self.sent);
        let both = self
            .payload
            .get(..at + WINDOW)
            .and_then(|before| before.get(before.len().checked_sub(distance + WINDOW)?..));
        match both
            .and_then(|both| both.last_chunk::<WINDOW>().zip(both.first_chunk()))
            .map(|(new, old)| same_in(new, old))
        {
            Some(..SHORTEST_MATCH) => {}
            Some(len @ ..WINDOW) => self.send(at, len, distance),
            _ => {
                let len = match_len(self.payload, at, distance);
                if len >= SHORTEST_MATCH {
                    self.send(at, len, distance);
                }
            }
        }
    }

    #[inline(always)]
    fn send(&mut self, at: usize, len: usize, distance: usize) {
        if at > self.sent {
            self.tokens.literals(&self.payload[self.sent..], at - self.sent);
        }
        self.tokens.repeat(len, distance);
        self.sent = at + len;
    }
}

#[inline(always)]
fn is_in_reach(distance: usize) -> bool {
    (1..=MAX_DISTANCE).contains(&distance)
}

/// A cell's places from its start, and the hashes of its parts.
struct Parts {
    family: usize,
    value: usize,
    value_end: usize,
    lengths: u64,
    column: u64,
    column_and_value: u64,
}

impl Parts {
    /// `narrow` is applied to each length. If one does not fit, the parts are wrong.
    #[inline(always)]
    fn of(cell: &[u8], narrow: impl Fn(u32) -> usize) -> Parts {
        let lengths = u64::from_be_bytes(load(cell, 0));
        let [key_len, value_len] = [lengths >> 32, lengths].map(|len| narrow(len as u32));
        let family = ROW_OFFSET + narrow(u16::from_be_bytes(load(cell, LENGTHS_LEN)).into());
        let qualifier = family + 1 + usize::from(load::<1>(cell, family)[0]);
        let value = LENGTHS_LEN + key_len;
        let qualifier_end = value.max(8 + SUFFIX_LEN) - SUFFIX_LEN;
        let column =
            fingerprint(load(cell, qualifier), load(cell, qualifier_end - 8), qualifier_end.wrapping_sub(qualifier));
        let column = mix(column);
        let content = fingerprint(load(cell, value), load(cell, value + value_len - 8), value_len);
        Parts {
            family,
            value,
            value_end: value + value_len,
            lengths: mix(lengths),
            column,
            column_and_value: mix(content ^ column),
        }
    }

    #[inline(always)]
    fn at_start_of(rest: &[u8]) -> Parts {
        match rest.first_chunk::<VIEW>() {
            Some(view) if u64::from_be_bytes(load(view, 0)) & !(0xFF << 32 | 0xFF) == 0 => {
                Parts::of(view, |len| usize::from(len as u8))
            }
            _ => Parts::of_any(rest),
        }
    }

    #[inline(never)]
    fn of_any(rest: &[u8]) -> Parts {
        Parts::of(rest, |len| len as usize)
    }
}

#[inline(always)]
pub(super) fn tokenize<'t>(payload: &[u8], format: CellFormat, buffer: &'t mut Vec<Token>) -> &'t [Token] {
    let mut recent = Recent { slots: [0; _] };
    let mut cursor = Cursor { payload, tokens: Tokens::for_payload(payload, buffer), sent: 0 };
    let (mut start, mut last_start, mut last_value) = (format.cells_offset(), 0, 0);
    while start < payload.len() {
        let parts = Parts::at_start_of(&payload[start..]);
        let [family, value, value_end] = [parts.family, parts.value, parts.value_end].map(|place| start + place);
        let same_lengths = recent.replace(parts.lengths, start);
        let same_column = recent.replace(parts.column, family);
        let same_value = recent.replace(parts.column_and_value, family);

        if cursor.sent + SHORTEST_MATCH <= start + LENGTHS_LEN {
            cursor.try_repeat(start, same_lengths);
        }
        // Neighbouring rows often differ in their last byte alone, which is cheaper as a literal.
        if cursor.sent + 1 < family {
            cursor.try_repeat(start + LENGTHS_LEN, start - last_start);
        }
        cursor.try_repeat(family, std::hint::select_unpredictable(is_in_reach(same_value), same_value, same_column));
        if cursor.sent < value {
            cursor.try_repeat(value.saturating_sub(SUFFIX_LEN), value.wrapping_sub(last_value));
            cursor.try_repeat(value, same_value);
        }

        (last_start, last_value) = (start, value);
        start = value_end + usize::from(format.mvcc);
        if format.tags {
            let tags_len = usize::from(u16::from_be_bytes(load(payload, value_end)));
            if tags_len > 0 {
                let tags =
                    fingerprint(load(payload, value_end), load(payload, value_end + 2 + tags_len - 8), 2 + tags_len);
                cursor.try_repeat(value_end, recent.replace(mix(tags), value_end));
            }
            start += 2 + tags_len;
        }
    }
    cursor.tokens.literals(&payload[cursor.sent..], payload.len() - cursor.sent);
    cursor.tokens.finish()
}
