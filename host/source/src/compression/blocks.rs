//! Snappy and LZ4 as Hadoop frames them.
//!
//! Layout, big-endian: groups of a `u32` raw length and then chunks, each a `u32` length and that much of the codec's
//! raw format.

use std::io::{self, BufRead, Read};
use std::ops::Range;

/// Hadoop's own buffers are 256 KiB by default.
const MAX_CHUNK_BYTES: usize = 64 << 20;
/// Neither codec packs tighter.
const MAX_RATIO: usize = 256;

pub(super) struct HadoopBlocks<R> {
    source: R,
    /// Gives the length of what it has unpacked.
    unpack: fn(&[u8], &mut [u8]) -> Option<usize>,
    /// Raw bytes of the group that are in chunks still to come.
    owed: usize,
    chunk: Vec<u8>,
    unread: Range<usize>,
}

impl<R: BufRead> HadoopBlocks<R> {
    pub(super) fn of_snappy(source: R) -> Self {
        HadoopBlocks::new(source, |packed, raw| snap::raw::Decoder::new().decompress(packed, raw).ok())
    }

    pub(super) fn of_lz4(source: R) -> Self {
        HadoopBlocks::new(source, |packed, raw| lz4_flex::block::decompress_into(packed, raw).ok())
    }

    fn new(source: R, unpack: fn(&[u8], &mut [u8]) -> Option<usize>) -> Self {
        HadoopBlocks { source, unpack, owed: 0, chunk: Vec::new(), unread: 0..0 }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.source.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes) as usize)
    }

    /// Returns false at the end of the file.
    fn next_chunk(&mut self) -> io::Result<bool> {
        while self.owed == 0 {
            if self.source.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.owed = self.length()?;
        }
        let damaged = || io::Error::other("it is damaged, or not framed as Hadoop frames this codec");
        let packed_len = self.length()?;
        if packed_len > MAX_CHUNK_BYTES {
            return Err(damaged());
        }
        let mut packed = vec![0; packed_len];
        self.source.read_exact(&mut packed)?;
        let room = self.owed.min(MAX_CHUNK_BYTES).min(MAX_RATIO * packed_len);
        self.chunk.resize(self.chunk.len().max(room), 0);
        let len = (self.unpack)(&packed, &mut self.chunk[..room]).ok_or_else(damaged)?;
        self.owed -= len;
        self.unread = 0..len;
        Ok(true)
    }
}

impl<R: BufRead> Read for HadoopBlocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && self.next_chunk()? {}
        let len = (&self.chunk[self.unread.clone()]).read(buffer)?;
        self.unread.start += len;
        Ok(len)
    }
}
