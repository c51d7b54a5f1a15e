//! Opens a Parquet or ORC file and decodes the columns that are asked for.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, BufReader, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, FieldRef, Fields, Schema, SchemaRef, TimeUnit};
use arrow::error::ArrowError;
use bytes::Bytes;
use hbulk_base::{Error, ErrorKind, Result, lock};
use hbulk_fs::Readable;
use orc_rust::ArrowReaderBuilder as OrcBuilder;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type as PhysicalType;

use super::expansion::{batch_bytes, orc_row_bytes, parquet_hides_its_size, parquet_row_bytes};
use crate::split::{InputFile, Split};

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread comes from a Parquet or ORC decoder that met a damaged file.
///
/// It is caught and returned as an error, so a panic hook need not print it.
pub fn is_decoding_untrusted_file() -> bool {
    IS_DECODING.get()
}

pub(crate) fn guarded<T, E: Display>(split: &Split, decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    outcome.map_err(|_| unreadable(split, "it is damaged"))?.map_err(|error| unreadable(split, error))
}

pub(crate) fn unreadable(split: &Split, cause: impl Display) -> Error {
    Error::new(ErrorKind::Input, format!("cannot read {split}: {cause}"))
}

pub(super) struct ColumnarFile<'a> {
    split: &'a Split,
    builder: Builder,
    pub(super) schema: SchemaRef,
    pub(super) rows: u64,
    /// Roughly, once decompressed.
    pub(super) data_bytes: u64,
}

enum Builder {
    Parquet(Ranges, ArrowReaderMetadata),
    Orc(Box<OrcBuilder<Ranges>>),
}

pub(super) struct Decoded<'a> {
    split: &'a Split,
    batches: Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>,
}

impl Decoded<'_> {
    pub(super) fn next(&mut self) -> Result<Option<RecordBatch>> {
        guarded(self.split, || self.batches.next().transpose())
    }
}

impl<'a> ColumnarFile<'a> {
    /// The file's first bytes tell the format, so that a job for ORC also reads its rejects, which are Parquet.
    pub(super) fn open(file: &InputFile<'a>) -> Result<ColumnarFile<'a>> {
        let InputFile { split, stored, location } = file;
        if stored.codec.is_some() || file.is_pipe() {
            return Err(unreadable(split, "Parquet and ORC are read out of order")
                .help("pass a plain file, not a pipe or a compressed one"));
        }
        let ranges =
            Ranges { source: Arc::new(Mutex::new(location.open_whole(&stored.entry)?)), len: stored.entry.len };
        match &*ranges.get(0, ranges.len.min(4)).map_err(|error| unreadable(split, error))? {
            b"PAR1" => guarded(split, || ColumnarFile::parquet(split, ranges)),
            [b'O', b'R', b'C', ..] => guarded(split, || ColumnarFile::orc(split, ranges)),
            _ => Err(unreadable(split, "it does not start as unencrypted Parquet or ORC does")),
        }
    }

    fn parquet(split: &'a Split, ranges: Ranges) -> parquet::errors::Result<ColumnarFile<'a>> {
        let metadata = ArrowReaderMetadata::load(&ranges, parquet_options())?;
        // Hive and Spark write instants as INT96. As nanoseconds, the reader's default, the year 9999 would wrap around.
        let metadata = with_leaf_types(metadata, |_, stored| {
            (stored == PhysicalType::INT96).then(|| DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))
        })?;
        let groups = metadata.metadata().row_groups();
        let sum = |of: fn(&parquet::file::metadata::RowGroupMetaData) -> i64| {
            groups.iter().fold(0_u64, |sum, group| sum.saturating_add(of(group) as u64))
        };
        let rows = sum(|group| group.num_rows());
        let data_bytes = sum(|group| group.total_byte_size());
        Ok(ColumnarFile {
            split,
            schema: metadata.schema().clone(),
            rows,
            data_bytes,
            builder: Builder::Parquet(ranges, metadata),
        })
    }

    fn orc(split: &'a Split, ranges: Ranges) -> orc_rust::error::Result<ColumnarFile<'a>> {
        const USUAL_RATIO: u64 = 4;
        let builder =
            OrcBuilder::try_new(ranges)?.with_timestamp_precision(orc_rust::schema::TimestampPrecision::Microsecond);
        let schema = builder.schema();
        let rows = builder.file_metadata().number_of_rows();
        Ok(ColumnarFile {
            split,
            schema,
            rows,
            data_bytes: split.bytes() * USUAL_RATIO,
            builder: Builder::Orc(Box::new(builder)),
        })
    }

    /// What a row of these columns becomes, as far as the file says. They are in order.
    pub(super) fn row_bytes(&self, columns: &[usize]) -> u64 {
        match &self.builder {
            Builder::Parquet(_, metadata) => parquet_row_bytes(metadata.metadata(), columns),
            Builder::Orc(builder) => orc_row_bytes(builder.file_metadata(), columns),
        }
    }

    /// Has text and bytes decoded as views, so that a value from a dictionary is not copied for each row.
    pub(super) fn with_views(mut self) -> Result<Self> {
        let as_view = |decoded: &DataType, _| match decoded {
            DataType::Utf8 => Some(DataType::Utf8View),
            DataType::Binary => Some(DataType::BinaryView),
            _ => None,
        };
        if let Builder::Parquet(_, metadata) = &mut self.builder {
            *metadata = guarded(self.split, || with_leaf_types(metadata.clone(), as_view))?;
        }
        Ok(self)
    }

    /// `columns` are in order.
    pub(super) fn read(self, columns: &[usize], batch_rows: usize) -> Result<Decoded<'a>> {
        const CAUTIOUS_ROWS: usize = 128;
        let batches = guarded(self.split, || match self.builder {
            Builder::Parquet(ranges, metadata) => {
                let is_cautious = parquet_hides_its_size(metadata.metadata(), columns);
                let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(ranges, metadata);
                let mask = ProjectionMask::roots(builder.parquet_schema(), columns.iter().copied());
                let builder = builder.with_projection(mask);
                if is_cautious {
                    let small = builder.with_batch_size(batch_rows.min(CAUTIOUS_ROWS)).build()?;
                    return Ok(Box::new(gathered(small, batch_rows)) as _);
                }
                builder.with_batch_size(batch_rows).build().map(|reader| Box::new(reader) as _)
            }
            Builder::Orc(builder) => {
                let root = builder.file_metadata().root_data_type();
                let ids = columns.iter().map(|&column| root.children()[column].data_type().column_index());
                let mask = orc_rust::projection::ProjectionMask::roots(root, ids);
                Ok(Box::new(builder.with_projection(mask).with_batch_size(batch_rows).build()) as _)
            }
        });
        Ok(Decoded { split: self.split, batches: batches? })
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

fn parquet_options() -> ArrowReaderOptions {
    ArrowReaderOptions::new().with_skip_arrow_metadata(true)
}

/// Has each leaf column decoded as the type that `choose` gives for it, if it gives one.
fn with_leaf_types(
    metadata: ArrowReaderMetadata,
    choose: impl Fn(&DataType, PhysicalType) -> Option<DataType>,
) -> parquet::errors::Result<ArrowReaderMetadata> {
    let mut stored = metadata.parquet_schema().columns().iter().map(|leaf| leaf.physical_type());
    let mut next_leaf = |decoded: &DataType| choose(decoded, stored.next()?);
    let fields: Fields = metadata.schema().fields().iter().map(|field| retyped(field, &mut next_leaf)).collect();
    if fields == *metadata.schema().fields() {
        return Ok(metadata);
    }
    let options = parquet_options().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)
}

fn retyped(field: &FieldRef, next_leaf: &mut impl FnMut(&DataType) -> Option<DataType>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(members) => {
            DataType::Struct(members.iter().map(|member| retyped(member, next_leaf)).collect())
        }
        DataType::List(item) => DataType::List(retyped(item, next_leaf)),
        DataType::Map(entries, sorted) => DataType::Map(retyped(entries, next_leaf), *sorted),
        leaf => next_leaf(leaf).unwrap_or_else(|| leaf.clone()),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// A file as both decoders want it.
#[derive(Clone)]
struct Ranges {
    source: Arc<Mutex<Box<dyn Readable>>>,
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
