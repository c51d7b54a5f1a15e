//! The block index: a tree whose leaves name the data blocks.
//!
//! ```text
//! entry        u64 offset, u32 size of the block below
//! root         (entry, vlong key length, key)*; the trailer has the count
//!              with two levels or more, then the mid-key: the entry of a leaf, u32 position in that leaf
//! other nodes  u32 count, count + 1 u32 offsets from the first entry, (entry, key)*
//! ```
//!
//! A block's key is above the last cell of the block before, and not above its own first cell. A key outside that
//! rule hides cells from Gets. The first block's key is its first cell's, as HBase takes it for the file's first key.

use std::io::{Read, Seek, Write};

use crate::block::{BlockKind, BlockReader, BlockWriter, Extent};
use crate::error::{Error, Result};
use crate::key::Key;
use crate::wire::{Fields, put_len32, put_vlen};

const EXTENT_LEN: usize = 12;
const MID_KEY_LEN: usize = EXTENT_LEN + 4;
/// A root with this many entries gets no level below it, however long the keys are.
const MIN_ROOT_ENTRIES: usize = 16;
/// Each level at least halves the one below, so no file needs more.
const MAX_LEVELS: u32 = 64;

/// The entries of one index block.
#[derive(Clone, Default)]
pub(crate) struct Node {
    entries: Vec<(Extent, Vec<u8>)>,
    key_bytes: usize,
}

impl Node {
    pub fn push(&mut self, block: Extent, key: Vec<u8>) {
        self.key_bytes += key.len();
        self.entries.push((block, key));
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn entries(&self) -> &[(Extent, Vec<u8>)] {
        &self.entries
    }

    /// As a leaf or an intermediate block.
    fn size(&self) -> usize {
        8 + (4 + EXTENT_LEN) * self.len() + self.key_bytes
    }

    pub fn put_as_root(&self, out: &mut Vec<u8>) {
        for (block, key) in &self.entries {
            block.put(out);
            put_vlen(out, key.len());
            out.extend(key);
        }
    }

    /// Writes the entries as one block, leaves `self` empty, and enters the block in `parent`.
    fn move_below(&mut self, parent: &mut Node, kind: BlockKind, blocks: &mut BlockWriter<impl Write>) -> Result<()> {
        let mut payload = Vec::with_capacity(self.size());
        put_len32(&mut payload, self.len());
        let mut offset = 0;
        for (_, key) in &self.entries {
            put_len32(&mut payload, offset);
            offset += EXTENT_LEN + key.len();
        }
        put_len32(&mut payload, offset);
        for (block, key) in &self.entries {
            block.put(&mut payload);
            payload.extend(key);
        }
        if let Some((_, first_key)) = std::mem::take(self).entries.into_iter().next() {
            parent.push(blocks.write(kind, &payload)?, first_key);
        }
        Ok(())
    }

    pub fn parse_root(fields: &mut Fields, count: u32) -> Result<Self> {
        let mut node = Self::default();
        for _ in 0..count {
            node.push(parse_extent(fields)?, fields.vlong_bytes()?.to_vec());
        }
        Ok(node)
    }

    /// A leaf or an intermediate block.
    pub fn parse(payload: &[u8]) -> Result<Self> {
        let node = Self::parse_entries(Fields(payload)).ok().filter(|node| node.len() > 0);
        node.ok_or_else(|| Error::corrupt("an index block does not parse"))
    }

    fn parse_entries(mut fields: Fields) -> Result<Self> {
        let count = fields.len32()?;
        let mut start = fields.len32()?;
        let mut ends = Fields(fields.bytes(count.saturating_mul(4))?);
        fields.bytes(start)?;
        let mut node = Self::default();
        for _ in 0..count {
            let end = ends.len32()?;
            let mut entry = Fields(fields.bytes(end.saturating_sub(start))?);
            node.push(parse_extent(&mut entry)?, entry.0.to_vec());
            start = end;
        }
        Ok(node)
    }

    /// The offset of the last block whose key is not above `target`.
    fn find(&self, target: &Key) -> Result<Option<u64>> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if Key::parse(&self.entries[middle].1)? <= *target { low = middle + 1 } else { high = middle }
        }
        Ok(self.entries[..low].last().map(|(block, _)| block.offset))
    }
}

fn parse_extent(fields: &mut Fields) -> Result<Extent> {
    Ok(Extent { offset: fields.u64()?, size: fields.u32()? })
}

/// What the trailer records of the index.
pub(crate) struct Root {
    pub offset: u64,
    pub entries: u32,
    pub levels: u32,
    /// Of the payloads of all levels.
    pub uncompressed_bytes: u64,
}

#[derive(Default)]
pub(crate) struct IndexWriter {
    chunk_size: usize,
    leaf: Node,
    leaves: Node,
    /// How many data blocks each of `leaves` names.
    leaf_lens: Vec<usize>,
    uncompressed_bytes: usize,
}

impl IndexWriter {
    pub fn new(chunk_size: usize) -> Self {
        Self { chunk_size, ..Self::default() }
    }

    pub fn add(&mut self, data_block: Extent, key: Vec<u8>) {
        self.leaf.push(data_block, key);
    }

    pub fn write_full_leaf(&mut self, blocks: &mut BlockWriter<impl Write>) -> Result<()> {
        if self.leaf.size() >= self.chunk_size { self.write_leaf(blocks) } else { Ok(()) }
    }

    /// If it would be the only leaf, it is kept to become the root.
    pub fn write_last_leaf(&mut self, blocks: &mut BlockWriter<impl Write>) -> Result<()> {
        if self.leaves.len() > 0 && self.leaf.len() > 0 { self.write_leaf(blocks) } else { Ok(()) }
    }

    fn write_leaf(&mut self, blocks: &mut BlockWriter<impl Write>) -> Result<()> {
        self.leaf_lens.push(self.leaf.len());
        self.uncompressed_bytes += self.leaf.size();
        self.leaf.move_below(&mut self.leaves, BlockKind::LeafIndex, blocks)
    }

    /// The leaf and the position in it of the middle data block, where HBase splits a region.
    fn mid_key(&self) -> Option<(Extent, usize)> {
        let mut position = self.leaf_lens.iter().sum::<usize>().checked_sub(1)? / 2;
        for (&len, (leaf, _)) in self.leaf_lens.iter().zip(&self.leaves.entries) {
            if position < len {
                return Some((*leaf, position));
            }
            position -= len;
        }
        None
    }

    /// Writes the intermediate levels and the root.
    pub fn finish(mut self, blocks: &mut BlockWriter<impl Write>) -> Result<Root> {
        let mid_key = self.mid_key();
        let (mut top, mut levels) = if mid_key.is_some() { (self.leaves, 2) } else { (self.leaf, 1) };
        while levels > 1 && top.size() > self.chunk_size && top.len() > MIN_ROOT_ENTRIES {
            let mut entries = std::mem::take(&mut top).entries.into_iter();
            let mut node = Node::default();
            while let Some((block, key)) = entries.next() {
                node.push(block, key);
                if (node.size() >= self.chunk_size && node.len() > 1) || entries.len() == 0 {
                    self.uncompressed_bytes += node.size();
                    node.move_below(&mut top, BlockKind::IntermediateIndex, blocks)?;
                }
            }
            levels += 1;
        }
        let mut payload = Vec::new();
        top.put_as_root(&mut payload);
        if let Some((leaf, position)) = mid_key {
            leaf.put(&mut payload);
            put_len32(&mut payload, position);
        }
        let offset = blocks.write(BlockKind::RootIndex, &payload)?.offset;
        let uncompressed_bytes = (self.uncompressed_bytes + payload.len()) as u64;
        Ok(Root { offset, entries: top.len() as u32, levels, uncompressed_bytes })
    }
}

pub(crate) struct IndexReader {
    root: Node,
    levels: u32,
    mid_key: Option<(Extent, usize)>,
}

impl IndexReader {
    pub fn new(root_payload: &[u8], entries: u32, levels: u32) -> Result<Self> {
        let mut fields = Fields(root_payload);
        let root = Node::parse_root(&mut fields, entries);
        let (root, mid_key) = match (root, levels, fields.0.len()) {
            (Ok(root), 1..=MAX_LEVELS, 0) => (root, None),
            (Ok(root), 2..=MAX_LEVELS, MID_KEY_LEN) => (root, Some((parse_extent(&mut fields)?, fields.len32()?))),
            _ => return Err(Error::corrupt("the root index does not match the trailer")),
        };
        Ok(Self { root, levels, mid_key })
    }

    pub fn root(&self) -> &Node {
        &self.root
    }

    /// A leaf, and a position in it.
    pub fn mid_key(&self) -> Option<(Extent, usize)> {
        self.mid_key
    }

    pub fn levels(&self) -> u32 {
        self.levels
    }

    pub fn first_key(&self) -> Option<&[u8]> {
        self.root.entries.first().map(|(_, key)| &key[..])
    }

    /// The rows at which equal shares of the blocks start: no more than `wanted`, and fewer only if there are fewer blocks.
    pub fn landmarks(&self, wanted: usize, blocks: &mut BlockReader<impl Read + Seek>) -> Result<Vec<Vec<u8>>> {
        let mut entries = self.root.entries.clone();
        let mut payload = Vec::new();
        for level in (1..self.levels).rev() {
            if entries.len() >= wanted {
                break;
            }
            let kind = if level == 1 { BlockKind::LeafIndex } else { BlockKind::IntermediateIndex };
            for (block, _) in std::mem::take(&mut entries) {
                blocks.read_kind(kind, block.offset, &mut payload)?;
                entries.extend(Node::parse(&payload).map_err(|error| error.at(block.offset))?.entries);
            }
        }
        let count = wanted.min(entries.len());
        (0..count).map(|share| Ok(Key::parse(&entries[share * entries.len() / count].1)?.row.to_vec())).collect()
    }

    /// The offset of the data block where a scan for `target` starts, or `None` if it is below the first key.
    pub fn find(&self, target: &Key, blocks: &mut BlockReader<impl Read + Seek>) -> Result<Option<u64>> {
        let Some(mut offset) = self.root.find(target)? else { return Ok(None) };
        let mut payload = Vec::new();
        for level in (1..self.levels).rev() {
            let kind = if level == 1 { BlockKind::LeafIndex } else { BlockKind::IntermediateIndex };
            blocks.read_kind(kind, offset, &mut payload)?;
            let below = Node::parse(&payload).and_then(|node| node.find(target)).map_err(|error| error.at(offset))?;
            offset = below.ok_or_else(|| Error::corrupt("an index block starts above its key").at(offset))?;
        }
        Ok(Some(offset))
    }
}
