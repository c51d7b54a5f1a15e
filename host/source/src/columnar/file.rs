//! What Parquet, ORC and Avro have in common once they are open.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use hbulk_base::Result;

use super::meaning::Meaning;

pub(super) trait TypedFile<'a> {
    /// That of its values once they are restored.
    fn schema(&self) -> SchemaRef;
    /// If the file says.
    fn rows(&self) -> Option<u64>;
    /// `columns` are in order.
    fn read(self: Box<Self>, columns: &[usize]) -> Result<Vec<Part<'a>>>;
}

/// Rows that can be decoded apart from the others, such as a row group.
pub(super) struct Part<'a> {
    /// As the file says. It is not needed of the last part.
    pub(super) rows: u64,
    pub(super) open: Box<dyn FnOnce() -> Result<Pieces<'a>> + Send + 'a>,
}

/// Joins neighbours that are too small to be worth a request and a decoder of their own.
pub(super) fn in_parts(sizes: impl ExactSizeIterator<Item = u64>, min_bytes: u64) -> Vec<Range<usize>> {
    let count = sizes.len();
    let mut parts = Vec::new();
    let (mut start, mut bytes) = (0, 0_u64);
    for (index, size) in sizes.enumerate() {
        bytes = bytes.saturating_add(size);
        if bytes >= min_bytes || index + 1 == count {
            parts.push(start..index + 1);
            (start, bytes) = (index + 1, 0);
        }
    }
    parts
}

pub(super) type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece<'a>>> + Send + 'a>;

pub(super) fn or_error(pieces: Result<Pieces>) -> Pieces {
    pieces.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
}

/// Some rows. Any thread may take their batches, and so does what is left of the decoding.
pub(crate) struct Piece<'a> {
    pub(super) rows: u64,
    pub(super) batches: Box<dyn Iterator<Item = Result<Stored>> + Send + 'a>,
}

impl<'a> Piece<'a> {
    pub(super) fn decoded(batch: RecordBatch, meanings: Arc<[Meaning]>) -> Piece<'a> {
        Piece { rows: batch.num_rows() as u64, batches: Box::new(std::iter::once(Ok(Stored { batch, meanings }))) }
    }

    /// Of values that mean what their types say.
    pub(crate) fn as_it_stands(batch: RecordBatch) -> Piece<'a> {
        let meanings = vec![Meaning::AsStored; batch.num_columns()];
        Piece::decoded(batch, meanings.into())
    }
}

pub(super) struct Stored {
    pub(super) batch: RecordBatch,
    /// One for each column.
    pub(super) meanings: Arc<[Meaning]>,
}
