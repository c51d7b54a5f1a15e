//! Cuts a range of rows into parts that can be read side by side.

use hbulk_hbase::Rows;

/// With this many parts for each worker, one that ends late holds up little.
pub(super) const PARTS_PER_WORKER: u64 = 4;
/// In stored bytes. A smaller part is not worth opening its files again.
const MIN_PART_BYTES: u64 = 1 << 20;

/// Cuts at each of `splits`, and what is much more than its share into at most `max_pieces`.
///
/// `weights` are rows, each with about how many bytes start there. Only these rows become cuts.
pub(super) fn divide(
    rows: &Rows,
    splits: &[Vec<u8>],
    mut weights: Vec<(Vec<u8>, u64)>,
    workers: usize,
    max_pieces: u64,
) -> Vec<Rows> {
    weights.sort();
    let total: u64 = weights.iter().map(|(_, bytes)| bytes).sum();
    let share = (total / (workers as u64 * PARTS_PER_WORKER)).max(MIN_PART_BYTES);
    let max_pieces = if workers > 1 { max_pieces } else { 1 };

    let mut parts = Vec::new();
    let mut rest = &weights[..];
    for stretch in cut(rows, splits.iter()) {
        let (within, later) = rest.split_at(rest.partition_point(|(row, _)| stretch.reaches(row)));
        rest = later;
        let bytes: u64 = within.iter().map(|(_, bytes)| bytes).sum();
        let pieces = ((bytes + share / 2) / share).clamp(1, max_pieces);
        parts.extend(cut(&stretch, cuts_among(within, bytes.div_ceil(pieces)).into_iter()));
    }
    parts
}

/// Where another `piece` of bytes begins.
fn cuts_among(weights: &[(Vec<u8>, u64)], piece: u64) -> Vec<&Vec<u8>> {
    let mut cuts = Vec::new();
    let mut passed = 0;
    for (row, bytes) in weights {
        if passed + bytes / 2 >= piece * (cuts.len() as u64 + 1) {
            cuts.push(row);
        }
        passed += bytes;
    }
    cuts
}

/// `cuts` do not fall.
fn cut<'a>(rows: &Rows, cuts: impl Iterator<Item = &'a Vec<u8>>) -> Vec<Rows> {
    let mut parts = Vec::new();
    let mut start = rows.start.clone();
    for row in cuts {
        if start < *row && rows.reaches(row) {
            parts.push(Rows { start: std::mem::replace(&mut start, row.clone()), stop: row.clone() });
        }
    }
    parts.push(Rows { start, stop: rows.stop.clone() });
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(splits: &str, weights: &str, workers: usize, max_pieces: u64) -> String {
        let splits: Vec<_> = splits.bytes().map(|row| vec![row]).collect();
        let weights = weights.bytes().map(|row| (vec![row], 10 * MIN_PART_BYTES)).collect();
        let parts = divide(&Rows { start: b"a".into(), stop: b"x".into() }, &splits, weights, workers, max_pieces);
        assert!(parts.windows(2).all(|pair| pair[0].stop == pair[1].start) && parts.last().unwrap().stop == b"x");
        parts.iter().map(|part| part.start[0] as char).collect()
    }

    #[test]
    fn only_what_is_large_is_cut_between_the_splits() {
        assert_eq!(starts("", "abcdefghijklmnop", 2, 100), "acegikmo");
        assert_eq!(starts("", "abcdefghijklmnop", 2, 2), "ai");
        assert_eq!(starts("", "abcdefghijklmnop", 1, 100), "a");
        assert_eq!(starts("aeuz", "efghijklmnopqrst", 2, 4), "aeimqu");
        assert_eq!(starts("", "aaaaaaaa", 2, 100), "a");
    }
}
