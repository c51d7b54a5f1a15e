//! A table or a snapshot as records: one for each row, or for each cell. A record's "line" is its number within its split,
//! and its text is its row key.
//!
//! Whoever knows how to reach HBase supplies the cells, through [`Tables`].

mod chunk;
mod fields;
mod records;

use std::sync::Arc;

pub use chunk::CellChunk;
pub use fields::{CellField, RowField};
use hbulk_base::{Result, Watch};
use records::Shape;

use crate::input::Input;
use crate::reader::{Chunk, Reader};
use crate::records::Records;
use crate::spec::{InputSpec, Record};
use crate::split::{Split, TablePart};

pub trait Tables: Send + Sync {
    /// Cuts what the paths name into parts, in key order.
    fn parts(&self, spec: &InputSpec) -> Result<Vec<TablePart>>;
    /// Those that are selected, in byte order. It fails if the user may not list them.
    fn families(&self, part: &TablePart, spec: &InputSpec) -> Result<Vec<String>>;
    /// Gives what a reader sees, in HBase's order.
    fn open<'a>(&'a self, part: &TablePart, spec: &InputSpec, watch: &Watch) -> Result<Box<dyn CellFeed + 'a>>;
    /// Fails if a table was replaced while it was read.
    fn check_read(&self) -> Result<()>;
}

pub trait CellFeed: Send {
    /// Adds cells for as long as the chunk takes them.
    fn fill(&mut self, chunk: &mut CellChunk) -> Result<()>;
}

pub(crate) struct TableReader<'a> {
    feed: Box<dyn CellFeed + 'a>,
    shape: Arc<Shape<'a>>,
    records_read: u64,
}

pub(crate) fn open<'a>(
    input: &'a Input,
    split: &'a Split,
    part: &TablePart,
    tables: &'a dyn Tables,
) -> Result<TableReader<'a>> {
    let shape = Shape::new(input, split, || tables.families(part, input.spec))?.into();
    Ok(TableReader { feed: tables.open(part, input.spec, input.watch)?, shape, records_read: 0 })
}

impl<'a> Reader<'a> for TableReader<'a> {
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>> {
        let input = self.shape.input;
        let record = input.spec.record.unwrap_or_default();
        let mut cells = CellChunk::new(record, input.batch_bytes, input.spec.max_record_size);
        self.feed.fill(&mut cells)?;
        let count = if record == Record::Row { cells.rows.len() } else { cells.cells.len() };
        let first = self.records_read + 1;
        self.records_read += count as u64;
        input.watch.advance(count as u64);
        Ok((count > 0).then(|| Box::new(TableChunk { cells, first, shape: self.shape.clone() }) as _))
    }
}

struct TableChunk<'a> {
    cells: CellChunk,
    first: u64,
    shape: Arc<Shape<'a>>,
}

impl Chunk for TableChunk<'_> {
    fn split(self: Box<Self>, take: &mut dyn FnMut(Records) -> Result<()>) -> Result<()> {
        take(self.shape.records(self.cells, self.first)?)
    }
}
