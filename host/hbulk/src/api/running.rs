//! Work on a thread of its own.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use hbulk_base::{Error, ErrorKind, Result, caught, lock};

use super::Monitor;

/// The caller's may be small.
const STACK_BYTES: usize = 8 << 20;
/// How far the work may get ahead of whoever waits for it.
const ITEMS_AHEAD: usize = 2;

/// Work that gives any number of items, and then its result. Dropping this cancels the work, and does not wait for it.
pub struct Running<T> {
    items: Mutex<Receiver<Result<T>>>,
    monitor: Monitor,
    has_ended: Arc<AtomicBool>,
}

impl<T: Send + 'static> Running<T> {
    /// `work` is given a function with which to send items ahead of its result.
    pub fn start(
        monitor: &Monitor,
        work: impl FnOnce(&Monitor, &dyn Fn(T)) -> Result<T> + Send + 'static,
    ) -> Result<Running<T>> {
        let (sender, items): (SyncSender<Result<T>>, _) = mpsc::sync_channel(ITEMS_AHEAD);
        let running = Running { items: Mutex::new(items), monitor: monitor.clone(), has_ended: Arc::default() };
        let monitor = monitor.clone();
        let has_ended = running.has_ended.clone();
        let run = move || {
            // Nobody listens only once the work has been cancelled.
            let result = caught(|| work(&monitor, &|item| drop(sender.send(Ok(item)))));
            has_ended.store(true, Ordering::Release);
            drop(sender.send(result));
        };
        let started = thread::Builder::new().name("hbulk".into()).stack_size(STACK_BYTES).spawn(run);
        started.map_err(|error| Error::new(ErrorKind::Internal, format!("cannot start a thread: {error}")))?;
        Ok(running)
    }

    /// The next item or the result, or `None` if neither came in time.
    pub fn wait_for(&self, timeout: Duration) -> Option<Result<T>> {
        match lock(&self.items).recv_timeout(timeout) {
            Ok(item) => Some(item),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err(already_ended())),
        }
    }

    pub fn wait(&self) -> Result<T> {
        lock(&self.items).recv().unwrap_or_else(|_| Err(already_ended()))
    }
}

fn already_ended() -> Error {
    Error::job("this run has already given its result")
}

impl<T> Drop for Running<T> {
    fn drop(&mut self) {
        if !self.has_ended.load(Ordering::Acquire) {
            self.monitor.cancel();
        }
    }
}
