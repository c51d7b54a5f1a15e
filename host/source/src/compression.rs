//! Decompresses a file, by its extension.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::ZlibDecoder;
use serde::{Deserialize, Serialize};

/// Hadoop's own buffers are 256 KiB by default.
const MAX_CHUNK_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Codec {
    Gzip,
    /// Hadoop's default codec, which is zlib.
    Deflate,
    Zstd,
    Bzip2,
    HadoopSnappy,
}

impl Codec {
    /// The codec that a file's name tells, and the name without that extension.
    pub(crate) fn of(name: &str) -> (Option<Codec>, &str) {
        let Some((stem, extension)) = name.rsplit_once('.') else { return (None, name) };
        match &*extension.to_ascii_lowercase() {
            "gz" | "gzip" => (Some(Codec::Gzip), stem),
            "deflate" => (Some(Codec::Deflate), stem),
            "zst" | "zstd" => (Some(Codec::Zstd), stem),
            "bz2" | "bzip2" => (Some(Codec::Bzip2), stem),
            "snappy" => (Some(Codec::HadoopSnappy), stem),
            _ => (None, name),
        }
    }

    /// Every member or frame is read, and one that is cut short is an error.
    pub(crate) fn decompress<'a>(self, source: impl Read + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
        let source = BufReader::with_capacity(128 << 10, source);
        Ok(match self {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(source)),
            Codec::Deflate => Box::new(ZlibStreams(Some(ZlibDecoder::new(source)))),
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(source)?),
            Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(source)),
            Codec::HadoopSnappy => Box::new(HadoopSnappy { source, owed: 0, chunk: io::Cursor::default() }),
        })
    }
}

/// Hadoop reads on after the end of a stream, and Flume ends one with each batch. It is `None` at the end of the file.
struct ZlibStreams<R>(Option<ZlibDecoder<R>>);

impl<R: BufRead> Read for ZlibStreams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let len = stream.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            let has_another = !stream.get_mut().fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| has_another).map(|ended| ZlibDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

/// Layout, big-endian: groups of a `u32` raw length and then chunks, each a `u32` length and that much raw Snappy.
struct HadoopSnappy<R> {
    source: R,
    /// Raw bytes of the group that are in chunks still to come.
    owed: usize,
    chunk: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> HadoopSnappy<R> {
    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.source.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes) as usize)
    }

    /// Returns false at the end of the file.
    fn next_chunk(&mut self) -> io::Result<bool> {
        while self.owed == 0 {
            if self.source.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.owed = self.length()?;
        }
        let damaged = || io::Error::other("it is damaged, or not Snappy as Hadoop frames it");
        let mut packed = vec![0; Some(self.length()?).filter(|&len| len <= MAX_CHUNK_BYTES).ok_or_else(damaged)?];
        self.source.read_exact(&mut packed)?;
        let len = snap::raw::decompress_len(&packed).ok().filter(|&len| len <= self.owed.min(MAX_CHUNK_BYTES));
        self.owed -= len.ok_or_else(damaged)?;
        self.chunk = io::Cursor::new(snap::raw::Decoder::new().decompress_vec(&packed).map_err(|_| damaged())?);
        Ok(true)
    }
}

impl<R: BufRead> Read for HadoopSnappy<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.fill_buf()?.is_empty() && self.next_chunk()? {}
        self.chunk.read(buffer)
    }
}
