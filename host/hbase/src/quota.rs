//! Request quotas. A server refuses a call that would pass one, and names how long it takes to earn that much.
//!
//! Up to HBase 2.5, what is earned never adds up to more than the limit for one period. So a call with more actions than
//! that is refused for ever, whatever wait is named, and only a smaller one can pass.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// Above this many, a server logs a warning, and may be set to refuse the call.
const MAX_CALL_ACTIONS: usize = 5000;

/// How many actions go into one call. It halves at each refusal, and grows back while full calls pass.
pub(crate) struct CallSize(AtomicUsize);

impl Default for CallSize {
    fn default() -> CallSize {
        CallSize(AtomicUsize::new(MAX_CALL_ACTIONS))
    }
}

impl CallSize {
    pub fn get(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    pub fn was_refused(&self, actions: usize) {
        self.0.fetch_min((actions / 2).max(1), Ordering::Relaxed);
    }

    pub fn has_passed(&self, actions: usize) {
        self.0.fetch_max((actions + actions / 8 + 1).min(MAX_CALL_ACTIONS), Ordering::Relaxed);
    }
}

/// The wait at the end of a refusal, such as `write size limit exceeded - wait 1min, 2sec, 30ms`.
pub(crate) fn named_wait(message: &str) -> Option<Duration> {
    let (_, wait) = message.lines().next()?.rsplit_once(" - wait ")?;
    let mut seconds = 0.0;
    for part in wait.split(',').map(str::trim).filter(|part| !part.is_empty()) {
        let (number, unit) = part.split_at(part.find(|c: char| c.is_ascii_alphabetic())?);
        let unit = match unit {
            "hr" | "hrs" => 3600.0,
            "min" | "mins" => 60.0,
            "sec" => 1.0,
            "ms" => 0.001,
            _ => return None,
        };
        seconds += number.trim().parse::<f64>().ok()? * unit;
    }
    Duration::try_from_secs_f64(seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_as_each_version_spells_it() {
        let ms = |wait| named_wait(&format!("limit exceeded - wait {wait}")).map(|wait| wait.as_secs_f64() * 1000.0);
        for (wait, expected) in
            [("6ms", 6), ("1hr, 2mins, 3sec, 4ms", 3_723_004), ("1mins, 0sec", 60_000), ("0.25sec", 250)]
        {
            assert_eq!(ms(wait).map(f64::round), Some(expected.into()), "{wait}");
        }
        assert_eq!([ms("soon"), ms("-1sec"), ms("3 days")], [None; 3]);
    }
}
