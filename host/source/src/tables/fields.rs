//! The names by which expressions ask for the parts of a row or a cell.

use hbulk_base::{Error, Result, by_name};
use hbulk_expr::{Path, Step, Type, quote_name};
use hbulk_table::{Column, Selection};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowField {
    Key,
    /// That of its newest cell.
    Timestamp,
    /// A family and a qualifier.
    Column(Vec<u8>, Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellField {
    Family,
    Qualifier,
    Value,
    Timestamp,
    Ttl,
}

impl RowField {
    pub const KEY: &str = "_key";
    pub const TIMESTAMP: &str = "_timestamp";

    /// A column's name counts in its letter case, and may hold `\xHH`.
    pub fn named(name: &str) -> Option<RowField> {
        if let Column { family, qualifier: Some(qualifier) } = Column::parse(name) {
            return Some(RowField::Column(family, qualifier));
        }
        by_name(name, &[(RowField::KEY, false), ("row", false), (RowField::TIMESTAMP, true)])
            .map(|is_timestamp| if is_timestamp { RowField::Timestamp } else { RowField::Key })
            .ok()
    }

    /// The name that the path starts with, and its field.
    pub fn of(path: &Path) -> Result<(&str, RowField)> {
        let root = root_of(path);
        if let Some(field) = RowField::named(root) {
            return Ok((root, field));
        }
        let column = match &path.steps[..] {
            [Step::Key(family), Step::Key(qualifier)] => format!("{family}:{qualifier}"),
            _ => format!("FAMILY:{root}"),
        };
        Err(Error::job(format!("a row has no field `{}`", path.name)).help(format!(
            "its key is {}, and a column is written as {}, with the backticks",
            RowField::KEY,
            quote_name(&column)
        )))
    }

    pub fn ty(&self) -> Type {
        if *self == RowField::Timestamp { Type::Int64 } else { Type::Binary }
    }

    pub fn is_in(&self, selection: &Selection) -> bool {
        let RowField::Column(family, qualifier) = self else { return true };
        selection.qualifiers_of(family).is_none_or(|named| named.contains(qualifier))
    }
}

impl CellField {
    pub const NAMES: [(&str, CellField); 5] = [
        ("family", CellField::Family),
        ("qualifier", CellField::Qualifier),
        ("value", CellField::Value),
        ("timestamp", CellField::Timestamp),
        ("ttl", CellField::Ttl),
    ];

    /// The name that the path starts with and its field, if that is a cell's.
    pub fn of(path: &Path) -> Option<(&str, CellField)> {
        let root = root_of(path);
        by_name(root, &CellField::NAMES).ok().map(|field| (root, field))
    }

    pub fn ty(self) -> Type {
        match self {
            CellField::Family => Type::Text,
            CellField::Qualifier | CellField::Value => Type::Binary,
            CellField::Timestamp | CellField::Ttl => Type::Int64,
        }
    }
}

pub(super) fn root_of(path: &Path) -> &str {
    match path.steps.first() {
        Some(Step::Key(name)) => name,
        _ => &path.name,
    }
}
