//! What Parquet, ORC and Avro have in common once they are open.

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
    fn read(self: Box<Self>, columns: &[usize]) -> Result<Pieces<'a>>;
}

pub(super) type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece<'a>>> + Send + 'a>;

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
