//! Layout, little-endian: u64 id of the plan, u32 range, then a piece of the sorter's.

use hbulk_base::{Error, ErrorKind, Result};

/// Sorted cells of one part of the input, within one range of keys. It is about 512 KiB of them, compressed.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) plan: u64,
    pub(super) range: u32,
    pub(super) piece: Vec<u8>,
}

impl Run {
    /// All runs of a range must go to one [`Sorter`](super::Sorter).
    pub fn range(&self) -> usize {
        self.range as usize
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.plan.to_le_bytes()[..], &self.range.to_le_bytes(), &self.piece].concat()
    }

    /// The cells are checked when a sorter takes them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Run> {
        let (plan, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
        let (range, piece) = rest.split_first_chunk().ok_or_else(damaged)?;
        Ok(Run { plan: u64::from_le_bytes(*plan), range: u32::from_le_bytes(*range), piece: piece.into() })
    }
}

pub(super) fn damaged() -> Error {
    Error::new(ErrorKind::Format, "a sorted run is damaged, or belongs to another import")
}
