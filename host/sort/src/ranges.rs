//! Cuts the key space: into regions for a new table, and into ranges for the workers.

use hbulk_wire::common_prefix_len;

use crate::sample::Keys;

/// Well below the 10 GiB at which HBase splits a region.
const MAX_REGION_BYTES: u64 = 4 << 30;
/// Smaller tables still get a few regions, so that several servers share them.
const SMALL_REGION_BYTES: u64 = 32 << 20;
const MAX_SMALL_REGIONS: u64 = 16;
/// At twice as many, HBase blocks writes to the region until it has compacted.
const MAX_FILES_PER_REGION: u64 = 8;
const MIN_BATCHES_PER_RANGE: u64 = 8;

#[derive(Clone, Copy, Debug)]
pub struct KeyRange<'a> {
    pub start: &'a [u8],
    /// Exclusive.
    pub end: Option<&'a [u8]>,
}

impl KeyRange<'_> {
    pub const ALL: KeyRange<'static> = KeyRange { start: b"", end: None };
}

impl<'a> KeyRange<'a> {
    /// Ranges that cover all keys, in order. `cuts` are the starts of all but the first.
    pub fn between(cuts: impl IntoIterator<Item = &'a [u8]>) -> Vec<KeyRange<'a>> {
        let mut ranges = Vec::new();
        let mut start = &[][..];
        for cut in cuts {
            ranges.push(KeyRange { start, end: Some(cut) });
            start = cut;
        }
        ranges.push(KeyRange { start, end: None });
        ranges
    }
}

/// Regions of equal size, with start keys as short as still tell the sampled keys apart.
pub fn auto_splits(keys: &Keys) -> Vec<Vec<u8>> {
    let regions =
        keys.bytes.div_ceil(MAX_REGION_BYTES).max(keys.bytes.div_ceil(SMALL_REGION_BYTES).min(MAX_SMALL_REGIONS));
    cuts(&keys.sample, regions).into_iter().map(|index| start_at(&keys.sample, index)).collect()
}

/// This many regions of about equal size, or one for each key if there are fewer. A large row has a region to itself.
pub fn even_splits(keys: &Keys, regions: usize) -> Vec<Vec<u8>> {
    let Keys { sample, distinct, .. } = keys;
    let regions = regions.min(distinct.len());
    let mut splits = Vec::new();
    let mut index = 0;
    for region in 1..regions {
        let even = &sample[sample.len() * region / regions];
        let leaves_a_key_for_each = distinct.len() - (regions - region);
        index = distinct.partition_point(|key| key < even).clamp(index + 1, leaves_a_key_for_each);
        splits.push(start_at(distinct, index));
    }
    splits
}

/// As much of this key as tells it from the one before.
fn start_at(keys: &[Vec<u8>], index: usize) -> Vec<u8> {
    let key = &keys[index];
    key[..=common_prefix_len(&keys[index - 1], key)].to_vec()
}

/// Where to cut sorted keys into about equal parts: indexes whose key is above the one before.
fn cuts(keys: &[Vec<u8>], parts: u64) -> Vec<usize> {
    let even = (1..parts).filter_map(|part| keys.get((keys.len() as u64 * part / parts) as usize));
    let mut cuts: Vec<_> = even.map(|cut| keys.partition_point(|key| key < cut)).filter(|&index| index > 0).collect();
    cuts.dedup();
    cuts
}

/// Ranges that cover all keys, the largest first. Small regions share a range, and large ones are cut into several.
pub fn for_workers<'a>(keys: &'a Keys, splits: &'a [Vec<u8>], workers: usize, batch_bytes: usize) -> Vec<KeyRange<'a>> {
    let bytes_of =
        |sampled: usize| (u128::from(keys.bytes) * sampled as u128 / keys.sample.len().max(1) as u128) as u64;
    let shares = if workers == 1 { 1 } else { 2 * workers as u64 };
    let target = (keys.bytes / shares).max(MIN_BATCHES_PER_RANGE * batch_bytes as u64).max(1);
    // Each range's start, and its size.
    let mut starts: Vec<(&[u8], u64)> = Vec::new();
    let mut rest = &keys.sample[..];
    for (region, start) in [&[][..]].into_iter().chain(splits.iter().map(Vec::as_slice)).enumerate() {
        let sampled;
        (sampled, rest) =
            rest.split_at(splits.get(region).map_or(rest.len(), |end| rest.partition_point(|key| key < end)));
        let bytes = bytes_of(sampled.len());
        let needed = bytes.div_ceil(target + target / 8);
        // From three files on HBase compacts anyway, and smaller ranges leave workers less idle at the end.
        let wanted = if needed < 3 { needed } else { 2 * needed };
        let parts = wanted.min(MAX_FILES_PER_REGION).max(bytes.div_ceil(2 * MAX_REGION_BYTES));
        match starts.last_mut() {
            Some((_, size)) if *size + bytes <= target && parts <= 1 => *size += bytes,
            _ => {
                let inner = cuts(sampled, parts).into_iter().map(|index| &sampled[index][..]);
                starts.extend([start].into_iter().chain(inner).map(|start| (start, bytes / parts.max(1))));
            }
        }
    }
    let ends = starts.iter().skip(1).map(|(start, _)| Some(*start)).chain([None]);
    let mut ranges: Vec<_> =
        starts.iter().zip(ends).map(|(&(start, size), end)| (KeyRange { start, end }, size)).collect();
    ranges.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
    ranges.into_iter().map(|(range, _)| range).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered_keys(bytes: u64) -> Keys {
        keys_of((0..1000).map(|number| format!("key{number:03}-tail").into_bytes()).collect(), bytes)
    }

    fn keys_of(sample: Vec<Vec<u8>>, bytes: u64) -> Keys {
        let mut distinct = sample.clone();
        distinct.dedup();
        Keys { sample, distinct, bytes }
    }

    #[test]
    fn a_number_of_regions_is_reached_beside_a_huge_row() {
        let keys = |letters: &str| keys_of(letters.bytes().map(|letter| vec![letter]).collect(), 100);
        assert_eq!(even_splits(&keys("aaaaaaaaabcd"), 4), ["b", "c", "d"].map(Vec::from));
        assert_eq!(even_splits(&keys("abcddddddddd"), 3), ["c", "d"].map(Vec::from));
        assert_eq!(even_splits(&keys("aab"), 9), [b"b"]);
        assert!(even_splits(&keys(""), 9).is_empty());
    }

    fn starts(keys: &Keys, splits: &[Vec<u8>], threads: usize) -> Vec<String> {
        let ranges = for_workers(keys, splits, threads, 1 << 20);
        let mut starts: Vec<_> = ranges.iter().map(|range| String::from_utf8_lossy(range.start).into_owned()).collect();
        starts.sort();
        starts
    }

    #[test]
    fn a_new_table_gets_even_regions_with_short_keys() {
        assert_eq!(auto_splits(&numbered_keys(100 << 20)), ["key25", "key5", "key75"].map(Vec::from));
        assert!(auto_splits(&numbered_keys(1 << 20)).is_empty());
        assert_eq!(auto_splits(&numbered_keys(400 << 30)).len(), 99);
    }

    #[test]
    fn one_huge_row_gives_no_empty_regions() {
        assert!(auto_splits(&keys_of(vec![b"same".to_vec(); 100], 1 << 40)).is_empty());
    }

    #[test]
    fn one_region_is_shared_among_workers_in_at_most_eight_files() {
        assert_eq!(starts(&numbered_keys(1 << 30), &[], 2)[..3], ["", "key125-tail", "key250-tail"]);
        assert_eq!(starts(&numbered_keys(1 << 30), &[], 64).len(), 8);
        assert_eq!(starts(&numbered_keys(1 << 20), &[], 64), [""]);
    }

    #[test]
    fn a_region_that_needs_two_files_gets_no_more() {
        assert_eq!(starts(&numbered_keys(1 << 30), &["key5".into()], 2), ["", "key250-tail", "key5", "key750-tail"]);
    }

    #[test]
    fn small_regions_share_a_range() {
        let splits: Vec<_> = (1..100).map(|number| format!("key{number:02}").into_bytes()).collect();
        assert_eq!(starts(&numbered_keys(1000 << 20), &splits, 2), ["", "key25", "key50", "key75"]);
    }
}
