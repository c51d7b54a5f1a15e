//! The file info: named values that describe the whole file.
//!
//! Layout: `PBUF`, then a length-delimited protobuf message with the pairs, sorted by name.
//!
//! HBase trusts these values. It skips a file by its last key and time range, may drop it as expired, and ignores
//! family delete markers or tags that are not counted here.

use std::collections::BTreeMap;

use prost::Message;

use self::names::*;
use crate::bloom;
use crate::cell::Cell;
use crate::cell_format::CellFormat;
use crate::cell_kind::CellKind;
use crate::data::Added;
use crate::error::{Error, Result};
use crate::key::Key;
use crate::options::{Bloom, Encoding};
use crate::printable::Printable;
use crate::writer_options::WriterOptions;

const MAGIC: &[u8] = b"PBUF";

pub(crate) mod names {
    pub const LAST_KEY: &str = "hfile.LASTKEY";
    pub const AVERAGE_KEY_LEN: &str = "hfile.AVG_KEY_LEN";
    pub const AVERAGE_VALUE_LEN: &str = "hfile.AVG_VALUE_LEN";
    pub const CREATE_TIME: &str = "hfile.CREATE_TIME_TS";
    pub const MAX_TAGS_LEN: &str = "hfile.MAX_TAGS_LEN";
    pub const TAGS_COMPRESSED: &str = "hfile.TAGS_COMPRESSED";
    pub const KEY_VALUE_VERSION: &str = "KEY_VALUE_VERSION";
    pub const MAX_MVCC: &str = "MAX_MEMSTORE_TS_KEY";
    pub const ENCODING: &str = "DATA_BLOCK_ENCODING";
    pub const INDEX_ENCODING: &str = "INDEX_BLOCK_ENCODING";
    pub const TIME_RANGE: &str = "TIMERANGE";
    pub const EARLIEST_PUT: &str = "EARLIEST_PUT_TS";
    pub const FAMILY_DELETES: &str = "DELETE_FAMILY_COUNT";
    pub const BLOOM_TYPE: &str = "BLOOM_FILTER_TYPE";
    pub const BLOOM_PARAM: &str = "BLOOM_FILTER_PARAM";
    pub const LAST_BLOOM_KEY: &str = "LAST_BLOOM_KEY";
}

/// The `KEY_VALUE_VERSION` of cells that end in an mvcc number.
const WITH_MVCC: [u8; 4] = 1u32.to_be_bytes();
const FALSE: [u8; 1] = [0];
const TRUE: [u8; 1] = [0xFF];

#[derive(Message)]
struct Pairs {
    #[prost(message, repeated, tag = "1")]
    pairs: Vec<Pair>,
}

#[derive(Message)]
struct Pair {
    #[prost(bytes = "vec", required, tag = "1")]
    name: Vec<u8>,
    #[prost(bytes = "vec", required, tag = "2")]
    value: Vec<u8>,
}

/// The form of a time range that HBase 2.0 and 2.1 write.
#[derive(Message)]
struct TimeRange {
    #[prost(int64, required, tag = "1")]
    from: i64,
    #[prost(int64, required, tag = "2")]
    to: i64,
}

/// What the file info has to state about the cells.
pub(crate) struct Statistics {
    pub cells: u64,
    key_bytes: u64,
    value_bytes: u64,
    pub max_tags_len: usize,
    pub min_timestamp: i64,
    pub max_timestamp: i64,
    pub earliest_put: i64,
    pub family_deletes: u64,
}

impl Statistics {
    pub fn new() -> Self {
        Self {
            cells: 0,
            key_bytes: 0,
            value_bytes: 0,
            max_tags_len: 0,
            min_timestamp: i64::MAX,
            max_timestamp: i64::MIN,
            earliest_put: i64::MAX,
            family_deletes: 0,
        }
    }

    /// They have the timestamp of a put that was added before.
    #[inline]
    pub fn add_columns(&mut self, added: Added) {
        self.cells += added.cells as u64;
        self.key_bytes += added.key_bytes as u64;
        self.value_bytes += added.value_bytes as u64;
    }

    #[inline]
    pub fn add(&mut self, cell: &Cell) {
        self.cells += 1;
        self.key_bytes += cell.key().len() as u64;
        self.value_bytes += cell.value.len() as u64;
        self.max_tags_len = self.max_tags_len.max(cell.tags.len());
        self.min_timestamp = self.min_timestamp.min(cell.timestamp);
        self.max_timestamp = self.max_timestamp.max(cell.timestamp);
        if cell.kind == CellKind::Put {
            self.earliest_put = self.earliest_put.min(cell.timestamp);
            return;
        }
        // These two hide all earlier versions, so a read of any earlier time must see the file.
        if matches!(cell.kind, CellKind::DeleteColumn | CellKind::DeleteFamily) {
            self.min_timestamp = self.min_timestamp.min(0);
        }
        self.family_deletes += u64::from(cell.kind.deletes_in_family());
    }
}

#[derive(Default)]
pub(crate) struct FileInfo(BTreeMap<Vec<u8>, Vec<u8>>);

impl FileInfo {
    pub fn describe(options: &WriterOptions, seen: &Statistics, last_key: Option<Key>) -> Self {
        let mut info = Self::default();
        let average = |bytes: u64| (bytes.checked_div(seen.cells).unwrap_or(0) as u32).to_be_bytes();
        info.set(AVERAGE_KEY_LEN, average(seen.key_bytes));
        info.set(AVERAGE_VALUE_LEN, average(seen.value_bytes));
        info.set(CREATE_TIME, options.created_ms.to_be_bytes());
        info.set(TIME_RANGE, [seen.min_timestamp, seen.max_timestamp.max(-1)].map(i64::to_be_bytes).concat());
        info.set(EARLIEST_PUT, seen.earliest_put.to_be_bytes());
        info.set(FAMILY_DELETES, seen.family_deletes.to_be_bytes());
        info.set("BULKLOAD_TIMESTAMP", options.created_ms.to_be_bytes());
        info.set("BULKLOAD_SOURCE_TASK", "hbulk");
        info.set("MAJOR_COMPACTION_KEY", TRUE);
        info.set("EXCLUDE_FROM_MINOR_COMPACTION", FALSE);
        if options.encoding != Encoding::None {
            info.set(ENCODING, options.encoding.to_string());
        }
        if options.tags {
            info.set(MAX_TAGS_LEN, (seen.max_tags_len as u32).to_be_bytes());
            info.set(TAGS_COMPRESSED, FALSE);
        }
        if options.mvcc {
            info.set(KEY_VALUE_VERSION, WITH_MVCC);
            info.set(MAX_MVCC, 0u64.to_be_bytes());
        }
        if let Some(key) = last_key {
            info.set(LAST_KEY, key.to_bytes());
            if options.bloom != Bloom::None {
                info.set(BLOOM_TYPE, options.bloom.to_string());
                info.set(LAST_BLOOM_KEY, bloom::key_of(options.bloom, &key, &mut Vec::new()));
            }
            if let Bloom::RowPrefix(len) = options.bloom {
                info.set(BLOOM_PARAM, u32::from(len).to_be_bytes());
            }
        }
        info
    }

    fn set(&mut self, name: &str, value: impl Into<Vec<u8>>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn into_payload(self) -> Vec<u8> {
        let pairs = self.0.into_iter().map(|(name, value)| Pair { name, value }).collect();
        [MAGIC, &Pairs { pairs }.encode_length_delimited_to_vec()].concat()
    }

    pub fn parse(payload: &[u8]) -> Result<Self> {
        let message = payload.strip_prefix(MAGIC).and_then(|rest| Pairs::decode_length_delimited(rest).ok());
        let message = message.ok_or_else(|| Error::corrupt("the file info does not parse"))?;
        Ok(Self(message.pairs.into_iter().map(|pair| (pair.name, pair.value)).collect()))
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name.as_bytes()).map(Vec::as_slice)
    }

    fn array<const N: usize>(&self, name: &str) -> Option<[u8; N]> {
        self.get(name)?.try_into().ok()
    }

    pub fn last_key(&self) -> Option<&[u8]> {
        self.get(LAST_KEY)
    }

    /// HBase records 0 if it was not told the time.
    pub fn created_ms(&self) -> Option<i64> {
        self.array(CREATE_TIME).map(i64::from_be_bytes).filter(|&time| time != 0)
    }

    /// Two i64s, which HBase 1 pads with zeros, or else a protobuf message.
    pub fn time_range(&self) -> Option<(i64, i64)> {
        let bytes = self.get(TIME_RANGE)?;
        match (bytes.strip_prefix(MAGIC), bytes.as_chunks().0) {
            (Some(message), _) => TimeRange::decode(message).ok().map(|range| (range.from, range.to)),
            (None, &[from, to, ..]) => Some((i64::from_be_bytes(from), i64::from_be_bytes(to))),
            _ => None,
        }
    }

    /// Fails on an encoding that we lack.
    pub fn cell_format(&self) -> Result<CellFormat> {
        let [name, index_name] = [ENCODING, INDEX_ENCODING].map(|name| Printable(self.get(name).unwrap_or(b"NONE")));
        if index_name.0 != b"NONE" {
            return Err(Error::unsupported(format_args!("the {index_name} index block encoding")));
        }
        let encoding = name.to_string().parse();
        let encoding = encoding.map_err(|_| Error::unsupported(format_args!("the {name} data block encoding")))?;
        let (tags, mvcc) = (self.get(MAX_TAGS_LEN).is_some(), self.array(KEY_VALUE_VERSION) == Some(WITH_MVCC));
        let mut format = CellFormat { encoding, tags, compressed_tags: false, mvcc };
        // HBase sets it for the other encodings too, whose tags are plain.
        format.compressed_tags = format.is_delta() && self.array(TAGS_COMPRESSED).is_some_and(|flag| flag != FALSE);
        Ok(format)
    }

    /// `None` for a type that HBase does not know, or a prefix with no usable length.
    pub fn bloom(&self) -> Option<Bloom> {
        let Some(name) = self.get(BLOOM_TYPE) else { return Some(Bloom::None) };
        let prefix = self.array(BLOOM_PARAM).and_then(|len| i16::try_from(i32::from_be_bytes(len)).ok());
        let prefix = prefix.filter(|&len| len > 0).map(|len| Bloom::RowPrefix(len as u16));
        [Bloom::None, Bloom::Row, Bloom::RowCol]
            .into_iter()
            .chain(prefix)
            .find(|bloom| bloom.to_string().as_bytes() == name)
    }
}
