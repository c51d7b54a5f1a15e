//! How large rows become once every value is spelt out.
//!
//! Neither a file nor an array in memory tells: a dictionary, a run or a view can repeat one value at no cost, and a
//! NULL takes no room at all.

use std::ops::Range;

use arrow::array::{Array, AsArray, OffsetSizeTrait, RecordBatch};
use arrow::datatypes::{ArrowNativeType, DataType, Int16Type, Int32Type, Int64Type, RunEndIndexType};

/// What any value takes beside its bytes, also a NULL.
pub(super) const VALUE_BYTES: u64 = 8;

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
