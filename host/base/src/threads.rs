//! Plain worker threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

use crate::error::{Error, ErrorKind, Result};

/// A poisoned lock means that another worker panicked, and joining that one reports it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes the cell's value when it is first needed. A failure is not kept.
pub fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(known) = cell.get() {
        return Ok(known);
    }
    let made = make()?;
    Ok(cell.get_or_init(|| made))
}

/// Turns a panic into an error.
pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(ErrorKind::Internal, format!("a thread panicked: {}", text.unwrap_or("it gave no reason"))))
    })
}

/// Mappers run on a worker's stack, and may use up to half of it.
pub const STACK_BYTES: usize = 32 << 20;

fn worker() -> thread::Builder {
    thread::Builder::new().name("hbulk-worker".into()).stack_size(STACK_BYTES)
}

fn join<T>(worker: thread::ScopedJoinHandle<T>) -> T {
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Runs `work` on a worker, as the caller's stack may be too small for a mapper.
pub fn on_worker<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let failed = |error| Error::new(ErrorKind::Mapper, format!("cannot start a thread: {error}"));
    thread::scope(|scope| join(worker().spawn_scoped(scope, work).map_err(failed)?))
}

/// Runs `work` on `count` threads at once, this one among them. One that cannot be started leaves its share to the others.
pub fn on_threads<T: Send>(count: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let others: Vec<_> = (1..count).map_while(|_| worker().spawn_scoped(scope, &work).ok()).collect();
        let own = work();
        others.into_iter().map(join).chain([own]).collect()
    })
}

/// Maps `items` in parallel, starting them in order, and starts no more after an error.
///
/// `work` is also given a check that fails once another item has, so that long items can give up.
pub fn try_map<I: Sync, T: Send>(
    threads: usize,
    items: &[I],
    work: impl Fn(&I, &dyn Fn() -> Result<()>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let failed = AtomicBool::new(false);
    let first_error = Mutex::new(None);
    let go_on = || match failed.load(Ordering::Relaxed) {
        true => Err(Error::new(ErrorKind::Cancelled, "another worker failed")),
        false => Ok(()),
    };
    let parts = on_threads(threads.min(items.len()), || {
        let mut done = Vec::new();
        while go_on().is_ok() {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            match caught(|| work(item, &go_on)) {
                Ok(value) => done.push((index, value)),
                Err(error) => {
                    lock(&first_error).get_or_insert(error);
                    failed.store(true, Ordering::Relaxed);
                }
            }
        }
        done
    });
    if let Some(error) = lock(&first_error).take() {
        return Err(error);
    }
    let mut done: Vec<_> = parts.into_iter().flatten().collect();
    done.sort_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, value)| value).collect())
}
