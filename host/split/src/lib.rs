//! A strict splitter for CSV, other delimited text and JSON Lines. It works on slices of whole lines, and does no I/O.

mod dialect;
mod escapes;
mod json;
mod lines;
mod marks;
mod regular;
mod scanner;

pub use dialect::{Dialect, RawField, Value};
pub use escapes::Escapes;
pub use json::{JsonNode, JsonOutline, JsonToken, MAX_JSON_DEPTH};
pub use lines::{Line, count_line_ends, line_at, lines, whole_lines};
pub use scanner::{Fault, Scanned, Scanner};
