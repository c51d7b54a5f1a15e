//! Asks a Bloom filter for each key, as a Get would.

use std::io::{Read, Seek};

use crate::block::{BlockKind, BlockReader};
use crate::bloom::{Filter, key_of};
use crate::error::{Error, Result};
use crate::key::Key;
use crate::options::Bloom;

pub(super) struct BloomCheck<'a> {
    filter: &'a Filter,
    name: &'static str,
    /// How many chunks start at or below the last key. `bits` is the last of them.
    reached: usize,
    bits: Vec<u8>,
    scratch: Vec<u8>,
}

impl<'a> BloomCheck<'a> {
    /// Gives `None` if HBase has no filter to ask.
    pub fn new(filter: Option<&'a Filter>, name: &'static str) -> Result<Option<Self>> {
        let Some(filter) = filter.filter(|filter| filter.description.kind != Bloom::None) else { return Ok(None) };
        // HBase finds a chunk by binary search. Rising offsets keep us from reading one chunk again and again.
        let kind = filter.description.kind;
        if !filter.chunks.entries().is_sorted_by(|a, b| a.0.offset < b.0.offset && is_at_most(kind, &a.1, &b.1)) {
            return Err(Error::corrupt(format_args!("the chunks of the {name} are out of order")).at(filter.offset));
        }
        Ok(Some(Self { filter, name, reached: 0, bits: Vec::new(), scratch: Vec::new() }))
    }

    pub fn has_columns(&self) -> bool {
        self.filter.description.kind == Bloom::RowCol
    }

    /// Cells come in order.
    pub fn cell(&mut self, cell: &Key, blocks: &mut BlockReader<impl Read + Seek>) -> Result<()> {
        let Filter { description, hash, chunks, offset } = self.filter;
        let key = key_of(description.kind, cell, &mut self.scratch);
        for (chunk, first_key) in &chunks.entries()[self.reached..] {
            if !is_at_most(description.kind, first_key, key) {
                break;
            }
            blocks.read_listed(BlockKind::BloomChunk, *chunk, "a Bloom filter", *offset, &mut self.bits)?;
            self.reached += 1;
        }
        let is_set = |probe: usize| {
            probe.checked_rem(8 * self.bits.len()).is_some_and(|bit| self.bits[bit / 8] & 1 << (bit % 8) != 0)
        };
        if self.reached > 0 && hash.pair(key).probes(description.hashes).all(is_set) {
            return Ok(());
        }
        let at = chunks.entries()[..self.reached].last().map_or(*offset, |(chunk, _)| chunk.offset);
        Err(Error::corrupt(format_args!("the {} hides the cell {cell} from Gets", self.name)).at(at))
    }
}

fn is_at_most(kind: Bloom, a: &[u8], b: &[u8]) -> bool {
    match kind {
        Bloom::RowCol => matches!((Key::parse(a), Key::parse(b)), (Ok(a), Ok(b)) if a <= b),
        _ => a <= b,
    }
}
