//! A run: the cells of one batch, sorted.
//!
//! Layout, little-endian, with `bytes` as a varint length and then that many bytes:
//!
//! ```text
//! run   = row*
//! row   = u32 length of the cells, u32 record, u16 key length, key, cell+
//! cell  = u8 flags, varint column, [bytes qualifier], [i64 timestamp], [i64 ttl], bytes value
//! flags = bits 0-1 the operation; 4, 8 and 16 mark the qualifier, the timestamp and the ttl
//! ```
//!
//! Cells are in HBase's order, and equal ones in record order. A row holds cells of one record that rise strictly, so
//! a key repeats where records interleave or a record repeats a cell. `column` indexes the plan's columns, or the
//! families if a qualifier follows. A timestamp holds until the row ends; before the first, the job's holds.

use std::cmp::{Ordering, Reverse};

use crate::{append, append_start, compare, varint};

const HAS_QUALIFIER: u8 = 4;
const HAS_TIMESTAMP: u8 = 8;
const HAS_TTL: u8 = 16;
const OP_BITS: u8 = 3;

/// The bytes of a row before its key.
pub const ROW_HEADER_LEN: usize = 10;

/// What a cell does. HBase sorts cells of one column and timestamp in the reverse of this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Put,
    /// Deletes the version with exactly this timestamp.
    DeleteVersion,
    /// Deletes the column's versions up to this timestamp.
    DeleteColumn,
    /// Deletes the family's cells up to this timestamp. Its qualifier is empty.
    DeleteFamily,
}

/// A column that a mapper declared in its plan.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlannedColumn {
    pub family: u32,
    pub qualifier: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column<'a> {
    Planned(u32),
    Named { family: u32, qualifier: &'a [u8] },
}

impl<'a> Column<'a> {
    /// The family and qualifier, or `None` if the plan has no such column.
    #[inline]
    pub fn resolve(self, plan: &'a [PlannedColumn]) -> Option<(u32, &'a [u8])> {
        match self {
            Column::Planned(index) => plan.get(index as usize).map(|column| (column.family, &*column.qualifier)),
            Column::Named { family, qualifier } => Some((family, qualifier)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    pub op: Op,
    pub column: Column<'a>,
    pub timestamp: i64,
    /// Milliseconds from the timestamp.
    pub ttl: Option<i64>,
    pub value: &'a [u8],
}

/// A cell's place within its row. These sort as HBase sorts cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    pub family: u32,
    pub qualifier: &'a [u8],
    pub timestamp: Reverse<i64>,
    pub op: Reverse<Op>,
}

impl Ord for Place<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let columns = self.family.cmp(&other.family).then_with(|| compare(self.qualifier, other.qualifier));
        columns.then_with(|| (self.timestamp, self.op).cmp(&(other.timestamp, other.op)))
    }
}

impl PartialOrd for Place<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn place(&self, plan: &'a [PlannedColumn]) -> Option<Place<'a>> {
        let (family, qualifier) = self.column.resolve(plan)?;
        Some(Place { family, qualifier, timestamp: Reverse(self.timestamp), op: Reverse(self.op) })
    }

    /// Takes a cell from the front of `bytes`. `timestamp` is the one that holds so far in the row.
    #[inline(always)]
    pub fn read(bytes: &mut &'a [u8], mut timestamp: i64) -> Option<Cell<'a>> {
        let &flags = bytes.split_off_first()?;
        let index = varint::read(bytes)?;
        let (mut op, mut column, mut ttl) = (Op::Put, Column::Planned(index), None);
        if flags != 0 {
            if flags & !(OP_BITS | HAS_QUALIFIER | HAS_TIMESTAMP | HAS_TTL) != 0 {
                return None;
            }
            op = [Op::Put, Op::DeleteVersion, Op::DeleteColumn, Op::DeleteFamily][usize::from(flags & OP_BITS)];
            if flags & HAS_QUALIFIER != 0 {
                column = Column::Named { family: index, qualifier: read_bytes(bytes)? };
            }
            if flags & HAS_TIMESTAMP != 0 {
                timestamp = i64::from_le_bytes(read_array(bytes)?);
            }
            if flags & HAS_TTL != 0 {
                ttl = Some(i64::from_le_bytes(read_array(bytes)?));
            }
        }
        Some(Cell { op, column, timestamp, ttl, value: read_bytes(bytes)? })
    }
}

/// Takes the start of a bare cell: a put of a planned column, with no timestamp or ttl of its own. Most cells are.
///
/// Gives the column and the length of the value, which `bytes` then start with. For any other cell they stay as they are.
#[inline(always)]
pub fn read_bare(bytes: &mut &[u8]) -> Option<(u32, usize)> {
    match **bytes {
        [0, column @ ..0x80, len @ ..0x80, ref rest @ ..] => {
            *bytes = rest;
            Some((column.into(), len.into()))
        }
        [0, ref rest @ ..] => {
            let mut rest = rest;
            let column = varint::read(&mut rest)?;
            let len = varint::read(&mut rest)?;
            *bytes = rest;
            Some((column, len as usize))
        }
        _ => None,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The record's index in its batch.
    pub record: u32,
    pub key: &'a [u8],
    pub cells: &'a [u8],
}

impl<'a> Row<'a> {
    /// Takes a row from the front of `bytes`.
    #[inline(always)]
    pub fn read(bytes: &mut &'a [u8]) -> Option<Row<'a>> {
        let [c0, c1, c2, c3, r0, r1, r2, r3, k0, k1] = read_array(bytes)?;
        let key = bytes.split_off(..usize::from(u16::from_le_bytes([k0, k1])))?;
        let cells = bytes.split_off(..u32::from_le_bytes([c0, c1, c2, c3]) as usize)?;
        Some(Row { record: u32::from_le_bytes([r0, r1, r2, r3]), key, cells })
    }

    pub fn encoded_len(&self) -> usize {
        ROW_HEADER_LEN + self.key.len() + self.cells.len()
    }
}

/// Adds a bare cell whose value is the first `len` of `bytes`, if it is short. Returns whether it was.
///
/// Copying more than the value spares a branch on its length.
#[inline(always)]
pub fn push_short_bare(out: &mut Vec<u8>, column: u32, bytes: &[u8], len: usize) -> bool {
    const SHORT: usize = 32;
    let Some(value) = bytes.first_chunk::<SHORT>().filter(|_| len <= SHORT) else { return false };
    let (head, head_len) = match column {
        ..0x80 => (column << 8 | (len as u32) << 16, 3),
        0x80..0x4000 => ((column | 0x80) << 8 & 0xFF00 | column >> 7 << 16 | (len as u32) << 24, 4),
        _ => return false,
    };
    append_start(out, &head.to_le_bytes(), head_len);
    append_start(out, value, len);
    true
}

/// A row that is being appended to a buffer. It is malformed until [`OpenRow::close`].
#[derive(Debug)]
#[must_use]
pub struct OpenRow {
    start: usize,
    cells_start: usize,
    timestamp: i64,
}

impl OpenRow {
    /// `key` must be at most [`crate::MAX_KEY_LEN`] bytes. `timestamp` is the job's.
    #[inline(always)]
    pub fn new(out: &mut Vec<u8>, record: u32, key: &[u8], timestamp: i64) -> OpenRow {
        let start = out.len();
        append_start(out, &(u128::from(record) << 32 | (key.len() as u128) << 64).to_le_bytes(), ROW_HEADER_LEN);
        append(out, key);
        OpenRow { start, cells_start: out.len(), timestamp }
    }

    #[inline(always)]
    pub fn push(&mut self, out: &mut Vec<u8>, cell: &Cell) {
        let (index, qualifier) = match cell.column {
            Column::Planned(index) => (index, None),
            Column::Named { family, qualifier } => (family, Some(qualifier)),
        };
        let timestamp = (cell.timestamp != self.timestamp).then_some(cell.timestamp);
        self.timestamp = cell.timestamp;
        let flags = cell.op as u8
            | qualifier.map_or(0, |_| HAS_QUALIFIER)
            | timestamp.map_or(0, |_| HAS_TIMESTAMP)
            | cell.ttl.map_or(0, |_| HAS_TTL);
        if flags == 0 && index < 0x80 && cell.value.len() < 0x80 {
            append_start(out, &(index << 8 | (cell.value.len() as u32) << 16).to_le_bytes(), 3);
            append(out, cell.value);
            return;
        }
        out.push(flags);
        varint::write(out, index);
        if let Some(qualifier) = qualifier {
            write_bytes(out, qualifier);
        }
        if let Some(timestamp) = timestamp {
            append_start(out, &timestamp.to_le_bytes(), 8);
        }
        if let Some(ttl) = cell.ttl {
            append_start(out, &ttl.to_le_bytes(), 8);
        }
        write_bytes(out, cell.value);
    }

    /// Whether a bare cell would get this timestamp.
    #[inline]
    pub fn holds(&self, timestamp: i64) -> bool {
        self.timestamp == timestamp
    }

    /// Returns where the row starts, or removes it again if it has no cell.
    #[inline]
    pub fn close(self, out: &mut Vec<u8>) -> Option<usize> {
        let cells_len = (out.len() - self.cells_start) as u32;
        if cells_len == 0 {
            out.truncate(self.start);
            return None;
        }
        out[self.start..self.start + 4].copy_from_slice(&cells_len.to_le_bytes());
        Some(self.start)
    }
}

#[inline]
fn read_array<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*head)
}

#[inline(always)]
fn read_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = varint::read(bytes)?;
    bytes.split_off(..len as usize)
}

fn write_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    varint::write(out, bytes.len() as u32);
    append(out, bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROW: &[u8] = b"\x1E\0\0\0\x07\0\0\0\x02\0k1\
        \0\x03\x01v\
        \x1C\x01\x01q\x05\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0\x02ab\
        \x02\x04\0";

    const CELLS: [Cell; 3] = [
        Cell { op: Op::Put, column: Column::Planned(3), timestamp: 1000, ttl: None, value: b"v" },
        Cell {
            op: Op::Put,
            column: Column::Named { family: 1, qualifier: b"q" },
            timestamp: 5,
            ttl: Some(9),
            value: b"ab",
        },
        Cell { op: Op::DeleteColumn, column: Column::Planned(4), timestamp: 5, ttl: None, value: b"" },
    ];

    #[test]
    fn a_row_is_written_as_documented() {
        let mut out = Vec::new();
        let mut row = OpenRow::new(&mut out, 7, b"k1", 1000);
        CELLS.iter().for_each(|cell| row.push(&mut out, cell));
        assert_eq!(row.close(&mut out), Some(0));
        assert_eq!(out, ROW);
    }

    #[test]
    fn a_row_is_read_as_documented() {
        let mut row = Row::read(&mut &*ROW).unwrap();
        assert_eq!((row.record, row.key, row.encoded_len()), (7, &b"k1"[..], ROW.len()));
        let mut timestamp = 1000;
        for expected in CELLS {
            assert_eq!(Cell::read(&mut row.cells, timestamp), Some(expected));
            timestamp = expected.timestamp;
        }
        assert!(row.cells.is_empty());
    }

    #[test]
    fn every_truncation_is_malformed() {
        assert!((0..ROW.len()).all(|len| Row::read(&mut &ROW[..len]).is_none()));
    }
}
