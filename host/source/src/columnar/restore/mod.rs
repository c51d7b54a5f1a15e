//! Turns stored values into what their writer meant.

mod leaves;

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryBuilder, ListArray, MapArray, RecordBatch, RecordBatchOptions, StructArray,
    UnionArray, new_empty_array,
};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use arrow::error::ArrowError;

use super::file::Stored;
use super::marks::{as_text, as_unreadable, children};
use super::meaning::Meaning;
use super::nested::with_json_writer;

type Result<T> = std::result::Result<T, ArrowError>;

/// The rows whose value has no faithful form, and why.
pub(super) type Faults = Vec<(usize, &'static str)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Mapping,
    /// For a file of rejects, in which ORC's timestamps stay what a clock showed.
    Keeping,
    KeepingNanoseconds,
}

pub(super) struct Column {
    field: Field,
    array: ArrayRef,
    faults: Faults,
}

pub(super) struct Restored {
    pub(super) batch: RecordBatch,
    /// For each column, in the order of rows.
    pub(super) faults: Vec<Faults>,
}

/// `purpose` is asked for each column.
pub(super) fn restore(stored: &Stored, purpose: impl Fn(usize) -> Purpose) -> Result<Restored> {
    let Stored { batch, meanings } = stored;
    let mut fields = Vec::new();
    let mut arrays = Vec::new();
    let mut faults = Vec::new();
    for (index, meaning) in meanings.iter().enumerate() {
        let mut column = column(batch.schema_ref().field(index), batch.column(index), meaning, purpose(index))?;
        column.faults.sort_by_key(|(row, _)| *row);
        // orc-rust calls a column nullable only in the batches in which it has a NULL.
        fields.push(column.field.with_nullable(true));
        arrays.push(column.array);
        faults.push(column.faults);
    }
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(Restored { batch: RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)?, faults })
}

/// What columns of these types become.
pub(super) fn restored_schema(stored: &Fields, meanings: &[Meaning]) -> Result<SchemaRef> {
    let mut fields = Vec::new();
    for (field, meaning) in stored.iter().zip(meanings) {
        fields.push(column(field, &new_empty_array(field.data_type()), meaning, Purpose::Mapping)?.field);
    }
    Ok(Arc::new(Schema::new(fields)))
}

fn column(field: &Field, stored: &ArrayRef, meaning: &Meaning, purpose: Purpose) -> Result<Column> {
    let mut faults = Faults::new();
    let array = match meaning {
        Meaning::AsStored | Meaning::Unreadable(_) => stored.clone(),
        Meaning::Nested(meanings) => nested(stored, meanings, purpose, &mut faults)?,
        leaf => leaves::restore(stored, leaf, purpose, &mut faults)?,
    };
    faults.retain(|(row, _)| array.is_valid(*row));
    let is_union = matches!(stored.data_type(), DataType::Union(..));
    let field = field.clone().with_data_type(array.data_type().clone());
    let field = match meaning {
        Meaning::Text | Meaning::TextInHalves => as_text(field),
        Meaning::Nested(_) if is_union => as_text(field).with_nullable(true),
        Meaning::Unreadable(what) => as_unreadable(field, what),
        _ => field,
    };
    Ok(Column { field, array, faults })
}

fn nested(stored: &ArrayRef, meanings: &[Meaning], purpose: Purpose, faults: &mut Faults) -> Result<ArrayRef> {
    let fields = children(stored.data_type());
    let child = |index: usize, array: &ArrayRef| column(fields[index], array, &meanings[index], purpose);
    let nulls = stored.nulls().cloned();
    Ok(match stored.data_type() {
        DataType::Struct(_) => {
            let mut members = Vec::new();
            let mut arrays = Vec::new();
            for (index, array) in stored.as_struct().columns().iter().enumerate() {
                let member = child(index, array)?;
                members.push(member.field);
                arrays.push(member.array);
                faults.extend(member.faults);
            }
            Arc::new(StructArray::try_new_with_length(members.into(), arrays, nulls, stored.len())?)
        }
        DataType::List(_) => {
            let list = stored.as_list::<i32>();
            let items = child(0, list.values())?;
            *faults = in_rows(&items.faults, list.value_offsets());
            Arc::new(ListArray::try_new(items.field.into(), list.offsets().clone(), items.array, nulls)?)
        }
        &DataType::Map(_, is_sorted) => {
            let map = stored.as_map();
            let Column { field, array, faults: of_entries } = child(0, &(Arc::new(map.entries().clone()) as _))?;
            *faults = in_rows(&of_entries, map.value_offsets());
            Arc::new(MapArray::try_new(
                field.into(),
                map.offsets().clone(),
                array.as_struct().clone(),
                nulls,
                is_sorted,
            )?)
        }
        DataType::Union(variants, _) => {
            let union = stored.as_union();
            let mut restored = Vec::new();
            for (index, (id, _)) in variants.iter().enumerate() {
                restored.push((id, as_texts(child(index, union.child(id))?)?));
            }
            chosen(union, &restored, faults)
        }
        other => return Err(ArrowError::NotYetImplemented(format!("columns of the type {other}"))),
    })
}

/// The faults of items, as those of the rows that have them.
fn in_rows(of_items: &Faults, offsets: &[i32]) -> Faults {
    let row_of = |item: usize| offsets.partition_point(|&start| start as usize <= item).checked_sub(1);
    let found = of_items.iter().filter_map(|&(item, reason)| Some((row_of(item)?, reason)));
    found.filter(|(row, _)| *row < offsets.len() - 1).collect()
}

type Texts = Vec<Option<std::result::Result<Vec<u8>, &'static str>>>;

/// As a path into JSON gives them.
fn as_texts(Column { field, array, faults }: Column) -> Result<Texts> {
    let nulls = array.logical_nulls();
    let mut texts: Texts = with_json_writer(&field, &array, false, |write| {
        let mut text_of = |row| {
            let mut json = Vec::new();
            write(row, &mut json)?;
            Ok(serde_json::from_slice::<String>(&json).map_or(json, String::into_bytes))
        };
        (0..array.len())
            .map(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| text_of(row)))
            .collect()
    })?;
    for (row, reason) in faults {
        texts[row] = Some(Err(reason));
    }
    Ok(texts)
}

fn chosen(union: &UnionArray, variants: &[(i8, Texts)], faults: &mut Faults) -> ArrayRef {
    let mut texts = BinaryBuilder::new();
    for row in 0..union.len() {
        let variant = variants.iter().find(|(id, _)| *id == union.type_id(row));
        match variant.and_then(|(_, texts)| texts[union.value_offset(row)].as_ref()) {
            None => texts.append_null(),
            Some(Ok(text)) => texts.append_value(text),
            Some(Err(reason)) => {
                texts.append_value("");
                faults.push((row, reason));
            }
        }
    }
    Arc::new(texts.finish())
}
