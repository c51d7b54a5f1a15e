//! The small files in which HBase describes a table or a snapshot. Each parser gives `None` for damaged bytes.
//!
//! ```text
//! .snapshotinfo, data.manifest   a message
//! .tableinfo, a reference        "PBUF", a message
//! .regioninfo                    "PBUF", a varint length, a message
//! a tracker's list               i32 length, a message, i32 CRC-32
//! ```

use bytes::Bytes;
use prost::Message;

use crate::{Rows, TableDescriptor, TableName, proto};

const MAGIC: &[u8] = b"PBUF";

pub struct SnapshotInfo {
    pub table: TableName,
    /// 2 has one `data.manifest`. The earlier ones have a directory for each region.
    pub layout: i32,
    pub taken_ms: Option<i64>,
}

pub struct SnapshotContent {
    pub table: TableDescriptor,
    pub regions: Vec<(RegionInfo, Vec<ListedFile>)>,
}

#[derive(Clone)]
pub struct RegionInfo {
    /// When it was made, in milliseconds. A region's is above those of its parents.
    pub id: u64,
    pub rows: Rows,
    /// It was split or merged, or is a replica, so that others hold its rows.
    pub is_superseded: bool,
}

pub struct ListedFile {
    pub family: Vec<u8>,
    pub name: String,
    pub half: Option<Half>,
}

/// The part of another region's file for which a reference stands.
#[derive(Clone)]
pub enum Half {
    Below(Vec<u8>),
    From(Vec<u8>),
}

pub struct TrackedFiles {
    pub written_ms: u64,
    pub names: Vec<String>,
}

/// One cell of a row that Export wrote.
pub struct ExportedCell {
    pub row: Bytes,
    pub family: Bytes,
    pub qualifier: Bytes,
    pub timestamp: i64,
    /// HBase's type code.
    pub kind: u32,
    pub value: Bytes,
    pub tags: Bytes,
}

pub fn snapshot_info(bytes: &[u8]) -> Option<SnapshotInfo> {
    let info = proto::SnapshotInfo::decode(bytes).ok()?;
    Some(SnapshotInfo { table: info.table().parse().ok()?, layout: info.layout(), taken_ms: info.taken_ms })
}

pub fn snapshot_content(bytes: &[u8]) -> Option<SnapshotContent> {
    let content = proto::SnapshotContent::decode(bytes).ok()?;
    let mut regions = Vec::new();
    for region in content.regions {
        let mut files = Vec::new();
        for store in region.stores {
            for file in store.files {
                let half = match file.half {
                    Some(half) => Some(half_of(&half)?),
                    None => None,
                };
                files.push(ListedFile { family: store.family.clone(), name: file.name, half });
            }
        }
        regions.push((region_of(region.info), files));
    }
    Some(SnapshotContent { table: descriptor_of(content.schema)?, regions })
}

pub fn table_info(bytes: &[u8]) -> Option<TableDescriptor> {
    descriptor_of(proto::TableSchema::decode(bytes.strip_prefix(MAGIC)?).ok()?)
}

pub fn region_info(bytes: &[u8]) -> Option<RegionInfo> {
    proto::RegionInfo::decode_length_delimited(bytes.strip_prefix(MAGIC)?).ok().map(region_of)
}

pub fn reference(bytes: &[u8]) -> Option<Half> {
    half_of(&proto::HalfFile::decode(bytes.strip_prefix(MAGIC)?).ok()?)
}

pub fn tracked_files(bytes: &[u8]) -> Option<TrackedFiles> {
    let (len, rest) = bytes.split_first_chunk()?;
    let (message, rest) = rest.split_at_checked(u32::from_be_bytes(*len) as usize)?;
    if crc32fast::hash(message).to_be_bytes() != *rest.first_chunk()? {
        return None;
    }
    let list = proto::TrackedFiles::decode(message).ok()?;
    Some(TrackedFiles { written_ms: list.written_ms, names: list.files.into_iter().map(|file| file.name).collect() })
}

/// The names of the files that a compaction has replaced, from the file info of its output.
pub fn compacted_files(bytes: &[u8]) -> Option<Vec<String>> {
    let names = proto::CompactedFiles::decode(bytes.strip_prefix(MAGIC)?).ok()?.names;
    names.into_iter().map(|name| String::from_utf8(name).ok()).collect()
}

pub fn exported_row(bytes: Bytes) -> Option<Vec<ExportedCell>> {
    let cell = |cell: proto::exported_row::Cell| ExportedCell {
        timestamp: cell.timestamp() as i64,
        kind: cell.kind(),
        row: cell.row.unwrap_or_default(),
        family: cell.family.unwrap_or_default(),
        qualifier: cell.qualifier.unwrap_or_default(),
        value: cell.value.unwrap_or_default(),
        tags: cell.tags.unwrap_or_default(),
    };
    Some(proto::ExportedRow::decode_length_delimited(bytes).ok()?.cells.into_iter().map(cell).collect())
}

fn descriptor_of(schema: proto::TableSchema) -> Option<TableDescriptor> {
    let proto::TableName { namespace, qualifier } = &schema.name;
    let name = format!("{}:{}", str::from_utf8(namespace).ok()?, str::from_utf8(qualifier).ok()?);
    Some(TableDescriptor::from_proto(name.parse().ok()?, schema))
}

fn region_of(info: proto::RegionInfo) -> RegionInfo {
    RegionInfo {
        id: info.id(),
        is_superseded: (info.offline() && info.split()) || info.replica() != 0,
        rows: Rows { start: info.start.unwrap_or_default(), stop: info.end.unwrap_or_default() },
    }
}

/// The split key is that of a cell which sorts before all of its row.
fn half_of(half: &proto::HalfFile) -> Option<Half> {
    let (len, rest) = half.split_key.split_first_chunk()?;
    let row = rest.get(..u16::from_be_bytes(*len).into())?.to_vec();
    Some(if half.is_lower == 0 { Half::From(row) } else { Half::Below(row) })
}
