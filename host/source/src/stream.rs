//! Reads a stream of Arrow batches. A record's "line" is its row's number, from 1.

use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use hbulk_base::Result;

use crate::batches::Batches;
use crate::columnar::{Piece, Shape, fields_of, guarded};
use crate::input::Input;
use crate::reader::{Chunk, Reader};
use crate::reading::rows_per_batch;
use crate::split::Split;
use crate::stored::unreadable;

pub(crate) struct StreamReader<'a> {
    batches: Box<dyn RecordBatchReader + Send>,
    schema: SchemaRef,
    shape: Arc<Shape<'a>>,
    /// What is left of a batch that was too large, and how many rows to take of it at once.
    rest: Option<(RecordBatch, usize)>,
    rows_read: u64,
}

pub(crate) fn open<'a>(input: &'a Input, split: &'a Split, batches: &Batches) -> Result<StreamReader<'a>> {
    let batches = batches.take()?;
    let schema = batches.schema();
    // A job for files with no header has `fields`, and batches may bring those names in any order.
    let is_column =
        |name: &String| schema.fields().iter().any(|column| column.name().trim().eq_ignore_ascii_case(name));
    let given = input.spec.fields.as_deref().filter(|names| !names.iter().any(is_column));
    let mut fields = fields_of(input, split, &schema, given)?;
    // pandas adds these once rows have been filtered or sorted.
    for index in fields.iter_mut().rev().take_while(|field| field.name.starts_with("__index_level_")) {
        index.starred = false;
    }
    let shape = Shape::new(input, split, &schema, fields)?.tidying_text();
    Ok(StreamReader { batches, schema, shape: Arc::new(shape), rest: None, rows_read: 0 })
}

impl StreamReader<'_> {
    /// With how many rows to take of it at once.
    fn next_whole_batch(&mut self) -> Result<Option<(RecordBatch, usize)>> {
        let Shape { input, split, .. } = &*self.shape;
        let Some(batch) = guarded(split, || self.batches.next().transpose())? else { return Ok(None) };
        if !has_same_columns(batch.schema_ref(), &self.schema) {
            return Err(unreadable(split, format!("its columns change after row {}", self.rows_read)));
        }
        let bytes: usize =
            batch.columns().iter().map(|column| column.to_data().get_slice_memory_size().unwrap_or(0)).sum();
        let step = rows_per_batch(input.batch_bytes, batch.num_rows() as u64, bytes as u64);
        Ok(Some((batch, step)))
    }
}

fn has_same_columns(one: &SchemaRef, other: &SchemaRef) -> bool {
    let mut pairs = one.fields().iter().zip(other.fields());
    one.fields().len() == other.fields().len()
        && pairs.all(|(a, b)| a.name() == b.name() && a.data_type() == b.data_type())
}

impl<'a> Reader<'a> for StreamReader<'a> {
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>> {
        if self.rest.is_none() {
            self.rest = self.next_whole_batch()?;
        }
        let Some((batch, step)) = self.rest.take() else { return Ok(None) };
        let rows = step.min(batch.num_rows());
        if rows < batch.num_rows() {
            self.rest = Some((batch.slice(rows, batch.num_rows() - rows), step));
        }
        let first_row = self.rows_read + 1;
        self.rows_read += rows as u64;
        self.shape.input.watch.advance(rows as u64);
        Ok(Some(self.shape.chunk(Piece::as_it_stands(batch.slice(0, rows)), first_row)))
    }
}
