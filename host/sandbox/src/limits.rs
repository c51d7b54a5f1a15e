//! What a mapper may use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Going past any of these but `cell_bytes` fails the job, so that a machine's load never decides which records are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// For each call.
    pub time: Duration,
    /// All of an instance's memories and tables together.
    pub memory_bytes: usize,
    /// Of the host's stack. Threads that call a mapper need this much, and a little more.
    pub stack_bytes: usize,
    /// The cells of one batch, with their keys spelt out.
    pub output_bytes: usize,
    /// What one instance logs and prints.
    pub log_bytes: usize,
    /// Nothing else bounds the time and memory that compiling takes.
    pub module_bytes: usize,
    /// A larger cell rejects its record.
    pub cell_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            time: Duration::from_secs(15),
            memory_bytes: 512 << 20,
            stack_bytes: 1 << 20,
            output_bytes: 256 << 20,
            log_bytes: 8 << 20,
            module_bytes: 64 << 20,
            cell_bytes: 10 << 20,
        }
    }
}
