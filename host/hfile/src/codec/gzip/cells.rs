//! Writes gzip in one pass: matches from the structure of the cells, and Huffman codes from earlier blocks.

use multiversion::multiversion;

use super::deflate::{Codebook, Counts};
use super::grow;
use super::matcher::tokenize;
use super::tokens::Token;
use crate::cell_format::CellFormat;

/// Deflate, no name or time, an unknown system.
const GZIP_HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
const GZIP_FOOTER_LEN: usize = 8;
/// The Huffman codes follow the data at this interval.
const TRAINING_GAP: usize = 4 << 20;

pub(super) struct CellEncoder {
    counts: Counts,
    codebook: Codebook,
    tokens: Vec<Token>,
    input_until_training: usize,
}

impl CellEncoder {
    pub fn new() -> Self {
        Self { counts: Counts::new(), codebook: Codebook::empty(), tokens: Vec::new(), input_until_training: 0 }
    }

    /// Makes the next payload shape the codes.
    pub fn retrain(&mut self) {
        self.input_until_training = 0;
    }

    /// Leaves a gzip stream at the start of `out`, and gives its length.
    pub fn compress(&mut self, payload: &[u8], format: CellFormat, out: &mut Vec<u8>) -> usize {
        let tokens = find_tokens(payload, format, &mut self.tokens);
        if self.input_until_training == 0 {
            self.counts.fade();
            self.counts.add(tokens);
            self.codebook.fit_to(&self.counts);
            self.input_until_training = TRAINING_GAP;
        }
        self.input_until_training = self.input_until_training.saturating_sub(payload.len());

        let out = grow(out, GZIP_HEADER.len() + Codebook::bound(tokens.len()) + GZIP_FOOTER_LEN);
        let (header, body) = out.split_at_mut(GZIP_HEADER.len());
        header.copy_from_slice(&GZIP_HEADER);
        let body_len = deflate(tokens, &self.codebook, body);
        let footer = [crc32fast::hash(payload), payload.len() as u32].map(u32::to_le_bytes);
        body[body_len..][..GZIP_FOOTER_LEN].copy_from_slice(footer.as_flattened());
        GZIP_HEADER.len() + body_len + GZIP_FOOTER_LEN
    }
}

// Both are compiled twice, and the processor that they run on picks. The bytes that they give are the same.

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+movbe"))]
fn find_tokens<'t>(payload: &[u8], format: CellFormat, buffer: &'t mut Vec<Token>) -> &'t [Token] {
    tokenize(payload, format, buffer)
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+movbe"))]
fn deflate(tokens: &[Token], codebook: &Codebook, out: &mut [u8]) -> usize {
    codebook.write(tokens, out)
}

/// Through the writer, a trial would keep most of these payloads from the cell method.
#[cfg(test)]
mod tests {
    use std::io::Read;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Cells with few rows and columns, and values that reach the limits of a match's length and distance.
    fn cell() -> impl Strategy<Value = Vec<u8>> {
        let value_len = prop_oneof![20 => 0..12usize, 5 => 220..540usize, 1 => 32_690..32_770usize];
        (0..3u8, 0..3u8, vec(0..3u8, 1..3), value_len).prop_map(|(row, column, unit, value_len)| {
            let key = [0, 2, b'r', row, 1, b'f', column, 0, 0, 1, 2, 3, 4, 5, 6, 4];
            let lengths = [key.len() as u32, value_len as u32].map(u32::to_be_bytes);
            let value: Vec<u8> = unit.into_iter().cycle().take(value_len).collect();
            [lengths.as_flattened(), &key, &value].concat()
        })
    }

    fn payload() -> impl Strategy<Value = (Vec<u8>, CellFormat)> {
        let format = any::<(bool, bool)>().prop_map(|(tags, mvcc)| CellFormat { tags, mvcc, ..CellFormat::default() });
        let cells = (vec(cell(), 0..60), format.clone()).prop_map(|(mut cells, format)| {
            for cell in &mut cells {
                cell.extend(format.tags.then_some([0, 4, 0, 2, 8, 1]).into_iter().flatten());
                cell.extend(format.mvcc.then_some(0));
            }
            (cells.concat(), format)
        });
        let misread_cells = vec(cell(), 0..20).prop_map(|cells| cells.concat());
        let small_lengths = vec(select(&[0, 0, 0, 0, 0, 0, 0, 1, 9, 255][..]), 0..500);
        prop_oneof![cells, (prop_oneof![misread_cells, small_lengths, vec(any::<u8>(), 0..3000)], format)]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(500)
        })]

        #[test]
        fn any_payload_inflates_whichever_payload_the_codes_came_from(payloads in vec(payload(), 1..4)) {
            let mut encoder = CellEncoder::new();
            for (payload, format) in payloads {
                let (mut out, mut inflated) = (Vec::new(), Vec::new());
                let len = encoder.compress(&payload, format, &mut out);
                let mut stream = &out[..len];
                flate2::bufread::GzDecoder::new(&mut stream).read_to_end(&mut inflated).unwrap();
                prop_assert!(inflated == payload && stream.is_empty());
            }
        }
    }
}
