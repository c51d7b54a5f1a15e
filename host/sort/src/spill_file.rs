//! Sorted rows in a temporary file.
//!
//! Layout, little-endian:
//!
//! ```text
//! spill   = block*
//! block   = u32 length of the LZ4 data, u32 length of the rows, u32 count of rows, u32 CRC-32 of all else, LZ4 data
//! content = the rows, then an entry for each
//! ```

use std::sync::Arc;
use std::{fmt, io};

use hbulk_base::{Error, ErrorKind, Result, Setting};
use hbulk_fs::{Location, Scratch};
use lz4::block::CompressionMode;

use crate::block::{Block, Entry};

/// Twice as fast as LZ4's default, for a tenth more bytes.
const COMPRESSION: CompressionMode = CompressionMode::FAST(8);
const HEADER_LEN: usize = 16;
const MAX_INDEX_ENTRIES: usize = 4096;
const MAX_INDEX_KEY_LEN: usize = 256;

pub(crate) struct Spill {
    file: Box<dyn Scratch>,
    dir: Location,
    len: u64,
    /// The start of the first key, and the offset, of some evenly spaced blocks.
    index: Vec<(Vec<u8>, u64)>,
    pub(crate) first_key: Vec<u8>,
    pub(crate) last_key: Vec<u8>,
}

/// A block, and where the next one is.
type Fetched<'a> = (Arc<Block>, Option<(&'a Spill, u64)>);

impl Spill {
    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    /// The first block with a key that is not below `key`, which must not be above the last one.
    pub(crate) fn block_reaching(&self, key: &[u8]) -> Result<Fetched<'_>> {
        let below = self.index.partition_point(|(first, _)| **first < *shortened(key));
        let mut fetched = self.block_at(self.index[below.saturating_sub(1)].1)?;
        while let (true, Some((_, next))) = (fetched.0.last_key() < key, fetched.1) {
            fetched = self.block_at(next)?;
        }
        Ok(fetched)
    }

    pub(crate) fn block_at(&self, offset: u64) -> Result<Fetched<'_>> {
        let (block, next) = self.read(offset).map_err(|error| spill_error(&self.dir, error))?;
        Ok((Arc::new(block), (next < self.len).then_some((self, next))))
    }

    fn read(&self, offset: u64) -> io::Result<(Block, u64)> {
        let damaged = || io::Error::other("what was read back is not what was written");
        let mut header = [[0; 4]; 4];
        self.file.read_at(header.as_flattened_mut(), offset)?;
        let [packed_len, rows_len, count, sum] = header.map(|field| u32::from_le_bytes(field) as usize);
        let next =
            Some(offset + (HEADER_LEN + packed_len) as u64).filter(|&next| next <= self.len).ok_or_else(damaged)?;
        let mut packed = vec![0; packed_len];
        self.file.read_at(&mut packed, offset + HEADER_LEN as u64)?;
        if checksum(header[..3].as_flattened(), &packed) as usize != sum {
            return Err(damaged());
        }
        let mut bytes = lz4::block::decompress(&packed, Some((rows_len + count * Entry::ENCODED_LEN) as i32))?;
        let entries = bytes[rows_len..].as_chunks().0.iter().map(|entry| Entry::from_bytes(*entry)).collect();
        bytes.truncate(rows_len);
        Ok((Block { bytes, entries }, next))
    }
}

fn checksum(lengths: &[u8], packed: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(lengths);
    hasher.update(packed);
    hasher.finalize()
}

fn shortened(key: &[u8]) -> &[u8] {
    &key[..key.len().min(MAX_INDEX_KEY_LEN)]
}

pub fn spill_error(dir: &Location, cause: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot spill sorted cells to {dir}: {cause}"))
        .advise("pass {} with a directory that has room", Setting::SpillDir)
        .advise("or raise {}", Setting::Memory)
}

pub(crate) struct SpillWriter {
    spill: Spill,
    packed: Vec<u8>,
    blocks: u64,
    /// Every block whose number is a multiple of this is in the index.
    stride: u64,
}

impl SpillWriter {
    pub(crate) fn create(dir: &Location) -> Result<SpillWriter> {
        let file = dir.scratch().map_err(|error| spill_error(dir, error))?;
        let spill =
            Spill { file, dir: dir.clone(), len: 0, index: Vec::new(), first_key: Vec::new(), last_key: Vec::new() };
        Ok(SpillWriter { spill, packed: Vec::new(), blocks: 0, stride: 1 })
    }

    /// Blocks come in the order of their keys, and are used up.
    pub(crate) fn add(&mut self, block: &mut Block) -> Result<()> {
        self.index_block(block);
        self.write_block(block).map_err(|error| spill_error(&self.spill.dir, error))
    }

    pub(crate) fn finish(self) -> Spill {
        self.spill
    }

    fn index_block(&mut self, block: &Block) {
        let Spill { index, first_key, last_key, len, .. } = &mut self.spill;
        if self.blocks == 0 {
            block.first_key().clone_into(first_key);
        }
        block.last_key().clone_into(last_key);
        if self.blocks.is_multiple_of(self.stride) {
            index.push((shortened(block.first_key()).to_vec(), *len));
        }
        if index.len() > MAX_INDEX_ENTRIES {
            *index = index.drain(..).step_by(2).collect();
            self.stride *= 2;
        }
        self.blocks += 1;
    }

    fn write_block(&mut self, Block { bytes, entries }: &mut Block) -> io::Result<()> {
        let rows_len = bytes.len();
        let count = entries.len();
        entries.drain(..).for_each(|entry| bytes.extend_from_slice(&entry.to_bytes()));
        let room = HEADER_LEN + lz4::block::compress_bound(bytes.len())?;
        self.packed.resize(self.packed.len().max(room), 0);
        let (header, body) = self.packed.split_at_mut(HEADER_LEN);
        let packed_len = lz4::block::compress_to_buffer(bytes, Some(COMPRESSION), false, body)?;
        let lengths = [packed_len, rows_len, count].map(|field| (field as u32).to_le_bytes());
        let sum = checksum(lengths.as_flattened(), &body[..packed_len]);
        header.copy_from_slice([lengths[0], lengths[1], lengths[2], sum.to_le_bytes()].as_flattened());
        self.spill.len += (HEADER_LEN + packed_len) as u64;
        self.spill.file.append(&self.packed[..HEADER_LEN + packed_len])
    }
}
