//! The classes of keys, values and codecs that need no JVM.

use std::fmt::Display;
use std::ops::Range;

use hbulk_base::{Error, ErrorKind, Result};
use hbulk_expr::Type;

use super::layout::{Header, integer, vint};
use crate::compression::Codec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writable {
    Text,
    Bytes,
    Long,
    Int,
}

impl Writable {
    pub(super) fn named(class: &str) -> Option<Writable> {
        match class.strip_prefix("org.apache.hadoop.io.")? {
            "Text" => Some(Writable::Text),
            "BytesWritable" => Some(Writable::Bytes),
            "LongWritable" => Some(Writable::Long),
            "IntWritable" => Some(Writable::Int),
            _ => None,
        }
    }

    pub(super) fn is_number(self) -> bool {
        matches!(self, Writable::Long | Writable::Int)
    }

    pub(super) fn key_type(self, text: Type) -> Type {
        match self {
            Writable::Text => text,
            Writable::Bytes => Type::Binary,
            Writable::Long => Type::Int64,
            Writable::Int => Type::Int32,
        }
    }

    /// What follows the length in `data[written]`. `None` if that is not as long as it says.
    pub(super) fn content(self, data: &[u8], written: Range<usize>) -> Option<Range<usize>> {
        let mut rest = &data[written.clone()];
        let len = match self {
            Writable::Text => vint(&mut rest).ok()?,
            Writable::Bytes => integer(&mut rest).ok()?.into(),
            Writable::Long => 8,
            Writable::Int => 4,
        };
        (len == rest.len() as i64).then(|| written.end - rest.len()..written.end)
    }
}

pub(super) fn codec_of(header: &Header, file: impl Display) -> Result<Codec> {
    let Some(class) = &header.codec_class else { return Ok(Codec::None) };
    codec_named(class).ok_or_else(|| {
        Error::new(ErrorKind::Input, format!("cannot read {file}: it is compressed with {class}"))
            .help("write it again with Hadoop's default codec, gzip, bzip2, Snappy, LZ4 or ZStandard")
    })
}

fn codec_named(class: &str) -> Option<Codec> {
    match class.strip_prefix("org.apache.hadoop.io.compress.")? {
        "DefaultCodec" | "DeflateCodec" => Some(Codec::Deflate),
        "GzipCodec" => Some(Codec::Gzip),
        "BZip2Codec" => Some(Codec::Bzip2),
        "SnappyCodec" => Some(Codec::Snappy),
        "Lz4Codec" => Some(Codec::Lz4),
        "ZStandardCodec" => Some(Codec::Zstd),
        _ => None,
    }
}
