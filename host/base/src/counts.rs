//! What became of some records, and how many may be bad.

use std::fmt;
use std::ops::AddAssign;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Every record is one of the three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordCounts {
    pub accepted: u64,
    pub rejected: u64,
    pub filtered: u64,
}

impl RecordCounts {
    pub fn total(self) -> u64 {
        self.accepted.saturating_add(self.rejected).saturating_add(self.filtered)
    }
}

impl AddAssign for RecordCounts {
    fn add_assign(&mut self, other: RecordCounts) {
        self.accepted = self.accepted.saturating_add(other.accepted);
        self.rejected = self.rejected.saturating_add(other.rejected);
        self.filtered = self.filtered.saturating_add(other.filtered);
    }
}

/// How many bad records a run may skip.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MaxErrors {
    Count(u64),
    /// Of all records, so it is judged once the whole input is read.
    Percent(f64),
}

impl MaxErrors {
    pub fn allows(self, counts: RecordCounts) -> bool {
        match self {
            MaxErrors::Count(allowed) => counts.rejected <= allowed,
            MaxErrors::Percent(allowed) => counts.rejected as f64 * 100.0 <= allowed * counts.total() as f64,
        }
    }
}

impl fmt::Display for MaxErrors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            MaxErrors::Count(count) => write!(f, "{count}"),
            MaxErrors::Percent(share) => write!(f, "{share}%"),
        }
    }
}

impl FromStr for MaxErrors {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = match text.strip_suffix('%') {
            Some(number) => number.parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(MaxErrors::Percent),
            None => text.parse().ok().map(MaxErrors::Count),
        };
        parsed.ok_or_else(|| "expected a count such as 100, or a share such as 0.5%".into())
    }
}
