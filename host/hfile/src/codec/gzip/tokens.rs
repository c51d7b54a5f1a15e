//! A payload as literals and matches. Each token is an index into one table of codes, so coding them takes no branch.

use wide::{u8x16, u16x8};

pub(super) const MIN_MATCH: usize = 3;
pub(super) const MAX_MATCH: usize = 258;
pub(super) const MAX_DISTANCE: usize = 32 << 10;

/// A byte, or `LENGTHS` plus the length of a match, which `DISTANCES` plus its distance then follows.
pub(super) type Token = u16;
pub(super) const LENGTHS: usize = 256;
pub(super) const DISTANCES: usize = LENGTHS + MAX_MATCH + 1;

/// Up to this many literals are stored at this fixed count, which spares a branch on how many they are.
const FEW: usize = 32;

pub(super) struct Tokens<'a> {
    room: &'a mut [Token],
    len: usize,
}

impl<'a> Tokens<'a> {
    /// `buffer` only grows.
    #[inline(always)]
    pub fn for_payload(payload: &[u8], buffer: &'a mut Vec<Token>) -> Tokens<'a> {
        buffer.resize(buffer.len().max(payload.len() + FEW), 0);
        Tokens { room: buffer, len: 0 }
    }

    /// The first `count` of `bytes`.
    #[inline(always)]
    pub fn literals(&mut self, bytes: &[u8], count: usize) {
        let room = &mut self.room[self.len..];
        self.len += count;
        if let (Some(bytes), Some(room), ..=FEW) = (bytes.first_chunk::<FEW>(), room.first_chunk_mut::<FEW>(), count) {
            for (&bytes, room) in bytes.as_chunks().0.iter().zip(room.as_chunks_mut::<16>().0) {
                let bytes = u8x16::from_array(bytes);
                room[..8].copy_from_slice(u16x8::from_u8x16_low(bytes).as_array());
                room[8..].copy_from_slice(u16x8::from_u8x16_high(bytes).as_array());
            }
            return;
        }
        room.iter_mut().zip(&bytes[..count]).for_each(|(token, &byte)| *token = byte.into());
    }

    /// Of at least `MIN_MATCH` bytes, from no farther than `MAX_DISTANCE`.
    #[inline(always)]
    pub fn repeat(&mut self, mut len: usize, distance: usize) {
        while len > MAX_MATCH {
            let part = MAX_MATCH.min(len - MIN_MATCH);
            self.one_repeat(part, distance);
            len -= part;
        }
        self.one_repeat(len, distance);
    }

    #[inline(always)]
    fn one_repeat(&mut self, len: usize, distance: usize) {
        self.room[self.len..self.len + 2].copy_from_slice(&[(LENGTHS + len) as Token, (DISTANCES + distance) as Token]);
        self.len += 2;
    }

    #[inline(always)]
    pub fn finish(self) -> &'a [Token] {
        &self.room[..self.len]
    }
}
