//! A strict splitter for CSV and other delimited text. It works on slices of whole lines, and does no I/O.

mod dialect;
mod escapes;
mod lines;
mod marks;
mod scanner;

pub use dialect::{Dialect, RawField, Value};
pub use escapes::Escapes;
pub use lines::{Line, count_line_ends, line_at, lines, whole_lines};
pub use scanner::{Fault, Scanned, Scanner};
