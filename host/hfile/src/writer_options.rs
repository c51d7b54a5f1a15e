//! How a file is written: the settings of a column family, and a few of HBase's own.

use crate::cell::MAX_ROW_LEN;
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Bloom, Compression, Encoding, ZstdFraming};
use crate::{bloom, codec};

/// The settings of a [`Writer`](crate::Writer). The default is a column family's in HBase.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriterOptions {
    pub compression: Compression,
    /// Other codecs ignore it.
    pub zstd_framing: ZstdFraming,
    pub encoding: Encoding,
    pub bloom: Bloom,
    /// A data block is closed once it holds this many bytes, before encoding and compression.
    pub block_size: usize,
    /// Whether cells may have tags. It costs two bytes a cell.
    pub tags: bool,
    /// Whether each cell ends in an mvcc number of 0, as in the files of Java's writer. HBase reads them the same
    /// without it.
    pub mvcc: bool,
    /// The file's creation and bulk-load time, in milliseconds since 1970. The writer reads no clock: the default is 0.
    pub created_ms: i64,
    /// Lets negative timestamps and `i64::MAX` through, to rewrite a file that already has them.
    pub any_timestamp: bool,
    /// An index block is closed once it holds this many bytes.
    pub index_chunk_size: usize,
    /// The bytes in one chunk of the Bloom filter, rounded up to a power of two.
    pub bloom_chunk_size: usize,
}

impl Default for WriterOptions {
    fn default() -> Self {
        Self {
            compression: Compression::default(),
            zstd_framing: ZstdFraming::default(),
            encoding: Encoding::default(),
            bloom: Bloom::default(),
            block_size: 64 << 10,
            tags: false,
            mvcc: false,
            created_ms: 0,
            any_timestamp: false,
            index_chunk_size: 128 << 10,
            bloom_chunk_size: 128 << 10,
        }
    }
}

impl WriterOptions {
    /// Whether a file can be written with these options.
    pub fn check(&self) -> Result<()> {
        const MAX_SIZE: usize = 128 << 20;
        codec::check(self.compression)?;
        if let Bloom::RowPrefix(len) = self.bloom
            && !(1..=MAX_ROW_LEN).contains(&len.into())
        {
            let message = format_args!("the Bloom filter's prefix must be 1 to {MAX_ROW_LEN} bytes, not {len}");
            return Err(Error::new(ErrorKind::InvalidOption, message));
        }
        for (what, size, least) in [
            ("block", self.block_size, 1),
            ("index chunk", self.index_chunk_size, 1),
            ("Bloom chunk", self.bloom_chunk_size, bloom::MIN_CHUNK_SIZE),
        ] {
            if !(least..=MAX_SIZE).contains(&size) {
                let message = format_args!("the {what} size must be {least} to {MAX_SIZE} bytes, not {size}");
                return Err(Error::new(ErrorKind::InvalidOption, message));
            }
        }
        Ok(())
    }
}
