//! What the host keeps for one instance: its use of memory, and its log.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use chacha20::ChaCha8Rng;
use chacha20::rand_core::SeedableRng;
use sha2::{Digest, Sha256};
use wasmtime::{ResourceLimiter, UpdateDeadline};

use crate::engine::{MAX_INSTANCES, MAX_MEMORIES};
use crate::{Error, Limits, world};

const MAX_KEPT_LOG_BYTES: usize = 64 << 10;
const MAX_MESSAGE_BYTES: usize = 2048;

/// What reaches an instance from outside, beside its batches.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// Its random numbers follow from these and from the job's timestamp. Instances that differ here share none.
    pub seed: Vec<u64>,
    /// Setting it ends the call that is running.
    pub cancelled: Arc<AtomicBool>,
}

pub(crate) struct Guest {
    pub(crate) limits: Limits,
    pub(crate) memory_bytes: usize,
    logged_bytes: usize,
    /// The start of the log.
    pub(crate) log: Vec<u8>,
    /// The end of it. A guest that is about to crash says why there.
    last_words: Vec<u8>,
    /// Streams and the like that it holds. Each has an entry in a table of the host's.
    pub(crate) handles: usize,
    pub(crate) random: ChaCha8Rng,
    /// The job's timestamp, at which its clock stands.
    pub(crate) now_ms: i64,
    cancelled: Arc<AtomicBool>,
    /// Of the call that is running.
    pub(crate) ticks_left: u64,
    /// Below the limit. Growing past it ends the call, but not the job.
    pub(crate) thrifty_memory_bytes: usize,
}

impl Guest {
    pub(crate) fn new(limits: Limits, now_ms: i64, Surroundings { seed, cancelled }: Surroundings) -> Guest {
        let mut hash = Sha256::new_with_prefix(now_ms.to_le_bytes());
        seed.iter().for_each(|part| hash.update(part.to_le_bytes()));
        Guest {
            limits,
            memory_bytes: 0,
            logged_bytes: 0,
            log: Vec::new(),
            last_words: Vec::new(),
            handles: 0,
            random: ChaCha8Rng::from_seed(hash.finalize().into()),
            now_ms,
            cancelled,
            ticks_left: 0,
            thrifty_memory_bytes: usize::MAX,
        }
    }

    pub(crate) fn tick(&mut self) -> wasmtime::Result<UpdateDeadline> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::Cancelled.into());
        }
        self.ticks_left = self.ticks_left.checked_sub(1).ok_or(Error::OutOfTime(self.limits.time))?;
        Ok(UpdateDeadline::Continue(1))
    }

    pub(crate) fn print(&mut self, bytes: &[u8]) -> wasmtime::Result<()> {
        self.logged_bytes += bytes.len();
        if self.logged_bytes > self.limits.log_bytes {
            return Err(Error::TooMuchLog(self.limits.log_bytes).into());
        }
        self.log.extend(bytes.iter().take(MAX_KEPT_LOG_BYTES.saturating_sub(self.log.len())));
        self.last_words.extend(bytes.iter().take(MAX_MESSAGE_BYTES));
        self.last_words.drain(..self.last_words.len().saturating_sub(MAX_MESSAGE_BYTES));
        Ok(())
    }

    /// Rust's message, if the guest has printed one.
    pub(crate) fn panic_message(&self) -> Option<String> {
        let words = String::from_utf8_lossy(&self.last_words);
        let lines = words[words.rfind("panicked at ")?..].lines().filter(|line| !line.starts_with("note: "));
        Some(lines.collect::<Vec<_>>().join(" "))
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory_bytes = self.memory_bytes.saturating_add(bytes);
        if self.memory_bytes > self.limits.memory_bytes {
            Err(Error::OutOfMemory(self.limits.memory_bytes).into())
        } else if self.memory_bytes > self.thrifty_memory_bytes {
            Err(Error::BatchTooLarge.into())
        } else {
            Ok(true)
        }
    }
}

pub(crate) fn shortened(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(MAX_MESSAGE_BYTES));
    text.shrink_to_fit();
    text
}

impl world::hbulk::mapper::host::Host for Guest {
    fn log(&mut self, message: String) -> wasmtime::Result<()> {
        self.print(message.as_bytes()).and_then(|()| self.print(b"\n"))
    }
}

impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
