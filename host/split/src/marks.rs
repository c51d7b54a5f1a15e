//! Finds the few bytes that have a meaning in delimited text, 64 bytes at a time.

use std::ops::ControlFlow;

use wide::u8x16;

const BLOCK: usize = 64;

pub(crate) struct Marks<'a> {
    text: &'a [u8],
    needles: [u8x16; 5],
    /// Where the current block starts.
    base: usize,
    /// One bit for each mark of the block, and for each that is still ahead.
    all: u64,
    ahead: u64,
}

impl<'a> Marks<'a> {
    pub(crate) fn new(text: &'a [u8], needles: [u8; 5]) -> Marks<'a> {
        let mut marks = Marks { text, needles: needles.map(u8x16::splat), base: 0, all: 0, ahead: 0 };
        marks.load(0);
        marks
    }

    /// Makes the next mark the first one at or after `position`.
    #[inline]
    pub(crate) fn seek(&mut self, position: usize) {
        let base = position - position % BLOCK;
        if base != self.base {
            self.load(base);
        }
        self.ahead = self.all & (u64::MAX << (position % BLOCK));
    }

    #[inline(always)]
    pub(crate) fn next(&mut self) -> Option<usize> {
        while self.ahead == 0 {
            if self.base + BLOCK >= self.text.len() {
                return None;
            }
            self.load(self.base + BLOCK);
        }
        let position = self.base + self.ahead.trailing_zeros() as usize;
        self.ahead &= self.ahead - 1;
        Some(position)
    }

    /// Gives `take` the marks from the next on, until it breaks. It is faster than [`Marks::next`], which then needs a seek.
    #[inline(always)]
    pub(crate) fn walk<T>(&mut self, mut take: impl FnMut(usize) -> ControlFlow<T>) -> Option<T> {
        let (mut base, mut ahead) = (self.base, self.ahead);
        loop {
            while ahead != 0 {
                if let ControlFlow::Break(outcome) = take(base + ahead.trailing_zeros() as usize) {
                    return Some(outcome);
                }
                ahead &= ahead - 1;
            }
            if base + BLOCK >= self.text.len() {
                return None;
            }
            self.load(base + BLOCK);
            (base, ahead) = (self.base, self.all);
        }
    }

    #[inline(always)]
    fn load(&mut self, base: usize) {
        let rest = self.text.get(base..).unwrap_or_default();
        self.all = rest.first_chunk().map_or_else(|| self.find_in_last(rest), |block| bits_of(block, &self.needles));
        (self.base, self.ahead) = (base, self.all);
    }

    #[cold]
    fn find_in_last(&self, rest: &[u8]) -> u64 {
        let mut padded = [0; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        bits_of(&padded, &self.needles) & ((1 << rest.len()) - 1)
    }
}

/// A bit for each byte of the block that is one of `needles`.
#[inline(always)]
pub(crate) fn bits_of<const N: usize>(block: &[u8; BLOCK], needles: &[u8x16; N]) -> u64 {
    let lane_bits = |lane: &[u8; 16]| {
        let lane = u8x16::from_array(*lane);
        needles.iter().fold(u8x16::ZERO, |found, &needle| found | lane.simd_eq(needle)).to_bitmask()
    };
    block.as_chunks().0.iter().rev().fold(0, |bits, lane| bits << 16 | u64::from(lane_bits(lane)))
}
