//! Compressed streams that follow each other in one file.
//!
//! Hadoop reads on after the end of a stream, and Flume ends one with each batch. The libraries stop there.

use std::io::{self, BufRead, Read};

use flate2::bufread::ZlibDecoder;
use lz4_flex::frame::FrameDecoder;

pub(super) struct Members<R, D> {
    /// `None` at the end of the file.
    decoder: Option<D>,
    start: fn(R) -> D,
    end: fn(D) -> R,
}

impl<R: BufRead> Members<R, ZlibDecoder<R>> {
    pub(super) fn of_zlib(source: R) -> Self {
        Members { decoder: Some(ZlibDecoder::new(source)), start: ZlibDecoder::new, end: ZlibDecoder::into_inner }
    }
}

impl<R: BufRead> Members<R, FrameDecoder<Unending<R>>> {
    pub(super) fn of_lz4(source: R) -> Self {
        let start = |source| FrameDecoder::new(Unending(source));
        Members { decoder: Some(start(source)), start, end: |decoder| decoder.into_inner().0 }
    }
}

impl<R: BufRead, D: Read> Read for Members<R, D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let len = decoder.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            if let Some(mut source) = self.decoder.take().map(self.end)
                && !source.fill_buf()?.is_empty()
            {
                self.decoder = Some((self.start)(source));
            }
        }
        Ok(0)
    }
}

/// Fails at the end of its source, which `lz4_flex` would take for the end of a frame.
pub(super) struct Unending<R>(R);

impl<R: Read> Read for Unending<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("it is cut short")),
            len => Ok(len),
        }
    }
}
