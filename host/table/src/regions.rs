//! Where regions start, and how much lies in each.

use hbulk_base::fingerprint;
use hbulk_hbase::{ListedRegion, Region};
use serde::{Deserialize, Serialize};

/// How much of some files lies in one region.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RegionBytes {
    #[serde(with = "hbulk_base::printable")]
    pub start: Vec<u8>,
    pub files: u64,
    pub bytes: u64,
}

/// `files` are each one's first row and size.
pub fn region_bytes<'a>(splits: &[Vec<u8>], files: impl Iterator<Item = (&'a [u8], u64)>) -> Vec<RegionBytes> {
    let starts = [Vec::new()].into_iter().chain(splits.iter().cloned());
    let mut regions: Vec<_> = starts.map(|start| RegionBytes { start, files: 0, bytes: 0 }).collect();
    for (first_row, bytes) in files {
        let region = &mut regions[splits.partition_point(|split| **split <= *first_row)];
        region.files += 1;
        region.bytes += bytes;
    }
    regions
}

/// The first rows of those ranges, but the lowest, that start above the end of all before them.
pub fn gaps(mut ranges: Vec<(&[u8], &[u8])>) -> Vec<Vec<u8>> {
    ranges.sort_unstable();
    let mut splits = Vec::new();
    let mut end = None;
    for (first, last) in ranges {
        splits.extend(end.filter(|&end| end < first).map(|_| first.to_vec()));
        end = end.max(Some(last));
    }
    splits
}

/// The start keys of all but the first.
pub fn splits_of(regions: &[ListedRegion]) -> Vec<Vec<u8>> {
    regions.iter().skip(1).map(|region| region.rows.start.clone()).collect()
}

/// Names one stretch in which a region stays open. Within it, the region loses no cell but to deletes and to age.
pub fn opening(region: &Region) -> String {
    fingerprint([&region.name[..], &region.opened_ms.to_be_bytes()])
}

/// HBase's `RegionSplitter` algorithms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitter {
    Hex,
    Decimal,
    Uniform,
}

impl Splitter {
    /// The division comes first, as in HBase, so the last region takes the remainder.
    pub fn splits(self, regions: u32) -> Vec<Vec<u8>> {
        let (range, spell): (u128, fn(u64) -> Vec<u8>) = match self {
            Splitter::Hex => (1 << 32, |key| format!("{key:08x}").into_bytes()),
            Splitter::Decimal => (100_000_000, |key| format!("{key:08}").into_bytes()),
            Splitter::Uniform => (1 << 64, |key| key.to_be_bytes().to_vec()),
        };
        (1..regions).map(|index| spell((range / u128::from(regions) * u128::from(index)) as u64)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn six_regions_start_where_hbase_starts_them() {
        assert_eq!(
            Splitter::Hex.splits(6),
            ["2aaaaaaa", "55555554", "7ffffffe", "aaaaaaa8", "d5555552"].map(Vec::from)
        );
        assert_eq!(
            Splitter::Decimal.splits(6),
            ["16666666", "33333332", "49999998", "66666664", "83333330"].map(Vec::from)
        );
        assert_eq!(Splitter::Uniform.splits(6)[4], 0xD555_5555_5555_5552_u64.to_be_bytes());
        assert!(Splitter::Uniform.splits(1).is_empty());
    }
}
