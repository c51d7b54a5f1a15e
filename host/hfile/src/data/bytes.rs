//! Copies and comparisons of the few bytes that parts of a key mostly have, without calls into the C library.

/// The first `len` of some bytes. If enough others follow, they are copied at a fixed size, which is faster.
#[derive(Clone, Copy, Debug)]
pub struct Padded<'a> {
    pub bytes: &'a [u8],
    pub len: usize,
}

impl<'a> Padded<'a> {
    /// More padding than this is of no use.
    pub(crate) const ENOUGH: usize = 32;

    #[inline(always)]
    pub(crate) fn exact(bytes: &'a [u8]) -> Padded<'a> {
        Padded { bytes, len: bytes.len() }
    }

    #[inline(always)]
    pub(crate) fn get(self) -> &'a [u8] {
        &self.bytes[..self.len]
    }

    #[inline(always)]
    pub(crate) fn after(self, skipped: usize) -> Padded<'a> {
        Padded { bytes: &self.bytes[skipped..], len: self.len - skipped }
    }
}

/// The unwritten rest of a buffer that is known to be large enough.
pub(super) struct Slots<'a>(pub &'a mut [u8]);

impl Slots<'_> {
    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) {
        self.put_start(bytes, bytes.len());
    }

    /// Stores all of `bytes`, and keeps the first `len`.
    #[inline(always)]
    pub fn put_start(&mut self, bytes: &[u8], len: usize) {
        self.0[..bytes.len()].copy_from_slice(bytes);
        self.0 = &mut std::mem::take(&mut self.0)[len..];
    }

    /// Like `put`, but with no call for 1 to 32 bytes.
    #[inline(always)]
    pub fn put_short(&mut self, bytes: &[u8]) {
        #[inline(always)]
        fn ends<const N: usize>(out: &mut [u8], bytes: &[u8]) {
            out[..N].copy_from_slice(&bytes[..N]);
            out[bytes.len() - N..].copy_from_slice(&bytes[bytes.len() - N..]);
        }
        let (out, rest) = std::mem::take(&mut self.0).split_at_mut(bytes.len());
        match bytes.len() {
            1..2 => ends::<1>(out, bytes),
            2..4 => ends::<2>(out, bytes),
            4..8 => ends::<4>(out, bytes),
            8..16 => ends::<8>(out, bytes),
            16..=32 => ends::<16>(out, bytes),
            _ => out.copy_from_slice(bytes),
        }
        self.0 = rest;
    }

    #[inline(always)]
    pub fn put_padded(&mut self, padded: Padded) {
        match padded.bytes.first_chunk::<{ Padded::ENOUGH }>() {
            Some(bytes) if padded.len <= Padded::ENOUGH => self.put_start(bytes, padded.len),
            None => self.put_short(padded.get()),
            Some(_) => self.put(padded.get()),
        }
    }

    #[inline(always)]
    pub fn put_cint(&mut self, value: usize) {
        self.put_cint_if(true, value);
    }

    /// Whether a length repeats is hard to predict, so a short one is stored either way.
    #[inline(always)]
    pub fn put_cint_if(&mut self, wanted: bool, mut value: usize) {
        while value >= 0x80 {
            self.put_start(&[value as u8 | 0x80], wanted.into());
            value >>= 7;
        }
        self.put_start(&[value as u8], wanted.into());
    }
}

/// The first eight bytes, padded with zeros. Bytes of a higher rank sort higher.
#[inline(always)]
pub(crate) fn rank(bytes: &[u8]) -> u64 {
    let word = |four: &[u8; 4]| u64::from(u32::from_be_bytes(*four));
    match (bytes.first_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(&eight), _) => u64::from_be_bytes(eight),
        (None, Some((first, last))) => word(first) << 32 | word(last) << (64 - 8 * bytes.len()),
        (None, None) => bytes.iter().zip([56, 48, 40]).map(|(&byte, shift)| u64::from(byte) << shift).sum(),
    }
}

/// How many of their high bytes two words share.
#[inline(always)]
pub(super) fn shared_bytes(a: u64, b: u64) -> usize {
    (a ^ b).leading_zeros() as usize / 8
}

/// How many bytes `a` and `b` share at their start.
#[inline]
pub(super) fn shared_len(a: &[u8], b: &[u8]) -> usize {
    let mut len = 0;
    for (&a, &b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
        if a != b {
            return len + shared_bytes(u64::from_be_bytes(a), u64::from_be_bytes(b));
        }
        len += 8;
    }
    let both = a.len().min(b.len());
    both.min(len + shared_bytes(rank(&a[len..both]), rank(&b[len..both])))
}

/// `a.cmp(b)`, without a call.
#[inline(always)]
pub(crate) fn compare(a: &[u8], b: &[u8]) -> std::cmp::Ordering {
    let shared = shared_len(a, b);
    a.get(shared).cmp(&b.get(shared))
}

/// `a == b`, without a call for the lengths that families and rows mostly have.
#[inline(always)]
pub(crate) fn same(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    a.len() == b.len()
        && match a.len() {
            0..=2 => ends::<1>(a, b),
            3..=4 => ends::<2>(a, b),
            5..=8 => ends::<4>(a, b),
            9..=16 => ends::<8>(a, b),
            17..=32 => ends::<16>(a, b),
            33..=64 => ends::<32>(a, b),
            _ => a == b,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_comparisons_agree_with_plain_ones() {
        for len in 0..80 {
            let bytes: Vec<u8> = (0..len).map(|index| 0xF0 - index as u8).collect();
            let padded: Vec<u8> = bytes.iter().copied().chain([0; 8]).collect();
            assert_eq!(rank(&bytes).to_be_bytes(), padded[..8]);
            assert!(same(&bytes, &padded[..len]) && !same(&bytes, &padded[..len + 1]));
            assert_eq!([shared_len(&bytes, &padded), shared_len(&padded, &bytes)], [len; 2]);
            for index in 0..len {
                let mut other = bytes.clone();
                other[index] ^= 1;
                assert!(!same(&bytes, &other), "byte {index} of {len}");
                assert_eq!(shared_len(&bytes, &other), index);
            }
        }
    }
}
