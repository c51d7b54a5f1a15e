//! Copies and comparisons of the few bytes that keys and values mostly have, with no call.
//!
//! In WebAssembly, a copy of varying length is a call out of the sandbox, and a comparison goes byte by byte.

use std::cmp::Ordering;

/// The number of leading bytes that `a` and `b` share.
#[inline]
pub fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let mut len = 0;
    for (&a, &b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        let difference = u64::from_le_bytes(a) ^ u64::from_le_bytes(b);
        if difference != 0 {
            return len + difference.trailing_zeros() as usize / 8;
        }
        len += 8;
    }
    len + a[len..].iter().zip(&b[len..]).take_while(|(x, y)| x == y).count()
}

/// `a == b`.
#[inline(always)]
pub fn is_same(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(bytes: &[u8]) -> Option<([u8; N], [u8; N])> {
        bytes.first_chunk().copied().zip(bytes.last_chunk().copied())
    }
    let word = |eight: &[u8; 8]| u64::from_le_bytes(*eight);
    a.len() == b.len()
        && match a.len() {
            ..2 => a.first() == b.first(),
            2..4 => ends::<2>(a) == ends(b),
            4..8 => ends::<4>(a) == ends(b),
            8..=16 => ends::<8>(a) == ends(b),
            _ => {
                let mut words = a.as_chunks().0.iter().zip(b.as_chunks().0);
                a.last_chunk().map(word) == b.last_chunk().map(word) && words.all(|(a, b)| word(a) == word(b))
            }
        }
}

/// `a.cmp(b)`.
#[inline]
pub fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let mut skip = 0;
    while skip < a.len().min(b.len()) {
        let (left, right) = (sort_prefix(a, skip), sort_prefix(b, skip));
        if left != right {
            return left.cmp(&right);
        }
        skip += 8;
    }
    a.len().cmp(&b.len())
}

/// Eight bytes of `key` from `skip` on, as a number that sorts as they do. Equal numbers decide nothing.
#[inline(always)]
pub fn sort_prefix(key: &[u8], skip: usize) -> u64 {
    let rest = key.get(skip..).unwrap_or_default();
    let half = |four: &[u8; 4]| u64::from(u32::from_be_bytes(*four));
    if let Some(head) = rest.first_chunk() {
        u64::from_be_bytes(*head)
    } else if let Some(tail) = key.last_chunk() {
        u64::from_be_bytes(*tail).unbounded_shl(8 * (8 - rest.len() as u32))
    } else if let Some((first, last)) = rest.first_chunk().zip(rest.last_chunk()) {
        half(first) << 32 | half(last) << (64 - 8 * rest.len())
    } else {
        rest.iter().zip([56, 48, 40]).fold(0, |prefix, (&byte, shift)| prefix | u64::from(byte) << shift)
    }
}

/// Adds the first `len` of `bytes`, or all of them if they are fewer.
#[inline(always)]
#[allow(unsafe_code, reason = "the compiler does not inline Vec's own ways, which doubles the time of a cell")]
pub fn append_start<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], len: usize) {
    if out.capacity() - out.len() < N {
        grow(out, N);
    }
    let old_len = out.len();
    // SAFETY: there is room for N more bytes. They are all written, and the new length takes in no more than those.
    unsafe {
        out.as_mut_ptr().add(old_len).cast::<[u8; N]>().write(*bytes);
        out.set_len(old_len + len.min(N));
    }
}

#[cold]
#[inline(never)]
fn grow(out: &mut Vec<u8>, room: usize) {
    out.reserve(room);
}

/// `out.extend_from_slice(bytes)`.
#[inline(always)]
pub fn append(out: &mut Vec<u8>, bytes: &[u8]) {
    #[inline(always)]
    fn by_ends<const N: usize>(out: &mut Vec<u8>, bytes: &[u8]) {
        let Some((start, end)) = bytes.first_chunk::<N>().zip(bytes.last_chunk::<N>()) else { return };
        append_start(out, start, bytes.len() - N);
        append_start(out, end, N);
    }
    match bytes.len() {
        8..=16 => by_ends::<8>(out, bytes),
        4..8 => by_ends::<4>(out, bytes),
        len @ 1..4 => append_start(out, &[bytes[0], bytes[len / 2], bytes[len - 1], 0], len),
        17..=32 => by_ends::<16>(out, bytes),
        33..=64 => by_ends::<32>(out, bytes),
        _ => out.extend_from_slice(bytes),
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

    #[test]
    fn the_quick_ways_agree_with_plain_ones() {
        for len in 0..80 {
            let bytes: Vec<u8> = (0..len).map(|index| 0xF0 - index as u8).collect();
            let padded = [&bytes[..], &[0; 16]].concat();
            let mut out = vec![7];
            append(&mut out, &bytes);
            assert_eq!(out[1..], bytes);
            assert_eq!([compare(&bytes, &bytes), compare(&bytes, &padded)], [Ordering::Equal, Ordering::Less]);
            for index in 0..len {
                assert_eq!(sort_prefix(&bytes, index).to_be_bytes(), padded[index..index + 8]);
                let mut lower = padded.clone();
                lower[index] -= 1;
                assert!(
                    is_same(&bytes, &padded[..len]) && !is_same(&bytes, &padded) && !is_same(&bytes, &lower[..len])
                );
                assert_eq!((common_prefix_len(&bytes, &lower), compare(&bytes, &lower)), (index, Ordering::Greater));
            }
        }
    }
}
