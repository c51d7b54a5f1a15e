//! Decompresses a file, or a part of one.

mod blocks;
mod members;

use std::io::{self, BufRead, Read};

use blocks::HadoopBlocks;
use hbulk_base::by_name;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};
use members::Members;
use serde::{Deserialize, Serialize};

/// The tools `lz4` and `snzip` start a file with these. Hadoop frames the same codecs in its own way.
pub(crate) const LZ4_FRAME: &[u8] = b"\x04\x22\x4D\x18";
pub(crate) const SNAPPY_FRAME: &[u8] = b"\xFF\x06\0\0sNaPpY";
/// `xz -9` needs 65 MiB.
const MAX_XZ_BYTES: u64 = 256 << 20;

/// How a file of text is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Codec {
    None,
    Gzip,
    /// Hadoop's default codec, which is zlib.
    Deflate,
    Zstd,
    Bzip2,
    Snappy,
    Lz4,
    Xz,
}

/// A codec's first extension is its usual one.
const EXTENSIONS: [(&str, Codec); 10] = [
    ("gz", Codec::Gzip),
    ("gzip", Codec::Gzip),
    ("deflate", Codec::Deflate),
    ("zst", Codec::Zstd),
    ("zstd", Codec::Zstd),
    ("bz2", Codec::Bzip2),
    ("bzip2", Codec::Bzip2),
    ("snappy", Codec::Snappy),
    ("lz4", Codec::Lz4),
    ("xz", Codec::Xz),
];

impl Codec {
    pub const NAMES: [(&str, Codec); 11] = [
        ("none", Codec::None),
        ("gzip", Codec::Gzip),
        ("deflate", Codec::Deflate),
        ("zstd", Codec::Zstd),
        ("bzip2", Codec::Bzip2),
        ("snappy", Codec::Snappy),
        ("lz4", Codec::Lz4),
        ("xz", Codec::Xz),
        ("gz", Codec::Gzip),
        ("zst", Codec::Zstd),
        ("bz2", Codec::Bzip2),
    ];

    pub fn name(self) -> &'static str {
        Codec::NAMES[self as usize].0
    }

    pub(crate) fn extension(self) -> &'static str {
        EXTENSIONS.iter().find(|(_, codec)| *codec == self).map_or("", |(extension, _)| extension)
    }

    /// The codec that a file's name tells, and the name without that extension.
    pub(crate) fn of(name: &str) -> (Codec, &str) {
        let told =
            name.rsplit_once('.').and_then(|(stem, extension)| Some((by_name(extension, &EXTENSIONS).ok()?, stem)));
        told.unwrap_or((Codec::None, name))
    }

    /// Every member or frame is read, and one that is cut short is an error.
    pub(crate) fn decompress<'a>(self, mut source: impl BufRead + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        let start = source.fill_buf()?;
        Ok(match self {
            Codec::None => Box::new(source),
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(source)),
            Codec::Deflate => Box::new(Members::of_zlib(source)),
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(source)?),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(source)),
            Codec::Snappy if start.starts_with(SNAPPY_FRAME) => Box::new(snap::read::FrameDecoder::new(source)),
            Codec::Snappy => Box::new(HadoopBlocks::of_snappy(source)),
            Codec::Lz4 if start.starts_with(LZ4_FRAME) => Box::new(Members::of_lz4(source)),
            Codec::Lz4 => Box::new(HadoopBlocks::of_lz4(source)),
            Codec::Xz => {
                Box::new(XzDecoder::new_stream(source, Stream::new_stream_decoder(MAX_XZ_BYTES, CONCATENATED)?))
            }
        })
    }
}
