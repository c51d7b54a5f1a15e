//! The words for a stage, in a progress bar and in a log.

use hbulk::Stage;

pub enum Unit {
    Bytes,
    Cells,
    Files,
}

pub fn doing(stage: Stage) -> &'static str {
    match stage {
        Stage::Compile => "compiling the mapper",
        Stage::Map => "reading",
        Stage::Write => "writing",
        Stage::Copy => "copying",
        Stage::Check => "checking",
        Stage::Snapshot => "taking a snapshot",
        Stage::Put => "sending",
        Stage::Scan => "scanning",
        Stage::Verify => "verifying",
        Stage::Create => "creating the table",
        _ => "loading",
    }
}

/// `None` if it counts nothing.
pub fn unit_of(stage: Stage) -> Option<Unit> {
    match stage {
        Stage::Map | Stage::Copy => Some(Unit::Bytes),
        Stage::Write | Stage::Put | Stage::Scan | Stage::Verify => Some(Unit::Cells),
        Stage::Check | Stage::Load => Some(Unit::Files),
        _ => None,
    }
}
