//! Builds a filter with HBase's default error rate, so that its bits are those that HBase would set.

use std::io::Write;

use super::hash::Pair;
use super::{Hash, VERSION, key_of};
use crate::block::{BlockKind, BlockWriter};
use crate::error::Result;
use crate::index::Node;
use crate::key::Key;
use crate::options::Bloom;
use crate::wire::{put_len32, put_vlen};

/// The smallest chunk that holds a key.
pub(crate) const MIN_CHUNK_SIZE: usize = 2;
/// ROWCOL keys sort as cells. Other keys sort as bytes, for which no class is named.
const ROWCOL_COMPARATOR: &[u8] = b"org.apache.hadoop.hbase.CellComparatorImpl";

/// The bits of so many keys are set at once, so that the chunk is brought into the cache less often.
const MAX_WAITING: usize = 4096;

#[derive(Clone, Copy)]
struct Density {
    probes: u32,
    keys_per_128_kib: u64,
}

/// 1% false positives.
const ROW_DENSITY: Density = Density { probes: 7, keys_per_128_kib: 109_306 };
/// About half that, as a Get asks twice: for its column and for a family delete marker.
const ROWCOL_DENSITY: Density = Density { probes: 8, keys_per_128_kib: 95_069 };

struct Chunk {
    first_key: Vec<u8>,
    /// Its length is a power of two.
    bits: Vec<u8>,
    /// Keys whose bits are not yet set.
    waiting: Vec<Pair>,
    keys: u64,
    capacity: u64,
}

impl Chunk {
    fn new(size: usize, density: Density, first_key: &[u8]) -> Self {
        let capacity = (size as u64 * density.keys_per_128_kib) >> 17;
        Self { first_key: first_key.to_vec(), bits: vec![0; size], waiting: Vec::new(), keys: 0, capacity }
    }

    #[inline]
    fn add(&mut self, key: &[u8], probes: u32) {
        self.waiting.push(Hash::Murmur.pair(key));
        self.keys += 1;
        if self.waiting.len() == MAX_WAITING {
            self.set_bits(probes);
        }
    }

    #[inline(never)]
    fn set_bits(&mut self, probes: u32) {
        let bits = &mut self.bits[..];
        let mask = bits.len() - 1;
        for pair in self.waiting.drain(..) {
            pair.probes(probes).for_each(|bit| bits[(bit / 8) & mask] |= 1 << (bit % 8));
        }
    }

    /// Halves the chunk while it is less than half full.
    fn fold(&mut self) {
        while self.bits.len() > 1 && self.capacity > 2 * self.keys {
            let upper = self.bits.split_off(self.bits.len() / 2);
            self.bits.iter_mut().zip(upper).for_each(|(lower, upper)| *lower |= upper);
            self.capacity /= 2;
        }
    }
}

/// With no keys it writes nothing.
pub(crate) struct BloomWriter {
    kind: Bloom,
    density: Density,
    chunk_size: usize,
    /// Not yet written. Only the last takes keys.
    chunks: Vec<Chunk>,
    /// No key is empty.
    last_key: Vec<u8>,
    scratch: Vec<u8>,
    written: Node,
    bytes: u64,
    keys: u64,
    capacity: u64,
}

impl BloomWriter {
    pub fn new(kind: Bloom, chunk_size: usize) -> Self {
        Self {
            kind,
            density: if kind == Bloom::RowCol { ROWCOL_DENSITY } else { ROW_DENSITY },
            chunk_size: chunk_size.next_power_of_two(),
            chunks: Vec::new(),
            last_key: Vec::new(),
            scratch: Vec::new(),
            written: Node::default(),
            bytes: 0,
            keys: 0,
            capacity: 0,
        }
    }

    /// Adds the cell's key, unless the last cell given had the same. Cells come in order.
    pub fn add_if_new(&mut self, cell: &Key) {
        let key = key_of(self.kind, cell, &mut self.scratch);
        if key != self.last_key {
            key.clone_into(&mut self.last_key);
            self.add(cell);
        }
    }

    /// Adds the key of a cell that is known to have a new one.
    #[inline]
    pub fn add(&mut self, cell: &Key) {
        let key = key_of(self.kind, cell, &mut self.scratch);
        let chunk = match self.chunks.last_mut() {
            Some(chunk) if chunk.keys < chunk.capacity => chunk,
            _ => self.chunks.push_mut(Chunk::new(self.chunk_size, self.density, key)),
        };
        chunk.add(key, self.density.probes);
    }

    pub fn write_full_chunks(&mut self, blocks: &mut BlockWriter<impl Write>) -> Result<()> {
        self.write_chunks(self.chunks.len().saturating_sub(1), blocks)
    }

    /// Writes the remaining chunks, and gives the payload of the meta block if there were keys.
    pub fn finish(mut self, blocks: &mut BlockWriter<impl Write>) -> Result<Option<Vec<u8>>> {
        self.write_chunks(self.chunks.len(), blocks)?;
        let mut meta = Vec::from(VERSION.to_be_bytes());
        meta.extend(self.bytes.to_be_bytes());
        meta.extend([self.density.probes, Hash::Murmur as u32].map(u32::to_be_bytes).as_flattened());
        meta.extend([self.keys, self.capacity].map(u64::to_be_bytes).as_flattened());
        put_len32(&mut meta, self.written.len());
        let comparator = if self.kind == Bloom::RowCol { ROWCOL_COMPARATOR } else { b"" };
        put_vlen(&mut meta, comparator.len());
        meta.extend(comparator);
        self.written.put_as_root(&mut meta);
        Ok((self.keys > 0).then_some(meta))
    }

    fn write_chunks(&mut self, count: usize, blocks: &mut BlockWriter<impl Write>) -> Result<()> {
        for mut chunk in self.chunks.drain(..count) {
            chunk.set_bits(self.density.probes);
            chunk.fold();
            self.written.push(blocks.write(BlockKind::BloomChunk, &chunk.bits)?, chunk.first_key);
            self.bytes += chunk.bits.len() as u64;
            self.keys += chunk.keys;
            self.capacity += chunk.capacity;
        }
        Ok(())
    }
}
