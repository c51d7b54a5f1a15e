//! Copies single rows, with all their columns, into a Parquet file.

use std::fmt::Display;
use std::io::Write;

use arrow::array::{RecordBatch, UInt32Array};
use hbulk_base::{Error, ErrorKind, Result};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use super::file::ColumnarFile;
use crate::records::BadRecord;
use crate::split::{InputFile, Split};

const BATCH_ROWS: u64 = 1024;
const MAX_HELD_BYTES: usize = 8 << 20;

pub(crate) struct RowWriter<'a, W: Write + Send> {
    split: &'a Split,
    /// `None` for a stream, whose bad records bring their rows.
    file: Option<InputFile<'a>>,
    /// Until the first row tells the schema.
    out: Option<W>,
    writer: Option<ArrowWriter<W>>,
    /// Rows that are still to be read from the file, rising.
    numbers: Vec<u64>,
}

impl<'a, W: Write + Send> RowWriter<'a, W> {
    pub(crate) fn new(split: &'a Split, file: Option<InputFile<'a>>, out: W) -> Self {
        RowWriter { split, file, out: Some(out), writer: None, numbers: Vec::new() }
    }

    pub(crate) fn add(&mut self, bad: &BadRecord) -> Result<()> {
        match &bad.row {
            Some(row) => self.write(row)?,
            None => self.numbers.push(bad.line),
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        let numbers = std::mem::take(&mut self.numbers);
        if let Some(file) = self.file.take()
            && !numbers.is_empty()
        {
            self.copy_from(&file, &numbers)?;
        }
        if let Some(writer) = self.writer {
            writer.close().map_err(|error| failed(self.split, error))?;
        }
        Ok(())
    }

    fn copy_from(&mut self, file: &InputFile, mut rows: &[u64]) -> Result<()> {
        let opened = ColumnarFile::open(file)?;
        let columns = Vec::from_iter(0..opened.schema.fields().len());
        let batch_rows = (MAX_HELD_BYTES as u64 / opened.row_bytes(&columns).max(1)).clamp(1, BATCH_ROWS);
        let mut batches = opened.read(&columns, batch_rows as usize)?;
        let mut first_row = 1;
        while !rows.is_empty()
            && let Some(batch) = batches.next()?
        {
            let end = first_row + batch.num_rows() as u64;
            let (within, rest) = rows.split_at(rows.partition_point(|&row| row < end));
            let indexes = UInt32Array::from_iter_values(within.iter().map(|row| (row - first_row) as u32));
            let taken = arrow::compute::take_record_batch(&batch, &indexes);
            self.write(&taken.map_err(|error| failed(self.split, error))?)?;
            rows = rest;
            first_row = end;
        }
        Ok(())
    }

    fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        if let Some(out) = self.out.take() {
            let properties = WriterProperties::builder().set_max_row_group_bytes(Some(MAX_HELD_BYTES)).build();
            let writer = ArrowWriter::try_new(out, rows.schema(), Some(properties));
            self.writer = Some(writer.map_err(|error| failed(self.split, error))?);
        }
        self.writer.iter_mut().try_for_each(|writer| writer.write(rows)).map_err(|error| failed(self.split, error))
    }
}

fn failed(split: &Split, error: impl Display) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot copy the bad rows of {split}: {error}"))
}
