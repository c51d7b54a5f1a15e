//! The choices that a column family has for its files, with HBase's names for them.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, ErrorKind, Result};

/// The codec of every block in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Compression {
    #[default]
    None,
    Gz,
    Snappy,
    Lz4,
    Zstd,
    Lzo,
    Bzip2,
    Brotli,
    Lzma,
}

impl Compression {
    pub const ALL: [Self; 9] =
        [Self::None, Self::Gz, Self::Snappy, Self::Lz4, Self::Zstd, Self::Lzo, Self::Bzip2, Self::Brotli, Self::Lzma];
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "NONE",
            Self::Gz => "GZ",
            Self::Snappy => "SNAPPY",
            Self::Lz4 => "LZ4",
            Self::Zstd => "ZSTD",
            Self::Lzo => "LZO",
            Self::Bzip2 => "BZIP2",
            Self::Brotli => "BROTLI",
            Self::Lzma => "LZMA",
        })
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("compression", name, &Self::ALL)
    }
}

/// How ZSTD output is wrapped. The file does not name it, and a server reads only the one that its setting
/// `hbase.io.compress.zstd.codec` implies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ZstdFraming {
    /// A bare stream, as Hadoop's `ZStandardCodec` has it. That codec is HBase's default.
    #[default]
    Stream,
    /// Chunks with their lengths, as HBase's own codecs have it.
    Blocks,
}

/// How cells are laid out in a data block, before compression.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Encoding {
    #[default]
    None,
    Prefix,
    Diff,
    FastDiff,
    RowIndexV1,
}

impl Encoding {
    pub const ALL: [Self; 5] = [Self::None, Self::Prefix, Self::Diff, Self::FastDiff, Self::RowIndexV1];
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "NONE",
            Self::Prefix => "PREFIX",
            Self::Diff => "DIFF",
            Self::FastDiff => "FAST_DIFF",
            Self::RowIndexV1 => "ROW_INDEX_V1",
        })
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose("data block encoding", name, &Self::ALL)
    }
}

fn choose<T: Copy + fmt::Display>(what: &str, name: &str, choices: &[T]) -> Result<T> {
    choices.iter().copied().find(|choice| choice.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let names = choices.iter().map(T::to_string).collect::<Vec<_>>().join(", ");
        Error::new(ErrorKind::InvalidOption, format_args!("unknown {what} {name:?}: expected one of {names}"))
    })
}

/// What a file's Bloom filter holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Bloom {
    None,
    #[default]
    Row,
    RowCol,
    /// This many bytes from the start of each row.
    RowPrefix(u16),
}

impl fmt::Display for Bloom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "NONE",
            Self::Row => "ROW",
            Self::RowCol => "ROWCOL",
            Self::RowPrefix(_) => "ROWPREFIX_FIXED_LENGTH",
        })
    }
}
