//! GZ: each payload is a gzip stream, with no other framing.

mod bits;
mod cells;
mod deflate;
mod encoder;
mod huffman;
mod matcher;
mod tokens;

use std::io::Read;

pub(crate) use self::encoder::Encoder;
use super::{TRUSTED_LEN, grow, undecodable};
use crate::error::Result;

#[derive(Default)]
pub(crate) struct Decoder(libdeflater::Decompressor);

impl Decoder {
    pub fn decompress(&mut self, stored: &[u8], len: usize, payload: &mut Vec<u8>) -> Result<()> {
        if len <= TRUSTED_LEN {
            payload.resize(len, 0);
            if self.0.gzip_decompress(stored, payload) == Ok(len) {
                return Ok(());
            }
        }
        // Slower, but it grows only as bytes arrive, takes several members, and says what is wrong.
        payload.clear();
        let mut stream = flate2::bufread::MultiGzDecoder::new(stored).take(len as u64 + 1);
        stream.read_to_end(payload).map(drop).map_err(undecodable)
    }
}

/// Each payload through one cell encoder. Through the writer, a trial would keep most odd payloads from it.
#[cfg(fuzzing)]
pub fn gzip_as_cells(payloads: &[&[u8]], tags: bool, mvcc: bool) -> Vec<Vec<u8>> {
    let (mut encoder, format) =
        (cells::CellEncoder::new(), crate::cell_format::CellFormat { tags, mvcc, ..Default::default() });
    let compress = |payload: &&[u8]| {
        let mut out = Vec::new();
        let len = encoder.compress(payload, format, &mut out);
        out[..len].to_vec()
    };
    payloads.iter().map(compress).collect()
}
