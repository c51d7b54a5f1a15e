//! Copies single rows, with all their columns, into a Parquet file.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::SchemaRef;
use hbulk_base::{Error, ErrorKind, Result, Watch};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use super::calendar::{OUT_OF_RANGE, TOO_FINE};
use super::file::{Stored, or_error};
use super::guard::guarded;
use super::marks::{is_text, leaves};
use super::opening;
use super::parquet::{Annotation, annotated};
use super::restore::{Purpose, restore};
use super::writers::PROLEPTIC_METADATA;
use crate::reading::Reading;
use crate::records::{BadRecord, Rows};
use crate::split::{InputFile, Split};

const MAX_HELD_BYTES: usize = 8 << 20;

pub(crate) struct RowWriter<'a, W: Write + Send> {
    split: &'a Split,
    /// `None` for a stream, whose bad records bring their rows.
    file: Option<InputFile<'a>>,
    /// Until the first row tells the schema.
    out: Option<W>,
    writer: Option<ArrowWriter<W>>,
    /// Rows that are still to be read from the file, rising, and how to read it.
    numbers: Vec<u64>,
    reading: Option<Arc<Reading>>,
    has_fine_times: bool,
}

impl<'a, W: Write + Send> RowWriter<'a, W> {
    pub(crate) fn new(split: &'a Split, file: Option<InputFile<'a>>, out: W) -> Self {
        RowWriter {
            split,
            file,
            out: Some(out),
            writer: None,
            numbers: Vec::new(),
            reading: None,
            has_fine_times: false,
        }
    }

    pub(crate) fn add(&mut self, bad: &BadRecord) -> Result<()> {
        match &bad.row {
            Some(Rows::Kept(row, _)) => self.write(row)?,
            Some(Rows::InFile(reading)) => {
                self.numbers.push(bad.line);
                self.reading = Some(reading.clone());
                self.has_fine_times |= bad.reason.ends_with(TOO_FINE);
            }
            None => {}
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        if let Some((file, reading)) = self.file.take().zip(self.reading.take()) {
            let numbers = std::mem::take(&mut self.numbers);
            self.copy(&Chosen { file, reading, numbers })?;
        }
        if let Some(writer) = self.writer {
            writer.close().map_err(|error| failed(self.split, error))?;
        }
        Ok(())
    }

    fn copy(&mut self, chosen: &Chosen) -> Result<()> {
        let split = self.split;
        let fine = if self.has_fine_times { chosen.columns_with_nanoseconds()? } else { HashSet::new() };
        let purpose = |column| if fine.contains(&column) { Purpose::KeepingNanoseconds } else { Purpose::Keeping };
        chosen.visit(|stored| self.write(&guarded(split, || restore(stored, purpose))?.batch))
    }

    fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        if let Some(out) = self.out.take() {
            self.writer = Some(writer(out, rows.schema()).map_err(|error| failed(self.split, error))?);
        }
        self.writer.iter_mut().try_for_each(|writer| writer.write(rows)).map_err(|error| failed(self.split, error))
    }
}

/// Text is marked as such, also where it is not UTF-8.
fn writer<W: Write + Send>(out: W, schema: SchemaRef) -> parquet::errors::Result<ArrowWriter<W>> {
    let texts: Vec<bool> = schema.fields().iter().flat_map(|column| leaves(column)).map(is_text).collect();
    let plain = ArrowSchemaConverter::new().convert(&schema)?;
    let marked = annotated(&plain, |leaf| (texts.get(leaf) == Some(&true)).then_some(Annotation::String))?;
    let metadata = PROLEPTIC_METADATA.map(|(key, value)| KeyValue::new(key.into(), String::from(value)));
    let properties = WriterProperties::builder()
        .set_max_row_group_bytes(Some(MAX_HELD_BYTES))
        .set_key_value_metadata(Some(metadata.into()));
    let options = ArrowWriterOptions::new().with_properties(properties.build()).with_parquet_schema(marked);
    ArrowWriter::try_new_with_options(out, schema, options)
}

/// Some rows of a file.
struct Chosen<'a> {
    file: InputFile<'a>,
    reading: Arc<Reading>,
    numbers: Vec<u64>,
}

impl Chosen<'_> {
    fn visit(&self, mut visit: impl FnMut(&Stored) -> Result<()>) -> Result<()> {
        let watch = Watch::default();
        let opened = opening::open(&self.file, &self.reading, &watch)?;
        let columns = Vec::from_iter(0..opened.schema().fields().len());
        let mut pieces = opened.read(&columns)?.into_iter().flat_map(|part| or_error((part.open)()));
        let mut rows = &self.numbers[..];
        let mut first_row = 1;
        while let Some(&wanted) = rows.first()
            && let Some(piece) = pieces.next().transpose()?
        {
            if wanted >= first_row + piece.rows {
                first_row += piece.rows;
                continue;
            }
            for stored in piece.batches {
                let Stored { batch, meanings } = stored?;
                let end = first_row + batch.num_rows() as u64;
                let (within, rest) = rows.split_at(rows.partition_point(|&row| row < end));
                let indexes = UInt32Array::from_iter_values(within.iter().map(|row| (row - first_row) as u32));
                let batch = take_record_batch(&batch, &indexes).map_err(|error| failed(self.file.split, error))?;
                visit(&Stored { batch, meanings })?;
                rows = rest;
                first_row = end;
            }
        }
        Ok(())
    }

    /// Those that need nanoseconds in these rows, and whose times are all near enough to be counted in them.
    fn columns_with_nanoseconds(&self) -> Result<HashSet<usize>> {
        let mut fine = HashSet::new();
        let mut far = HashSet::new();
        self.visit(|stored| {
            let with = |purpose, fault| -> Result<Vec<usize>> {
                let faults = guarded(self.file.split, || restore(stored, |_| purpose))?.faults;
                Ok((0..faults.len()).filter(|&at| faults[at].iter().any(|(_, reason)| *reason == fault)).collect())
            };
            fine.extend(with(Purpose::Keeping, TOO_FINE)?);
            far.extend(with(Purpose::KeepingNanoseconds, OUT_OF_RANGE)?);
            Ok(())
        })?;
        Ok(&fine - &far)
    }
}

fn failed(split: &Split, error: impl Display) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot copy the bad rows of {split}: {error}"))
}
