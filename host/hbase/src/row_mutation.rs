//! The cells to write to one row, held as the cell-block bytes that will be sent.

use serde::{Deserialize, Serialize};

use crate::proto;

const PUT: u8 = 4;
const DELETES: [u8; 4] = [8, 10, 12, 14];
/// A wider row is sent in several parts, so that no request outgrows the server's limit.
const MAX_PART_BYTES: usize = 4 << 20;
/// How many parts back `push` looks for one to join, so that a row with many TTLs takes linear time.
const OPEN_PARTS: usize = 8;

/// When the server acknowledges a write, relative to its write-ahead log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Durability {
    /// The table's own setting.
    #[default]
    Table,
    /// No log: a crash loses what is not yet flushed, and replication never sees it.
    Skip,
    /// Before the log is written.
    Async,
    /// Once the DataNodes have the log.
    Sync,
    /// Once the log is on their disks.
    Fsync,
}

/// Puts and delete markers for one row, for [`Client::mutate`](crate::Client::mutate).
///
/// HBase takes puts apart from deletes, and one TTL at a time. Cells that agree in both are applied atomically, up to
/// 4 MiB; the row as a whole is not.
#[derive(Clone, Debug)]
pub struct RowMutation {
    pub(crate) row: Vec<u8>,
    pub(crate) parts: Vec<Part>,
    encoded_len: usize,
    /// The first reason why HBase could not store this row as given.
    flaw: Option<&'static str>,
}

/// One Put or Delete.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    deletes: bool,
    ttl: Option<i64>,
    cells: u32,
    pub block: Vec<u8>,
}

impl RowMutation {
    pub fn new(row: &[u8]) -> RowMutation {
        let flaw =
            (row.is_empty() || row.len() > i16::MAX as usize).then_some("a row key must be 1 to 32767 bytes long");
        RowMutation { row: row.into(), parts: Vec::new(), encoded_len: 0, flaw }
    }

    /// Adds a cell. `kind` is a type code, as in [`Cell`](crate::Cell), and `ttl` is in milliseconds.
    ///
    /// A cell that HBase cannot store makes `mutate` fail before it sends anything.
    pub fn push(&mut self, family: &[u8], qualifier: &[u8], timestamp: i64, kind: u8, ttl: Option<i64>, value: &[u8]) {
        let key_length = 2 + self.row.len() + 1 + family.len() + qualifier.len() + 8 + 1;
        let length = 8 + key_length + value.len();
        self.encoded_len += 4 + length;
        self.flaw = self.flaw.or(find_flaw(family, timestamp, kind, length));
        if self.flaw.is_some() {
            return;
        }
        let deletes = kind != PUT;
        let fits = |part: &Part| (part.deletes, part.ttl) == (deletes, ttl) && part.block.len() < MAX_PART_BYTES;
        let open = self.parts.len().saturating_sub(OPEN_PARTS)..self.parts.len();
        let index = open.rev().find(|&index| fits(&self.parts[index])).unwrap_or_else(|| {
            self.parts.push(Part { deletes, ttl, cells: 0, block: Vec::with_capacity(256) });
            self.parts.len() - 1
        });
        let Part { cells, block, .. } = &mut self.parts[index];
        *cells += 1;
        block.reserve(4 + length);
        for length in [length, key_length, value.len()] {
            block.extend_from_slice(&(length as u32).to_be_bytes());
        }
        block.extend_from_slice(&(self.row.len() as u16).to_be_bytes());
        block.extend_from_slice(&self.row);
        block.push(family.len() as u8);
        block.extend_from_slice(family);
        block.extend_from_slice(qualifier);
        block.extend_from_slice(&timestamp.to_be_bytes());
        block.push(kind);
        block.extend_from_slice(value);
    }

    pub fn row(&self) -> &[u8] {
        &self.row
    }

    /// How many bytes its cells take in a request.
    pub fn encoded_len(&self) -> usize {
        self.encoded_len
    }

    /// Whether it has no cell.
    pub fn is_empty(&self) -> bool {
        self.encoded_len == 0
    }

    pub(crate) fn flaw(&self) -> Option<&'static str> {
        self.flaw
    }
}

fn find_flaw(family: &[u8], timestamp: i64, kind: u8, length: usize) -> Option<&'static str> {
    if family.is_empty() || family.len() > i8::MAX as usize {
        Some("a family must be 1 to 127 bytes long")
    } else if timestamp < 0 {
        Some("a timestamp is negative, which would break scans of the table")
    } else if timestamp == i64::MAX {
        Some("the largest timestamp means \"now\" to the server, so a retry would add a version")
    } else if kind != PUT && !DELETES.contains(&kind) {
        Some("a cell is neither a put nor a delete marker")
    } else if length > i32::MAX as usize {
        Some("a cell is larger than 2 GiB")
    } else {
        None
    }
}

impl Part {
    pub fn to_proto(&self, row: &[u8], durability: Durability) -> proto::Mutation {
        let ttl = self.ttl.map(|ttl| proto::Pair { key: b"_ttl".into(), value: ttl.to_be_bytes().into() });
        proto::Mutation {
            row: row.into(),
            kind: if self.deletes { 3 } else { 2 },
            attributes: ttl.into_iter().collect(),
            durability: match durability {
                Durability::Table => 0,
                Durability::Skip => 1,
                Durability::Async => 2,
                Durability::Sync => 3,
                Durability::Fsync => 4,
            },
            cell_count: self.cells,
        }
    }
}
