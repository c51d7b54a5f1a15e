//! The byte layouts of the mapper interface in `mapper.wit`, shared by the host and by Rust guests.
//!
//! Decoders return `None` for malformed bytes and never panic: the host runs them on a guest's output.

pub mod batch;
pub mod run;
pub mod varint;

/// The longest row key that HBase stores.
pub const MAX_KEY_LEN: usize = i16::MAX as usize;

/// The number of leading bytes that `a` and `b` share.
pub fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(x, y)| x == y).count()
}

/// Eight bytes of `key` from `skip` on, as a number that sorts as they do. Equal numbers decide nothing.
#[inline]
pub fn sort_prefix(key: &[u8], skip: usize) -> u64 {
    let rest = key.get(skip..).unwrap_or_default();
    match rest.first_chunk() {
        Some(head) => u64::from_be_bytes(*head),
        None => rest.iter().zip((0..8).rev()).fold(0, |prefix, (&byte, place)| prefix | u64::from(byte) << (8 * place)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_key_is_padded_with_zeros() {
        assert_eq!(sort_prefix(b"xx\x01\xFF", 2), 0x01FF_0000_0000_0000);
        assert_eq!(sort_prefix(b"x\x01\x02\x03\x04\x05\x06\x07\x08\x09", 1), 0x0102_0304_0506_0708);
        assert_eq!(sort_prefix(b"x", 5), 0);
    }
}
