//! What Arrow's types cannot say, kept in a field's metadata.

use arrow::datatypes::{DataType, Field, FieldRef};

/// On bytes that should be UTF-8. The decoders would fail a whole file for one string that is not.
pub(super) const TEXT: &str = "hbulk.text";
/// On a column whose stored values mean nothing by themselves. It says what they stand for.
const UNREADABLE: &str = "hbulk.unreadable";

pub(super) const NOT_UTF8: &str = "a string is not valid UTF-8";

pub(super) fn is_text(field: &Field) -> bool {
    matches!(field.data_type(), DataType::Binary | DataType::BinaryView) && field.metadata().contains_key(TEXT)
}

pub(super) fn as_text(field: Field) -> Field {
    with(field, TEXT, "true")
}

pub(super) fn as_unreadable(field: Field, what: &str) -> Field {
    with(field, UNREADABLE, what)
}

fn with(mut field: Field, key: &str, value: &str) -> Field {
    field.metadata_mut().insert(key.into(), value.into());
    field
}

/// What the field holds at any depth, if that cannot be read.
pub(super) fn unreadable_in(field: &Field) -> Option<&str> {
    match field.extension_type_name() {
        Some("pandas.period") => return Some("periods"),
        Some("parquet.variant" | "arrow.parquet.variant") => return Some("variants"),
        _ => {}
    }
    let own = field.metadata().get(UNREADABLE).map(String::as_str);
    own.or_else(|| children(field.data_type()).into_iter().find_map(|child| unreadable_in(child)))
}

/// Empty for a type that is not nested. A map's one child is the struct of its entries.
pub(super) fn children(data_type: &DataType) -> Vec<&FieldRef> {
    match data_type {
        DataType::Struct(members) => members.iter().collect(),
        DataType::Union(variants, _) => variants.iter().map(|(_, variant)| variant).collect(),
        DataType::List(child)
        | DataType::LargeList(child)
        | DataType::ListView(child)
        | DataType::LargeListView(child)
        | DataType::FixedSizeList(child, _)
        | DataType::Map(child, _) => vec![child],
        _ => Vec::new(),
    }
}

/// In the order in which Parquet stores them.
pub(super) fn leaves(field: &Field) -> Vec<&Field> {
    match &children(field.data_type())[..] {
        [] => vec![field],
        children => children.iter().flat_map(|child| leaves(child)).collect(),
    }
}
