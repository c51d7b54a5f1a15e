//! What the columns of a Parquet file stand for, by all that its writer has noted.

use arrow::datatypes::{DataType, Field, Fields};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{ConvertedType, LogicalType, Type as PhysicalType};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::{ColumnDescriptor, Type};
use serde_json::Value;

use super::footer::{is_interval, is_text};
use crate::columnar::marks::{leaves, unreadable_in};
use crate::columnar::meaning::Meaning;
use crate::columnar::writers::{Calendars, SPARK_SCHEMA, meaning_in_spark, spark_leaves};
use crate::reading::Reading;

/// `stored` are the columns as they are decoded.
pub(super) fn of(file: &FileMetaData, stored: &Fields, reading: &Reading) -> Result<Vec<Meaning>, String> {
    let calendars = calendars(file, reading)?;
    let schema = file.schema_descr();
    let in_arrow = parquet_to_arrow_schema(schema, file.key_value_metadata()).ok();
    let in_spark: Value = lookup(file, SPARK_SCHEMA).and_then(|json| json.parse().ok()).unwrap_or_default();
    let mut descriptors = schema.columns().iter();
    let mut meanings = Vec::new();
    for (index, column) in stored.iter().enumerate() {
        let as_arrow = in_arrow.as_ref().and_then(|schema| schema.fields().get(index));
        let arrow_leaves = as_arrow.map(|field| leaves(field)).unwrap_or_default();
        // pyarrow keeps Spark's metadata when it drops or moves columns.
        let as_spark = |at: usize| Some(&in_spark["fields"][at]).filter(|field| field["name"] == **column.name());
        let count = in_spark["fields"].as_array().map_or(0, Vec::len);
        let as_spark = as_spark(index).or_else(|| (0..count).find_map(as_spark));
        let spark_types = as_spark.map(|field| spark_leaves(&field["type"])).unwrap_or_default();
        let is_variant = spark_types.contains(&"variant")
            || schema.root_schema().get_fields().get(index).is_some_and(|root| has_variant(root));

        let mut position = 0..;
        let meaning = Meaning::by_leaves(column, &mut |field| {
            let position = position.next().unwrap_or_default();
            let Some(descriptor) = descriptors.next() else { return Meaning::AsStored };
            let leaf = Leaf { field, descriptor, as_arrow: arrow_leaves.get(position).copied() };
            let in_spark = || {
                meaning_in_spark(spark_types.get(position).filter(|it| it.starts_with("interval"))?, field.data_type())
            };
            leaf.meaning(&calendars, reading).or_else(in_spark).unwrap_or(Meaning::AsStored)
        });
        let unreadable = as_arrow.and_then(|field| unreadable_in(field)).or(is_variant.then_some("variants"));
        meanings.push(unreadable.map_or(meaning, |what| Meaning::Unreadable(what.into())));
    }
    Ok(meanings)
}

struct Leaf<'a> {
    field: &'a Field,
    descriptor: &'a ColumnDescriptor,
    /// As it was before pyarrow or Polars wrote it.
    as_arrow: Option<&'a Field>,
}

impl Leaf<'_> {
    fn meaning(&self, calendars: &Calendars, reading: &Reading) -> Option<Meaning> {
        let Leaf { field, descriptor, as_arrow } = self;
        let is_unmarked = descriptor.converted_type() == ConvertedType::NONE && descriptor.logical_type_ref().is_none();
        let original = as_arrow.map(|field| match field.data_type() {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        });
        match (field.data_type(), original) {
            (DataType::BinaryView, _) if is_text(descriptor) || (is_unmarked && reading.binary_as_string) => {
                Some(Meaning::Text)
            }
            _ if is_interval(descriptor) => Some(Meaning::Interval),
            (DataType::Int64, Some(duration @ DataType::Duration(_))) => Some(Meaning::Cast(duration.clone())),
            (DataType::Int64, Some(DataType::Date64)) => Some(Meaning::Cast(DataType::Date64)),
            (DataType::Int64, Some(time @ DataType::Timestamp(..))) => Some(Meaning::Cast(time.clone())),
            (DataType::Int32, Some(time @ DataType::Time32(_))) => Some(Meaning::Cast(time.clone())),
            (stored, _) => calendars.meaning(stored, descriptor.physical_type() == PhysicalType::INT96),
        }
    }
}

fn calendars(file: &FileMetaData, reading: &Reading) -> Result<Calendars, String> {
    let metadata = |key: &str| lookup(file, key);
    let is_javas = file.created_by().is_some_and(|writer| writer.starts_with("parquet-mr"));
    let is_sparks = is_javas && metadata(SPARK_SCHEMA).is_some();
    match Calendars::of_spark(&metadata, is_sparks, &reading.zone)? {
        Some(calendars) => Ok(calendars),
        None if is_javas && file.schema_descr().name() == "hive_schema" => {
            Calendars::of_hive_parquet(&metadata, &reading.zone)
        }
        None => Ok(Calendars::default()),
    }
}

fn lookup(file: &FileMetaData, key: &str) -> Option<String> {
    let pair = file.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
    Some(pair.value.clone().unwrap_or_default())
}

fn has_variant(node: &Type) -> bool {
    let is_variant = matches!(node.get_basic_info().logical_type_ref(), Some(LogicalType::Variant(_)));
    is_variant || (node.is_group() && node.get_fields().iter().any(|field| has_variant(field)))
}
