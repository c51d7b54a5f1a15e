//! Reads a Parquet file's footer, and has each column decoded in a form that loses nothing.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Fields, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, Type as PhysicalType};
use parquet::errors::Result;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    FileMetaData, FooterTail, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
    RowGroupMetaData,
};
use parquet::schema::types::ColumnDescriptor;

use super::annotations::{Annotation, annotated};
use super::dremio::hide_own_fields;
use crate::columnar::ranges::Ranges;

/// A file ends with its footer, that one's length and `PAR1`.
pub(super) fn read(ranges: &Ranges) -> Result<ParquetMetaData> {
    let tail_start = ranges.len().saturating_sub(FOOTER_SIZE as u64);
    let len = FooterTail::try_from(&*ranges.get(tail_start, FOOTER_SIZE as u64)?)?.metadata_length() as u64;
    let mut footer = ranges.get(tail_start.wrapping_sub(len), len)?.to_vec();
    if memchr::memmem::find(&footer, b"dremio").is_some() {
        hide_own_fields(&mut footer);
    }
    let options = ParquetMetaDataOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
    ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))
}

pub(super) fn is_text(leaf: &ColumnDescriptor) -> bool {
    matches!(leaf.converted_type(), ConvertedType::UTF8 | ConvertedType::JSON | ConvertedType::ENUM)
}

/// Arrow would drop its months.
pub(super) fn is_interval(leaf: &ColumnDescriptor) -> bool {
    leaf.converted_type() == ConvertedType::INTERVAL && leaf.type_length() == 12
}

/// With this, text and intervals are decoded as mere bytes.
pub(super) fn for_decoding(footer: ParquetMetaData) -> Result<ArrowReaderMetadata> {
    let file = footer.file_metadata();
    let leaves = file.schema_descr().columns();
    let is_bare = |leaf: &ColumnDescriptor| is_text(leaf) || is_interval(leaf);
    let schema = annotated(file.schema_descr(), |leaf| is_bare(&leaves[leaf]).then_some(Annotation::None))?;
    // Some writers leave the file's own count at 0.
    let rows = footer.row_groups().iter().fold(0_i64, |sum, group| sum.saturating_add(group.num_rows()));
    let file = FileMetaData::new(file.version(), rows, None, None, Arc::new(schema), None);
    let groups = footer.into_builder().take_row_groups().into_iter().map(mended).collect::<Result<_>>()?;
    let footer = Arc::new(ParquetMetaData::new(file, groups));

    let plain = ArrowReaderMetadata::try_new(footer.clone(), ArrowReaderOptions::new())?;
    let mut stored = plain.parquet_schema().columns().iter().map(|leaf| leaf.physical_type());
    let fields: Fields = plain.schema().fields().iter().map(|field| retyped(field, &mut stored)).collect();
    ArrowReaderMetadata::try_new(footer, ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields))))
}

/// Some writers give the offset 0 for a dictionary that is not there.
fn mended(group: RowGroupMetaData) -> Result<RowGroupMetaData> {
    let mut builder = group.into_builder();
    for mut chunk in builder.take_columns() {
        if chunk.dictionary_page_offset() == Some(0) {
            chunk = chunk.into_builder().set_dictionary_page_offset(None).build()?;
        }
        builder = builder.add_column_metadata(chunk);
    }
    builder.build()
}

fn retyped(field: &FieldRef, stored: &mut impl Iterator<Item = PhysicalType>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(members) => DataType::Struct(members.iter().map(|member| retyped(member, stored)).collect()),
        DataType::List(item) => DataType::List(retyped(item, stored)),
        DataType::Map(entries, sorted) => DataType::Map(retyped(entries, stored), *sorted),
        leaf => match (leaf, stored.next()) {
            // Hive and Spark write instants so. As nanoseconds, the reader's default, the year 9999 would wrap around.
            (_, Some(PhysicalType::INT96)) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            // A view does not copy a dictionary's value for each row.
            (DataType::Binary, _) => DataType::BinaryView,
            _ => leaf.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
