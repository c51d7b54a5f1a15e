//! Packs codes into bytes, lowest bit first.

use super::huffman::Code;

/// A code in the top bits, and its length in the lowest. Adding it to [`Bits`] takes a shift, an or and a sum.
pub(super) type Packed = u64;

/// The bits below these hold what is left of the lengths.
const MAX_PENDING: u8 = 58;

/// It has 1 to 31 bits.
pub(super) fn pack(code: Code) -> Packed {
    u64::from(code.bits) << (64 - code.len) | u64::from(code.len)
}

pub(super) struct Bits<'a> {
    /// It needs eight bytes to spare.
    out: &'a mut [u8],
    /// Whole bytes in `out`.
    len: usize,
    /// The newest bits are at the top. Between calls, fewer than 8 count.
    pending: u64,
    pending_len: u8,
}

impl<'a> Bits<'a> {
    #[inline(always)]
    pub fn new(out: &'a mut [u8]) -> Bits<'a> {
        Bits { out, len: 0, pending: 0, pending_len: 0 }
    }

    #[inline(always)]
    pub fn put(&mut self, code: Packed) {
        self.put_all([code], self.pending_len + code as u8);
    }

    #[inline(always)]
    pub fn put_four(&mut self, codes: [Packed; 4]) {
        let total = codes.iter().fold(self.pending_len.into(), |sum: u64, &code| sum.wrapping_add(code)) as u8;
        if total <= MAX_PENDING {
            return self.put_all(codes, total);
        }
        codes.into_iter().for_each(|code| self.put(code));
    }

    /// It always stores eight bytes, which is faster than asking how many are due.
    #[inline(always)]
    fn put_all<const N: usize>(&mut self, codes: [Packed; N], total: u8) {
        self.pending = codes.iter().fold(self.pending, |pending, &code| pending.wrapping_shr(code as u32) | code);
        let due = self.pending.wrapping_shr(64 - u32::from(total));
        self.out[self.len..][..8].copy_from_slice(&due.to_le_bytes());
        self.len += usize::from(total / 8);
        self.pending_len = total % 8;
    }

    /// Gives the number of bytes.
    #[inline(always)]
    pub fn finish(self) -> usize {
        self.len + usize::from(self.pending_len > 0)
    }
}
