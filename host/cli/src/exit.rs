//! How the command ends, and what it says on the way.

use std::io::{self, Write};

use hbulk::ErrorKind;

/// A mistake on the command line that the parser cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// The answer of a diff, which has been printed.
#[derive(Debug, thiserror::Error)]
#[error("the sources differ")]
pub struct Differ;

pub fn exit_status(kind: ErrorKind) -> u8 {
    match kind {
        ErrorKind::Job => 2,
        ErrorKind::BadRecords | ErrorKind::Conflicts => 3,
        ErrorKind::PartlyLoaded => 4,
        _ => 1,
    }
}

/// Unlike `eprintln!`, it does not panic when stderr is closed. It writes at once, as other runs may share the log.
pub fn say(line: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
