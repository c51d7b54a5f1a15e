//! A batch: records on their way into a mapper.
//!
//! Layout: `data` is any bytes. `spans` has, for each record and each field that the mapper reads, a `u32` start and
//! a `u32` length within `data`, little-endian. The length `0xFFFFFFFF` is NULL.

use crate::append;

/// Where one value lies in a batch's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub const NULL: Span = Span { start: 0, len: u32::MAX };
    pub const ENCODED_LEN: usize = 8;

    /// Batches are far smaller than 4 GiB, since they must fit a 32-bit guest.
    #[inline]
    pub fn between(start: usize, end: usize) -> Span {
        Span { start: start as u32, len: (end - start) as u32 }
    }

    #[inline]
    pub fn to_bytes(self) -> [u8; Self::ENCODED_LEN] {
        (u64::from(self.start) | u64::from(self.len) << 32).to_le_bytes()
    }

    #[inline]
    pub fn from_bytes(bytes: [u8; Self::ENCODED_LEN]) -> Span {
        let both = u64::from_le_bytes(bytes);
        Span { start: both as u32, len: (both >> 32) as u32 }
    }

    /// The value, or `None` for NULL, which is longer than any data.
    #[inline]
    pub fn get(self, data: &[u8]) -> Option<&[u8]> {
        data.get(self.start as usize..)?.get(..self.len as usize)
    }

    /// The data from the value on, and the length of that.
    #[inline(always)]
    pub fn onward(self, data: &[u8]) -> Option<(&[u8], usize)> {
        let onward = data.get(self.start as usize..)?;
        (self.len as usize <= onward.len()).then_some((onward, self.len as usize))
    }
}

/// A decimal as a batch has it, such as `-12.50`. The last `scale` of its digits come after the point.
#[inline]
pub fn write_decimal(out: &mut Vec<u8>, is_negative: bool, digits: &[u8], scale: usize) {
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    if is_negative {
        out.push(b'-');
    }
    append(out, if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        (fraction.len()..scale).for_each(|_| out.push(b'0'));
        append(out, fraction);
    }
}
