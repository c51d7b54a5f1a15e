//! Copies single rows, with all their columns, into a Parquet file.

use std::fmt::Display;
use std::io::Write;

use arrow::array::{RecordBatch, UInt32Array};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use super::file::ColumnarFile;
use crate::input::{BadRecord, InputFile};
use crate::{Error, ErrorKind, Result};

const BATCH_ROWS: u64 = 1024;
const MAX_HELD_BYTES: usize = 8 << 20;

pub(crate) struct RowWriter<'a, W: Write + Send> {
    file: &'a InputFile,
    /// Until the first row tells the schema.
    out: Option<W>,
    writer: Option<ArrowWriter<W>>,
    /// Rows that are still to be read from the file, rising.
    numbers: Vec<u64>,
}

impl<'a, W: Write + Send> RowWriter<'a, W> {
    pub(crate) fn new(file: &'a InputFile, out: W) -> Self {
        RowWriter { file, out: Some(out), writer: None, numbers: Vec::new() }
    }

    pub(crate) fn add(&mut self, bad: &BadRecord) -> Result<()> {
        match &bad.row {
            Some(row) => self.write(row)?,
            None => self.numbers.push(bad.line),
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        let (numbers, file) = (std::mem::take(&mut self.numbers), self.file);
        if !numbers.is_empty() {
            let (opened, mut rows, mut first_row) = (ColumnarFile::open(file)?, &numbers[..], 1);
            let columns = Vec::from_iter(0..opened.schema.fields().len());
            let batch_rows = (MAX_HELD_BYTES as u64 / opened.row_bytes(&columns).max(1)).clamp(1, BATCH_ROWS);
            let mut batches = opened.read(&columns, batch_rows as usize)?;
            while let Some(batch) = batches.next()?.filter(|_| !rows.is_empty()) {
                let within;
                (within, rows) = rows.split_at(rows.partition_point(|&row| row < first_row + batch.num_rows() as u64));
                let indexes = UInt32Array::from_iter_values(within.iter().map(|row| (row - first_row) as u32));
                self.write(&arrow::compute::take_record_batch(&batch, &indexes).map_err(|error| failed(file, error))?)?;
                first_row += batch.num_rows() as u64;
            }
        }
        self.writer.map_or(Ok(()), |writer| writer.close().map(drop).map_err(|error| failed(file, error)))
    }

    fn write(&mut self, rows: &RecordBatch) -> Result<()> {
        if let Some(out) = self.out.take() {
            let properties = WriterProperties::builder().set_max_row_group_bytes(Some(MAX_HELD_BYTES)).build();
            let writer = ArrowWriter::try_new(out, rows.schema(), Some(properties));
            self.writer = Some(writer.map_err(|error| failed(self.file, error))?);
        }
        self.writer.iter_mut().try_for_each(|writer| writer.write(rows)).map_err(|error| failed(self.file, error))
    }
}

fn failed(file: &InputFile, error: impl Display) -> Error {
    Error::new(ErrorKind::Storage, format!("cannot copy the bad rows of {file}: {error}"))
}
