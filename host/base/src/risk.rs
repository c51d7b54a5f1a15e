//! Checks that a user can overrule.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::by_name;

/// What is refused unless it is allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Risk {
    /// Plain files in an encrypted family.
    Encrypted,
    /// Cells in a table of Phoenix's.
    Phoenix,
    /// Cells past their family's TTL.
    Expired,
    /// A spill directory that seems too small.
    LowSpace,
    /// Cells that would not reach a replicated family's peers.
    Replicated,
    /// Files in a table that is marked read-only.
    Readonly,
    /// Timestamps that seem not to be milliseconds.
    TimeUnit,
    /// Input with no record, or a path that gives no file.
    Empty,
    /// In a comparison with files, cells that have lost to newer ones.
    Late,
    /// A table's directory that may lack what a server still holds in memory.
    Unflushed,
    /// A replacement that takes over half of a table's rows away.
    Shrink,
}

impl Risk {
    const NAMES: [(&str, Risk); 11] = [
        ("encrypted", Risk::Encrypted),
        ("phoenix", Risk::Phoenix),
        ("expired", Risk::Expired),
        ("low-space", Risk::LowSpace),
        ("replicated", Risk::Replicated),
        ("readonly", Risk::Readonly),
        ("time-unit", Risk::TimeUnit),
        ("empty", Risk::Empty),
        ("late", Risk::Late),
        ("unflushed", Risk::Unflushed),
        ("shrink", Risk::Shrink),
    ];
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(Risk::NAMES[*self as usize].0)
    }
}

impl FromStr for Risk {
    type Err = String;

    fn from_str(text: &str) -> Result<Risk, String> {
        by_name(text, &Risk::NAMES)
    }
}
