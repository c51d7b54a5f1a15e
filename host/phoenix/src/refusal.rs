//! What is said of a table that hbulk leaves alone.

use hbulk_base::{Error, ErrorKind};

pub(crate) fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Cluster, message)
}

/// `what` follows the table's name.
pub(crate) fn unsupported(table: &str, what: &str) -> Error {
    refusal(format!("{table} {what}, and hbulk does not load such a table")).help("load it with Phoenix's own tools")
}
