//! A range of a table's rows, and the server that has it.

use crate::{Server, proto};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub name: Vec<u8>,
    /// Inclusive; empty in the first region.
    pub start: Vec<u8>,
    /// Exclusive; empty in the last region.
    pub end: Vec<u8>,
    pub server: Server,
    /// When it was last opened, in milliseconds. A region loses no cell, but to deletes and to age, while it stays open.
    pub opened_ms: i64,
}

impl Region {
    pub fn contains(&self, row: &[u8]) -> bool {
        *self.start <= *row && (self.end.is_empty() || *row < *self.end)
    }

    pub(crate) fn specifier(&self) -> proto::RegionSpecifier {
        const BY_FULL_NAME: u32 = 1;
        proto::RegionSpecifier { kind: BY_FULL_NAME, name: self.name.clone() }
    }
}
