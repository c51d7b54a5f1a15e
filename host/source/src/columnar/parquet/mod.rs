//! Parquet.

mod annotations;
mod dremio;
mod footer;
mod meanings;
mod sizes;

use std::ops::Range;
use std::sync::Arc;

pub(super) use annotations::{Annotation, annotated};
use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use hbulk_base::{Error, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::RowGroupMetaData;

use super::expansion::batch_bytes;
use super::file::{Part, Piece, Pieces, TypedFile, in_parts};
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
        Some(sum(self.metadata.metadata().row_groups(), RowGroupMetaData::num_rows))
    }

    fn read(self: Box<Self>, columns: &[usize]) -> Result<Vec<Part<'a>>> {
        let (split, footer) = (self.split, self.metadata.metadata().clone());
        let decoding = Arc::new(guarded(split, || Ok::<_, Error>(self.decoding(columns)))?);
        let groups = footer.row_groups();
        let stored_bytes = |group: &RowGroupMetaData| {
            let chunks = decoding.leaves.iter().filter_map(|&leaf| group.columns().get(leaf));
            chunks.map(|chunk| chunk.compressed_size() as u64).fold(0, u64::saturating_add)
        };
        let part = |within: Range<usize>| {
            let rows = sum(&groups[within.clone()], RowGroupMetaData::num_rows);
            let decoding = decoding.clone();
            Part { rows, open: Box::new(move || decoding.pieces(within)) }
        };
        let min_bytes = decoding.file.ranges.min_part_bytes(decoding.file.reading.batch_bytes);
        Ok(in_parts(groups.iter().map(stored_bytes), min_bytes).into_iter().map(part).collect())
    }
}

fn sum(groups: &[RowGroupMetaData], of: fn(&RowGroupMetaData) -> i64) -> u64 {
    groups.iter().fold(0, |sum, group| sum.saturating_add(of(group) as u64))
}

impl<'a> ParquetFile<'a> {
    fn decoding(self, columns: &[usize]) -> Decoding<'a> {
        let footer = self.metadata.metadata();
        let rows = sum(footer.row_groups(), RowGroupMetaData::num_rows);
        let data_bytes = sum(footer.row_groups(), RowGroupMetaData::total_byte_size);
        Decoding {
            leaves: sizes::leaves_of(footer, columns),
            meanings: columns.iter().map(|&column| self.meanings[column].clone()).collect(),
            batch_rows: self.reading.batch_rows(rows, data_bytes, sizes::row_bytes(footer, columns)),
            hides_its_size: sizes::hides_its_size(footer, columns),
            mask: ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied()),
            file: self,
        }
    }
}

/// What all parts of a file have in common.
struct Decoding<'a> {
    file: ParquetFile<'a>,
    leaves: Vec<usize>,
    mask: ProjectionMask,
    meanings: Arc<[Meaning]>,
    batch_rows: usize,
    hides_its_size: bool,
}

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

impl<'a> Decoding<'a> {
    fn pieces(&self, groups: Range<usize>) -> Result<Pieces<'a>> {
        let (split, meanings) = (self.file.split, self.meanings.clone());
        let ranges = self.file.ranges.for_part(groups.start)?;
        let mut batches = guarded(split, || self.batches(ranges, groups))?;
        let next = move || guarded(split, || batches.next().transpose()).transpose();
        Ok(Box::new(std::iter::from_fn(next).map(move |batch| Ok(Piece::decoded(batch?, meanings.clone())))))
    }

    fn batches(&self, ranges: Ranges, groups: Range<usize>) -> parquet::errors::Result<Batches> {
        let metadata = self.file.metadata.clone();
        let own = &metadata.metadata().row_groups()[groups.clone()];
        let chunks = own.iter().flat_map(|group| self.leaves.iter().map(|&leaf| group.column(leaf).byte_range()));
        ranges.expect(chunks.map(|(start, len)| start..start + len), self.leaves.len());

        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(ranges, metadata);
        let builder = builder.with_projection(self.mask.clone()).with_row_groups(groups.collect());
        if self.hides_its_size {
            let small = builder.with_batch_size(self.batch_rows.min(CAUTIOUS_ROWS)).build()?;
            return Ok(Box::new(gathered(small, self.batch_rows)));
        }
        Ok(Box::new(builder.with_batch_size(self.batch_rows).build()?))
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
