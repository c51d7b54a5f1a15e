//! Turns sorted cells into a file.

use std::cmp::Ordering;
use std::fmt;
use std::io::Write;

use crate::block::{BlockKind, BlockWriter};
use crate::bloom::BloomWriter;
use crate::cell::{Cell, MAX_ROW_LEN, check_family};
use crate::cell_format::CellFormat;
use crate::cell_kind::CellKind;
use crate::codec::{Compressor, Content};
use crate::data::{Added, Column, DataBlock, compare, same};
use crate::error::{Error, ErrorKind, Result};
use crate::file_info::{FileInfo, Statistics};
use crate::index::IndexWriter;
use crate::key::Key;
use crate::options::{Bloom, Compression, ZstdFraming};
use crate::printable::Printable;
use crate::tags;
use crate::trailer::{self, TRAILER_LEN, Trailer};
use crate::writer_options::WriterOptions;

/// Of qualifier and value together. It keeps every block within a Java int.
const MAX_CELL_LEN: usize = 1 << 30;

/// What a finished file holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    pub cells: u64,
    pub rows: u64,
    /// The size of the file.
    pub bytes: u64,
    /// About the size that it would have with no compression.
    pub uncompressed_bytes: u64,
    /// Empty if there are no cells, like `last_row`.
    pub first_row: Vec<u8>,
    pub last_row: Vec<u8>,
    pub index_levels: u32,
}

/// What a writer's compressor has learnt of the data. It spares the next file of the family a slow start.
pub struct Experience {
    codec: (Compression, ZstdFraming),
    compressor: Compressor,
}

/// Writes the cells of one family, in order, as an HFile that is ready for a bulk load.
///
/// HBase checks almost nothing when it loads a file, so [`append`](Self::append) refuses every cell that HBase would
/// lose or misread. The same cells and options give the same bytes.
///
/// The sink gets one write per block and needs no buffer. Without [`finish`](Self::finish) it holds no valid file.
///
/// # Memory
///
/// Up to five times a data block (the block size plus the largest cell), an index chunk and a chunk of each Bloom
/// filter, and 1 MiB for GZ or ZSTD: about 2 MiB with the default sizes. It grows by one key per index or Bloom chunk
/// written, which by default is one per few thousand data blocks or about 100,000 Bloom keys.
pub struct Writer<W> {
    options: WriterOptions,
    blocks: BlockWriter<W>,
    /// Closed only when another cell arrives, so it always holds the last one.
    data: DataBlock,
    /// The index key of `data`.
    data_key: Vec<u8>,
    index: IndexWriter,
    bloom: BloomWriter,
    delete_family_bloom: BloomWriter,
    statistics: Statistics,
    rows: u64,
    first_row: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, options: WriterOptions) -> Result<Self> {
        Self::with_experience(out, options, None)
    }

    /// Experience with another codec is not used.
    pub fn with_experience(out: W, options: WriterOptions, experience: Option<Experience>) -> Result<Self> {
        options.check()?;
        let codec = (options.compression, options.zstd_framing);
        let compressor = match experience.filter(|experience| experience.codec == codec) {
            Some(experience) => experience.compressor,
            None => Compressor::new(codec.0, codec.1)?,
        };
        let WriterOptions { encoding, tags, mvcc, .. } = options;
        let format = CellFormat { encoding, tags, compressed_tags: false, mvcc };
        Ok(Self {
            blocks: BlockWriter::new(out, compressor),
            data: DataBlock::new(format),
            data_key: Vec::new(),
            index: IndexWriter::new(options.index_chunk_size),
            bloom: BloomWriter::new(options.bloom, options.bloom_chunk_size),
            delete_family_bloom: BloomWriter::new(Bloom::Row, options.bloom_chunk_size),
            statistics: Statistics::new(),
            rows: 0,
            first_row: Vec::new(),
            options,
        })
    }

    /// Adds a cell whose key is above the last one's, by [`Cell::cmp_key`].
    ///
    /// A refused cell leaves the writer as it was. After an I/O error every call fails.
    #[inline]
    pub fn append(&mut self, cell: &Cell) -> Result<()> {
        check_cell(cell, &self.options)?;
        if !self.data.is_later_column(cell)
            || self.data.size() >= self.options.block_size
            || cell.kind != CellKind::Put
            || self.options.bloom == Bloom::RowCol
        {
            self.prepare_for(cell)?;
        }
        self.data.push(cell);
        self.statistics.add(cell);
        Ok(())
    }

    /// A faster way to add puts that have the row and the timestamp of the put before them, and no tags.
    ///
    /// It stops at the first that needs [`append`](Self::append), for whatever reason. The file is the same either way.
    #[inline(always)]
    pub fn append_columns<'q, 'v>(&mut self, columns: impl Iterator<Item = Column<'q, 'v>>) -> Option<Added<'v>> {
        if !self.data.ends_with_put() || self.options.bloom == Bloom::RowCol {
            return None;
        }
        self.data.push_columns(columns, self.options.block_size).inspect(|&added| self.statistics.add_columns(added))
    }

    /// Whether the last cell had this one's row and qualifier.
    pub fn is_in_column_of(&self, cell: &Cell) -> bool {
        self.data.last_key().is_some_and(|last| last.qualifier == cell.qualifier && last.row == cell.row)
    }

    /// The bytes given to the sink so far. The open block is not among them.
    pub fn bytes_written(&self) -> u64 {
        self.blocks.offset()
    }

    /// Checks the order, starts a row or a block if the cell needs one, and tells the Bloom filters.
    #[inline(never)]
    fn prepare_for(&mut self, cell: &Cell) -> Result<()> {
        let starts = match self.data.last_key() {
            Some(last) => check_order(&last, cell)?,
            None => self.start_file(cell).map(|()| Starts::Row)?,
        };
        if self.data.size() >= self.options.block_size {
            self.start_block(cell)?;
        }
        if starts == Starts::Row {
            self.rows += 1;
            self.data.start_row(cell.row, cell.family);
        }
        match (self.options.bloom, starts) {
            (Bloom::Row, Starts::Row) | (Bloom::RowCol, Starts::Row | Starts::Column) => self.bloom.add(&cell.key()),
            (Bloom::RowPrefix(_), Starts::Row) => self.bloom.add_if_new(&cell.key()),
            _ => {}
        }
        // A ROWCOL filter already tells which rows have such markers.
        if cell.kind.deletes_in_family() && self.options.bloom != Bloom::RowCol {
            self.delete_family_bloom.add_if_new(&cell.key());
        }
        Ok(())
    }

    #[cold]
    fn start_file(&mut self, first: &Cell) -> Result<()> {
        check_family(first.family)?;
        self.data_key = first.key().to_bytes();
        self.first_row = first.row.to_vec();
        Ok(())
    }

    /// On an error the full block stays, so the next cell comes here too, and fails too.
    #[cold]
    fn start_block(&mut self, first: &Cell) -> Result<()> {
        self.write_data()?;
        self.index.write_full_leaf(&mut self.blocks)?;
        self.bloom.write_full_chunks(&mut self.blocks)?;
        self.delete_family_bloom.write_full_chunks(&mut self.blocks)?;
        self.data_key = self.data.last_key().map_or_else(Vec::new, |last| last.separator(&first.key()));
        self.data.clear();
        Ok(())
    }

    fn write_data(&mut self) -> Result<()> {
        let format = self.data.format();
        let kind = BlockKind::of_data(format.encoding);
        let block = self.blocks.write_content(kind, self.data.seal(), Content::Cells(format))?;
        self.index.add(block, std::mem::take(&mut self.data_key));
        Ok(())
    }

    /// Writes the rest of the file and flushes the sink.
    pub fn finish(self) -> Result<(W, Summary)> {
        self.finish_with_experience().map(|(out, summary, _)| (out, summary))
    }

    pub fn finish_with_experience(mut self) -> Result<(W, Summary, Experience)> {
        let cells = self.statistics.cells;
        if cells > 0 {
            self.write_data()?;
        }
        let Self { options, mut blocks, data, mut index, statistics, rows, first_row, .. } = self;
        index.write_last_leaf(&mut blocks)?;
        let bloom_metas = [
            (BlockKind::BloomMeta, self.bloom.finish(&mut blocks)?),
            (BlockKind::DeleteBloomMeta, self.delete_family_bloom.finish(&mut blocks)?),
        ];
        let root = index.finish(&mut blocks)?;
        blocks.write(BlockKind::RootIndex, &[])?; // HBase needs the index of meta blocks even when it is empty.
        let info = FileInfo::describe(&options, &statistics, data.last_key());
        let file_info_offset = blocks.write(BlockKind::FileInfo, &info.into_payload())?.offset;
        for (kind, meta) in bloom_metas {
            if let Some(meta) = meta {
                blocks.write(kind, &meta)?;
            }
        }

        let uncompressed_bytes = blocks.uncompressed_bytes() + TRAILER_LEN as u64;
        let trailer = Trailer {
            file_info_offset,
            root_index_offset: root.offset,
            uncompressed_index_bytes: root.uncompressed_bytes,
            uncompressed_bytes,
            root_index_entries: root.entries,
            meta_index_entries: 0,
            cells,
            index_levels: root.levels,
            first_data_block_offset: if cells > 0 { 0 } else { u64::MAX },
            last_data_block_offset: blocks.last_offset(BlockKind::Data).unwrap_or(u64::MAX),
            comparator: trailer::COMPARATOR.into(),
            codec_number: trailer::codec_number(options.compression),
            encryption_key: None,
        };
        let (out, bytes, compressor) = blocks.finish(&trailer.to_bytes())?;
        let last_row = data.last_key().map_or_else(Vec::new, |key| key.row.to_vec());
        let summary =
            Summary { cells, rows, bytes, uncompressed_bytes, first_row, last_row, index_levels: root.levels };
        Ok((out, summary, Experience { codec: (options.compression, options.zstd_framing), compressor }))
    }
}

#[inline]
fn check_cell(cell: &Cell, options: &WriterOptions) -> Result<()> {
    let problem = if cell.row.is_empty() || cell.row.len() > MAX_ROW_LEN {
        return Err(invalid(
            cell,
            format_args!("a row key must have 1 to {MAX_ROW_LEN} bytes, not {}", cell.row.len()),
        ));
    } else if cell.qualifier.len() + cell.value.len() > MAX_CELL_LEN {
        "its qualifier and value exceed 1 GiB"
    } else if cell.timestamp < 0 && !options.any_timestamp {
        "a negative timestamp makes scans of the table fail"
    } else if cell.timestamp == i64::MAX && !options.any_timestamp {
        "this timestamp stands for \"now\", and no later write could replace the cell"
    } else if cell.tags.is_empty() {
        return Ok(());
    } else if !options.tags {
        "it has tags, and the file was started without them"
    } else if !tags::are_valid(cell.tags) {
        "its tags are malformed or exceed 32767 bytes"
    } else {
        return Ok(());
    };
    Err(invalid(cell, problem))
}

/// The first part of a cell's key that differs from the last one's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Starts {
    Row,
    Column,
    Version,
}

#[inline]
fn check_order(last: &Key, cell: &Cell) -> Result<Starts> {
    if !same(cell.family, last.family) {
        return Err(invalid(cell, format_args!("a file holds one family, here {:?}", Printable(last.family))));
    }
    let (order, starts) = match compare(last.row, cell.row) {
        Ordering::Equal => match last.qualifier.cmp(cell.qualifier) {
            Ordering::Equal => ((cell.timestamp, cell.kind.code()).cmp(&(last.timestamp, last.code)), Starts::Version),
            columns => (columns, Starts::Column),
        },
        rows => (rows, Starts::Row),
    };
    if order.is_lt() { Ok(starts) } else { Err(out_of_order(last, cell, order)) }
}

#[cold]
fn out_of_order(last: &Key, cell: &Cell, order: Ordering) -> Error {
    let problem = if order.is_eq() { "two cells have the same key" } else { "cells are out of order" };
    Error::new(ErrorKind::OutOfOrder, format_args!("{problem}: {} follows {last}", cell.key()))
}

#[cold]
fn invalid(cell: &Cell, problem: impl fmt::Display) -> Error {
    const SHOWN: usize = 200;
    let [row, family, qualifier] = [cell.row, cell.family, cell.qualifier].map(|part| &part[..part.len().min(SHOWN)]);
    let key = Key { row, family, qualifier, ..cell.key() };
    Error::new(ErrorKind::InvalidCell, format_args!("cannot write the cell {key}: {problem}"))
}
