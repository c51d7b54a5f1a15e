//! Rows as Apache Phoenix stores them. It knows nothing of expressions, and nothing of where a schema comes from.
//!
//! A [`Datum`] becomes the bytes of its [`DataType`]. A [`Layout`] says where those of each column go: into the key, or
//! into cells. A [`RowWriter`] puts them there, and a [`RowReader`] finds them again.

pub mod array;
mod decimal;
mod doubles;
mod key;
mod layout;
mod packed;
mod reader;
mod types;
mod value;
mod writer;

pub use decimal::Decimal;
pub use layout::{Cell, Column, Content, KeyPart, Layout, WhenNull};
pub use reader::RowReader;
pub use types::{DataType, Scalar};
pub use value::{Datum, Unfit, decode, encode};
pub use writer::RowWriter;
