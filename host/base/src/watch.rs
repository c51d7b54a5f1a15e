//! Progress, cancelling and pace.
//!
//! The work gets a [`Watch`], which can be written to and not read. Whoever shows the progress reads the [`Board`].

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::counts::RecordCounts;
use crate::error::{Error, ErrorKind, Result};
use crate::threads::{caught, lock};
use crate::throttle::Throttle;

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
    /// Counts files, or nothing where a table is read.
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

impl<'a> Rejected<'a> {
    pub fn new(file: &'a str, line: u64, reason: &'a str, bytes: &'a [u8]) -> Rejected<'a> {
        Rejected { file, line, reason, bytes }
    }
}

pub type RejectHandler = Arc<dyn Fn(Rejected) + Send + Sync>;

/// What the user should know, though it is no error.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notes(Vec<String>);

impl Notes {
    /// Thousands of files may each have the same thing to say, so only the first few notes are kept.
    pub fn add(&mut self, note: impl Into<String>) {
        const MAX_NOTES: usize = 30;
        let note = note.into();
        match self.0.len() {
            _ if self.0.contains(&note) => {}
            ..MAX_NOTES => self.0.push(note),
            MAX_NOTES => self.0.push("further notes are left out".into()),
            _ => {}
        }
    }

    pub fn all(&self) -> &[String] {
        &self.0
    }
}

/// What has been written to a board so far.
#[derive(Clone, Default)]
pub struct Log {
    pub records: RecordCounts,
    /// Each stage that has begun, as it was then.
    pub begun: Vec<Progress>,
    pub stages: Vec<StageTime>,
    pub notes: Notes,
}

#[derive(Default)]
struct State {
    cancelled: Arc<AtomicBool>,
    /// With its total.
    stage: Mutex<Option<(Stage, u64)>>,
    done: AtomicU64,
    log: Mutex<Log>,
}

#[derive(Clone, Default)]
pub struct Board(Arc<State>);

impl Board {
    pub fn watch(&self, on_reject: Option<RejectHandler>) -> Watch {
        Watch { state: self.0.clone(), on_reject, throttle: None }
    }

    pub fn cancel_switch(&self) -> Arc<AtomicBool> {
        self.0.cancelled.clone()
    }

    /// `None` between stages.
    pub fn progress(&self) -> Option<Progress> {
        let (stage, total) = (*lock(&self.0.stage))?;
        Some(Progress { stage, total, done: self.0.done.load(Ordering::Relaxed) })
    }

    pub fn log(&self) -> Log {
        lock(&self.0.log).clone()
    }
}

/// Nobody sees the default one.
#[derive(Clone, Default)]
pub struct Watch {
    state: Arc<State>,
    on_reject: Option<RejectHandler>,
    throttle: Option<Arc<Throttle>>,
}

impl Watch {
    /// Is cancelled with this one, and tells it nothing.
    pub fn aside(&self) -> Watch {
        let state = State { cancelled: self.cancel_switch(), ..State::default() };
        Watch { state: Arc::new(state), on_reject: None, throttle: None }
    }

    /// All that pay it, or a clone of it, are together held to this many bytes a second.
    pub fn at_rate(&self, rate: Option<NonZeroU64>) -> Watch {
        Watch { throttle: rate.map(|rate| Arc::new(Throttle::new(rate))), ..self.clone() }
    }

    /// How many bytes each of these workers should move at once to keep an even pace. `None` if there is no limit.
    pub fn portion(&self, workers: usize) -> Option<u64> {
        const PORTIONS_PER_SECOND: u64 = 4;
        Some(self.throttle.as_ref()?.bytes_per_second.get() / PORTIONS_PER_SECOND / workers as u64)
    }

    /// Waits until the rate allows these bytes. It fails once the run is cancelled, or `go_on` fails.
    pub fn pay(&self, bytes: u64, go_on: impl Fn() -> Result<()>) -> Result<()> {
        let check = || {
            self.check_cancelled()?;
            go_on()
        };
        check()?;
        match &self.throttle {
            Some(throttle) => throttle.pay(bytes, check),
            None => Ok(()),
        }
    }

    pub fn cancel_switch(&self) -> Arc<AtomicBool> {
        self.state.cancelled.clone()
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.state.cancelled.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::Cancelled, "cancelled"));
        }
        Ok(())
    }

    /// A panic in `work` becomes its error, so that the caller cleans up as after any other.
    pub fn stage<T>(&self, stage: Stage, total: u64, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_cancelled()?;
        self.state.done.store(0, Ordering::Relaxed);
        *lock(&self.state.stage) = Some((stage, total));
        lock(&self.state.log).begun.push(Progress { stage, done: 0, total });
        let start = Instant::now();
        let result = caught(work);
        *lock(&self.state.stage) = None;
        lock(&self.state.log).stages.push(StageTime { stage, seconds: start.elapsed().as_secs_f64() });
        result
    }

    pub fn advance(&self, amount: u64) {
        self.state.done.fetch_add(amount, Ordering::Relaxed);
    }

    pub fn add_records(&self, counts: RecordCounts) {
        lock(&self.state.log).records += counts;
    }

    pub fn note(&self, note: impl Into<String>) {
        lock(&self.state.log).notes.add(note);
    }

    pub fn tell_of_reject(&self, rejected: Rejected) {
        if let Some(handler) = &self.on_reject {
            handler(rejected);
        }
    }
}
