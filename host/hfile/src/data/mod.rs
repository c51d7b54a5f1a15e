//! Builds and reads the payload of a data block. `cell_format` has its layout.

mod builder;
mod bytes;
mod column;
mod cursor;
mod delta;
mod dictionary;

pub use self::builder::Added;
pub(crate) use self::builder::DataBlock;
pub use self::bytes::Padded;
pub(crate) use self::bytes::{compare, same};
pub use self::column::{Column, Qualifier};
pub(crate) use self::cursor::Cursor;
