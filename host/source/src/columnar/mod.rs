//! Parquet and ORC, through Arrow. A record's "line" is its row's number, from 1.

mod expansion;
mod file;
mod nested;
mod rows;
mod shape;
mod spelling;
mod values;

use std::sync::Arc;

pub use file::is_decoding_untrusted_file;
use file::{ColumnarFile, Decoded};
pub(crate) use file::{guarded, unreadable};
use hbulk_base::Result;
pub(crate) use rows::RowWriter;
use shape::BATCHES_PER_SLICE;
pub(crate) use shape::{Shape, fields_of, rows_per_batch};

use crate::input::Input;
use crate::reader::{Chunk, Reader};
use crate::split::InputFile;

pub(crate) struct ColumnarReader<'a> {
    batches: Decoded<'a>,
    shape: Arc<Shape<'a>>,
    /// As the file says.
    rows: u64,
    rows_read: u64,
}

pub(crate) fn open<'a>(input: &'a Input, file: &InputFile<'a>) -> Result<ColumnarReader<'a>> {
    let opened = ColumnarFile::open(file)?;
    // `fields` in the job names the columns by position, for files in which Hive wrote `_col0`.
    let fields = fields_of(input, file.split, &opened.schema, input.spec.fields.as_deref())?;
    let mut shape = Shape::new(input, file.split, &opened.schema, fields)?;
    let decoded = shape.leave_out_unread_columns();
    let rows = opened.rows;
    let fitting_rows = rows_per_batch(input, BATCHES_PER_SLICE, opened.row_bytes(&decoded));
    let batch_rows = rows_per_batch(input, rows, opened.data_bytes).min(fitting_rows);
    let batches = opened.with_views()?.read(&decoded, batch_rows)?;
    Ok(ColumnarReader { batches, shape: Arc::new(shape), rows, rows_read: 0 })
}

impl<'a> Reader<'a> for ColumnarReader<'a> {
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>> {
        let Shape { input, split, .. } = &*self.shape;
        let Some(batch) = self.batches.next()? else {
            if self.rows_read != self.rows {
                return Err(unreadable(
                    split,
                    format!("it should have {} rows, and has {}", self.rows, self.rows_read),
                ));
            }
            return Ok(None);
        };
        let first_row = self.rows_read + 1;
        self.rows_read += batch.num_rows() as u64;
        let share = batch.num_rows() as f64 / self.rows.max(1) as f64;
        input.watch.advance((split.bytes() as f64 * share) as u64);
        Ok(Some(self.shape.chunk(batch, first_row)))
    }
}
