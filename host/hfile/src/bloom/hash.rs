//! The three 32-bit hashes that `hbase.hash.type` can name, and the bits that they pick.

#[derive(Clone, Copy)]
pub(crate) enum Hash {
    Jenkins = 0,
    /// HBase's default, and the only one written.
    Murmur = 1,
    Murmur3 = 2,
}

impl Hash {
    pub fn from_number(number: u32) -> Option<Self> {
        [Self::Jenkins, Self::Murmur, Self::Murmur3].get(number as usize).copied()
    }

    #[inline(always)]
    pub fn pair(self, key: &[u8]) -> Pair {
        let first = self.of(key, 0);
        Pair { first, step: self.of(key, first) }
    }

    #[inline(always)]
    fn of(self, key: &[u8], seed: u32) -> u32 {
        match self {
            Self::Jenkins => jenkins(key, seed),
            Self::Murmur => murmur(key, seed),
            Self::Murmur3 => murmur3(key, seed),
        }
    }
}

/// The two hashes of a key.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    first: u32,
    step: u32,
}

impl Pair {
    /// Each of these, modulo the size of the chunk, is a bit of the key.
    ///
    /// HBase sums the two hashes as a wrapping `i32`. Any wider sum picks other bits, and Gets then miss rows.
    #[inline(always)]
    pub fn probes(self, count: u32) -> impl Iterator<Item = usize> {
        (0..count)
            .map(move |probe| (self.first.wrapping_add(probe.wrapping_mul(self.step)) as i32).unsigned_abs() as usize)
    }
}

/// MurmurHash2, except that HBase sign-extends the last one to three bytes.
#[inline(always)]
fn murmur(key: &[u8], seed: u32) -> u32 {
    const M: u32 = 0x5BD1_E995;
    let (words, tail) = key.as_chunks();
    let mut hash = seed ^ key.len() as u32;
    for &word in words {
        let mixed = u32::from_le_bytes(word).wrapping_mul(M);
        hash = hash.wrapping_mul(M) ^ (mixed ^ mixed >> 24).wrapping_mul(M);
    }
    if !tail.is_empty() {
        hash = tail.iter().zip([0, 8, 16]).fold(hash, |hash, (&byte, shift)| hash ^ (byte as i8 as u32) << shift);
        hash = hash.wrapping_mul(M);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(M);
    hash ^ hash >> 15
}

/// Up to four bytes, the first lowest.
fn word(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte))
}

/// MurmurHash3_x86_32.
fn murmur3(key: &[u8], seed: u32) -> u32 {
    let mut hash = seed;
    for bytes in key.chunks(4) {
        hash ^= word(bytes).wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
        if bytes.len() == 4 {
            hash = hash.rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64);
        }
    }
    hash ^= key.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85EB_CA6B);
    hash = (hash ^ hash >> 13).wrapping_mul(0xC2B2_AE35);
    hash ^ hash >> 16
}

/// `hashlittle` of Bob Jenkins's lookup3. Each of its steps works on the three words in turn.
fn jenkins(key: &[u8], seed: u32) -> u32 {
    let mut state = [0xDEAD_BEEF_u32.wrapping_add(key.len() as u32).wrapping_add(seed); 3];
    let mut groups = key.chunks(12);
    while let Some(group) = groups.next() {
        state.iter_mut().zip(group.chunks(4)).for_each(|(sum, bytes)| *sum = sum.wrapping_add(word(bytes)));
        if groups.len() > 0 {
            for (step, rotation) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
                let [this, next, before] = [step, step + 1, step + 2].map(|index| index % 3);
                state[this] = state[this].wrapping_sub(state[before]) ^ state[before].rotate_left(rotation);
                state[before] = state[before].wrapping_add(state[next]);
            }
        } else {
            for (step, rotation) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
                let (this, before) = ((step + 2) % 3, state[(step + 1) % 3]);
                state[this] = (state[this] ^ before).wrapping_sub(before.rotate_left(rotation));
            }
        }
    }
    state[2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_those_of_java() {
        let vectors: [(&[u8], u32, u32); 10] = [
            (b"", 0, 0),
            (b"a", 0x92685f5e, 0x5b2b9c66),
            (b"ab", 0x1aa14063, 0x83a6d2c1),
            (b"abc", 0x13577c9b, 0xf369e600),
            (b"row1", 0x09444512, 0xa1be7502),
            (b"\x80", 0xfdab6e14, 0x97cfe73a),
            (b"\xFF\xFE", 0xf745d97a, 0x8b74df4f),
            (b"ab\xFF", 0xb0dd19ad, 0x8e23819d),
            (b"\xFF\xFE\xFD\xFC", 0xe06921cd, 0xea55422d),
            (b"row1\x80\x81\x82", 0x785ad2af, 0x0bc8f32d),
        ];
        for (key, first, second) in vectors {
            assert_eq!((murmur(key, 0), murmur(key, first)), (first, second), "{key:?}");
        }
    }
}
