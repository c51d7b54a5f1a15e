//! Sorts keys as numbers, a few bytes at a time. Only keys that tie are looked at again.
//!
//! From the top bit down, a number has `width` bytes of the key, three bits for how many it has left, and its index.

use hbulk_wire::{common_prefix_len, sort_prefix};

const LENGTH_BITS: u32 = 3;
const MAX_WIDTH: u32 = 6;

pub(crate) struct KeyOrder {
    numbers: Vec<u64>,
    index_mask: u64,
}

impl KeyOrder {
    /// Equal keys stay in the order of their indexes.
    #[inline(never)]
    pub(crate) fn of<'k>(count: usize, key_at: impl Fn(usize) -> &'k [u8]) -> KeyOrder {
        let index_bits = usize::BITS - count.leading_zeros();
        let index_mask = (1 << index_bits) - 1;
        let width = ((u64::BITS - LENGTH_BITS - index_bits) / 8).min(MAX_WIDTH) as usize;
        let key_of = |number: u64| key_at((number & index_mask) as usize);
        let mut numbers: Vec<u64> = (0..count as u64).collect();
        // Each is a stretch of `numbers`, and how many bytes its keys are known to share.
        let mut pending = Vec::from_iter((count > 0).then_some((0..count, 0)));
        while let Some((stretch, known)) = pending.pop() {
            let mut start = stretch.start;
            let numbers = &mut numbers[stretch];
            let mut shared = &key_of(numbers[0])[known..];
            for &number in &numbers[1..] {
                shared = &shared[..common_prefix_len(shared, &key_of(number)[known..])];
                if shared.is_empty() {
                    break;
                }
            }
            let skip = known + shared.len();
            for number in numbers.iter_mut() {
                let key = key_of(*number);
                let left = (key.len() - skip).min(width + 1) as u64;
                *number =
                    sort_prefix(key, skip) & !(u64::MAX >> (8 * width)) | left << index_bits | *number & index_mask;
            }
            numbers.sort_unstable();
            for tied in numbers.chunk_by_mut(|a, b| a ^ b <= index_mask) {
                let goes_on = (tied[0] >> index_bits) % (1 << LENGTH_BITS) > width as u64;
                if goes_on && tied.len() > 1 {
                    pending.push((start..start + tied.len(), skip + width));
                } else {
                    // From now on, the upper bits tell only which keys are equal.
                    tied.iter_mut().for_each(|number| *number = (start as u64) << index_bits | *number & index_mask);
                }
                start += tied.len();
            }
        }
        KeyOrder { numbers, index_mask }
    }

    /// For each key in order, the indexes that have it.
    #[inline]
    pub(crate) fn groups(&self) -> impl Iterator<Item = impl ExactSizeIterator<Item = usize> + Clone> {
        let mask = self.index_mask;
        let groups = self.numbers.chunk_by(move |a, b| a ^ b <= mask);
        groups.map(move |group| group.iter().map(move |number| (number & mask) as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_late_or_only_by_zeros_are_sorted_and_grouped() {
        for count in [0, 1, 2, 255, 256, 20_000] {
            let key = |number: u32| {
                let drawn = number.wrapping_mul(0x9E37_79B9);
                (0..drawn >> 27).map(|place| u8::from(place % 6 == 5 && drawn >> (place / 3 + 9) & 1 == 1)).collect()
            };
            let keys: Vec<Vec<u8>> = (0..count).map(key).collect();
            let mut indexes: Vec<usize> = (0..keys.len()).collect();
            indexes.sort_by_key(|&index| &keys[index]);
            let expected: Vec<_> = indexes.chunk_by(|&a, &b| keys[a] == keys[b]).collect();
            let order = KeyOrder::of(keys.len(), |index| &keys[index]);
            assert_eq!(order.groups().map(Vec::from_iter).collect::<Vec<_>>(), expected);
        }
    }
}
