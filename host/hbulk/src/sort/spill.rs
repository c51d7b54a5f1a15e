//! Runs merged into a temporary file. It has no name, so it is private and goes with the process.
//!
//! Layout, little-endian:
//!
//! ```text
//! spill   = block*
//! block   = u32 length of the LZ4 data, u32 length of the rows, u32 count of rows, u32 CRC-32 of all else, LZ4 data
//! content = the rows, then an entry for each
//! ```

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lz4::block::CompressionMode;

use super::block::{Block, Entry};
use super::cursor::{Context, Run};
use super::merge::KeyRange;
use super::pack::pack;
use crate::{Error, ErrorKind, Monitor, Result};

/// Twice as fast as LZ4's default, for a tenth more bytes.
const COMPRESSION: CompressionMode = CompressionMode::FAST(8);
const HEADER_LEN: usize = 16;
const MAX_INDEX_ENTRIES: usize = 4096;
const MAX_INDEX_KEY_LEN: usize = 256;

pub(super) struct Spill {
    file: File,
    dir: PathBuf,
    len: u64,
    /// The start of the first key, and the offset, of some evenly spaced blocks.
    index: Vec<(Vec<u8>, u64)>,
    pub(super) first_key: Vec<u8>,
    pub(super) last_key: Vec<u8>,
}

/// A block, and where the next one is.
type Fetched<'a> = (Arc<Block>, Option<(&'a Spill, u64)>);

impl Spill {
    pub(super) fn write(
        runs: &[Run],
        context: &Context,
        dir: &Path,
        block_bytes: usize,
        monitor: &Monitor,
    ) -> Result<Spill> {
        let file = tempfile::tempfile_in(dir).map_err(|error| failed(dir, error))?;
        let spill =
            Spill { file, dir: dir.into(), len: 0, index: Vec::new(), first_key: Vec::new(), last_key: Vec::new() };
        let mut writer = Writer { spill, packed: Vec::new(), blocks: 0, stride: 1 };
        pack(runs, context, KeyRange::ALL, block_bytes, |block| {
            monitor.check_cancelled()?;
            writer.index_block(block);
            writer.write_block(block).map_err(|error| failed(dir, error))
        })?;
        Ok(writer.spill)
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    /// The first block with a key that is not below `key`, which must not be above the last one.
    pub(super) fn block_reaching(&self, key: &[u8]) -> Result<Fetched<'_>> {
        let below = self.index.partition_point(|(first, _)| **first < *shortened(key));
        let mut fetched = self.block_at(self.index[below.saturating_sub(1)].1)?;
        while let (true, Some((_, next))) = (fetched.0.last_key() < key, fetched.1) {
            fetched = self.block_at(next)?;
        }
        Ok(fetched)
    }

    pub(super) fn block_at(&self, offset: u64) -> Result<Fetched<'_>> {
        let (block, next) = self.read(offset).map_err(|error| failed(&self.dir, error))?;
        Ok((Arc::new(block), (next < self.len).then_some((self, next))))
    }

    fn read(&self, offset: u64) -> io::Result<(Block, u64)> {
        let damaged = || io::Error::other("what was read back is not what was written");
        let mut header = [[0; 4]; 4];
        self.file.read_exact_at(header.as_flattened_mut(), offset)?;
        let [packed_len, rows_len, count, sum] = header.map(|field| u32::from_le_bytes(field) as usize);
        let next =
            Some(offset + (HEADER_LEN + packed_len) as u64).filter(|&next| next <= self.len).ok_or_else(damaged)?;
        let mut packed = vec![0; packed_len];
        self.file.read_exact_at(&mut packed, offset + HEADER_LEN as u64)?;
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

fn failed(dir: &Path, error: io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot spill sorted cells to {}: {error}", dir.display()))
        .help("pass --spill-dir with a directory that has room, or raise --memory")
}

struct Writer {
    spill: Spill,
    packed: Vec<u8>,
    blocks: u64,
    /// Every block whose number is a multiple of this is in the index.
    stride: u64,
}

impl Writer {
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
        let (rows_len, count) = (bytes.len(), entries.len());
        entries.drain(..).for_each(|entry| bytes.extend_from_slice(&entry.to_bytes()));
        let room = HEADER_LEN + lz4::block::compress_bound(bytes.len())?;
        self.packed.resize(self.packed.len().max(room), 0);
        let (header, body) = self.packed.split_at_mut(HEADER_LEN);
        let packed_len = lz4::block::compress_to_buffer(bytes, Some(COMPRESSION), false, body)?;
        let lengths = [packed_len, rows_len, count].map(|field| (field as u32).to_le_bytes());
        let sum = checksum(lengths.as_flattened(), &body[..packed_len]);
        header.copy_from_slice([lengths[0], lengths[1], lengths[2], sum.to_le_bytes()].as_flattened());
        self.spill.len += (HEADER_LEN + packed_len) as u64;
        self.spill.file.write_all(&self.packed[..HEADER_LEN + packed_len])
    }
}
