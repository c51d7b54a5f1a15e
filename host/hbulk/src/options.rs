//! How to run a job, as opposed to what it means.
//!
//! A caller gives one [`Options`]. A scheduler hands each stage its own few of them.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use bytesize::ByteSize;
use hbulk_base::{MaxErrors, Risk};
use hbulk_fs::Site;
use hbulk_hbase::Durability;
use hbulk_load::LoadOptions;
use hbulk_table::{Guards, Way};
use serde::{Deserialize, Serialize};

use crate::resources::Resources;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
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
    /// Where bad records are kept, with the reasons in a file beside it. It may start with `hdfs://` or `s3://`.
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
    /// Makes an import delete every cell that the table had before.
    pub replace: bool,
    /// Takes a snapshot of an existing table before it changes.
    pub snapshot: bool,
    /// Makes bulk loads carry a staging token, also where the servers do not demand one.
    pub bulk_token: bool,
    pub allow: Vec<Risk>,
    /// Makes a build go by the job alone, though a cluster is configured.
    pub offline: bool,
    /// The most bytes in a second: of files that are written, of puts, and of cells that are read from a table.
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
            replace: false,
            snapshot: false,
            bulk_token: false,
            allow: Vec::new(),
            offline: false,
            rate: None,
            batch_bytes: 1 << 20,
        }
    }
}

/// Reads bytes a second, such as `20MiB` or `20MiB/s`. A small bare number is more likely meant as something else.
pub fn parse_rate(text: &str) -> Result<NonZeroU64, &'static str> {
    let size = text.trim_end_matches("/s").parse::<ByteSize>().ok().filter(|size| size.0 >= 1000);
    size.and_then(|size| NonZeroU64::new(size.0)).ok_or("expected a size with a unit, such as 20MiB")
}

/// How an import's cells reach the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// As HFiles, past the write path.
    Bulk,
    /// As ordinary writes.
    Put,
}

/// What decides the cells, and is therefore fixed in the plan.
#[derive(Clone, Debug)]
pub(crate) struct PlanOptions {
    pub(crate) timestamp: Option<i64>,
    pub(crate) max_errors: Option<MaxErrors>,
    pub(crate) allowed: Vec<Risk>,
    pub(crate) mode: Mode,
}

impl Options {
    pub(crate) fn for_plan(&self) -> PlanOptions {
        PlanOptions {
            timestamp: self.timestamp,
            max_errors: self.max_errors,
            allowed: self.allow.clone(),
            mode: self.mode,
        }
    }

    pub(crate) fn resources(&self) -> Resources {
        let spill_dir = self.spill_dir.clone().unwrap_or_else(std::env::temp_dir);
        Resources::new(self.threads.get(), self.memory, self.batch_bytes, spill_dir)
    }

    /// `site` is the cluster's configuration.
    pub(crate) fn guards(&self, mode: Mode, site: &Site) -> Guards {
        let way = match mode {
            Mode::Bulk => Way::Files { are_replicated: site.flag(Way::REPLICATES_FILES, false) },
            Mode::Put => Way::Puts { skip_the_log: self.durability == Durability::Skip },
        };
        Guards { way, allowed: self.allow.clone() }
    }

    pub(crate) fn for_load(&self, site: &Site) -> LoadOptions {
        const CALLS_AT_ONCE: usize = 16;
        LoadOptions {
            guards: self.guards(Mode::Bulk, site),
            snapshot: self.snapshot,
            workers: self.resources().workers,
            calls: CALLS_AT_ONCE,
        }
    }

    pub(crate) fn for_puts(&self, site: &Site) -> PutOptions {
        PutOptions { guards: self.guards(Mode::Put, site), durability: self.durability, snapshot: self.snapshot }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct PutOptions {
    pub(crate) guards: Guards,
    pub(crate) durability: Durability,
    pub(crate) snapshot: bool,
}
