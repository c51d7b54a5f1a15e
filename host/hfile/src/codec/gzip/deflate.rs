//! Writes literals and matches as one deflate block with dynamic Huffman codes (RFC 1951, section 3.2.7).
//!
//! Every symbol has a code, so codes made from one payload serve for the next ones too. That saves counting the
//! symbols of each payload before sending them.

use super::bits::{Bits, Packed, pack};
use super::huffman::{self, Code};
use super::tokens::{DISTANCES, LENGTHS, MAX_DISTANCE, MAX_MATCH, MIN_MATCH, Token};

const MAX_CODE_LEN: u32 = 14;
const END_OF_BLOCK: usize = 256;
const SYMBOLS: usize = 286;
const DISTANCE_SYMBOLS: usize = 30;

/// A match length's symbol, and the extra bits that follow it.
const fn length_symbol(len: usize) -> (usize, Code) {
    let above_min = (len - MIN_MATCH) as u32;
    if len == MAX_MATCH {
        return (SYMBOLS - 1, Code { bits: 0, len: 0 });
    }
    let extra = (above_min | 4).ilog2() - 2;
    (257 + (4 * extra + (above_min >> extra)) as usize, Code { bits: above_min & ((1 << extra) - 1), len: extra })
}

fn distance_symbol(distance: usize) -> (usize, Code) {
    let above_min = (distance - 1) as u32;
    let extra = (above_min | 2).ilog2() - 1;
    ((2 * extra + (above_min >> extra)) as usize, Code { bits: above_min & ((1 << extra) - 1), len: extra })
}

impl Code {
    #[inline(always)]
    fn then(self, next: Code) -> Code {
        Code { bits: self.bits | next.bits << self.len, len: self.len + next.len }
    }
}

/// How often each symbol occurred.
pub(super) struct Counts {
    symbols: [u32; SYMBOLS],
    distances: [u32; DISTANCE_SYMBOLS],
}

impl Counts {
    pub fn new() -> Self {
        Self { symbols: [0; SYMBOLS], distances: [0; DISTANCE_SYMBOLS] }
    }

    /// Makes room for newer counts.
    pub fn fade(&mut self) {
        self.symbols.iter_mut().chain(&mut self.distances).for_each(|count| *count -= *count / 4);
    }

    pub fn add(&mut self, tokens: &[Token]) {
        for token in tokens.iter().map(|&token| usize::from(token)) {
            match token {
                ..LENGTHS => self.symbols[token] += 1,
                LENGTHS..DISTANCES => self.symbols[length_symbol(token - LENGTHS).0] += 1,
                DISTANCES.. => self.distances[distance_symbol(token - DISTANCES).0] += 1,
            }
        }
    }
}

/// The codes of a block, and the header that declares them.
pub(super) struct Codebook {
    header: Vec<Packed>,
    end_of_block: Packed,
    /// For each token, with its extra bits.
    packed: Box<[Packed; 1 << Token::BITS]>,
}

impl Codebook {
    pub fn empty() -> Self {
        let packed = vec![0; 1 << Token::BITS].try_into().expect("the lengths are the same");
        Self { header: Vec::new(), end_of_block: 0, packed }
    }

    pub fn fit_to(&mut self, counts: &Counts) {
        let symbols = huffman::codes(&counts.symbols, MAX_CODE_LEN);
        let distances = huffman::codes(&counts.distances, MAX_CODE_LEN);
        for (packed, code) in self.packed[..LENGTHS].iter_mut().zip(symbols) {
            *packed = pack(code);
        }
        for len in MIN_MATCH..=MAX_MATCH {
            let (symbol, extra) = length_symbol(len);
            self.packed[LENGTHS + len] = pack(symbols[symbol].then(extra));
        }
        let mut distance = 1;
        while distance <= MAX_DISTANCE {
            let (symbol, Code { len, .. }) = distance_symbol(distance);
            for (packed, bits) in self.packed[DISTANCES + distance..][..1 << len].iter_mut().zip(0..) {
                *packed = pack(distances[symbol].then(Code { bits, len }));
            }
            distance += 1 << len;
        }
        let lens: Vec<usize> = symbols.iter().chain(&distances).map(|code| code.len as usize).collect();
        self.header = header(&lens).into_iter().map(pack).collect();
        self.end_of_block = pack(symbols[END_OF_BLOCK]);
    }

    /// The room that this many tokens can take: the header, and under 32 bits each.
    pub fn bound(tokens: usize) -> usize {
        512 + 4 * tokens
    }

    /// Gives the length of the stream.
    #[inline(always)]
    pub fn write(&self, tokens: &[Token], out: &mut [u8]) -> usize {
        let mut bits = Bits::new(out);
        self.header.iter().for_each(|&code| bits.put(code));
        let (fours, rest) = tokens.as_chunks();
        for four in fours {
            bits.put_four(four.map(|token| self.packed[usize::from(token)]));
        }
        rest.iter().for_each(|&token| bits.put(self.packed[usize::from(token)]));
        bits.put(self.end_of_block);
        bits.finish()
    }
}

/// Declares the last block of a stream, and the length of each of its codes.
fn header(lens: &[usize]) -> Vec<Code> {
    const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    const REPEAT_3_TO_6: usize = 16;
    let field = |value: usize, len| Code { bits: value as u32, len };

    let mut runs = Vec::new();
    for run in lens.chunk_by(|a, b| a == b) {
        runs.push((run[0], Code::default()));
        for more in run[1..].chunks(6) {
            match more.len().checked_sub(3) {
                Some(extra) => runs.push((REPEAT_3_TO_6, field(extra, 2))),
                None => runs.extend(more.iter().map(|&len| (len, Code::default()))),
            }
        }
    }
    let mut counts = [0; ORDER.len()];
    runs.iter().for_each(|&(symbol, _)| counts[symbol] += 1);
    let codes = huffman::codes(&counts, 7);

    let (last_block, dynamic_codes) = (field(1, 1), field(2, 2));
    let sizes = [field(SYMBOLS - 257, 5), field(DISTANCE_SYMBOLS - 1, 5), field(ORDER.len() - 4, 4)];
    let mut header = vec![last_block, dynamic_codes];
    header.extend(sizes);
    header.extend(ORDER.map(|symbol| field(codes[symbol].len as usize, 3)));
    header.extend(runs.into_iter().map(|(symbol, extra)| codes[symbol].then(extra)));
    header
}
