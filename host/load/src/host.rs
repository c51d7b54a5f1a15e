//! The machine that a run is on: its clock and its processes.

use std::path::Path;
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use hbulk_base::now_ms;

/// A process, in the words that stand in a run's name. Neither has an `@`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub id: String,
    pub host: String,
}

/// It stops when it is dropped.
pub type Heartbeat = Box<dyn Send + Sync>;

pub trait Host: Sync {
    /// The time of day.
    fn now_ms(&self) -> i64;
    /// Since some fixed moment. It never goes back.
    fn uptime(&self) -> Duration;
    fn sleep(&self, duration: Duration);
    /// Has `beat` called in the background, once in each `period`.
    fn every(&self, period: Duration, beat: Box<dyn Fn() + Send + Sync>) -> io::Result<Heartbeat>;
    /// This one.
    fn process(&self) -> Process;
    /// False if that cannot be told from here.
    fn has_ended(&self, process: &Process) -> bool;
}

pub struct ThisHost;

impl Host for ThisHost {
    fn now_ms(&self) -> i64 {
        now_ms()
    }

    fn uptime(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    fn sleep(&self, duration: Duration) {
        thread::sleep(duration);
    }

    fn every(&self, period: Duration, beat: Box<dyn Fn() + Send + Sync>) -> io::Result<Heartbeat> {
        let (stop, stopped) = mpsc::channel::<()>();
        thread::Builder::new().name("hbulk-lease".into()).spawn(move || {
            while stopped.recv_timeout(period) == Err(mpsc::RecvTimeoutError::Timeout) {
                beat();
            }
        })?;
        Ok(Box::new(stop))
    }

    fn process(&self) -> Process {
        let host =
            whoami::hostname().unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        Process { id: std::process::id().to_string(), host }
    }

    fn has_ended(&self, process: &Process) -> bool {
        if process.host != self.process().host || !Path::new("/proc/self/exe").exists() {
            return false;
        }
        // A process that is dead, reaped or not, has no program. One of another user's hides it with another error.
        let program = std::fs::read_link(format!("/proc/{}/exe", process.id));
        program.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "process {} on {}", self.id, self.host)
    }
}
