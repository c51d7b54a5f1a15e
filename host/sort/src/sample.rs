//! A sample of the row keys, weighted by the size of their rows.
//!
//! Each key that is offered stands for some bytes, and draws a lot: a random share of one, divided by those bytes. The
//! lowest lots are kept. A key that outlasts a cut at the lot `c` then stands for at least `1 / c` bytes.
//!
//! The random share comes from the run's place in the input. So which keys a sample holds depends on the runs alone,
//! not on the order in which they arrive, and samples that were taken apart can be merged.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::{Deserialize, Serialize};

use crate::block::Block;

const MAX_KEYS: usize = 16_384;
const MAX_KEY_LEN: usize = 1024;
/// A sample that travels keeps a key for this many bytes, and at least `MIN_SENT_KEYS`.
const BYTES_PER_SENT_KEY: u64 = 1 << 20;
const MIN_SENT_KEYS: usize = 1024;

/// How mapped data is spread over its keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    /// What an offered key stands for, and how many bytes of a run lie between two of them.
    step: u64,
    stride: usize,
    /// In place of that, each row is offered, and stands for its own bytes.
    pub(crate) offers_every_row: bool,
    kept: Vec<Kept>,
    /// Where the last cut was. No higher lot can be kept any more.
    cut_lot: Option<u64>,
    /// Of all runs.
    bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Kept {
    /// In units of 2^-64.
    lot: u64,
    #[serde(with = "hbulk_base::printable")]
    key: Vec<u8>,
    bytes: u64,
}

/// A sample in the form that cuts are chosen from.
pub struct Keys {
    /// In order. Each stands for an equal share of `bytes`.
    pub(crate) sample: Vec<Vec<u8>>,
    /// In order, each once. They include those that stand for less than a share.
    pub(crate) distinct: Vec<Vec<u8>>,
    /// Of all runs, which is near the size of the files with a fast codec.
    pub bytes: u64,
}

impl Sample {
    pub(crate) fn with_step(step: usize) -> Sample {
        let stride = step.max(1);
        Sample { step: stride as u64, stride, ..Sample::default() }
    }

    /// The runs will be only this fraction of the data.
    pub(crate) fn draw_from(&mut self, fraction: f64) {
        self.stride = ((self.step as f64 * fraction) as usize).max(1);
        self.step = (self.stride as f64 / fraction) as u64;
    }

    pub(crate) fn add(&mut self, run: &Block) {
        let first = &run.entries[0];
        // Parts that are sampled apart may all count their records from the same place.
        let seed = (first.origin.split(), first.origin.line(), run.first_key());
        let draw = |offset: usize| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, offset));
        let bytes = run.bytes.len() as u128 * u128::from(self.step) / self.stride as u128;
        self.bytes = self.bytes.saturating_add(bytes.try_into().unwrap_or(u64::MAX));
        if self.offers_every_row {
            let ends = run.entries[1..].iter().map(|next| next.offset as usize).chain([run.bytes.len()]);
            for (entry, end) in run.entries.iter().zip(ends) {
                let bytes = ((end - entry.offset as usize) as u64).saturating_mul(self.step) / self.stride as u64;
                self.offer(run.row(entry).key, draw(end), bytes.max(1));
            }
            return;
        }
        for offset in (draw(usize::MAX) as usize % self.stride..run.bytes.len()).step_by(self.stride) {
            let row = run.entries.partition_point(|entry| entry.offset as usize <= offset) - 1;
            self.offer(run.row(&run.entries[row]).key, draw(offset), self.step);
        }
    }

    fn offer(&mut self, key: &[u8], drawn: u64, bytes: u64) {
        let lot = drawn / bytes;
        if self.cut_lot.is_some_and(|cut| lot > cut) {
            return;
        }
        let key = key[..key.len().min(MAX_KEY_LEN)].to_vec();
        self.kept.push(Kept { lot, key, bytes });
        self.bound();
    }

    pub fn merge(&mut self, mut other: Sample) {
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.kept.append(&mut other.kept);
        self.bound();
    }

    /// Makes it small enough to be sent with each of many parts.
    pub fn thinned(mut self) -> Sample {
        let wanted = (self.bytes / BYTES_PER_SENT_KEY) as usize;
        self.keep(wanted.clamp(MIN_SENT_KEYS, MAX_KEYS));
        self
    }

    fn bound(&mut self) {
        if self.kept.len() > MAX_KEYS + MAX_KEYS / 4 {
            // One more, so that the last cut is always at the same lot.
            self.keep(MAX_KEYS + 1);
        }
    }

    fn keep(&mut self, count: usize) {
        if self.kept.len() <= count {
            return;
        }
        let (_, cut, _) = self.kept.select_nth_unstable(count);
        let least_bytes = u64::MAX / cut.lot.max(1);
        self.cut_lot = Some(cut.lot);
        self.kept.truncate(count);
        for kept in &mut self.kept {
            kept.bytes = kept.bytes.max(least_bytes);
        }
    }

    pub fn keys(&self) -> Keys {
        let mut all = self.clone();
        all.keep(MAX_KEYS);
        all.kept.sort_unstable_by(|a, b| (&a.key, a.lot).cmp(&(&b.key, b.lot)));
        let total: u128 = all.kept.iter().map(|kept| u128::from(kept.bytes)).sum();
        let share = (total / all.kept.len().max(1) as u128).max(1);
        let mut distinct: Vec<_> = all.kept.iter().map(|kept| kept.key.clone()).collect();
        distinct.dedup();
        let mut sample = Vec::new();
        let mut ahead = 0;
        for kept in all.kept {
            ahead += u128::from(kept.bytes);
            sample.extend(std::iter::repeat_n(kept.key, (ahead / share) as usize));
            ahead %= share;
        }
        Keys { sample, distinct, bytes: self.bytes }
    }
}

#[cfg(test)]
mod tests {
    use hbulk_wire::run::{Cell, Column, Op, OpenRow};

    use super::*;
    use crate::block::{Entry, Origin};

    /// A hundred rows, with the keys from `first` on.
    fn run(first: u32) -> Block {
        let mut block = Block::default();
        for number in first..first + 100 {
            block.entries.push(Entry::new(Origin::new(0, number.into()), block.bytes.len(), 0, true));
            let mut row = OpenRow::new(&mut block.bytes, 0, format!("{number:08}").as_bytes(), 0);
            let cell = Cell { op: Op::Put, column: Column::Planned(0), timestamp: 0, ttl: None, value: b"value" };
            row.push(&mut block.bytes, &cell);
            row.close(&mut block.bytes);
        }
        block
    }

    fn sample_of(runs: impl Iterator<Item = u32>, fraction: f64) -> Sample {
        let mut sample = Sample::with_step(40);
        sample.draw_from(fraction);
        runs.for_each(|number| sample.add(&run(number * 100)));
        sample
    }

    #[test]
    fn the_order_of_the_runs_does_not_matter() {
        let rising = sample_of(0..2000, 1.0).keys();
        let falling = sample_of((0..2000).rev(), 1.0).keys();
        assert_eq!(rising.sample.len(), MAX_KEYS);
        assert!(rising.sample == falling.sample);
    }

    #[test]
    fn parts_count_by_their_size_however_many_are_merged() {
        // One part has the keys below 100,000, of which a tenth were drawn. A thousand small ones have as many again.
        let mut all = sample_of((0..1000).step_by(10), 0.1).thinned();
        for number in 1000..2000 {
            all.merge(sample_of(number..number + 1, 1.0).thinned());
        }
        assert!(all.kept.len() < 2 * MAX_KEYS);
        let Keys { sample, bytes, .. } = all.keys();
        assert_eq!(bytes, 2000 * run(0).bytes.len() as u64);
        for (quarters, expected) in [(1, 50_000), (2, 100_000), (3, 150_000)] {
            let key: u32 = String::from_utf8_lossy(&sample[sample.len() * quarters / 4]).parse().unwrap();
            assert!(key.abs_diff(expected) < 6000, "{key}");
        }
    }
}
