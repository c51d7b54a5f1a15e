//! Turns a job's Spark SQL expressions into the plan that the built-in mapper evaluates.
//!
//! ```
//! use hbulk_expr::{Field, Mapping, Spec, Text, Type};
//!
//! let text = |id, text: &str| Text { id, text: text.into() };
//! let cells = vec![(text(1, "d:price"), text(2, "to_bytes(cast(prise AS double))"))];
//! let mapping = Mapping::parse(&Spec { key: text(0, "lpad(sku, 8, '0')"), cells, ..Spec::default() }).unwrap();
//!
//! let fields = ["sku", "price"].map(|name| Field { name: name.into(), ty: Type::Text, starred: true });
//! let error = mapping.plan(&fields, "prices.csv").unwrap_err();
//! assert_eq!((error.id, error.span), (2, 14..19));
//! assert_eq!(error.message, "prices.csv has no field `prise`");
//! ```

mod calculation;
mod cells;
mod check;
mod column;
mod error;
mod explode;
mod functions;
mod mapping;
mod paths;
mod phoenix;
mod share;
mod syntax;
mod tools;

use std::ops::Range;

pub use calculation::Calculation;
pub use check::TypeUse;
pub use error::Error;
pub use functions::{function_names, functions_page};
pub use hbulk_plan::{BinaryText, Spelling, julian, members};
pub use mapping::{Mapping, Planned};
pub use syntax::{quote_name, quote_text};
pub use tools::zone_named;

/// A string of the job. `id` is the caller's handle for its place, and comes back in errors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub id: usize,
    pub text: String,
}

/// A job's `[map]` section.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub explode: Option<Text>,
    pub key: Text,
    /// `where`.
    pub filter: Option<Text>,
    pub timestamp: Option<Text>,
    pub delete: Option<Text>,
    pub ttl: Option<Text>,
    pub timezone: Option<Text>,
    pub delete_nulls: bool,
    /// Each `family:qualifier` with its value.
    pub cells: Vec<(Text, Text)>,
    /// It takes the place of `key`, `timestamp`, `delete`, `ttl` and the cells.
    pub phoenix: Option<PhoenixSpec>,
}

/// The row of a Phoenix table, or of an index.
#[derive(Clone, Debug, Default)]
pub struct PhoenixSpec {
    /// Where the job names the table.
    pub id: usize,
    /// While the table is not known, it is empty, and the values are only parsed.
    pub layout: hbulk_phoenix_rows::Layout,
    /// By the layout's columns. One with none is given no value.
    pub values: Vec<Option<Text>>,
    pub spelling: Spelling,
}

/// How a field's bytes are to be read, as `kind` in `wit/mapper.wit` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Type {
    Text,
    Binary,
    Boolean,
    Int8,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Date,
    Timestamp,
    Json,
    /// Binary: the keys and values of a JSON record, or the columns of a family, as [`members`] lays them out.
    ///
    /// Only `*` takes it. That of a family is named `FAMILY:*`, or `FAMILY` for `FAMILY.*`.
    Members,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    /// Whether `*` takes it.
    pub starred: bool,
}

/// A field, or a place inside one, and where the job first names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    /// Such as `id`, `buyer.home.city` or `tags[0]`. No other path of the job has it.
    pub name: String,
    /// The first is a key.
    pub steps: Vec<Step>,
    /// Whether `.*` makes cells of its entries.
    pub is_spread: bool,
    /// If it is exploded, the places that are named within its items. Their steps start at an item.
    pub within_items: Vec<Path>,
    pub id: usize,
    pub span: Range<usize>,
}

impl Path {
    pub fn with_those_in_items(&self) -> impl Iterator<Item = &Path> {
        [self].into_iter().chain(&self.within_items)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Key(String),
    Index(usize),
}
