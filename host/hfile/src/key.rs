//! The key of a cell or of an index entry.
//!
//! Layout: u16 row length, row, u8 family length, family, qualifier, i64 timestamp, type byte.
//! These bytes do not sort as the keys do.

use std::cmp::Ordering;
use std::fmt;

use crate::cell_kind::CellKind;
use crate::error::Result;
use crate::printable::Printable;
use crate::wire::Fields;

/// The timestamp and the type byte.
pub(crate) const SUFFIX_LEN: usize = 9;
/// The type that sorts before all real ones.
const FIRST_CODE: u8 = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key<'a> {
    pub row: &'a [u8],
    pub family: &'a [u8],
    pub qualifier: &'a [u8],
    pub timestamp: i64,
    pub code: u8,
}

impl<'a> Key<'a> {
    /// Sorts before every cell of the row, and after every cell of lower rows.
    pub fn first_on_row(row: &'a [u8]) -> Self {
        Self { row, family: b"", qualifier: b"", timestamp: i64::MAX, code: FIRST_CODE }
    }

    #[inline(always)]
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut fields = Fields(bytes);
        let row = fields.len16().and_then(|len| fields.bytes(len))?;
        let family = fields.u8().and_then(|len| fields.bytes(len.into()))?;
        let qualifier = fields.bytes(fields.0.len().saturating_sub(SUFFIX_LEN))?;
        Ok(Self { row, family, qualifier, timestamp: fields.u64()? as i64, code: fields.u8()? })
    }

    #[inline]
    pub fn len(&self) -> usize {
        2 + self.row.len() + 1 + self.family.len() + self.qualifier.len() + SUFFIX_LEN
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len());
        self.put(&mut bytes);
        bytes
    }

    #[inline]
    pub fn put(&self, out: &mut Vec<u8>) {
        out.extend((self.row.len() as u16).to_be_bytes());
        out.extend_from_slice(self.row);
        out.push(self.family.len() as u8);
        out.extend_from_slice(self.family);
        out.extend_from_slice(self.qualifier);
        out.extend(self.timestamp.to_be_bytes());
        out.push(self.code);
    }

    /// A short key above `self` and not above `next`, a higher key of the same family.
    pub fn separator(&self, next: &Key) -> Vec<u8> {
        if self.row != next.row {
            Key::first_on_row(&between(self.row, next.row)).to_bytes()
        } else if self.qualifier != next.qualifier {
            let qualifier = &between(self.qualifier, next.qualifier);
            Key { family: next.family, qualifier, ..Key::first_on_row(next.row) }.to_bytes()
        } else {
            next.to_bytes()
        }
    }
}

/// The shortest bytes above `low` and not above `high`.
fn between(low: &[u8], high: &[u8]) -> Vec<u8> {
    let shared = low.iter().zip(high).take_while(|(a, b)| a == b).count();
    [&low[..shared], &[low.get(shared).map_or(0, |byte| byte.saturating_add(1))]].concat()
}

impl Ord for Key<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.row, self.family, self.qualifier)
            .cmp(&(other.row, other.family, other.qualifier))
            .then((other.timestamp, other.code).cmp(&(self.timestamp, self.code)))
    }
}

impl PartialOrd for Key<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// As HBase logs a key: `row/family:qualifier/timestamp/type`.
impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [row, family, qualifier] = [self.row, self.family, self.qualifier].map(Printable);
        write!(f, "{row}/{family}:{qualifier}/{}/", self.timestamp)?;
        match CellKind::from_code(self.code) {
            Some(kind) => kind.fmt(f),
            None => self.code.fmt(f),
        }
    }
}
