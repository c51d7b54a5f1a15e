//! Decompresses a block of Avro, up to a limit.

use std::io::{self, Read};

use super::container::damaged;
use crate::compression::Codec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlockCodec {
    Stream(Codec),
    /// With no zlib header.
    Deflate,
    /// Raw, and then the CRC-32 of what it holds.
    Snappy,
}

impl BlockCodec {
    pub(super) fn named(name: &str) -> Option<BlockCodec> {
        match name {
            "null" => Some(BlockCodec::Stream(Codec::None)),
            "deflate" => Some(BlockCodec::Deflate),
            "snappy" => Some(BlockCodec::Snappy),
            "zstandard" => Some(BlockCodec::Stream(Codec::Zstd)),
            "bzip2" => Some(BlockCodec::Stream(Codec::Bzip2)),
            "xz" => Some(BlockCodec::Stream(Codec::Xz)),
            _ => None,
        }
    }

    pub(super) fn append(self, stored: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<()> {
        let plain = match self {
            BlockCodec::Stream(codec) => codec.decompress(stored)?,
            BlockCodec::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(stored)),
            BlockCodec::Snappy => return append_snappy(stored, limit, out),
        };
        if plain.take(limit as u64 + 1).read_to_end(out)? > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(())
    }
}

fn append_snappy(stored: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<()> {
    let (packed, sum) = stored.split_last_chunk().ok_or_else(damaged)?;
    let len = snap::raw::decompress_len(packed)?;
    if len > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let start = out.len();
    out.resize(start + len, 0);
    snap::raw::Decoder::new().decompress(packed, &mut out[start..])?;
    if crc32fast::hash(&out[start..]) == u32::from_be_bytes(*sum) { Ok(()) } else { Err(damaged()) }
}
