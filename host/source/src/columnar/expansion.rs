//! How large rows become once every value is spelt out.
//!
//! Neither a file nor an array in memory tells: a dictionary, a run or a view can repeat one value at no cost, and a
//! NULL takes no room at all.

use std::ops::Range;

use arrow::array::{Array, AsArray, OffsetSizeTrait, RecordBatch};
use arrow::datatypes::{ArrowNativeType, DataType, Int16Type, Int32Type, Int64Type, RunEndIndexType};
use orc_rust::reader::metadata::FileMetadata;
use orc_rust::statistics::{ColumnStatistics, TypeStatistics};
use parquet::basic::Encoding;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

/// What any value takes beside its bytes, also a NULL.
const VALUE_BYTES: u64 = 8;

/// Gives the size of a range of an array's rows.
type Measure<'a> = Box<dyn Fn(Range<usize>) -> u64 + 'a>;

/// Cuts the batch's rows into ranges in which these columns become at most `max_bytes`, or else into single rows.
pub(super) fn slices(batch: &RecordBatch, columns: &[usize], max_bytes: u64) -> Vec<Range<usize>> {
    let measures: Vec<_> = columns.iter().map(|&column| measure(batch.column(column))).collect();
    let mut slices = Vec::new();
    let mut pending = Vec::from_iter(Some(0..batch.num_rows()));
    while let Some(rows) = pending.pop() {
        if rows.len() <= 1 || measures.iter().map(|measure| measure(rows.clone())).sum::<u64>() <= max_bytes {
            slices.push(rows);
        } else {
            let middle = rows.start.midpoint(rows.end);
            pending.extend([middle..rows.end, rows.start..middle]);
        }
    }
    slices
}

fn measure(array: &dyn Array) -> Measure<'_> {
    let content = content(array);
    Box::new(move |rows| rows.len() as u64 * VALUE_BYTES + content(rows))
}

fn content(array: &dyn Array) -> Measure<'_> {
    let bytes = || -> Measure { Box::new(|bytes| bytes.len() as u64) };
    match array.data_type() {
        DataType::Utf8 => between(array.as_string::<i32>().value_offsets(), bytes()),
        DataType::LargeUtf8 => between(array.as_string::<i64>().value_offsets(), bytes()),
        DataType::Binary => between(array.as_binary::<i32>().value_offsets(), bytes()),
        DataType::LargeBinary => between(array.as_binary::<i64>().value_offsets(), bytes()),
        DataType::Utf8View => viewed(array.as_string_view().views()),
        DataType::BinaryView => viewed(array.as_binary_view().views()),
        &DataType::FixedSizeBinary(width) => Box::new(move |rows| rows.len() as u64 * width as u64),
        DataType::List(_) => listed::<i32>(array),
        DataType::LargeList(_) => listed::<i64>(array),
        DataType::Map(..) => between(array.as_map().value_offsets(), measure(array.as_map().entries())),
        &DataType::FixedSizeList(_, len) => {
            let items = measure(array.as_fixed_size_list().values());
            Box::new(move |rows| items(rows.start * len as usize..rows.end * len as usize))
        }
        DataType::Struct(_) => {
            let members: Vec<_> = array.as_struct().columns().iter().map(|member| measure(member)).collect();
            Box::new(move |rows| members.iter().map(|member| member(rows.clone())).sum())
        }
        DataType::Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let dictionary = array.as_any_dictionary();
            let keys = dictionary.normalized_keys();
            let values = content(dictionary.values());
            Box::new(move |rows| keys[rows].iter().map(|&key| values(key..key + 1)).sum())
        }
        DataType::RunEndEncoded(ends, _) => match ends.data_type() {
            DataType::Int16 => in_runs::<Int16Type>(array),
            DataType::Int32 => in_runs::<Int32Type>(array),
            _ => in_runs::<Int64Type>(array),
        },
        _ => Box::new(|_| 0),
    }
}

fn between<'a, O: ArrowNativeType>(offsets: &'a [O], inner: Measure<'a>) -> Measure<'a> {
    Box::new(move |rows| inner(offsets[rows.start].as_usize()..offsets[rows.end].as_usize()))
}

/// A view starts with its length.
fn viewed(views: &[u128]) -> Measure<'_> {
    Box::new(|rows| views[rows].iter().map(|&view| u64::from(view as u32)).sum())
}

fn listed<O: OffsetSizeTrait>(array: &dyn Array) -> Measure<'_> {
    let list = array.as_list::<O>();
    between(list.value_offsets(), measure(list.values()))
}

fn in_runs<R: RunEndIndexType>(array: &dyn Array) -> Measure<'_> {
    let runs = array.as_run::<R>();
    let values = content(runs.values());
    Box::new(move |rows| rows.map(|row| runs.get_physical_index(row)).map(|run| values(run..run + 1)).sum())
}

pub(super) fn batch_bytes(batch: &RecordBatch) -> u64 {
    batch.columns().iter().map(|column| measure(column)(0..batch.num_rows())).sum()
}

fn parquet_leaves(metadata: &ParquetMetaData, columns: &[usize]) -> Vec<usize> {
    let schema = metadata.file_metadata().schema_descr();
    let is_read = |leaf: &usize| columns.binary_search(&schema.get_column_root_idx(*leaf)).is_ok();
    (0..schema.num_columns()).filter(is_read).collect()
}

/// Whether values repeat the start of the one before, which the decoder spells out. pyarrow leaves that out of the
/// size that it records.
pub(super) fn parquet_hides_its_size(metadata: &ParquetMetaData, columns: &[usize]) -> bool {
    let leaves = parquet_leaves(metadata, columns);
    let mut chunks = metadata.row_groups().iter().flat_map(|group| leaves.iter().map(|&leaf| group.column(leaf)));
    chunks.any(|chunk| chunk.encodings().any(|encoding| encoding == Encoding::DELTA_BYTE_ARRAY))
}

/// The size of an average row with these top-level columns, in the row group where that is largest.
pub(super) fn parquet_row_bytes(metadata: &ParquetMetaData, columns: &[usize]) -> u64 {
    let leaves = parquet_leaves(metadata, columns);
    let expanded = |chunk: &ColumnChunkMetaData| {
        let bytes = chunk.uncompressed_size().max(chunk.unencoded_byte_array_data_bytes().unwrap_or(0));
        (chunk.num_values() as u64).saturating_mul(VALUE_BYTES).saturating_add(bytes as u64)
    };
    let groups = metadata.row_groups().iter().map(|group| {
        let bytes = leaves.iter().map(|&leaf| expanded(group.column(leaf))).fold(0, u64::saturating_add);
        bytes / (group.num_rows() as u64).max(1)
    });
    groups.max().unwrap_or(0)
}

/// The same for the stripes of an ORC file.
pub(super) fn orc_row_bytes(metadata: &FileMetadata, columns: &[usize]) -> u64 {
    let roots = metadata.root_data_type().children();
    let ids: Vec<usize> = columns.iter().flat_map(|&column| roots[column].data_type().all_indices()).collect();
    let average = |statistics: &[ColumnStatistics], rows: u64| {
        let expanded = |column: &ColumnStatistics| {
            let bytes = match column.type_statistics() {
                Some(TypeStatistics::String { sum, .. } | TypeStatistics::Binary { sum }) => *sum as u64,
                _ => 0,
            };
            column.number_of_values().max(rows).saturating_mul(VALUE_BYTES).saturating_add(bytes)
        };
        ids.iter().filter_map(|&id| statistics.get(id)).map(expanded).fold(0, u64::saturating_add) / rows.max(1)
    };
    let stripes = metadata.stripe_metadatas().iter();
    let largest = stripes.map(|stripe| average(stripe.column_statistics(), stripe.number_of_rows())).max();
    average(metadata.column_file_statistics(), metadata.number_of_rows()).max(largest.unwrap_or(0))
}
