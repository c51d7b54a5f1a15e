//! A block that another process can take into its sorter.
//!
//! Like stands with like, in streams that are compressed one by one. That takes a third fewer bytes than compressed rows.
//! Layout, little-endian:
//!
//! ```text
//! piece   = stream*, u32 CRC-32 of all else
//! stream  = u32 length, u32 length of the ZSTD frame, frame
//! sets    = number of sets, and for each: number of columns, (number family, number length, qualifier)*
//! entries = the first byte of every `Entry`, then the second, and so on; they have no offsets, and name these sets
//! keys    = what each key adds to the start that it shares with the one before
//! shapes  = the rows, with every key and value left empty
//! lengths = each key's shared and added length; then a stream for each lane, with the lengths of its values
//! values  = a stream for each lane. A cell's lane follows from its column
//! number  = u8 below 255, or 255 and a u32
//! ```

use std::io;

use hbulk_wire::run::{Cell, Column, OpenRow, PlannedColumn, Row};
use hbulk_wire::{MAX_KEY_LEN, common_prefix_len};
use zstd::bulk::{Compressor, Decompressor};

use crate::block::{Block, Columns, Entry};

const LEVEL: i32 = 1;
const LANES: usize = 32;

pub(crate) struct Piece {
    pub(crate) block: Block,
    /// What the block's entries name.
    pub(crate) sets: Vec<Columns>,
    pub(crate) cells: u64,
    pub(crate) has_ttl: bool,
    pub(crate) digest: u64,
}

#[derive(Default)]
struct Streams<T> {
    sets: T,
    entries: T,
    keys: T,
    shapes: T,
    key_lengths: T,
    lengths: [T; LANES],
    values: [T; LANES],
}

impl<T> Streams<T> {
    fn all(&mut self) -> impl Iterator<Item = &mut T> {
        let Streams { sets, entries, keys, shapes, key_lengths, lengths, values } = self;
        [sets, entries, keys, shapes, key_lengths].into_iter().chain(lengths).chain(values)
    }
}

#[inline]
fn lane(column: Column) -> usize {
    let (Column::Planned(index) | Column::Named { family: index, .. }) = column;
    index as usize % LANES
}

/// A digest is the sum of this over all cells, so it does not depend on how they are ordered or grouped.
fn hash(key: &[u8]) -> u64 {
    1 << 32 | u64::from(crc32fast::hash(key))
}

#[inline]
fn write_number(out: &mut Vec<u8>, number: usize) {
    out.push(number.min(255) as u8);
    if number >= 255 {
        out.extend((number as u32).to_le_bytes());
    }
}

#[inline]
fn read_number(bytes: &mut &[u8]) -> Option<usize> {
    let &first = bytes.split_off_first()?;
    if first < 255 { Some(first.into()) } else { read_u32(bytes) }
}

fn read_u32(bytes: &mut &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?) as usize)
}

pub(crate) struct Encoder {
    compressor: Compressor<'static>,
    streams: Streams<Vec<u8>>,
}

impl Encoder {
    pub(crate) fn new() -> io::Result<Encoder> {
        Ok(Encoder { compressor: Compressor::new(LEVEL)?, streams: Streams::default() })
    }

    /// `sets` are all that the sorter knows. Also gives the digest.
    pub(crate) fn encode(&mut self, block: &Block, sets: &[Columns], timestamp: i64) -> io::Result<(Vec<u8>, u64)> {
        self.streams.all().for_each(Vec::clear);
        self.add_entries(block, sets);
        let digest = self.add_rows(block, timestamp);
        self.compressed().map(|piece| (piece, digest))
    }

    fn add_entries(&mut self, block: &Block, sets: &[Columns]) {
        let mut used: Vec<u32> = block.entries.iter().map(|entry| entry.columns()).collect();
        used.sort_unstable();
        used.dedup();
        let Streams { sets: out, entries, .. } = &mut self.streams;
        write_number(out, used.len());
        for set in used.iter().map(|&id| &sets[id as usize]) {
            write_number(out, set.len());
            for PlannedColumn { family, qualifier } in set.iter() {
                write_number(out, *family as usize);
                write_number(out, qualifier.len());
                out.extend_from_slice(qualifier);
            }
        }
        let count = block.entries.len();
        entries.resize(count * Entry::ENCODED_LEN, 0);
        for (index, entry) in block.entries.iter().enumerate() {
            let set = used.partition_point(|&id| id < entry.columns()) as u32;
            let bytes = Entry::new(entry.origin, 0, set, entry.is_plain()).to_bytes();
            bytes.into_iter().enumerate().for_each(|(place, byte)| entries[place * count + index] = byte);
        }
    }

    fn add_rows(&mut self, block: &Block, job_timestamp: i64) -> u64 {
        let (Streams { keys, shapes, key_lengths, lengths, values, .. }, mut digest) = (&mut self.streams, 0_u64);
        let mut last_key: &[u8] = b"";
        for mut row in block.entries.iter().map(|entry| block.row(entry)) {
            let shared = common_prefix_len(last_key, row.key);
            let hash = hash(row.key);
            [shared, row.key.len() - shared].into_iter().for_each(|length| write_number(key_lengths, length));
            keys.extend_from_slice(&row.key[shared..]);
            last_key = row.key;
            let mut shape = OpenRow::new(shapes, 0, b"", job_timestamp);
            let mut timestamp = job_timestamp;
            while let Some(cell) = Cell::read(&mut row.cells, timestamp) {
                timestamp = cell.timestamp;
                digest = digest.wrapping_add(hash);
                shape.push(shapes, &Cell { value: b"", ..cell });
                write_number(&mut lengths[lane(cell.column)], cell.value.len());
                values[lane(cell.column)].extend_from_slice(cell.value);
            }
            shape.close(shapes);
        }
        digest
    }

    fn compressed(&mut self) -> io::Result<Vec<u8>> {
        let mut piece = Vec::new();
        for stream in self.streams.all() {
            let frame = if stream.is_empty() { Vec::new() } else { self.compressor.compress(stream)? };
            piece.extend([stream.len(), frame.len()].map(|length| (length as u32).to_le_bytes()).as_flattened());
            piece.extend(frame);
        }
        piece.extend(crc32fast::hash(&piece).to_le_bytes());
        Ok(piece)
    }
}

impl Piece {
    /// `None` unless all that the merge relies on holds.
    pub(crate) fn decode(bytes: &[u8], families: usize, timestamp: i64) -> Option<Piece> {
        let (mut rest, _) =
            bytes.split_last_chunk().filter(|(rest, sum)| crc32fast::hash(rest).to_le_bytes() == **sum)?;
        let mut owned = Streams::<Vec<u8>>::default();
        let mut decompressor = Decompressor::new().ok()?;
        for stream in owned.all() {
            let length = read_u32(&mut rest)?;
            let packed = read_u32(&mut rest)?;
            if length > 0 {
                *stream = decompressor.decompress(rest.split_off(..packed)?, length).ok()?;
            }
        }
        let size = owned.all().map(|stream| stream.len()).sum();
        let mut streams = Streams::<&[u8]>::default();
        streams.all().zip(owned.all()).for_each(|(view, stream)| *view = stream);

        let column = |rest: &mut &[u8]| {
            let family = read_number(rest)? as u32;
            let length = read_number(rest)?;
            Some(PlannedColumn { family, qualifier: rest.split_off(..length)?.into() })
        };
        let set = |rest: &mut &[u8]| (0..read_number(rest)?).map(|_| column(rest)).collect::<Option<Columns>>();
        let sets = (0..read_number(&mut streams.sets)?).map(|_| set(&mut streams.sets)).collect::<Option<_>>()?;
        let entries = std::mem::take(&mut streams.entries);
        let count = entries.len() / Entry::ENCODED_LEN;
        let block = Block { bytes: Vec::with_capacity(size), entries: Vec::with_capacity(count) };
        let mut piece = Piece { block, sets, cells: 0, has_ttl: false, digest: 0 };
        let mut key = Vec::new();
        for index in 0..count {
            let entry = Entry::from_bytes(std::array::from_fn(|place| entries[place * count + index]));
            let shared = read_number(&mut streams.key_lengths)?;
            let added = read_number(&mut streams.key_lengths)?;
            let added =
                streams.keys.split_off(..added).filter(|added| key.get(shared..).is_some_and(|old| old <= *added))?;
            key.truncate(shared);
            key.extend_from_slice(added);
            piece.add_row(
                entry,
                Some(&*key).filter(|key| key.len() <= MAX_KEY_LEN)?,
                &mut streams,
                families,
                timestamp,
            )?;
        }
        piece.block.bytes.shrink_to_fit();
        (count > 0 && streams.all().all(|rest| rest.is_empty())).then_some(piece)
    }

    fn add_row(
        &mut self,
        entry: Entry,
        key: &[u8],
        streams: &mut Streams<&[u8]>,
        families: usize,
        mut timestamp: i64,
    ) -> Option<()> {
        let Piece { block: Block { bytes, entries }, sets, cells, has_ttl, digest } = self;
        let mut shape = Row::read(&mut streams.shapes)?.cells;
        let columns = sets.get(entry.columns() as usize)?;
        let hash = hash(key);
        let mut row = OpenRow::new(bytes, 0, key, timestamp);
        while !shape.is_empty() {
            let cell = Cell::read(&mut shape, timestamp)?;
            cell.column.resolve(columns).filter(|(family, _)| (*family as usize) < families)?;
            let length = read_number(&mut streams.lengths[lane(cell.column)])?;
            row.push(bytes, &Cell { value: streams.values[lane(cell.column)].split_off(..length)?, ..cell });
            (timestamp, *cells, *digest) = (cell.timestamp, *cells + 1, digest.wrapping_add(hash));
            *has_ttl |= cell.ttl.is_some();
        }
        entries.push(entry.at(row.close(bytes)?.try_into().ok()?));
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use hbulk_wire::run::Op;

    use super::*;
    use crate::block::Origin;

    /// The checksum catches accidents, so the streams are damaged before it is taken.
    #[test]
    fn a_block_comes_back_as_it_was_and_no_damage_makes_the_decoder_panic() {
        let mut block = Block::default();
        let mut encoder = Encoder::new().unwrap();
        let put = Cell { op: Op::Put, column: Column::Planned(0), timestamp: 9, ttl: None, value: &[7; 255] };
        let named = Cell {
            column: Column::Named { family: 0, qualifier: b"z" },
            timestamp: 0,
            ttl: Some(5),
            value: b"v",
            ..put
        };
        for (line, key) in [(7, &b"a"[..]), (3, b"ab"), (4, b"ab"), (1 << 35, b"b")] {
            block.entries.push(Entry::new(Origin::new(5, line), block.bytes.len(), 1, true));
            let mut row = OpenRow::new(&mut block.bytes, 0, key, 9);
            [Cell { op: Op::DeleteColumn, value: b"", ..put }, put, named]
                .iter()
                .for_each(|cell| row.push(&mut block.bytes, cell));
            row.close(&mut block.bytes);
        }
        let sets: [Columns; 2] = [[].into(), [PlannedColumn { family: 0, qualifier: b"q".into() }].into()];
        let (bytes, digest) = encoder.encode(&block, &sets, 9).unwrap();
        let whole = Piece::decode(&bytes, 1, 9).unwrap();
        assert_eq!((&whole.block.bytes, &whole.sets[..]), (&block.bytes, &sets[1..]));
        assert_eq!((whole.cells, whole.has_ttl, whole.digest), (12, true, digest));
        assert_eq!(whole.block.entries[3].origin, Origin::new(5, 1 << 35));

        let places: Vec<_> = encoder
            .streams
            .all()
            .enumerate()
            .flat_map(|(number, stream)| (0..stream.len()).map(move |at| (number, at)))
            .collect();
        for ((number, at), flip) in places.into_iter().flat_map(|place| [1, 2, 0x80, 0xFF].map(|flip| (place, flip))) {
            encoder.streams.all().nth(number).unwrap()[at] ^= flip;
            let damaged = Piece::decode(&encoder.compressed().unwrap(), 1, 9);
            assert!(
                damaged.is_none_or(|Piece { block, .. }| block.entries.is_sorted_by_key(|entry| block.row(entry).key))
            );
            encoder.streams.all().nth(number).unwrap()[at] ^= flip;
        }
    }
}
