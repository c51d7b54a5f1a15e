//! Cells, and what HBase allows in them.

use std::cmp::Ordering;
use std::fmt;

use crate::cell_kind::CellKind;
use crate::error::{Error, ErrorKind, Result};
use crate::key::Key;
use crate::printable::Printable;

/// The longest row key that HBase can hold, in bytes.
pub const MAX_ROW_LEN: usize = i16::MAX as usize;
const MAX_FAMILY_LEN: usize = i8::MAX as usize;

/// One version of one column of one row, or a delete marker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell<'a> {
    pub row: &'a [u8],
    pub family: &'a [u8],
    pub qualifier: &'a [u8],
    /// Milliseconds since 1970, by convention.
    pub timestamp: i64,
    pub kind: CellKind,
    pub value: &'a [u8],
    /// Serialized tags, such as [`ttl_tag`](crate::ttl_tag) makes, one after the other. Usually empty.
    pub tags: &'a [u8],
}

impl<'a> Cell<'a> {
    /// HBase's order: row, family and qualifier ascending, then timestamp and kind descending.
    #[inline]
    pub fn cmp_key(&self, other: &Cell) -> Ordering {
        self.key().cmp(&other.key())
    }

    #[inline]
    pub(crate) fn key(&self) -> Key<'a> {
        let Self { row, family, qualifier, timestamp, kind, .. } = *self;
        Key { row, family, qualifier, timestamp, code: kind.code() }
    }
}

impl fmt::Debug for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {:?}", self.key(), Printable(self.value))?;
        if self.tags.is_empty() { Ok(()) } else { write!(f, " with tags {:?}", Printable(self.tags)) }
    }
}

/// Refuses a name that HBase does not allow for a column family.
pub fn check_family(family: &[u8]) -> Result<()> {
    let rule = if family.is_empty() || family.len() > MAX_FAMILY_LEN {
        "must have 1 to 127 bytes"
    } else if family.starts_with(b".") {
        "must not start with a period"
    } else if family.iter().any(|byte| byte.is_ascii_control() || b":/\\".contains(byte)) {
        "must not hold a control character, a colon, a slash or a backslash"
    } else if family == b"recovered.edits" {
        "is reserved"
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::InvalidCell, format_args!("the family name {:?} {rule}", Printable(family))))
}
