//! Parquet.

mod annotations;
mod dremio;
mod footer;
mod meanings;
mod sizes;

use std::sync::Arc;

pub(super) use annotations::{Annotation, annotated};
use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use hbulk_base::Result;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::RowGroupMetaData;

use super::expansion::batch_bytes;
use super::file::{Piece, Pieces, TypedFile};
use super::guard::guarded;
use super::meaning::Meaning;
use super::ranges::Ranges;
use super::restore::restored_schema;
use crate::reading::Reading;
use crate::split::Split;

const CAUTIOUS_ROWS: usize = 128;

pub(super) struct ParquetFile<'a> {
    split: &'a Split,
    ranges: Ranges,
    reading: Reading,
    metadata: ArrowReaderMetadata,
    meanings: Vec<Meaning>,
    schema: SchemaRef,
}

pub(super) fn open<'a>(split: &'a Split, ranges: Ranges, reading: &Reading) -> Result<ParquetFile<'a>> {
    let footer = guarded(split, || footer::read(&ranges))?;
    let as_written = footer.file_metadata().clone();
    let metadata = guarded(split, || footer::for_decoding(footer))?;
    let stored = metadata.schema().fields();
    let meanings = guarded(split, || meanings::of(&as_written, stored, reading))?;
    let schema = guarded(split, || restored_schema(stored, &meanings))?;
    Ok(ParquetFile { split, ranges, reading: reading.clone(), metadata, meanings, schema })
}

impl<'a> TypedFile<'a> for ParquetFile<'a> {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<u64> {
        Some(self.sum(RowGroupMetaData::num_rows))
    }

    fn read(self: Box<Self>, columns: &[usize]) -> Result<Pieces<'a>> {
        let split = self.split;
        let meanings: Arc<[Meaning]> = columns.iter().map(|&column| self.meanings[column].clone()).collect();
        let mut batches = guarded(split, || self.batches(columns))?;
        let next = move || guarded(split, || batches.next().transpose()).transpose();
        Ok(Box::new(std::iter::from_fn(next).map(move |batch| Ok(Piece::decoded(batch?, meanings.clone())))))
    }
}

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

impl ParquetFile<'_> {
    fn sum(&self, of: fn(&RowGroupMetaData) -> i64) -> u64 {
        self.metadata.metadata().row_groups().iter().fold(0, |sum, group| sum.saturating_add(of(group) as u64))
    }

    fn batches(&self, columns: &[usize]) -> parquet::errors::Result<Batches> {
        let footer = self.metadata.metadata();
        let leaves = sizes::leaves_of(footer, columns);
        let chunks =
            footer.row_groups().iter().flat_map(|group| leaves.iter().map(|&leaf| group.column(leaf).byte_range()));
        self.ranges.expect(chunks.map(|(start, len)| start..start + len), leaves.len());

        let rows = self.sum(RowGroupMetaData::num_rows);
        let data_bytes = self.sum(RowGroupMetaData::total_byte_size);
        let batch_rows = self.reading.batch_rows(rows, data_bytes, sizes::row_bytes(footer, columns));
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.ranges.clone(), self.metadata.clone());
        let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
        let builder = builder.with_projection(mask);
        if sizes::hides_its_size(footer, columns) {
            let small = builder.with_batch_size(batch_rows.min(CAUTIOUS_ROWS)).build()?;
            return Ok(Box::new(gathered(small, batch_rows)));
        }
        Ok(Box::new(builder.with_batch_size(batch_rows).build()?))
    }
}

/// Joins small batches until they have this many rows, or turn out to be large.
fn gathered(
    mut small: impl RecordBatchReader + Send,
    rows: usize,
) -> impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send {
    const ENOUGH_BYTES: u64 = 2 << 20;
    let mut next = move || {
        let mut parts = Vec::new();
        let mut gathered_rows = 0;
        let mut bytes = 0;
        while gathered_rows < rows
            && bytes < ENOUGH_BYTES
            && let Some(part) = small.next().transpose()?
        {
            gathered_rows += part.num_rows();
            bytes += batch_bytes(&part);
            parts.push(part);
        }
        (!parts.is_empty()).then(|| concat_batches(&small.schema(), &parts)).transpose()
    };
    std::iter::from_fn(move || next().transpose())
}
