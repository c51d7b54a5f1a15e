//! Samples of the keys, which merge in bounded memory.

use serde::{Deserialize, Serialize};

use crate::sort::Keys;

const MAX_KEYS: usize = 1 << 16;
const MIN_KEYS_PER_PART: u64 = 64;
const BYTES_PER_KEY: u64 = 8 << 20;

/// How mapped data is spread over its keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    /// Each with the bytes that it stands for.
    keys: Vec<(Key, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key(#[serde(with = "crate::printable")] Vec<u8>);

impl Sample {
    /// `keys` are those of `fraction` of a part's records.
    pub(super) fn of(keys: Keys, fraction: f64) -> Sample {
        let bytes = (keys.bytes as f64 / fraction) as u64;
        let weight = bytes / keys.sample.len().max(1) as u64;
        let mut sample = Sample { keys: keys.sample.into_iter().map(|key| (Key(key), weight)).collect() };
        sample.thin(sample.keys.len().min(MIN_KEYS_PER_PART.max(bytes / BYTES_PER_KEY) as usize));
        sample
    }

    pub fn merge(&mut self, mut other: Sample) {
        self.keys.append(&mut other.keys);
        if self.keys.len() > 2 * MAX_KEYS {
            self.thin(MAX_KEYS);
        }
    }

    pub(super) fn into_keys(mut self) -> Keys {
        let bytes = self.bytes();
        self.thin(MAX_KEYS.min(16 * self.keys.len()));
        Keys { sample: self.keys.into_iter().map(|(key, _)| key.0).collect(), bytes }
    }

    fn bytes(&self) -> u64 {
        self.keys.iter().fold(0, |sum, (_, bytes)| sum.saturating_add(*bytes))
    }

    /// Leaves about `count` keys in order, all of one weight.
    fn thin(&mut self, count: usize) {
        self.keys.sort_unstable();
        let step = self.bytes().div_ceil(count.max(1) as u64).max(1);
        // From a fixed start, parts that are alike would all keep the same few quantiles.
        let chance = self.keys.first().map_or(0, |(key, _)| crc32fast::hash(&key.0));
        let mut ahead = ((u128::from(step) * u128::from(chance)) >> 32) as u64;
        for (key, bytes) in std::mem::take(&mut self.keys) {
            ahead = ahead.saturating_add(bytes);
            self.keys.extend(std::iter::repeat_n((key, step), (ahead / step) as usize));
            ahead %= step;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(first: u32, bytes: u64) -> Sample {
        let sample = (first..first + 1000).map(|number| format!("{number:08}").into_bytes()).collect();
        Sample::of(Keys { sample, bytes }, 0.5)
    }

    #[test]
    fn parts_count_by_their_size_however_many_are_merged() {
        let mut all = part(0, 3000 << 20);
        (1..=3000).for_each(|number| all.merge(part(number * 1000, 1 << 20)));
        assert!(all.keys.len() <= 2 * MAX_KEYS);
        let Keys { sample, bytes } = all.into_keys();
        assert!((bytes >> 20).abs_diff(12_000) < 120, "{bytes}");
        let at = |share: f64| String::from_utf8_lossy(&sample[(sample.len() as f64 * share) as usize]).parse::<u32>();
        assert!(at(0.25).unwrap().abs_diff(500) < 10);
        assert!(at(0.75).unwrap().abs_diff(1_501_000) < 10_000);
    }
}
