//! The payload of a data block. With no encoding it is plain cells, one after the other:
//!
//! ```text
//! u32 key length, u32 value length, key, value
//! u16 tags length, tags      if the file has tags
//! vlong mvcc                 if the file has mvcc numbers
//! ```
//!
//! An encoded payload starts with the u16 id of its encoding, and goes on:
//!
//! ```text
//! ROW_INDEX_V1              plain cells, u32 rows, a u32 offset from the first cell for each, u32 size of the cells
//! PREFIX, DIFF, FAST_DIFF   u32 size that the cells have when plain, then the cells as `data::delta` has them
//! ```

use crate::options::Encoding;

/// The key length and the value length.
pub(crate) const LENGTHS_LEN: usize = 8;
/// From the start of a plain cell to its row.
pub(crate) const ROW_OFFSET: usize = LENGTHS_LEN + 2;
pub(crate) const ID_LEN: usize = 2;

/// What all cells of a file have in common.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CellFormat {
    pub encoding: Encoding,
    pub tags: bool,
    /// Only for the delta encodings, and never written.
    pub compressed_tags: bool,
    pub mvcc: bool,
}

impl CellFormat {
    /// Whether a cell is stored as its difference from the one before.
    #[inline]
    pub fn is_delta(self) -> bool {
        matches!(self.encoding, Encoding::Prefix | Encoding::Diff | Encoding::FastDiff)
    }

    /// Where the cells start in a payload.
    pub fn cells_offset(self) -> usize {
        self.id().map_or(0, |_| ID_LEN) + if self.is_delta() { 4 } else { 0 }
    }

    pub fn id(self) -> Option<[u8; ID_LEN]> {
        match self.encoding {
            Encoding::None => None,
            Encoding::Prefix => Some([0, 2]),
            Encoding::Diff => Some([0, 3]),
            Encoding::FastDiff => Some([0, 4]),
            Encoding::RowIndexV1 => Some([0, 7]),
        }
    }
}
