//! Changes how the leaves of a Parquet schema are annotated.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType};
use parquet::errors::Result;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

pub(in crate::columnar) enum Annotation {
    None,
    String,
}

/// `choose` is asked about each leaf, by its number. `None` leaves that as it is.
pub(in crate::columnar) fn annotated(
    schema: &SchemaDescriptor,
    choose: impl Fn(usize) -> Option<Annotation>,
) -> Result<SchemaDescriptor> {
    let mut choices = (0..schema.num_columns()).map(choose);
    Ok(SchemaDescriptor::new(rebuilt(&schema.root_schema_ptr(), &mut choices)?))
}

fn rebuilt(node: &TypePtr, choices: &mut impl Iterator<Item = Option<Annotation>>) -> Result<TypePtr> {
    Ok(Arc::new(match &**node {
        Type::GroupType { basic_info, fields } => {
            let fields = fields.iter().map(|field| rebuilt(field, choices)).collect::<Result<_>>()?;
            Type::GroupType { basic_info: basic_info.clone(), fields }
        }
        Type::PrimitiveType { basic_info, physical_type, type_length, .. } => {
            let (converted, logical) = match choices.next().flatten() {
                None => return Ok(node.clone()),
                Some(Annotation::None) => (ConvertedType::NONE, None),
                Some(Annotation::String) => (ConvertedType::UTF8, Some(LogicalType::String)),
            };
            Type::primitive_type_builder(basic_info.name(), *physical_type)
                .with_repetition(basic_info.repetition())
                .with_length(*type_length)
                .with_converted_type(converted)
                .with_logical_type(logical)
                .build()?
        }
    }))
}
