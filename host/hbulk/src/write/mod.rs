//! The third stage: workers take ranges of keys, merge them, and give the cells to a sink.
//!
//! `files` writes HFiles, `replace` adds markers for the old cells to them, and `survey` only looks. Each settles the
//! duplicates, and returns what it found as [`Written`].
//!
//! Once that has been judged, `puts` can send the same cells, and `verify` can compare a table with them.

mod cells;
mod columns;
mod crowding;
mod files;
mod index_rows;
mod puts;
mod replace;
mod survey;
mod verify;
mod written;

pub(crate) use cells::{FEW_CELLS, SortedCells, kind_of};
pub(crate) use crowding::is_crowded;
pub(crate) use files::write_files;
pub(crate) use index_rows::IndexRows;
pub(crate) use puts::send_puts;
pub(crate) use replace::{Replacement, check_may_replace};
pub(crate) use survey::survey;
pub use verify::Verification;
pub(crate) use verify::{Markers, MayLose, Reader, verify};
pub(crate) use written::Written;
