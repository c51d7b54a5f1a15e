//! Holds several workers to one rate.

use std::num::NonZeroU64;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::threads::lock;

const NAP: Duration = Duration::from_millis(100);

pub(crate) struct Throttle {
    pub(crate) bytes_per_second: NonZeroU64,
    /// When all that was moved so far is paid for.
    paid_at: Mutex<Instant>,
}

impl Throttle {
    pub(crate) fn new(bytes_per_second: NonZeroU64) -> Throttle {
        Throttle { bytes_per_second, paid_at: Mutex::new(Instant::now()) }
    }

    /// Waits until these bytes are paid for, or until `go_on` fails.
    pub(crate) fn pay(&self, bytes: u64, go_on: impl Fn() -> Result<()>) -> Result<()> {
        let due = self.book(bytes, Instant::now());
        while let Some(left) = due.checked_duration_since(Instant::now()) {
            go_on()?;
            std::thread::sleep(left.min(NAP));
        }
        Ok(())
    }

    /// A pause earns no more than a nap's worth of credit, so no burst follows it.
    fn book(&self, bytes: u64, now: Instant) -> Instant {
        let mut paid_at = lock(&self.paid_at);
        let cost = Duration::from_secs_f64(bytes as f64 / self.bytes_per_second.get() as f64);
        *paid_at = now.checked_sub(NAP).unwrap_or(now).max(*paid_at) + cost;
        *paid_at
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workers_queue_and_a_pause_earns_little() {
        let throttle = Throttle::new(1000.try_into().unwrap());
        let start = *lock(&throttle.paid_at);
        let at = |milliseconds| start + Duration::from_millis(milliseconds);
        assert_eq!([throttle.book(500, start), throttle.book(2000, start)], [at(500), at(2500)]);
        assert_eq!(throttle.book(1000, at(60_000)), at(60_900));
    }
}
