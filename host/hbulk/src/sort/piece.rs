//! A block that another process can take into its sorter.
//!
//! It is one ZSTD frame with a checksum. The content, little-endian:
//!
//! ```text
//! piece = u32 count, set*, u32 count, entry*, the rows
//! set   = u32 count, (u32 family, u32 length, qualifier)*
//! entry = an `Entry` with no offset, which names one of these sets
//! ```

use std::io;

use hbulk_wire::run::{Cell, PlannedColumn, Row};
use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

use super::block::{Block, Columns, Entry};

/// Between machines, bytes cost more than they do in a spill.
const LEVEL: i32 = 1;

pub(super) struct Piece {
    pub(super) block: Block,
    /// What the block's entries name.
    pub(super) sets: Vec<Columns>,
    pub(super) contents: Contents,
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) cells: u64,
    pub(super) has_ttl: bool,
    /// The sum over cells of a hash of their row. It does not depend on how cells are ordered or grouped.
    pub(super) digest: u64,
}

pub(super) struct Encoder {
    compressor: Compressor<'static>,
    content: Vec<u8>,
}

impl Encoder {
    pub(super) fn new() -> io::Result<Encoder> {
        let mut compressor = Compressor::new(LEVEL)?;
        compressor.set_parameter(CParameter::ChecksumFlag(true))?;
        Ok(Encoder { compressor, content: Vec::new() })
    }

    /// `sets` are all that the sorter knows.
    pub(super) fn encode(&mut self, block: &Block, sets: &[Columns]) -> io::Result<Vec<u8>> {
        let mut used: Vec<u32> = block.entries.iter().map(|entry| entry.columns()).collect();
        used.sort_unstable();
        used.dedup();
        let out = &mut self.content;
        let number = |out: &mut Vec<u8>, number: usize| out.extend((number as u32).to_le_bytes());
        out.clear();
        number(out, used.len());
        for set in used.iter().map(|&id| &sets[id as usize]) {
            number(out, set.len());
            for PlannedColumn { family, qualifier } in set.iter() {
                number(out, *family as usize);
                number(out, qualifier.len());
                out.extend_from_slice(qualifier);
            }
        }
        number(out, block.entries.len());
        for entry in &block.entries {
            let set = used.partition_point(|&id| id < entry.columns()) as u32;
            out.extend(Entry::new(entry.origin, 0, set, entry.is_plain()).to_bytes());
        }
        out.extend_from_slice(&block.bytes);
        self.compressor.compress(out)
    }
}

impl Piece {
    /// `None` unless all that the merge relies on holds.
    pub(super) fn decode(frame: &[u8], families: usize) -> Option<Piece> {
        let content = zstd::decode_all(frame).ok()?;
        let rest = &mut &content[..];
        let number = |rest: &mut &[u8]| Some(u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?));
        let column = |rest: &mut &[u8]| {
            let (family, len) = (number(rest)?, number(rest)?);
            Some(PlannedColumn { family, qualifier: rest.split_off(..len as usize)?.into() })
        };
        let set = |rest: &mut &[u8]| (0..number(rest)?).map(|_| column(rest)).collect::<Option<Columns>>();
        let sets = (0..number(rest)?).map(|_| set(rest)).collect::<Option<Vec<_>>>()?;
        let count = number(rest)? as usize;
        let entries = rest.split_off(..count * Entry::ENCODED_LEN)?.as_chunks().0;

        let mut block = Block { bytes: rest.to_vec(), entries: Vec::with_capacity(count) };
        let mut last_key: &[u8] = b"";
        for entry in entries {
            let offset = (block.bytes.len() - rest.len()).try_into().ok()?;
            block.entries.push(Entry::from_bytes(*entry).at(offset));
            last_key = Row::read(rest).filter(|row| last_key <= row.key && !row.cells.is_empty())?.key;
        }
        let contents = Contents::of(&block, &sets, families).filter(|_| count > 0 && rest.is_empty())?;
        Some(Piece { block, sets, contents })
    }
}

impl Contents {
    /// `None` if a cell is malformed.
    pub(super) fn of(block: &Block, sets: &[Columns], families: usize) -> Option<Contents> {
        let mut contents = Contents::default();
        for entry in &block.entries {
            let (mut row, columns) = (block.row(entry), sets.get(entry.columns() as usize)?);
            let hash = 1 << 32 | u64::from(crc32fast::hash(row.key));
            while !row.cells.is_empty() {
                let cell = Cell::read(&mut row.cells, 0)?;
                cell.column.resolve(columns).filter(|(family, _)| (*family as usize) < families)?;
                contents.cells += 1;
                contents.has_ttl |= cell.ttl.is_some();
                contents.digest = contents.digest.wrapping_add(hash);
            }
        }
        Some(contents)
    }
}

#[cfg(test)]
mod tests {
    use hbulk_wire::run::{Column, Op, OpenRow};

    use super::*;
    use crate::sort::Origin;

    /// A frame's checksum catches accidents, so the content is damaged before it is compressed.
    #[test]
    fn no_damage_to_the_content_gets_past_the_checks_and_panics() {
        let (mut block, mut encoder) = (Block::default(), Encoder::new().unwrap());
        for (line, key) in [(7, b"a"), (3, b"b")] {
            block.entries.push(Entry::new(Origin::new(5, line), block.bytes.len(), 1, true));
            let mut row = OpenRow::new(&mut block.bytes, 0, key, 0);
            row.push(
                &mut block.bytes,
                &Cell { op: Op::Put, column: Column::Planned(0), timestamp: 0, ttl: None, value: b"v" },
            );
            row.close(&mut block.bytes);
        }
        let sets: [Columns; 2] = [[].into(), [PlannedColumn { family: 0, qualifier: b"q".into() }].into()];
        let whole = Piece::decode(&encoder.encode(&block, &sets).unwrap(), 1).unwrap();
        assert_eq!((&whole.block.bytes, &whole.sets[..], whole.contents.cells), (&block.bytes, &sets[1..], 2));
        assert_eq!(whole.block.entries[1].origin, Origin::new(5, 3));

        let decode = |content: &[u8]| Piece::decode(&zstd::encode_all(content, 1).unwrap(), 1);
        for index in 0..encoder.content.len() {
            assert!(decode(&encoder.content[..index]).is_none());
            for flip in [1, 2, 0x80, 0xFF] {
                let mut damaged = encoder.content.clone();
                damaged[index] ^= flip;
                assert!(decode(&damaged).is_none_or(|piece| piece.block.first_key() <= piece.block.last_key()));
            }
        }
    }
}
