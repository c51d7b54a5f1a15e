//! Locks that outlast a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// These locks guard caches, which stay valid whatever happened to the last holder.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
