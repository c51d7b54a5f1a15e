//! A sample of the row keys, weighted by the size of their rows.
//!
//! Which keys it holds depends on the runs alone, not on the order in which they arrive.

use std::collections::BinaryHeap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::block::Block;

const MAX_KEYS: usize = 16_384;
const MAX_KEY_LEN: usize = 1024;

#[derive(Default)]
pub(super) struct Sample {
    /// A key is offered for every this many bytes of a run.
    pub(super) step: usize,
    /// Those with the lowest lots.
    kept: BinaryHeap<(u64, Vec<u8>)>,
    bytes: u64,
}

impl Sample {
    pub(super) fn new(step: usize) -> Sample {
        Sample { step: step.max(1), ..Sample::default() }
    }

    pub(super) fn add(&mut self, run: &Block) {
        let origin = run.entries[0].origin;
        let draw = |offset: usize| {
            BuildHasherDefault::<DefaultHasher>::default().hash_one((origin.file(), origin.line(), offset))
        };
        self.bytes += run.bytes.len() as u64;
        for offset in (draw(usize::MAX) as usize % self.step..run.bytes.len()).step_by(self.step) {
            let lot = draw(offset);
            if self.kept.len() == MAX_KEYS {
                if self.kept.peek().is_some_and(|(highest, _)| *highest <= lot) {
                    continue;
                }
                self.kept.pop();
            }
            let row = run.entries.partition_point(|entry| entry.offset as usize <= offset) - 1;
            let key = run.row(&run.entries[row]).key;
            self.kept.push((lot, key[..key.len().min(MAX_KEY_LEN)].to_vec()));
        }
    }

    pub(super) fn finish(self) -> Keys {
        let mut sample: Vec<_> = self.kept.into_iter().map(|(_, key)| key).collect();
        sample.sort_unstable();
        Keys { sample, bytes: self.bytes }
    }
}

/// How a job's data is spread over its keys.
pub(crate) struct Keys {
    /// In order. Each stands for an equal share of `bytes`.
    pub(crate) sample: Vec<Vec<u8>>,
    /// Of all runs, which is near the size of the files with a fast codec.
    pub(crate) bytes: u64,
}
