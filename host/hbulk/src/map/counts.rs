//! What became of some records, and whether the job may go on with that.

use serde::{Deserialize, Serialize};

use crate::error::counted;
use crate::{Error, ErrorKind, MaxErrors, Monitor, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub(crate) accepted: u64,
    pub(crate) rejected: u64,
    pub(crate) filtered: u64,
    pub(super) first_bad: Option<Error>,
}

impl Counts {
    pub(crate) fn records(&self) -> u64 {
        self.accepted + self.rejected + self.filtered
    }

    /// `later` comes after these in the input.
    pub(crate) fn add(&mut self, later: &Counts) {
        self.accepted += later.accepted;
        self.rejected += later.rejected;
        self.filtered += later.filtered;
        self.first_bad = self.first_bad.take().or_else(|| later.first_bad.clone());
    }

    /// These are the counts of the whole `input`.
    pub(crate) fn judge(self, max_errors: MaxErrors, input: &str, monitor: &Monitor) -> Result<()> {
        let (records, rejected) = (self.records(), self.rejected);
        if records == 0 {
            return Err(empty_input(input));
        }
        let Some(first) = self.first_bad else { return Ok(()) };
        if !max_errors.allows(rejected, records) {
            return Err(
                first.help(format!("{rejected} of {records} records are bad, and --max-errors allows {max_errors}"))
            );
        }
        if rejected == records {
            return Err(first.help("every record is bad, so there is nothing to write"));
        }
        monitor.note(format!("skipped {}; the first is {}", counted(rejected, "bad record"), first.message()));
        Ok(())
    }
}

pub(crate) fn empty_input(input: &str) -> Error {
    Error::new(ErrorKind::Input, format!("the input is empty: there is no record in {input}"))
}
