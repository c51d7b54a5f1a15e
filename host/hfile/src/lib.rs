//! Reads and writes HFile v3, the store file format of Apache HBase, over plain [`std::io`] traits.
//!
//! ```
//! use hbulk_hfile::{Cell, CellKind, Compression, Reader, Writer, WriterOptions};
//!
//! let options = WriterOptions { compression: Compression::Gz, ..WriterOptions::default() };
//! let mut writer = Writer::new(Vec::new(), options)?;
//! for (row, value) in [("ada", "1815"), ("alan", "1912"), ("grace", "1906")] {
//!     writer.append(&Cell {
//!         row: row.as_bytes(),
//!         family: b"cf",
//!         qualifier: b"born",
//!         timestamp: 1_700_000_000_000,
//!         kind: CellKind::Put,
//!         value: value.as_bytes(),
//!         tags: b"",
//!     })?;
//! }
//! let (file, summary) = writer.finish()?;
//! assert_eq!(summary.rows, 3);
//!
//! let mut reader = Reader::open(std::io::Cursor::new(file))?;
//! reader.seek_row(b"b")?;
//! assert!(reader.advance()?);
//! assert_eq!(reader.cell().map(|cell| cell.value), Some(&b"1906"[..]));
//! assert!(!reader.advance()?);
//! # Ok::<(), hbulk_hfile::Error>(())
//! ```
//!
//! | | Written | Read |
//! |---|---|---|
//! | Versions | 3.3 | 3.x, 2.3 |
//! | Codecs | NONE, GZ, SNAPPY, LZ4, ZSTD in either [`ZstdFraming`] | the same |
//! | Data block encodings | NONE, PREFIX, DIFF, FAST_DIFF, ROW_INDEX_V1 | the same, also with compressed tags |
//! | Bloom filters | ROW, ROWCOL, ROWPREFIX_FIXED_LENGTH, delete-family | the same, by [`Reader::verify`] alone |
//! | Checksums | CRC32C | CRC32C, CRC32, none |
//!
//! Anything else is an [`ErrorKind::Unsupported`].
//!
//! # File layout
//!
//! ```text
//! data blocks, with leaf index blocks and Bloom chunks between them
//! meta blocks, which are not written; intermediate index blocks
//! data root index, meta root index, file info, Bloom meta     what HBase loads on open
//! trailer
//! ```
//!
//! Each part has a module that opens with its byte layout. Integers are big-endian.

mod block;
mod bloom;
mod cell;
mod cell_format;
mod cell_kind;
mod codec;
mod data;
mod description;
mod error;
mod file_info;
mod index;
mod key;
mod options;
mod outline;
mod printable;
mod reader;
mod tags;
mod trailer;
mod verify;
mod wire;
mod writer;
mod writer_options;

pub use cell::{Cell, MAX_ROW_LEN, check_family};
pub use cell_kind::CellKind;
#[cfg(fuzzing)]
pub use codec::gzip_as_cells;
pub use data::{Added, Column, Padded, Qualifier};
pub use description::{BloomDescription, Description, OwnedKey, Verified};
pub use error::{Error, ErrorKind};
pub use options::{Bloom, Compression, Encoding, ZstdFraming};
pub use printable::Printable;
pub use reader::Reader;
pub use tags::{append_without_mob_tags, has_visibility_label, is_mob_pointer, mob_table_of, ttl_of, ttl_tag};
pub use writer::{Experience, Summary, Writer};
pub use writer_options::WriterOptions;
