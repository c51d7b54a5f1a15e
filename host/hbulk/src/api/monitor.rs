//! Watching and cancelling a run from another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use hbulk_base::{Board, Progress, RejectHandler, Rejected, Result, Watch, caught, lock};

use crate::report::Report;

type LoadHandler = Arc<dyn Fn(&Report) + Send + Sync>;

/// One run's progress, report and cancel switch. Clones share them.
#[derive(Clone, Default)]
pub struct Monitor {
    board: Board,
    /// The counts of the last run that ended.
    report: Arc<Mutex<Report>>,
    on_reject: Option<RejectHandler>,
    on_loaded: Option<LoadHandler>,
}

impl Monitor {
    pub fn new() -> Monitor {
        Monitor::default()
    }

    /// Has `handler` called for each bad record, in input order.
    pub fn on_reject(self, handler: impl Fn(Rejected) + Send + Sync + 'static) -> Monitor {
        Monitor { on_reject: Some(Arc::new(handler)), ..self }
    }

    /// Has `handler` called once every file is in the table, while the load is still on record as unfinished.
    ///
    /// A caller that saves this fact there, and resumes after a crash unless it has, never imports twice.
    pub fn on_loaded(self, handler: impl Fn(&Report) + Send + Sync + 'static) -> Monitor {
        Monitor { on_loaded: Some(Arc::new(handler)), ..self }
    }

    /// Makes the run clean up and return [`Cancelled`](crate::ErrorKind::Cancelled) soon.
    pub fn cancel(&self) {
        self.cancel_switch().store(true, Ordering::Relaxed);
    }

    /// Setting it does what [`Monitor::cancel`] does, which a signal handler can do too.
    pub fn cancel_switch(&self) -> Arc<AtomicBool> {
        self.board.cancel_switch()
    }

    /// `None` between stages.
    pub fn progress(&self) -> Option<Progress> {
        self.board.progress()
    }

    /// Each stage so far as it began, also those that were too short for [`Monitor::progress`] to show.
    pub fn stages_begun(&self) -> Vec<Progress> {
        self.board.log().begun
    }

    /// While the run lasts, it has the records, the stages and the notes so far. The other counts come at its end.
    pub fn report(&self) -> Report {
        lock(&self.report).clone().with_log(self.board.log())
    }

    /// Adds a note of the caller's own to the report.
    pub fn note(&self, note: impl Into<String>) {
        self.watch().note(note);
    }

    pub(crate) fn watch(&self) -> Watch {
        self.board.watch(self.on_reject.clone())
    }

    /// Keeps the report that `work` fills, also if it fails or panics.
    pub(crate) fn run<T>(&self, work: impl FnOnce(&Watch, &mut Report) -> Result<T>) -> Result<T> {
        let mut report = Report::default();
        let outcome = self.run_stage(|watch| work(watch, &mut report));
        *lock(&self.report) = report;
        outcome
    }

    /// For work that returns its counts.
    pub(crate) fn run_stage<T>(&self, work: impl FnOnce(&Watch) -> Result<T>) -> Result<T> {
        caught(|| work(&self.watch()))
    }

    pub(crate) fn tell_of_load(&self, report: &Report) {
        if let Some(handler) = &self.on_loaded {
            handler(&report.clone().with_log(self.board.log()));
        }
    }
}
