//! Runs the imports that wait in the store, and sees each to an end that says what became of its table.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{io, thread};

use serde_json::Value;

use crate::error::{Kind, Problem, Result, internal};
use crate::files::{self, REJECTS, TenantFiles};
use crate::store::{Import, State};
use crate::sync::lock;
use crate::task::{Ending, Outcome, Task, Watch, Work};
use crate::{Config, Store, Tenant};

/// Of an import whose child is killed by something other than the service.
const MAX_ATTEMPTS: u32 = 3;
/// The operator changes quotas from another process, and a failing disk may recover.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub struct Queue {
    config: Arc<Config>,
    store: Arc<Store>,
    running: Mutex<HashMap<String, Arc<Watch>>>,
    changed: Condvar,
}

impl Queue {
    pub fn start(config: Arc<Config>, store: Arc<Store>) -> io::Result<Arc<Queue>> {
        let queue = Arc::new(Queue { config, store, running: Mutex::default(), changed: Condvar::new() });
        let shared = queue.clone();
        thread::Builder::new().name("hbulk-queue".into()).spawn(move || dispatch(&shared))?;
        Ok(queue)
    }

    pub fn wake(&self) {
        let _not_looking = lock(&self.running);
        self.changed.notify_one();
    }

    pub fn progress(&self, id: &str) -> Option<Value> {
        lock(&self.running).get(id).and_then(|watch| lock(&watch.progress).clone())
    }

    /// The store has been told first, so an import that is only about to start sees it there.
    pub fn cancel(&self, id: &str) {
        lock(&self.running).get(id).inspect(|watch| watch.cancel.store(true, Ordering::Relaxed));
    }
}

fn dispatch(queue: &Arc<Queue>) {
    let mut running = lock(&queue.running);
    loop {
        let Ok(Some((tenant, import))) = queue.store.start_next(queue.config.workers.get()) else {
            running = queue.changed.wait_timeout(running, LOOK_AGAIN).unwrap_or_else(PoisonError::into_inner).0;
            continue;
        };
        let id = import.id.clone();
        let watch = Arc::new(Watch::default());
        running.insert(id.clone(), watch.clone());
        let shared = queue.clone();
        if let Err(error) = thread::Builder::new().spawn(move || run(&shared, &tenant, &import, &watch)) {
            running.remove(&id);
            let _ = queue.store.end(&id, State::Stalled, Some(&internal(error)), None, 0);
        }
    }
}

type End = (State, Option<Problem>, Option<Value>);

fn run(queue: &Queue, tenant: &Tenant, import: &Import, watch: &Arc<Watch>) {
    let id = &import.id;
    let dir = TenantFiles::of(&queue.config.data, tenant).import(&import.id);
    tracing::info!(tenant = tenant.name, import = id, attempt = import.attempts, "import started");
    let (state, error, report) = attempt(&queue.config, &queue.store, tenant, import, watch)
        .unwrap_or_else(|problem| (State::Stalled, Some(problem), None));
    let is_over = !matches!(state, State::Queued | State::Stalled);
    if is_over && report.as_ref().is_none_or(|report| report["rejected"] == 0) {
        let _ = files::remove(&dir.join(REJECTS));
    }
    while queue.store.end(id, state, error.as_ref(), report.as_ref(), files::size(&dir.join(REJECTS))).is_err() {
        thread::sleep(LOOK_AGAIN);
    }
    if is_over {
        let _ = Task::tidy(&dir);
    }
    let kind = error.map(|problem| tracing::field::debug(problem.kind));
    tracing::info!(tenant = tenant.name, import = id, state = state.name(), error = kind, "import ended");
    // It may have been started again already.
    lock(&queue.running).retain(|_, other| !Arc::ptr_eq(other, watch));
    queue.wake();
}

fn attempt(config: &Config, store: &Store, tenant: &Tenant, import: &Import, watch: &Watch) -> Result<End> {
    let id = import.id.clone();
    let files = TenantFiles::of(&config.data, tenant);
    let version = &store.version(tenant, &import.dataset, Some(&import.version))?;
    let mapper_dir = version.summary.mapper.as_ref().map(|hash| files.mapper(hash));
    let request = &import.dated_request();
    let task = Task { config, store, tenant, version, mapper_dir, request, dir: &files.import(&id) };
    let failed = |problem: Problem, report| match problem.kind {
        Kind::Cancelled => (State::Cancelled, None, report),
        _ => (State::Failed, Some(problem), report),
    };

    let ending = match import.cancel_requested {
        true => Ending::Stopped(Kind::Cancelled.because("cancelled")),
        false => task.run(Work::Import { id: id.clone(), is_repeat: import.attempts > 1 }, watch)?,
    };
    let (problem, report) = match ending {
        Ending::Outcome(Outcome::Loaded { report }) => return Ok((State::Succeeded, None, Some(report))),
        Ending::Outcome(Outcome::Failed { problem, report, is_settled: true }) => return Ok(failed(problem, report)),
        Ending::Outcome(Outcome::Failed { problem, report, .. }) => (problem, report),
        Ending::Killed(_) if import.attempts < MAX_ATTEMPTS => return Ok((State::Queued, None, None)),
        other => (other.problem(), None),
    };
    // Half a load is worse than a whole one, so neither a cancel nor a limit stops one that has begun.
    Ok(match task.run(Work::Settle { id }, &Watch::default())? {
        Ending::Outcome(Outcome::Loaded { report }) => (State::Succeeded, None, Some(report)),
        Ending::Outcome(Outcome::NothingLoaded) => failed(problem, report),
        other => (State::Stalled, Some(other.problem()), report),
    })
}
