//! Streams the cells of a file.

use std::io::{Read, Seek};

use crate::block::{BlockKind, BlockReader};
use crate::cell::Cell;
use crate::data::Cursor;
use crate::description::{Description, Verified};
use crate::error::{Error, Result};
use crate::key::Key;
use crate::options::Bloom;
use crate::outline::Outline;
use crate::verify::verify;
use crate::writer_options::WriterOptions;

/// Reads the cells of an HFile in file order, one block in memory at a time.
///
/// Every block that is read has its checksums verified. A scan from start to end reads them all, and also holds the
/// cells to the file's cell count and last key. A scan reads its source front to back, in two reads per block and with
/// one seek in all, so a slow source wants a buffer.
///
/// After an error there is no current cell, and [`advance`](Self::advance) tries the same place again: damage is
/// never skipped.
pub struct Reader<R> {
    blocks: BlockReader<R>,
    outline: Outline,
    cursor: Cursor,
    /// The buffer that the next block is read into.
    spare: Vec<u8>,
    scan: Scan,
}

#[derive(Default)]
struct Scan {
    block_offset: u64,
    next_block_offset: u64,
    /// Whether the cursor's cell is the current one.
    on_cell: bool,
    /// The row of a seek, until a cell reaches it.
    skip_below: Option<Vec<u8>>,
    /// Whether the index has yet to be asked for `skip_below`.
    unplaced: bool,
    /// Whether blocks were passed over, so that `cells` is not the file's count.
    jumped: bool,
    cells: u64,
    /// What stopped the cursor, which cannot try a cell twice.
    damage: Option<Error>,
}

impl<R: Read + Seek> Reader<R> {
    /// Reads the trailer, the root index, the file info and the Bloom meta blocks. The reader starts before the first
    /// cell.
    pub fn open(source: R) -> Result<Self> {
        let (outline, blocks) = Outline::read(source)?;
        Ok(Self { blocks, cursor: Cursor::new(outline.format), outline, spare: Vec::new(), scan: Scan::default() })
    }

    /// Reads the whole file, and checks what HBase would trust: checksums, the links between blocks, the order of the
    /// cells, every level of the index, both Bloom filters, the file info and the trailer. It stops at the first fault.
    ///
    /// `visit` gets each cell and the offset of its block. The place of [`advance`](Self::advance) does not change.
    ///
    /// It goes front to back, but looks ahead for each index block and Bloom chunk. It holds one data block, one index
    /// block per level and one chunk per filter.
    pub fn verify(&mut self, visit: impl FnMut(&Cell, u64)) -> Result<Verified> {
        verify(&self.outline, &mut self.blocks, visit)
    }

    /// Up to `wanted` rising rows, which cut the file into parts of about equal size. The first is its first row.
    pub fn landmarks(&mut self, wanted: usize) -> Result<Vec<Vec<u8>>> {
        self.outline.index.landmarks(wanted, &mut self.blocks)
    }

    /// Makes the next [`advance`](Self::advance) give the first cell whose row is not below `row`.
    pub fn seek_row(&mut self, row: &[u8]) -> Result<()> {
        self.scan = Scan { skip_below: Some(row.to_vec()), unplaced: true, ..Scan::default() };
        self.cursor.clear();
        self.place_seek()
    }

    fn place_seek(&mut self) -> Result<()> {
        let target = Key::first_on_row(self.scan.skip_below.as_deref().unwrap_or_default());
        let found = self.outline.index.find(&target, &mut self.blocks);
        if let Some(offset) = found.map_err(|error| error.at(self.outline.trailer.root_index_offset))? {
            let kind = BlockKind::of_data(self.outline.format.encoding);
            let block = self.blocks.read_kind(kind, offset, &mut self.spare)?;
            self.cursor.load(kind, &mut self.spare).map_err(|error| error.at(offset))?;
            (self.scan.block_offset, self.scan.next_block_offset, self.scan.jumped) = (offset, block.end(), true);
        }
        self.scan.unplaced = false;
        Ok(())
    }

    /// Moves to the next cell. Gives `false` at the end of the file.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        self.scan.on_cell = false;
        let found = if self.scan.skip_below.is_some() { self.finish_seek()? } else { self.step()? };
        self.scan.on_cell = found;
        Ok(found)
    }

    #[cold]
    fn finish_seek(&mut self) -> Result<bool> {
        if self.scan.unplaced {
            self.place_seek()?;
        }
        while self.step()? {
            if self.cursor.cell().map(|cell| cell.row) >= self.scan.skip_below.as_deref() {
                self.scan.skip_below = None;
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn step(&mut self) -> Result<bool> {
        if self.cursor.is_at_end() && !self.next_block()? {
            return Ok(false);
        }
        self.cursor.step().map_err(|error| self.stop(error))?;
        self.scan.cells += 1;
        Ok(true)
    }

    #[cold]
    fn stop(&mut self, damage: Error) -> Error {
        self.cursor.clear();
        self.scan.damage.insert(damage.at(self.scan.block_offset)).repeat()
    }

    /// Walks up to the root index rather than trust the trailer's last data block, which no checksum covers.
    fn next_block(&mut self) -> Result<bool> {
        if let Some(damage) = &self.scan.damage {
            return Err(damage.repeat());
        }
        while self.scan.next_block_offset < self.outline.trailer.root_index_offset {
            let frame = self.blocks.read(self.scan.next_block_offset, &mut self.spare)?;
            self.scan.next_block_offset = frame.extent.end();
            if frame.kind.is_data() {
                self.scan.block_offset = frame.extent.offset;
                self.cursor.load(frame.kind, &mut self.spare).map_err(|error| self.stop(error))?;
                return Ok(true);
            }
        }
        self.check_end().map_err(|error| error.at(self.scan.block_offset))?;
        Ok(false)
    }

    fn check_end(&self) -> Result<()> {
        let Outline { trailer, info, .. } = &self.outline;
        let (found, stated) = (self.scan.cells, trailer.cells);
        if !self.scan.jumped && found != stated {
            return Err(Error::corrupt(format_args!("it has {found} cells, and its trailer states {stated}")));
        }
        if stated > 0 && self.scan.block_offset != trailer.last_data_block_offset {
            return Err(Error::corrupt("the last data block is not the one that the trailer states"));
        }
        if self.cursor.cell().map(|cell| cell.key().to_bytes()).as_deref() != info.last_key() {
            return Err(Error::corrupt("the last cell is not the one that the file info states"));
        }
        Ok(())
    }
}

impl<R> Reader<R> {
    /// The cell that the last [`advance`](Self::advance) moved to.
    #[inline(always)]
    pub fn cell(&self) -> Option<Cell<'_>> {
        if self.scan.on_cell { self.cursor.cell() } else { None }
    }

    /// The mvcc number of the current cell, or 0. A region server's files can hold equal keys that differ in it, with
    /// the winning cell first.
    #[inline]
    pub fn mvcc(&self) -> u64 {
        if self.scan.on_cell { self.cursor.mvcc() } else { 0 }
    }

    /// What the file states about itself. Nothing is read.
    pub fn description(&self) -> Description {
        self.outline.description.clone()
    }

    /// How many cells the trailer states.
    pub fn cell_count(&self) -> u64 {
        self.outline.trailer.cells
    }

    /// The row of the first cell, known without reading it.
    pub fn first_row(&self) -> Option<&[u8]> {
        Some(&self.outline.description.first_key.as_ref()?.row)
    }

    /// The row of the last cell, known without reading it.
    pub fn last_row(&self) -> Option<&[u8]> {
        Some(&self.outline.description.last_key.as_ref()?.row)
    }

    pub fn index_levels(&self) -> u32 {
        self.outline.index.levels()
    }

    /// A value of the file info, such as `TIMERANGE`, as it is stored.
    pub fn file_info(&self, name: &str) -> Option<&[u8]> {
        self.outline.info.get(name)
    }

    /// Options to write this file's cells alike, whatever their timestamps. Files do not record their block sizes, so
    /// those are the defaults.
    pub fn writer_options(&self) -> WriterOptions {
        let file = &self.outline.description;
        WriterOptions {
            compression: file.compression,
            zstd_framing: file.zstd_framing.unwrap_or_default(),
            encoding: file.encoding,
            bloom: self.outline.info.bloom().unwrap_or(Bloom::None),
            tags: file.has_tags,
            mvcc: file.has_mvcc,
            created_ms: file.created_ms.unwrap_or(0),
            any_timestamp: true,
            ..WriterOptions::default()
        }
    }
}
