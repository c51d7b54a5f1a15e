//! Watching and cancelling a run from another thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::input::{BadRecord, InputFile};
use crate::manifest::{BuiltFile, Manifest, RegionBytes, region_bytes};
use crate::threads::lock;
use crate::verify::Verification;
use crate::{Error, ErrorKind, Result};

/// What a run did. It is also filled, as far as it got, when the run fails.
///
/// Always: `records` = `accepted` + `rejected` + `filtered`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub table: String,
    /// Of cells for which the job computes none, in milliseconds.
    pub timestamp: Option<i64>,
    pub input_files: u64,
    /// As stored, so before decompression.
    pub input_bytes: u64,
    /// Spent on reading input and cutting it into batches, which for each file one thread does at a time.
    pub read_seconds: f64,
    pub records: u64,
    pub accepted: u64,
    pub rejected: u64,
    pub filtered: u64,
    pub rows: u64,
    /// Written to HFiles, sent or exported.
    pub cells: u64,
    /// Cells dropped because another has the same row, column and timestamp.
    pub duplicates: u64,
    /// Cells that have different values and no rule to pick one.
    pub conflicts: u64,
    /// Cells that no reader sees, because their family keeps fewer versions than were written.
    pub hidden_versions: u64,
    pub files: u64,
    pub bytes: u64,
    pub regions: u64,
    /// What the files hold for each region.
    pub region_bytes: Vec<RegionBytes>,
    /// The same, if the keys crowd into a few of them.
    pub crowded_regions: Option<Vec<RegionBytes>>,
    pub spills: u64,
    pub spilled_bytes: u64,
    pub table_created: bool,
    pub loaded_files: u64,
    /// An earlier run loaded these very files, so this one did nothing.
    pub already_loaded: bool,
    /// Of the table as it was before.
    pub snapshot: Option<String>,
    pub verification: Option<Verification>,
    /// Makes Hive read an export.
    pub statement: Option<String>,
    /// Of a custom mapper.
    pub mapper: Option<MapperUsage>,
    /// How long each stage took, in order.
    pub stages: Vec<StageTime>,
    /// What the user should know, though it is no error.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MapperUsage {
    /// The most for any one batch.
    pub seconds: f64,
    pub memory_bytes: u64,
    /// The start of what it logged and printed. It may hold control characters.
    pub log: String,
    pub log_is_cut: bool,
}

impl MapperUsage {
    pub(crate) fn of(usage: hbulk_sandbox::Usage) -> MapperUsage {
        let (seconds, memory_bytes) = (usage.longest_call.as_secs_f64(), usage.memory_bytes as u64);
        MapperUsage { seconds, memory_bytes, log: usage.log, log_is_cut: false }
    }

    pub(crate) fn add(&mut self, usage: &MapperUsage) {
        const MAX_LOG_BYTES: usize = 32 << 10;
        self.seconds = self.seconds.max(usage.seconds);
        self.memory_bytes = self.memory_bytes.max(usage.memory_bytes);
        let room = if self.log_is_cut { 0 } else { MAX_LOG_BYTES - self.log.len() };
        self.log += &usage.log[..usage.log.floor_char_boundary(room)];
        self.log_is_cut |= usage.log_is_cut || usage.log.len() > room;
    }
}

impl Report {
    pub(crate) fn describe(&mut self, manifest: &Manifest) {
        (self.table, self.timestamp) = (manifest.table.name.clone(), manifest.timestamp);
        self.count_files(&manifest.files, &manifest.table.splits);
    }

    pub(crate) fn count_files(&mut self, files: &[BuiltFile], splits: &[Vec<u8>]) {
        self.region_bytes = region_bytes(splits, files.iter().map(|file| (&*file.first_cell.row, file.bytes)));
        self.files = files.len() as u64;
        self.bytes = files.iter().map(|file| file.bytes).sum();
        self.cells = files.iter().map(|file| file.cells).sum();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct StageTime {
    pub stage: Stage,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stage {
    /// Counts nothing: a custom mapper becomes machine code, or comes from the cache.
    Compile,
    /// Counts bytes of input, or rows of batches.
    Map,
    /// Counts cells.
    Write,
    /// Counts files, or nothing before puts.
    Check,
    /// Counts bytes copied to the staging directory.
    Copy,
    /// Counts nothing: HBase creates the table.
    Create,
    /// Counts files.
    Load,
    /// Counts nothing: HBase takes the snapshot.
    Snapshot,
    /// Counts cells.
    Put,
    /// Counts cells.
    Verify,
    /// Counts cells read from a table.
    Scan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Progress {
    pub stage: Stage,
    pub done: u64,
    /// 0 if unknown.
    pub total: u64,
}

/// A bad record.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Rejected<'a> {
    pub file: &'a str,
    pub line: u64,
    pub reason: &'a str,
    /// As in the file. Empty for Parquet, ORC and batches.
    pub bytes: &'a [u8],
}

type LoadHandler = Box<dyn Fn(&Report) + Send + Sync>;
type RejectHandler = Box<dyn Fn(Rejected) + Send + Sync>;

/// One run's progress, report and cancel switch.
#[derive(Default)]
pub struct Monitor {
    on_reject: Option<RejectHandler>,
    on_loaded: Option<LoadHandler>,
    cancelled: Arc<AtomicBool>,
    stage: Mutex<Option<(Stage, u64)>>,
    done: AtomicU64,
    report: Mutex<Report>,
}

impl Monitor {
    pub fn new() -> Monitor {
        Monitor::default()
    }

    /// Has `handler` called for each bad record, in input order.
    pub fn on_reject(self, handler: impl Fn(Rejected) + Send + Sync + 'static) -> Monitor {
        Monitor { on_reject: Some(Box::new(handler)), ..self }
    }

    /// Has `handler` called once every file is in the table, while the load is still on record as unfinished.
    ///
    /// A caller that saves this fact there, and resumes after a crash unless it has, never imports twice.
    pub fn on_loaded(self, handler: impl Fn(&Report) + Send + Sync + 'static) -> Monitor {
        Monitor { on_loaded: Some(Box::new(handler)), ..self }
    }

    /// Is cancelled with this one, and tells it nothing.
    pub(crate) fn aside(&self) -> Monitor {
        Monitor { cancelled: self.cancelled.clone(), ..Monitor::new() }
    }

    pub(crate) fn tell_of_load(&self) {
        self.on_loaded.iter().for_each(|handler| handler(&self.report()));
    }

    pub(crate) fn tell_of_hidden_versions(&self, cells: u64) {
        self.update(|report| report.hidden_versions = cells);
        if cells > 0 {
            self.note("some columns have more versions than their family keeps; to see them all, raise its VERSIONS");
        }
    }

    pub(crate) fn tell_of_reject(&self, file: &InputFile, bad: &BadRecord) {
        if let Some(handler) = &self.on_reject {
            handler(Rejected { file: &file.to_string(), line: bad.line, reason: &bad.reason, bytes: &bad.exact });
        }
    }

    /// Makes the run clean up and return [`ErrorKind::Cancelled`] soon.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Setting it does what [`Monitor::cancel`] does, which a signal handler can do too.
    pub fn cancel_switch(&self) -> Arc<AtomicBool> {
        self.cancelled.clone()
    }

    /// `None` between stages.
    pub fn progress(&self) -> Option<Progress> {
        lock(&self.stage).map(|(stage, total)| Progress { stage, total, done: self.done.load(Ordering::Relaxed) })
    }

    pub fn report(&self) -> Report {
        lock(&self.report).clone()
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::new(ErrorKind::Cancelled, "cancelled")) } else { Ok(()) }
    }

    pub(crate) fn stage<T>(&self, stage: Stage, total: u64, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_cancelled()?;
        self.done.store(0, Ordering::Relaxed);
        *lock(&self.stage) = Some((stage, total));
        let start = Instant::now();
        let result = work();
        *lock(&self.stage) = None;
        self.update(|report| report.stages.push(StageTime { stage, seconds: start.elapsed().as_secs_f64() }));
        result
    }

    pub(crate) fn advance(&self, amount: u64) {
        self.done.fetch_add(amount, Ordering::Relaxed);
    }

    pub(crate) fn update(&self, change: impl FnOnce(&mut Report)) {
        change(&mut lock(&self.report));
    }

    /// Thousands of files may each have the same thing to say, so only the first few notes are kept.
    pub(crate) fn note(&self, note: impl Into<String>) {
        const MAX_NOTES: usize = 30;
        let note = note.into();
        self.update(|report| match report.notes.len() {
            _ if report.notes.contains(&note) => {}
            ..MAX_NOTES => report.notes.push(note),
            MAX_NOTES => report.notes.push("further notes are left out".into()),
            _ => {}
        });
    }
}
