//! The threads, the memory and the disk of one task.

use std::path::PathBuf;

use hbulk_base::{Result, Risk};
use hbulk_fs::Storage;
use hbulk_sort::{Budget, spill_error};

#[derive(Clone, Debug)]
pub(crate) struct Resources {
    pub(crate) workers: usize,
    pub(crate) batch_bytes: usize,
    memory: usize,
    pub(crate) spill_dir: PathBuf,
}

/// What a worker needs beside the runs: a batch in several forms, or a writer with its buffers.
fn worker_bytes(batch_bytes: usize) -> usize {
    batch_bytes.saturating_mul(12)
}

impl Resources {
    /// As many of the threads work as half of `memory` has buffers for. Two always do, as the least that a job needs.
    pub(crate) fn new(threads: usize, memory: usize, batch_bytes: usize, spill_dir: PathBuf) -> Resources {
        let affordable = memory / 2 / worker_bytes(batch_bytes).max(1);
        Resources { workers: threads.min(affordable.max(2)), batch_bytes, memory, spill_dir }
    }

    /// For the cells of one record that is exploded. They are held three times over on their way to the sorter.
    pub(crate) fn for_one_record(&self) -> usize {
        const MOST_FOR_A_GUEST: usize = 512 << 20;
        (self.memory / 4).min(MOST_FOR_A_GUEST)
    }

    pub(crate) fn budget(&self, storage: &Storage) -> Budget {
        let for_workers = self.workers.saturating_mul(worker_bytes(self.batch_bytes));
        Budget {
            bytes: self.memory - for_workers.min(self.memory / 2),
            threads: self.workers,
            run_bytes: self.batch_bytes,
            spill_dir: storage.local(&self.spill_dir.to_string_lossy()),
        }
    }

    /// Spills take about half as much as plain input, so a quarter is surely needed.
    ///
    /// A directory that the user has chosen is tried even if the input should fit in memory.
    pub(crate) fn check_spill_dir(
        &self,
        storage: &Storage,
        input_bytes: u64,
        is_chosen: bool,
        allowed: &[Risk],
    ) -> Result<()> {
        let beyond_memory = input_bytes.saturating_sub(self.memory as u64);
        if beyond_memory == 0 && !is_chosen {
            return Ok(());
        }
        let dir = self.budget(storage).spill_dir;
        let free = dir.scratch().and_then(|file| file.free_bytes()).map_err(|error| spill_error(&dir, error))?;
        let [free, needed] = [free, beyond_memory / 4].map(bytesize::ByteSize);
        if free >= needed {
            return Ok(());
        }
        spill_error(&dir, format!("it has {free} free, and this input needs at least {needed}"))
            .help("a job that keeps only a small part of its input needs less")
            .unless_allowed(Risk::LowSpace, allowed)
    }
}
