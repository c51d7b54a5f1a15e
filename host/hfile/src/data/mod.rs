//! Builds and reads the payload of a data block. `cell_format` has its layout.

mod builder;
mod bytes;
mod cursor;
mod delta;
mod dictionary;

pub(crate) use self::builder::DataBlock;
pub(crate) use self::bytes::same;
pub(crate) use self::cursor::Cursor;
