//! Decides whether what a file system has failed is written again.

use std::thread;
use std::time::{Duration, Instant};

use hbulk_base::{Error, Result, Watch};

use crate::hdfs::OFFERED_WHEN_DEAD;

const PAUSE: Duration = Duration::from_millis(50);

/// For one piece of work, which its caller can do again from the start.
#[derive(Default)]
pub struct Rewrites {
    first_failure: Option<Instant>,
}

impl Rewrites {
    /// Fails with `error`, unless it may pass and there is time left.
    pub fn allow(&mut self, error: Error, watch: &Watch) -> Result<()> {
        if !error.is_passing() {
            return Err(error);
        }
        if self.first_failure.get_or_insert_with(Instant::now).elapsed() > OFFERED_WHEN_DEAD {
            return Err(error.help(format!("it was written again for {OFFERED_WHEN_DEAD:?}; check the DataNodes")));
        }
        tracing::debug!("writing again, after: {}", error.message());
        thread::sleep(PAUSE);
        watch.check_cancelled()
    }

    /// Calls `write` until it has outlasted such faults. It must leave nothing behind when it fails.
    pub fn outlast<T>(watch: &Watch, mut write: impl FnMut() -> Result<T>) -> Result<T> {
        let mut rewrites = Rewrites::default();
        loop {
            match write() {
                Err(error) => rewrites.allow(error, watch)?,
                written => return written,
            }
        }
    }
}
