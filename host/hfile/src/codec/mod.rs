//! The codecs. A file's codec applies to the payload of every block, with no way to store one raw.

mod chunked;
mod gzip;
mod raw;

#[cfg(fuzzing)]
pub use self::gzip::gzip_as_cells;
use self::raw::{Packer, Unpacker};
use crate::cell_format::CellFormat;
use crate::error::{Error, Result};
use crate::options::{Compression, ZstdFraming};

/// The most memory to set aside on the word of a block's header.
const TRUSTED_LEN: usize = 1 << 20;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];

/// What a payload holds. It is a hint: a wrong one costs only time and space.
#[derive(Clone, Copy)]
pub(crate) enum Content {
    Cells(CellFormat),
    /// Bytes without repeats to look for.
    Noise,
    Other,
}

pub(crate) fn check(compression: Compression) -> Result<()> {
    match compression {
        Compression::None | Compression::Gz | Compression::Snappy | Compression::Lz4 | Compression::Zstd => Ok(()),
        other => Err(unsupported(other)),
    }
}

fn unsupported(compression: Compression) -> Error {
    Error::unsupported(format_args!("{compression} compression"))
}

#[cold]
fn undecodable(cause: impl std::fmt::Display) -> Error {
    Error::corrupt(format_args!("a block does not decompress: {cause}"))
}

/// All of the buffer, which then has at least `len` bytes. Never shrinking it saves clearing it for each block.
fn grow(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if buffer.len() < len {
        buffer.resize(len, 0);
    }
    buffer
}

pub(crate) enum Compressor {
    None,
    Gz(Box<gzip::Encoder>),
    Bare(Packer, Vec<u8>),
    Chunked(Packer, Vec<u8>),
}

impl Compressor {
    pub fn new(compression: Compression, framing: ZstdFraming) -> Result<Self> {
        Ok(match (compression, framing) {
            (Compression::None, _) => Self::None,
            (Compression::Gz, _) => Self::Gz(Box::new(gzip::Encoder::new())),
            (Compression::Zstd, ZstdFraming::Stream) => Self::Bare(Packer::new(compression)?, Vec::new()),
            _ => Self::Chunked(Packer::new(compression)?, Vec::new()),
        })
    }

    pub fn compress<'a>(&'a mut self, payload: &'a [u8], content: Content) -> Result<&'a [u8]> {
        match self {
            Self::None => Ok(payload),
            Self::Gz(encoder) => encoder.compress(payload, content),
            Self::Bare(packer, out) => packer.pack(payload, out, 0).map(|end| &out[..end]),
            Self::Chunked(packer, out) => chunked::compress(packer, payload, out).map(|end| &out[..end]),
        }
    }
}

pub(crate) enum Decompressor {
    None,
    Gz(gzip::Decoder),
    Chunked(Unpacker),
    /// The first block that holds anything settles the framing.
    Zstd(Unpacker, Option<ZstdFraming>),
}

impl Decompressor {
    pub fn new(compression: Compression) -> Result<Self> {
        Ok(match compression {
            Compression::None => Self::None,
            Compression::Gz => Self::Gz(gzip::Decoder::default()),
            Compression::Zstd => Self::Zstd(Unpacker::new(compression)?, None),
            _ => Self::Chunked(Unpacker::new(compression)?),
        })
    }

    pub fn zstd_framing(&self) -> Option<ZstdFraming> {
        if let Self::Zstd(_, framing) = self { *framing } else { None }
    }

    /// Replaces `payload` with exactly `len` bytes. `len` comes from the file, and is not trusted.
    pub fn decompress(&mut self, stored: &[u8], len: usize, payload: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::None => stored.clone_into(payload),
            Self::Gz(decoder) => decoder.decompress(stored, len, payload)?,
            Self::Chunked(unpacker) => chunked::decompress(unpacker, stored, len, payload)?,
            Self::Zstd(..) if len == 0 => payload.clear(),
            Self::Zstd(unpacker, framing) => {
                let seen = if stored.starts_with(&ZSTD_MAGIC) { ZstdFraming::Stream } else { ZstdFraming::Blocks };
                match framing.get_or_insert(seen) {
                    ZstdFraming::Stream => unpacker.unpack(stored, payload, 0..len).map(|end| payload.truncate(end))?,
                    ZstdFraming::Blocks => chunked::decompress(unpacker, stored, len, payload)?,
                }
            }
        }
        if payload.len() != len {
            return Err(Error::corrupt(format_args!("a block does not hold the {len} bytes that its header states")));
        }
        Ok(())
    }
}
