//! Passes over quoted text by counting its quotes, 64 bytes at a time.
//!
//! Counting is right for as long as each quote opens a field, closes one or is doubled, and nothing is escaped.

use wide::u8x16;

use crate::dialect::Dialect;
use crate::marks::bits_of;

/// How many bytes at the start of `text` are whole records of that kind. It may stop short.
pub(crate) fn regular_len(text: &[u8], dialect: &Dialect) -> usize {
    let (&[separator], Some(quote), b'\r') = (&dialect.separator[..], dialect.quote, dialect.other_line_end()) else {
        return 0;
    };
    let mut len = 0;
    // What the last byte of the block before was. The first is all ones or all zeros, and the others are one bit.
    let (mut was_inside, mut was_edge, mut was_closing) = (0, 1, 0);
    for (number, block) in text.as_chunks::<64>().0.iter().enumerate() {
        let [quotes, newlines] = [quote, b'\n'].map(|byte| bits_of(block, &[u8x16::splat(byte)]));
        let edges = quotes | newlines | bits_of(block, &[separator, b'\r'].map(u8x16::splat));
        let inside = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |odd, shift| odd ^ odd << shift) ^ was_inside;
        let (opening, closing) = (quotes & inside, quotes & !inside);
        let stray = opening & !(edges << 1 | was_edge) | (closing << 1 | was_closing) & !edges;
        if stray != 0 || dialect.escape.is_some_and(|escape| bits_of(block, &[u8x16::splat(escape)]) != 0) {
            break;
        }
        let ends = newlines & !inside;
        if ends != 0 {
            len = 64 * (number + 1) - ends.leading_zeros() as usize;
        }
        (was_inside, was_edge, was_closing) = ((inside as i64 >> 63) as u64, edges >> 63, closing >> 63);
    }
    len
}
