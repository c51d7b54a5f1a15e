//! How to run a job, as opposed to what it means.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;

use hbulk_hbase::Durability;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::by_name;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Fewer run if half of `memory` has no room for their buffers.
    pub threads: NonZeroUsize,
    /// Bytes for cells and buffers. Cells beyond it go to `spill_dir`.
    pub memory: usize,
    /// Of cells for which the job computes none, in milliseconds. By default, one reading of the clock.
    pub timestamp: Option<i64>,
    /// By default the job's own, which is none.
    pub max_errors: Option<MaxErrors>,
    /// Where bad records are kept, with the reasons in a file beside it.
    pub rejects: Option<PathBuf>,
    /// By default, the system's directory for temporary files.
    pub spill_dir: Option<PathBuf>,
    /// The directory on HBase's file system under which files wait to be loaded. By default `/tmp/hbulk-<user>`.
    pub staging: Option<String>,
    /// Names an import for [`Engine::resume`](crate::Engine::resume). By default it is known by its job and its input.
    pub id: Option<String>,
    pub mode: Mode,
    /// Of writes in [`Mode::Put`].
    pub durability: Durability,
    /// Makes an import read its cells back.
    pub verify: bool,
    /// Takes a snapshot of an existing table before it changes.
    pub snapshot: bool,
    /// Makes bulk loads carry a staging token, which some servers demand.
    pub bulk_token: bool,
    pub allow: Vec<Risk>,
    /// Makes a build go by the job alone, though a cluster is configured.
    pub offline: bool,
    /// The most bytes of cells that an export or a count reads in a second.
    pub rate: Option<NonZeroU64>,
    /// How much input goes to the mapper at once.
    pub batch_bytes: usize,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            memory: 1 << 30,
            timestamp: None,
            max_errors: None,
            rejects: None,
            spill_dir: None,
            staging: None,
            id: None,
            mode: Mode::Bulk,
            durability: Durability::default(),
            verify: false,
            snapshot: false,
            bulk_token: false,
            allow: Vec::new(),
            offline: false,
            rate: None,
            batch_bytes: 1 << 20,
        }
    }
}

impl Options {
    /// As many of the threads as `memory` has buffers for. Two always run, as the least that a job needs.
    pub(crate) fn workers(&self) -> usize {
        let affordable = self.memory / 2 / self.worker_bytes().max(1);
        self.threads.get().min(affordable.max(2))
    }

    /// What a worker needs beside the runs: a batch in several forms, or a writer with its buffers.
    pub(crate) fn worker_bytes(&self) -> usize {
        self.batch_bytes.saturating_mul(12)
    }

    pub(crate) fn spill_dir(&self) -> PathBuf {
        self.spill_dir.clone().unwrap_or_else(std::env::temp_dir)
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
    pub(crate) fn allows(self, rejected: u64, records: u64) -> bool {
        match self {
            MaxErrors::Count(allowed) => rejected <= allowed,
            MaxErrors::Percent(allowed) => rejected as f64 * 100.0 <= allowed * records as f64,
        }
    }
}

impl std::fmt::Display for MaxErrors {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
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

/// How an import's cells reach the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// As HFiles, past the write path.
    Bulk,
    /// As ordinary writes.
    Put,
}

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
}

impl Risk {
    const NAMES: [(&str, Risk); 7] = [
        ("encrypted", Risk::Encrypted),
        ("phoenix", Risk::Phoenix),
        ("expired", Risk::Expired),
        ("low-space", Risk::LowSpace),
        ("replicated", Risk::Replicated),
        ("readonly", Risk::Readonly),
        ("time-unit", Risk::TimeUnit),
    ];

    /// Fails with `refusal`, unless this risk is among the `allowed` ones.
    pub(crate) fn unless_allowed(self, allowed: &[Risk], refusal: Error) -> Result<(), Error> {
        if allowed.contains(&self) {
            return Ok(());
        }
        Err(refusal.help(format!("to go on all the same, pass --allow {self}")))
    }
}

impl std::fmt::Display for Risk {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(Risk::NAMES[*self as usize].0)
    }
}

impl FromStr for Risk {
    type Err = String;

    fn from_str(text: &str) -> Result<Risk, String> {
        by_name(text, &Risk::NAMES)
    }
}
