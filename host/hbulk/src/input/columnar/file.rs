//! Opens a Parquet or ORC file or a stream of batches, and decodes the columns that are asked for.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, BufReader, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use arrow::error::ArrowError;
use bytes::Bytes;
use orc_rust::ArrowReaderBuilder as OrcBuilder;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type as PhysicalType;

use crate::input::InputFile;
use crate::storage::Source;
use crate::threads::lock;
use crate::{Error, ErrorKind, Result};

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread comes from a Parquet or ORC decoder that met a damaged file.
///
/// It is caught and returned as an error, so a panic hook need not print it.
pub fn is_decoding_untrusted_file() -> bool {
    IS_DECODING.get()
}

pub(super) fn guarded<T, E: Display>(file: &InputFile, decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    outcome.map_err(|_| unreadable(file, "it is damaged"))?.map_err(|error| unreadable(file, error))
}

pub(super) fn unreadable(file: &InputFile, cause: impl Display) -> Error {
    Error::new(ErrorKind::Input, format!("cannot read {file}: {cause}"))
}

pub(super) struct ColumnarFile<'a> {
    file: &'a InputFile,
    builder: Builder,
    pub(super) schema: SchemaRef,
    /// Of a stream, nobody knows.
    pub(super) rows: Option<u64>,
    /// Roughly, once decompressed.
    pub(super) data_bytes: u64,
}

enum Builder {
    Parquet(Box<ParquetRecordBatchReaderBuilder<Ranges>>),
    Orc(Box<OrcBuilder<Ranges>>),
    Stream(Box<dyn RecordBatchReader + Send>),
}

pub(super) struct Decoded<'a> {
    file: &'a InputFile,
    batches: Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>,
}

impl Decoded<'_> {
    pub(super) fn next(&mut self) -> Result<Option<RecordBatch>> {
        guarded(self.file, || self.batches.next().transpose())
    }
}

impl<'a> ColumnarFile<'a> {
    /// The file's first bytes tell the format, so that a job for ORC also reads its rejects, which are Parquet.
    pub(super) fn open(file: &'a InputFile) -> Result<ColumnarFile<'a>> {
        if let Some(batches) = &file.batches {
            let reader = batches.take()?;
            return Ok(ColumnarFile {
                file,
                schema: reader.schema(),
                rows: None,
                data_bytes: 0,
                builder: Builder::Stream(reader),
            });
        }
        if file.codec.is_some() || file.location.is_stdin() {
            return Err(unreadable(file, "Parquet and ORC are read out of order")
                .help("pass a plain file, not a pipe or a compressed one"));
        }
        let ranges = Ranges { source: Arc::new(Mutex::new(file.location.open()?)), len: file.len };
        match &*ranges.get(0, file.len.min(4)).map_err(|error| unreadable(file, error))? {
            b"PAR1" => guarded(file, || ColumnarFile::parquet(file, ranges)),
            [b'O', b'R', b'C', ..] => guarded(file, || ColumnarFile::orc(file, ranges)),
            _ => Err(unreadable(file, "it does not start as unencrypted Parquet or ORC does")),
        }
    }

    fn parquet(file: &'a InputFile, ranges: Ranges) -> parquet::errors::Result<ColumnarFile<'a>> {
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let mut metadata = ArrowReaderMetadata::load(&ranges, options.clone())?;
        let leaves: Vec<_> = metadata.parquet_schema().columns().iter().map(|leaf| leaf.physical_type()).collect();
        if leaves.contains(&PhysicalType::INT96) {
            let mut leaves = leaves.into_iter();
            let fields: Vec<_> =
                metadata.schema().fields().iter().map(|field| widen_int96(field, &mut leaves)).collect();
            metadata = ArrowReaderMetadata::try_new(
                metadata.metadata().clone(),
                options.with_schema(Arc::new(Schema::new(fields))),
            )?;
        }
        let groups = metadata.metadata().row_groups();
        let sum = |of: fn(&parquet::file::metadata::RowGroupMetaData) -> i64| {
            groups.iter().fold(0_u64, |sum, group| sum.saturating_add(of(group) as u64))
        };
        let (rows, data_bytes) = (sum(|group| group.num_rows()), sum(|group| group.total_byte_size()));
        let builder = Box::new(ParquetRecordBatchReaderBuilder::new_with_metadata(ranges, metadata));
        Ok(ColumnarFile {
            file,
            schema: builder.schema().clone(),
            rows: Some(rows),
            data_bytes,
            builder: Builder::Parquet(builder),
        })
    }

    fn orc(file: &'a InputFile, ranges: Ranges) -> orc_rust::error::Result<ColumnarFile<'a>> {
        const USUAL_RATIO: u64 = 4;
        let builder =
            OrcBuilder::try_new(ranges)?.with_timestamp_precision(orc_rust::schema::TimestampPrecision::Microsecond);
        let (schema, rows) = (builder.schema(), builder.file_metadata().number_of_rows());
        Ok(ColumnarFile {
            file,
            schema,
            rows: Some(rows),
            data_bytes: file.len * USUAL_RATIO,
            builder: Builder::Orc(Box::new(builder)),
        })
    }

    /// `columns` are in order. A stream gives all of its own, in batches of any size.
    pub(super) fn read(self, columns: &[usize], batch_rows: usize) -> Result<Decoded<'a>> {
        let batches = guarded(self.file, || match self.builder {
            Builder::Parquet(builder) => {
                let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
                builder.with_projection(mask).with_batch_size(batch_rows).build().map(|reader| Box::new(reader) as _)
            }
            Builder::Stream(reader) => Ok(Box::new(reader) as _),
            Builder::Orc(builder) => {
                let root = builder.file_metadata().root_data_type();
                let ids = columns.iter().map(|&column| root.children()[column].data_type().column_index());
                let mask = orc_rust::projection::ProjectionMask::roots(root, ids);
                Ok(Box::new(builder.with_projection(mask).with_batch_size(batch_rows).build()) as _)
            }
        });
        Ok(Decoded { file: self.file, batches: batches? })
    }
}

/// Hive and Spark write instants as INT96. As nanoseconds, the reader's default, the year 9999 would wrap around.
fn widen_int96(field: &FieldRef, leaves: &mut impl Iterator<Item = PhysicalType>) -> FieldRef {
    let widened = match field.data_type() {
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|member| widen_int96(member, leaves)).collect())
        }
        DataType::List(item) => DataType::List(widen_int96(item, leaves)),
        DataType::Map(entries, sorted) => DataType::Map(widen_int96(entries, leaves), *sorted),
        _ if leaves.next() == Some(PhysicalType::INT96) => {
            DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
        }
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(widened))
}

/// A file as both decoders want it.
#[derive(Clone)]
struct Ranges {
    source: Arc<Mutex<Box<dyn Source>>>,
    len: u64,
}

impl Ranges {
    fn get(&self, offset: u64, len: u64) -> io::Result<Bytes> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            return Err(io::Error::other("it is damaged or cut short: a part lies past its end"));
        }
        lock(&self.source).read_range(offset, len as usize)
    }

    fn from(&self, offset: u64) -> BufReader<Rest> {
        BufReader::new(Rest { ranges: self.clone(), offset })
    }
}

struct Rest {
    ranges: Ranges,
    offset: u64,
}

impl Read for Rest {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes =
            self.ranges.get(self.offset, self.ranges.len.saturating_sub(self.offset).min(buffer.len() as u64))?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl parquet::file::reader::Length for Ranges {
    fn len(&self) -> u64 {
        self.len
    }
}

impl parquet::file::reader::ChunkReader for Ranges {
    type T = BufReader<Rest>;

    fn get_read(&self, offset: u64) -> parquet::errors::Result<Self::T> {
        Ok(self.from(offset))
    }

    fn get_bytes(&self, offset: u64, len: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.get(offset, len as u64)?)
    }
}

impl orc_rust::reader::ChunkReader for Ranges {
    type T = BufReader<Rest>;

    fn len(&self) -> u64 {
        self.len
    }

    fn get_read(&self, offset: u64) -> io::Result<Self::T> {
        Ok(self.from(offset))
    }

    fn get_bytes(&self, offset: u64, len: u64) -> io::Result<Bytes> {
        self.get(offset, len)
    }
}
