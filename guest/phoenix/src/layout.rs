//! Where the values of a table's row go, or those of an index's.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::types::DataType;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// An index has those of its table that it needs. All else names them by their place here.
    pub columns: Vec<Column>,
    pub key: Vec<KeyPart>,
    /// 0 for none.
    pub salt_buckets: u32,
    pub is_index: bool,
    /// Whether [`WhenNull::Deleted`] gives a marker. A new row of an index needs none.
    pub writes_markers: bool,
    /// An index of a table with single cells has a NULL for each column that was given no value.
    pub fills_in_nulls: bool,
    /// In HBase's order.
    pub cells: Vec<Cell>,
    /// The column that gives the cells their timestamp.
    pub row_timestamp: Option<usize>,
}

impl Layout {
    /// Whether each family has its columns in a single cell.
    pub fn is_packed(&self) -> bool {
        self.cells.iter().any(|cell| matches!(cell.content, Content::Packed(_)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub ty: DataType,
    pub when_null: WhenNull,
    /// What a reader takes if the column was given no value. Only keys hold it.
    pub default: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WhenNull {
    Refused,
    /// A marker removes what the row had before.
    Deleted,
    /// As if it were given no value.
    Skipped,
    /// As an empty value.
    Stored,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyPart {
    pub column: usize,
    pub is_descending: bool,
    /// Whether the table's own key has the column descending.
    pub is_stored_descending: bool,
    /// An index gives a type of varying width to a column that may be NULL.
    pub ty: DataType,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    pub family: String,
    pub qualifier: Vec<u8>,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// That of the cell which every row has.
    Constant(Vec<u8>),
    Column(usize),
    /// The columns of a family, by their places in its only cell.
    Packed(Vec<Option<usize>>),
}

/// The ascending bytes of each column of a row.
#[derive(Debug, Default)]
pub(crate) struct Values {
    pub(crate) bytes: Vec<u8>,
    /// `None` if the column was given no value, and empty for NULL.
    pub(crate) places: Vec<Option<Range<usize>>>,
}

impl Values {
    #[inline]
    pub(crate) fn get(&self, column: usize) -> Option<&[u8]> {
        self.places[column].clone().map(|place| &self.bytes[place])
    }

    /// As a cell of several columns holds it. `None` if it is absent.
    #[inline]
    pub(crate) fn to_pack<'a>(&'a self, column: usize, layout: &Layout) -> Option<&'a [u8]> {
        let Column { when_null, default, .. } = &layout.columns[column];
        match self.get(column) {
            Some([]) if *when_null == WhenNull::Deleted => None,
            // Phoenix also fills it in over a default, and its index then differs from its table.
            None if layout.fills_in_nulls && default.is_none() => Some(&[]),
            given => given,
        }
    }

    /// As a query shows it. NULL is empty.
    #[inline]
    pub(crate) fn or_default<'a>(&'a self, column: usize, layout: &'a Layout) -> &'a [u8] {
        self.get(column).or(layout.columns[column].default.as_deref()).unwrap_or_default()
    }
}
