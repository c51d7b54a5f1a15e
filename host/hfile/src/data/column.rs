//! A put that differs from the cell before it only in its qualifier and its value.

use super::bytes::{Padded, rank};

/// A qualifier that is ready to be written many times.
#[derive(Clone, Debug)]
pub struct Qualifier {
    padded: [u8; Self::MAX_LEN + Padded::ENOUGH],
    len: u8,
    pub(crate) rank: u64,
}

impl Qualifier {
    const MAX_LEN: usize = 63;

    /// `None` if it is too long to gain from that.
    pub fn new(bytes: &[u8]) -> Option<Qualifier> {
        let mut padded = [0; _];
        padded[..Self::MAX_LEN].get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(Qualifier { padded, len: bytes.len() as u8, rank: rank(bytes) })
    }

    #[inline(always)]
    pub(crate) fn padded(&self) -> Padded<'_> {
        // The mask changes nothing, and shows the compiler that no check is needed.
        Padded { bytes: &self.padded, len: usize::from(self.len) & Self::MAX_LEN }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Column<'q, 'v> {
    pub qualifier: &'q Qualifier,
    pub value: Padded<'v>,
}
