//! The cells of some whole records, copied out of their source.

use hbulk_base::{Error, ErrorKind, KeyText, Result};
use hbulk_hfile::{Cell, Printable, ttl_of};
use hbulk_table::ColumnNumbers;
use hbulk_wire::append;
use hbulk_wire::batch::Span;

use crate::demand::MAX_BATCH_VALUES;
use crate::spec::Record;

/// What a cell takes in a batch beside its value, about.
const CELL_BYTES: usize = 24;

pub struct CellChunk {
    pub(super) data: Vec<u8>,
    pub(super) rows: Vec<HeldRow>,
    pub(super) cells: Vec<HeldCell>,
    pub(super) columns: ColumnNumbers,
    record: Record,
    enough_bytes: usize,
    max_record_bytes: usize,
    /// The size so far, and that before the current record.
    bytes: usize,
    record_start: usize,
}

pub(super) struct HeldRow {
    pub(super) key: Span,
    /// The key as a line of text.
    pub(super) text: Span,
    /// Where its cells start.
    pub(super) first_cell: usize,
}

pub(super) struct HeldCell {
    pub(super) column: usize,
    pub(super) value: Span,
    pub(super) timestamp: i64,
    pub(super) ttl: Option<i64>,
}

impl CellChunk {
    pub(super) fn new(record: Record, enough_bytes: usize, max_record_bytes: usize) -> CellChunk {
        CellChunk {
            data: Vec::with_capacity(enough_bytes),
            rows: Vec::new(),
            cells: Vec::new(),
            columns: ColumnNumbers::default(),
            record,
            enough_bytes,
            max_record_bytes,
            bytes: 0,
            record_start: 0,
        }
    }

    /// Returns false, and does not take the cell, if that belongs to the next chunk.
    #[inline]
    pub fn add(&mut self, cell: &Cell, starts_row: bool) -> Result<bool> {
        if starts_row || self.record == Record::Cell {
            if self.is_full() {
                return Ok(false);
            }
            self.record_start = self.bytes;
        }
        self.bytes += CELL_BYTES + cell.qualifier.len() + cell.value.len();
        if self.bytes - self.record_start > self.max_record_bytes {
            return Err(self.too_large(cell));
        }
        if starts_row || self.rows.is_empty() {
            self.start_row(cell.row);
        }
        let column = self.columns.number_of(cell.family, cell.qualifier);
        let ttl = if cell.tags.is_empty() { None } else { ttl_of(cell.tags) };
        let value = keep(&mut self.data, cell.value);
        self.cells.push(HeldCell { column, value, timestamp: cell.timestamp, ttl });
        Ok(true)
    }

    /// A custom mapper has a value for each row and column, however few cells there are.
    #[inline]
    fn is_full(&self) -> bool {
        let is_sparse = self.record == Record::Row && self.rows.len() * self.columns.names().len() > MAX_BATCH_VALUES;
        self.bytes >= self.enough_bytes || is_sparse
    }

    fn start_row(&mut self, row: &[u8]) {
        let key = keep(&mut self.data, row);
        let start = self.data.len();
        Printable(row).append_to(&mut self.data);
        self.data.push(b'\n');
        self.bytes += self.data.len() - start + row.len();
        self.rows.push(HeldRow { key, text: Span::between(start, self.data.len()), first_cell: self.cells.len() });
    }

    /// About what its cells take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[cold]
    fn too_large(&self, cell: &Cell) -> Error {
        let limit = bytesize::ByteSize(self.max_record_bytes as u64);
        Error::new(ErrorKind::Input, format!("a record of the row {} is larger than {limit}", KeyText(cell.row)))
            .help_if(
                (self.record == Record::Row).then_some("with record = \"cell\" in [input], a row may have any size"),
            )
            .help("if records are this large, raise max_record_size in [input]")
    }
}

/// Each row with its cells.
pub(super) fn rows_of<'a>(
    rows: &'a [HeldRow],
    cells: &'a [HeldCell],
) -> impl Iterator<Item = (&'a HeldRow, &'a [HeldCell])> {
    let ends = rows.iter().skip(1).map(|row| row.first_cell).chain([cells.len()]);
    rows.iter().zip(ends).map(|(row, end)| (row, &cells[row.first_cell..end]))
}

#[inline(always)]
pub(super) fn keep(data: &mut Vec<u8>, bytes: &[u8]) -> Span {
    append(data, bytes);
    Span::between(data.len() - bytes.len(), data.len())
}
