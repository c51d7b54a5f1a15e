//! Cells, and what HBase allows in them.
//!
//! A cell's tags are a run of: u16 length of type and payload, type byte, payload.

use std::cmp::Ordering;
use std::fmt;

use crate::cell_kind::CellKind;
use crate::error::{Error, ErrorKind, Result};
use crate::key::Key;
use crate::printable::Printable;
use crate::wire::Fields;

/// The longest row key that HBase can hold, in bytes.
pub const MAX_ROW_LEN: usize = i16::MAX as usize;
const MAX_FAMILY_LEN: usize = i8::MAX as usize;
/// The field is a u16, but one of HBase's readers takes it as signed.
const MAX_TAGS_LEN: usize = i16::MAX as usize;
const MOB_REFERENCE: u8 = 5;
const TTL: u8 = 8;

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
    /// Serialized tags, such as [`ttl_tag`] makes, one after the other. Usually empty.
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

/// The tag that makes a cell expire this long after its timestamp.
pub fn ttl_tag(milliseconds: i64) -> [u8; 11] {
    let mut tag = [0, 9, TTL, 0, 0, 0, 0, 0, 0, 0, 0];
    tag[3..].copy_from_slice(&milliseconds.to_be_bytes());
    tag
}

/// The milliseconds in the first TTL tag among a cell's tags.
///
/// ```
/// use hbulk_hfile::{ttl_of, ttl_tag};
///
/// assert_eq!(ttl_of(&[&[0, 2, 70, b'x'][..], &ttl_tag(5000)].concat()), Some(5000));
/// assert_eq!(ttl_of(&[0, 2, 70, b'x']), None);
/// ```
pub fn ttl_of(tags: &[u8]) -> Option<i64> {
    find_tag(tags, TTL)?.try_into().ok().map(i64::from_be_bytes)
}

/// Whether a cell with these tags holds the name of a MOB file in place of its value.
pub fn is_mob_pointer(tags: &[u8]) -> bool {
    find_tag(tags, MOB_REFERENCE).is_some()
}

/// The payload of the first tag of this type.
fn find_tag(tags: &[u8], wanted: u8) -> Option<&[u8]> {
    let mut fields = Fields(tags);
    while !fields.0.is_empty() {
        match fields.len16().and_then(|len| fields.bytes(len)).ok()? {
            [found, payload @ ..] if *found == wanted => return Some(payload),
            _ => {}
        }
    }
    None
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

/// Whether HBase can walk these tags.
pub(crate) fn tags_are_valid(tags: &[u8]) -> bool {
    let mut fields = Fields(tags);
    while !fields.0.is_empty() {
        if !fields.len16().and_then(|len| fields.bytes(len)).is_ok_and(|tag| !tag.is_empty()) {
            return false;
        }
    }
    tags.len() <= MAX_TAGS_LEN
}
