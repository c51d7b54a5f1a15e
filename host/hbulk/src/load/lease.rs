//! Gives one run at a time the files of a load.
//!
//! They lie in `<load>/<run>/`, and a run takes the load by renaming that directory to its own name. Of two runs only one
//! can, and a run that has lost the load finds none of its files any more, nor does a server that it has called. Nothing
//! within a load creates a parent directory, so its own never comes back. A wrong guess that a run is dead thus costs
//! that run its work, and never loads a file twice.
//!
//! A run's name is `<pid>@<host>@<random>`. It shows that it lives by touching its directory every second.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::Staging;
use crate::manifest::Manifest;
use crate::storage::{Entry, Location};
use crate::{Error, ErrorKind, Monitor, Result, random_name};

const BEAT: Duration = Duration::from_secs(1);
/// A run that has been silent for this long counts as dead.
pub(super) const SILENCE: Duration = Duration::from_secs(15);
const IDLE: &str = "idle";

/// Dropping it leaves the files for a later run, which then need not wait.
pub(crate) struct Lease {
    /// What `hbulk load` takes to go on.
    pub(super) load: Location,
    /// Where the files are.
    pub(crate) dir: Location,
    is_removed: bool,
    _stops_heartbeat: mpsc::Sender<()>,
}

/// A load's run directory, as found.
pub(super) struct Holder(pub(super) Entry);

impl Holder {
    /// In format version 1, a run that lost the load may have left directories under its old name.
    pub(super) fn of(load: &Location) -> Result<Option<Holder>> {
        let mut runs: Vec<_> =
            load.list()?.into_iter().filter(|entry| entry.is_dir && entry.name.matches('@').count() == 2).collect();
        runs.sort_by_key(|run| run.modified_ms);
        let with_manifest =
            runs.iter().rposition(|run| runs.len() > 1 && Manifest::is_in(&load.join(&run.name)).unwrap_or(false));
        Ok(with_manifest.map(|index| runs.remove(index)).or_else(|| runs.pop()).map(Holder))
    }

    fn process_and_host(&self) -> (&str, &str) {
        let mut parts = self.0.name.split('@');
        (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
    }

    pub(super) fn is_known_to_be_gone(&self) -> bool {
        let (process, host) = self.process_and_host();
        // A process that is dead, reaped or not, has no program. One of another user's hides it with another error.
        let has_ended = || {
            std::fs::read_link(format!("/proc/{process}/exe"))
                .is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
        };
        process == IDLE || (host == host_name() && std::path::Path::new("/proc/self/exe").exists() && has_ended())
    }

    /// Returns once it is dead or has left its directory, and fails if it shows that it lives.
    fn wait_for_its_end(&self, load: &Location, monitor: &Monitor) -> Result<()> {
        let start = Instant::now();
        while !self.is_known_to_be_gone() && start.elapsed() < SILENCE {
            thread::sleep(BEAT / 4);
            monitor.check_cancelled()?;
            let Some(now) = load.join(&self.0.name).status()? else { break };
            if now.modified_ms != self.0.modified_ms && !self.is_known_to_be_gone() {
                let message = format!("another run, {}, is working on this load", self.describe());
                return Err(Error::new(ErrorKind::Busy, message).help("wait for it to end; `hbulk status` shows it"));
            }
        }
        Ok(())
    }

    pub(super) fn describe(&self) -> String {
        let (process, host) = self.process_and_host();
        format!("process {process} on {host}")
    }
}

fn host_name() -> String {
    whoami::hostname().unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
}

/// Fails if a run's directory has been taken from it.
pub(super) fn check_held(dir: &Location) -> Result<()> {
    if dir.status()?.is_some() {
        return Ok(());
    }
    let message = format!("another run has taken over this load, or {} was removed", dir.parent());
    Err(Error::new(ErrorKind::Busy, message)
        .help(format!("a run counts as dead once it has been silent for {SILENCE:?}"))
        .help("`hbulk status` shows the load for as long as it is unfinished"))
}

impl Lease {
    /// Starts the load, or takes it over from a run that has stopped.
    pub(crate) fn take(load: Location, monitor: &Monitor) -> Result<Lease> {
        if let Some(holder) = Holder::of(&load)? {
            return Lease::take_from(holder, load, monitor);
        }
        let name = run_name();
        // A directory with something in it cannot be renamed onto another.
        let draft = load.with_path(&format!("{}.{}", load.path(), random_name()));
        let started = draft.removed_on_failure(|| {
            Staging::create_passable(&draft)?;
            Staging::create_passable(&draft.join(&name))?;
            draft.rename_to(&load)
        });
        match started {
            Ok(()) => Lease::hold(load, &name),
            // Another run may just have been quicker.
            Err(error) => Lease::take_from(Holder::of(&load)?.ok_or(error)?, load, monitor),
        }
    }

    /// It never starts the load anew, since the run that held it may have finished it.
    pub(super) fn take_from(mut holder: Holder, load: Location, monitor: &Monitor) -> Result<Lease> {
        let name = run_name();
        loop {
            tracing::debug!("step: found the load held by {}", holder.describe());
            holder.wait_for_its_end(&load, monitor)?;
            let Err(error) = load.join(&holder.0.name).rename_to(&load.join(&name)) else {
                return Lease::hold(load, &name);
            };
            holder = match Holder::of(&load)? {
                // Only the answer was lost.
                Some(next) if next.0.name == name => return Lease::hold(load, &name),
                Some(next) if next.0.name == holder.0.name => return Err(error),
                Some(next) => next,
                None => {
                    let message = format!("another run, {}, had this load and has just ended", holder.describe());
                    let help = "if that run failed, run this again; if it did not, the table has the cells";
                    return Err(Error::new(ErrorKind::Busy, message).help(help));
                }
            };
        }
    }

    fn hold(load: Location, name: &str) -> Result<Lease> {
        let (stop, stopped) = mpsc::channel();
        let dir = load.join(name);
        let touched = dir.clone();
        let beat = move || {
            while stopped.recv_timeout(BEAT) == Err(mpsc::RecvTimeoutError::Timeout) {
                let _ = touched.touch();
            }
        };
        thread::Builder::new().name("hbulk-lease".into()).spawn(beat).map_err(|error| dir.failed("hold", error))?;
        Ok(Lease { load, dir, is_removed: false, _stops_heartbeat: stop })
    }

    /// The loss of the load, if that is behind `error`.
    pub(super) fn explain(&self, error: Error) -> Error {
        match check_held(&self.dir) {
            Err(lost) if lost.kind() == ErrorKind::Busy => lost,
            _ => error,
        }
    }

    /// Removes the load. If it has passed to another run, this finds nothing of its own and leaves that run's alone.
    pub(crate) fn remove(mut self) -> Result<()> {
        self.is_removed = true;
        self.dir.remove_tree()?;
        self.load.remove()
    }

    /// Empties the directory for `work`, and removes the load if that fails.
    pub(crate) fn filled_by<T>(self, work: impl FnOnce(&Location) -> Result<T>) -> Result<(Lease, T)> {
        let stale = self.dir.list()?;
        let emptied = stale.iter().try_for_each(|entry| self.dir.join(&entry.name).remove_tree());
        match emptied.and_then(|()| work(&self.dir)).map_err(|error| self.explain(error)) {
            Ok(value) => Ok((self, value)),
            Err(lost) if lost.kind() == ErrorKind::Busy => Err(lost),
            Err(error) => Err(error.help_if(self.remove().err().map(|left| left.message().to_owned()))),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !self.is_removed {
            let _ = self.dir.rename_to(&self.load.join(&format!("{IDLE}@@{}", random_name())));
        }
    }
}

fn run_name() -> String {
    format!("{}@{}@{}", std::process::id(), host_name(), random_name())
}
