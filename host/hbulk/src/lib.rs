//! Bulk-loads files into Apache HBase, with no JVM.
//!
//! ```no_run
//! use hbulk::{Engine, Environment, Job, Monitor, Options, Overrides};
//!
//! let engine = Engine::new(Environment::from_process());
//! let job = Job::open("job.toml".as_ref(), &Overrides::default())?;
//! let report = engine.import(&job, &Options::default(), &Monitor::new())?;
//! println!("{} cells are in {}", report.cells, report.table);
//! # Ok::<(), hbulk::Error>(())
//! ```
//!
//! [`Job::with_batches`] reads Arrow record batches in place of files. A [`Monitor`] shows progress, hears of bad records
//! and cancels. Every failure is an [`Error`] with an [`ErrorKind`]. [`stages`] spreads an import over many machines.
//!
//! Data flows one way, through a module for each stage: `input` cuts files into batches, `map` turns each into a sorted
//! run in the sandbox, `sort` holds and merges the runs, `write` makes HFiles, and `load` hands them to HBase.
//!
//! The library prints nothing, and reads the process's environment only in [`Environment::from_process`].

mod build;
mod cluster;
mod engine;
mod environment;
mod error;
mod export;
mod import;
mod importtsv;
mod init;
mod input;
mod inspect;
mod job;
mod load;
mod manifest;
mod map;
pub mod mapper_sources;
mod monitor;
mod options;
mod preview;
mod printable;
mod put;
mod readable;
mod retention;
mod scan;
mod sort;
pub mod stages;
mod steady;
mod storage;
mod survey;
mod table;
mod threads;
mod timestamps;
mod verify;
mod write;

pub use arrow;
pub use engine::Engine;
pub use environment::{AwsVariables, Environment};
pub use error::{Error, ErrorKind, Inert, Result};
pub use export::{Compression, Export, ExportFormat, Formulas, Shape, ValueType};
pub use hbulk_hbase::Durability;
pub use hbulk_hfile::{Cell, CellKind, Printable, ttl_of};
pub use hbulk_sandbox::Limits;
pub use importtsv::ImportTsv;
pub use init::Hints;
pub use input::{Batches, is_decoding_untrusted_file};
pub use inspect::{BloomFacts, FileFacts, Inspection, LargeCell, LargeRow, Statistics};
pub use job::{Job, Overrides};
pub use load::Unfinished;
pub use manifest::RegionBytes;
pub use monitor::{MapperUsage, Monitor, Progress, Rejected, Report, Stage, StageTime};
pub use options::{MaxErrors, Mode, Options, Risk};
pub use preview::{Outcome, OwnedCell, Preview, PreviewedRecord};
pub use printable::parse_key;
pub use readable::readable;
pub use scan::{Cells, Column, ColumnCount, Count, Selection, Versions};
pub use timestamps::{check_timestamp, parse_time, parse_timestamp};
pub use verify::Verification;

fn now_ms() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
}

/// 32 hex digits that stand for `parts`, in every version.
fn fingerprint(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    use sha2::{Digest, Sha256};
    let digest = parts.into_iter().fold(Sha256::new(), |hash, part| hash.chain_update(Sha256::digest(part))).finalize();
    format!("{digest:x}")[..32].into()
}

/// 32 hex digits that nobody can guess, which is also the shape of HBase's own file names.
fn random_name() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
