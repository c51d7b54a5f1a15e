//! Lines as Parquet.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::{
    Array, ArrayBuilder, AsArray, BinaryBuilder, BooleanBuilder, Date32Builder, Decimal128Builder, Float32Builder,
    Float64Builder, Int8Builder, Int16Builder, Int32Builder, Int64Builder, ListBuilder, RecordBatch, StringBuilder,
    TimestampMicrosecondBuilder, TimestampMillisecondBuilder,
};
use arrow::datatypes::{self, DataType, Schema, SchemaRef, TimeUnit};
use hbulk_source::PROLEPTIC_METADATA;
use parquet::arrow::ArrowWriter;
use parquet::basic;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};

use super::value::EPOCH;
use super::{Compression, Field, Value, ValueType};

const BATCH_BYTES: usize = 2 << 20;
/// A row group is held in memory until it is written.
const ROW_GROUP_BYTES: usize = 64 << 20;

pub(super) struct ParquetWriter<W: Write + Send> {
    /// Until the first batch, which shows how best to encode each column.
    unstarted: Option<(W, WriterPropertiesBuilder)>,
    writer: Option<ArrowWriter<W>>,
    schema: SchemaRef,
    columns: Vec<(Field, Box<dyn ArrayBuilder>)>,
    batch_bytes: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub(super) fn new(file: W, fields: &[Field], compression: Option<Compression>) -> Self {
        let columns = fields.iter().map(|field| datatypes::Field::new(&field.name, data_type(field), true));
        let schema = Arc::new(Schema::new(columns.collect::<Vec<_>>()));
        let metadata = PROLEPTIC_METADATA.map(|(key, value)| KeyValue::new(key.into(), String::from(value)));
        let properties = WriterProperties::builder().set_key_value_metadata(Some(metadata.into())).set_compression(
            match compression {
                Some(Compression::None) => basic::Compression::UNCOMPRESSED,
                Some(Compression::Gzip) => basic::Compression::GZIP(Default::default()),
                Some(Compression::Zstd) => basic::Compression::ZSTD(Default::default()),
                _ => basic::Compression::SNAPPY,
            },
        );
        let columns =
            fields.iter().map(|field| (field.clone(), arrow::array::make_builder(&data_type(field), 0))).collect();
        ParquetWriter { unstarted: Some((file, properties)), writer: None, schema, columns, batch_bytes: 0 }
    }

    pub(super) fn write(&mut self, line: &[Value]) -> io::Result<()> {
        for ((field, column), value) in self.columns.iter_mut().zip(line) {
            let append = if field.is_list { append_list } else { append };
            append(&mut **column, field, value).expect("a column's builder is of its type");
            self.batch_bytes += bytes_of(value);
        }
        if self.batch_bytes < BATCH_BYTES { Ok(()) } else { self.write_batch() }
    }

    fn write_batch(&mut self) -> io::Result<()> {
        self.batch_bytes = 0;
        let arrays = self.columns.iter_mut().map(|(_, column)| column.finish()).collect();
        let batch = RecordBatch::try_new(self.schema.clone(), arrays).map_err(io::Error::other)?;
        if let Some((file, properties)) = self.unstarted.take() {
            self.writer = Some(ArrowWriter::try_new(file, batch.schema(), Some(fitted(properties, &batch)))?);
        }
        let writer = self.writer.as_mut().ok_or_else(never_started)?;
        writer.write(&batch)?;
        if writer.in_progress_size() >= ROW_GROUP_BYTES {
            writer.flush()?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<W> {
        self.write_batch()?;
        Ok(self.writer.ok_or_else(never_started)?.into_inner()?)
    }
}

fn never_started() -> io::Error {
    io::Error::other("the start of the file could not be written")
}

/// Text whose values hardly repeat gets no dictionary, which would take time and save no space.
fn fitted(mut properties: WriterPropertiesBuilder, first: &RecordBatch) -> WriterProperties {
    const MIN_VALUES: usize = 1000;
    for (field, column) in first.schema_ref().fields().iter().zip(first.columns()) {
        let Some(texts) = column.as_string_opt::<i32>() else { continue };
        let values = texts.len() - texts.null_count();
        let repeats = values - texts.iter().flatten().collect::<HashSet<_>>().len();
        if values >= MIN_VALUES && repeats < values / 20 {
            properties = properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
        }
    }
    properties.build()
}

#[inline]
fn bytes_of(value: &Value) -> usize {
    let beyond_a_word = match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(items) => items.iter().map(bytes_of).sum(),
        _ => 0,
    };
    size_of::<i64>() + beyond_a_word
}

fn data_type(field: &Field) -> DataType {
    if field.is_list { DataType::new_list(item_type(field), true) } else { item_type(field) }
}

fn item_type(field: &Field) -> DataType {
    match field.kind {
        ValueType::String | ValueType::Encoded(_) | ValueType::Base64 | ValueType::Hex => DataType::Utf8,
        ValueType::Binary => DataType::Binary,
        ValueType::Boolean => DataType::Boolean,
        ValueType::TinyInt => DataType::Int8,
        ValueType::SmallInt => DataType::Int16,
        ValueType::Int => DataType::Int32,
        ValueType::BigInt => DataType::Int64,
        ValueType::Float => DataType::Float32,
        ValueType::Double => DataType::Float64,
        ValueType::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
        ValueType::Timestamp if field.has_micros => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
        ValueType::Timestamp => DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
        ValueType::Date => DataType::Date32,
    }
}

fn append_list(column: &mut dyn ArrayBuilder, field: &Field, value: &Value) -> Option<()> {
    let list = column.as_any_mut().downcast_mut::<ListBuilder<Box<dyn ArrayBuilder>>>()?;
    if let Value::List(items) = value {
        items.iter().try_for_each(|item| append(&mut **list.values(), field, item))?;
    }
    list.append(matches!(value, Value::List(_)));
    Some(())
}

fn append(column: &mut dyn ArrayBuilder, field: &Field, value: &Value) -> Option<()> {
    /// A value of another variant is NULL.
    macro_rules! add {
        ($builder:ty, $variant:pat => $content:expr) => {
            column.as_any_mut().downcast_mut::<$builder>()?.append_option(if let $variant = value {
                Some($content)
            } else {
                None
            })
        };
    }
    match field.kind {
        ValueType::String | ValueType::Encoded(_) | ValueType::Base64 | ValueType::Hex => {
            add!(StringBuilder, Value::Text(text) => text)
        }
        ValueType::Binary => add!(BinaryBuilder, Value::Bytes(bytes) => bytes),
        ValueType::Boolean => add!(BooleanBuilder, Value::Boolean(flag) => *flag),
        ValueType::TinyInt => add!(Int8Builder, Value::Integer(number) => *number as i8),
        ValueType::SmallInt => add!(Int16Builder, Value::Integer(number) => *number as i16),
        ValueType::Int => add!(Int32Builder, Value::Integer(number) => *number as i32),
        ValueType::BigInt => add!(Int64Builder, Value::Integer(number) => *number),
        ValueType::Float => add!(Float32Builder, Value::Float(number) => *number),
        ValueType::Double => add!(Float64Builder, Value::Double(number) => *number),
        ValueType::Decimal { .. } => add!(Decimal128Builder, Value::Decimal(digits, _) => *digits),
        ValueType::Timestamp if field.has_micros => {
            add!(TimestampMicrosecondBuilder, Value::Timestamp(time) => time.duration_since(EPOCH).as_micros() as i64)
        }
        ValueType::Timestamp => {
            add!(TimestampMillisecondBuilder, Value::Timestamp(time) => time.duration_since(EPOCH).as_millis() as i64)
        }
        ValueType::Date => {
            add!(Date32Builder, Value::Date(date) => (date.duration_since(EPOCH.date()).as_hours() / 24) as i32)
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

    use super::*;

    #[test]
    fn only_text_that_repeats_gets_a_dictionary() {
        let fields = ["id", "state"].map(|name| Field::new(name, ValueType::String));
        let mut writer = ParquetWriter::new(Vec::new(), &fields, None);
        for number in 0..2000 {
            writer.write(&[number, number % 7].map(|value: u32| Value::Text(value.to_string().into()))).unwrap();
        }
        let file = ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(writer.finish().unwrap())).unwrap();
        let group = file.metadata().row_group(0);
        assert_eq!(group.num_rows(), 2000);
        assert_eq!([0, 1].map(|column| group.column(column).dictionary_page_offset().is_some()), [false, true]);
    }
}
