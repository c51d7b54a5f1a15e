//! What is read when a file is opened:
//!
//! ```text
//! data root index, meta root index, file info, [general Bloom meta], [delete-family Bloom meta], trailer
//! ```

use std::io::{Read, Seek, SeekFrom};

use crate::block::{BlockKind, BlockReader};
use crate::bloom::Filter;
use crate::cell_format::CellFormat;
use crate::codec::Decompressor;
use crate::description::{Description, OwnedKey};
use crate::error::{Error, Result};
use crate::file_info::FileInfo;
use crate::index::IndexReader;
use crate::key::Key;
use crate::options::Bloom;
use crate::trailer::{TRAILER_LEN, Trailer, Version};

pub(crate) struct Outline {
    pub trailer: Trailer,
    pub trailer_offset: u64,
    pub index: IndexReader,
    pub info: FileInfo,
    pub info_offset: u64,
    pub format: CellFormat,
    pub bloom: Option<Filter>,
    pub delete_family_bloom: Option<Filter>,
    pub description: Description,
}

impl Outline {
    pub fn read<R: Read + Seek>(mut source: R) -> Result<(Self, BlockReader<R>)> {
        let size = source.seek(SeekFrom::End(0))?;
        let tail_offset = size.saturating_sub(TRAILER_LEN as u64);
        let mut tail = vec![0; (size - tail_offset) as usize];
        let read = source.seek(SeekFrom::Start(tail_offset)).and_then(|_| source.read_exact(&mut tail));
        read.map_err(|error| Error::from(error).at(tail_offset))?;
        let version = Version::of(&tail).map_err(|error| error.at(tail_offset))?;
        let trailer_offset = size - version.trailer_len() as u64;
        let in_trailer = |error: Error| error.at(trailer_offset);
        let trailer = Trailer::parse(&tail[tail.len() - version.trailer_len()..]).map_err(in_trailer)?;
        let compression = trailer.compression().map_err(in_trailer)?;

        let mut blocks = BlockReader::new(source, Decompressor::new(compression).map_err(in_trailer)?, trailer_offset);
        let (mut root_payload, mut payload) = (Vec::new(), Vec::new());
        let root = blocks.read_kind(BlockKind::RootIndex, trailer.root_index_offset, &mut root_payload)?;
        let info_offset = blocks.read_kind(BlockKind::RootIndex, root.end(), &mut payload)?.end();
        let mut offset = blocks.read_kind(BlockKind::FileInfo, info_offset, &mut payload)?.end();
        let info = FileInfo::parse(&payload).map_err(|error| error.at(info_offset))?;
        let format = info.cell_format().map_err(|error| error.at(info_offset))?;
        let index = IndexReader::new(&root_payload, trailer.root_index_entries, trailer.index_levels);
        let index = index.map_err(|error| error.at(root.offset))?;

        let (mut bloom, mut delete_family_bloom) = (None, None);
        while offset < trailer_offset {
            let frame = blocks.read(offset, &mut payload)?;
            match frame.kind {
                BlockKind::BloomMeta => {
                    bloom = Some(Filter::parse(info.bloom().unwrap_or(Bloom::None), &payload, offset)?)
                }
                BlockKind::DeleteBloomMeta => delete_family_bloom = Some(Filter::parse(Bloom::Row, &payload, offset)?),
                _ => {}
            }
            offset = frame.extent.end();
        }

        let key = |bytes: Option<&[u8]>, offset| match bytes.map(Key::parse).transpose() {
            Ok(key) if key.is_some() == (trailer.cells > 0) => Ok(key.map(OwnedKey::new)),
            Ok(_) => Err(in_trailer(Error::corrupt("the cell count does not fit the first and last keys"))),
            Err(error) => Err(error.at(offset)),
        };
        let description = Description {
            version: (version.major, version.minor),
            bytes: size,
            cells: trailer.cells,
            compression,
            zstd_framing: blocks.zstd_framing(),
            encoding: format.encoding,
            index_levels: index.levels(),
            first_key: key(index.first_key(), root.offset)?,
            last_key: key(info.last_key(), info_offset)?,
            time_range: info.time_range(),
            bloom: bloom.as_ref().map(|filter| filter.description),
            delete_family_bloom: delete_family_bloom.as_ref().map(|filter| filter.description),
            has_tags: format.tags,
            has_mvcc: format.mvcc,
            created_ms: info.created_ms(),
        };
        let outline =
            Self { trailer, trailer_offset, index, info, info_offset, format, bloom, delete_family_bloom, description };
        Ok((outline, blocks))
    }
}
