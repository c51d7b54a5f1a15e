//! Input in another encoding than UTF-8. Its own bytes are kept beside the text, for the file of rejects.

use std::sync::OnceLock;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_16BE, UTF_16LE};
use hbulk_split::{count_line_ends, line_at};

/// It is never valid UTF-8, so it rejects the record that holds it.
const INVALID: u8 = 0xFF;

pub(crate) struct Decoding {
    decoder: Decoder,
    /// Decoded and not yet given out.
    undecoded: Vec<u8>,
}

impl Decoding {
    pub(crate) fn new(encoding: &'static Encoding) -> Decoding {
        Decoding { decoder: encoding.new_decoder_without_bom_handling(), undecoded: Vec::new() }
    }

    pub(crate) fn decode(&mut self, mut bytes: &[u8], is_last: bool, text: &mut Vec<u8>) {
        self.undecoded.extend_from_slice(bytes);
        let mut piece = [0; 16 << 10];
        loop {
            let (result, read, written) = self.decoder.decode_to_utf8_without_replacement(bytes, &mut piece, is_last);
            text.extend_from_slice(&piece[..written]);
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => return,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => text.push(INVALID),
            }
        }
    }

    pub(crate) fn line_end(&self) -> &'static [u8] {
        line_end(self.decoder.encoding())
    }

    /// The bytes that became `text`, which is whole lines or the end of the file.
    pub(crate) fn take(&mut self, first_line: u64, text: &[u8]) -> Undecoded {
        let encoding = self.decoder.encoding();
        let len = (0..count_lines(text)).fold(0, |start, _| next_line(&self.undecoded, start, encoding));
        Undecoded { first_line, bytes: self.undecoded.drain(..len).collect(), encoding, starts: OnceLock::new() }
    }
}

pub struct Undecoded {
    first_line: u64,
    pub(crate) bytes: Vec<u8>,
    encoding: &'static Encoding,
    /// Of each line, found only if a record is bad.
    starts: OnceLock<Vec<usize>>,
}

impl Undecoded {
    /// The bytes that became `text`, which starts at `line`.
    pub(crate) fn lines_of(&self, line: u64, text: &[u8]) -> &[u8] {
        let next = |&start: &usize| (start < self.bytes.len()).then(|| next_line(&self.bytes, start, self.encoding));
        let starts = self.starts.get_or_init(|| std::iter::successors(Some(0), next).collect());
        let start_of = |line: u64| starts.get((line - self.first_line) as usize).map_or(self.bytes.len(), |&at| at);
        &self.bytes[start_of(line)..start_of(line + count_lines(text))]
    }
}

fn count_lines(text: &[u8]) -> u64 {
    count_line_ends(text) + u64::from(!matches!(text.last(), None | Some(b'\n' | b'\r')))
}

fn line_end(encoding: &'static Encoding) -> &'static [u8] {
    match encoding {
        _ if encoding == UTF_16LE => b"\n\0",
        _ if encoding == UTF_16BE => b"\0\n",
        _ => b"\n",
    }
}

/// In every encoding but UTF-16, the bytes of CR and LF stand for nothing else.
fn next_line(bytes: &[u8], start: usize, encoding: &'static Encoding) -> usize {
    let &[first, second] = line_end(encoding) else { return line_at(bytes, start).1 };
    let feed = [first, second];
    let carriage_return = [first, second].map(|byte| if byte == 0 { 0 } else { b'\r' });
    let units = bytes[start..].as_chunks().0;
    match units.iter().position(|unit| *unit == feed || *unit == carriage_return) {
        Some(end) => start + 2 * (end + if units[end..].starts_with(&[carriage_return, feed]) { 2 } else { 1 }),
        None => bytes.len(),
    }
}
