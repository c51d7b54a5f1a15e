//! Gives one run at a time the files of a load.
//!
//! They lie in `<load>/<run>/`, and a run takes the load by renaming that directory to its own name. Of two runs only one
//! can, and a run that has lost the load finds none of its files any more, nor does a server that it has called. Nothing
//! within a load creates a parent directory, so its own never comes back. A wrong guess that a run is dead thus costs
//! that run its work, and never loads a file twice.
//!
//! A run's name is `<pid>@<host>@<random>`. It shows that it lives by touching its directory every second.

use std::time::Duration;

use hbulk_base::{Command, Error, ErrorKind, Result, Watch, caught};
use hbulk_fs::{Draft, Entry, Location};
use hbulk_table::Manifest;

use crate::host::{Heartbeat, Host, Process};
use crate::staging::create_passable;

const BEAT: Duration = Duration::from_secs(1);
/// A run that has been silent for this long counts as dead.
pub(crate) const SILENCE: Duration = Duration::from_secs(15);
const IDLE: &str = "idle";

/// Dropping it leaves the files for a later run, which then need not wait.
pub struct Lease {
    /// What a later run is given to go on.
    pub(crate) load: Location,
    pub(crate) dir: Location,
    is_removed: bool,
    _heartbeat: Heartbeat,
}

/// A load's run directory, as found.
pub(crate) struct Holder(pub(crate) Entry);

impl Holder {
    /// In format version 1, a run that lost the load may have left directories under its old name.
    pub(crate) fn of(load: &Location) -> Result<Option<Holder>> {
        let mut runs = load.list()?;
        runs.retain(|entry| entry.is_dir && entry.name.matches('@').count() == 2);
        runs.sort_by_key(|run| run.modified_ms);
        if runs.len() > 1 {
            for run in runs.iter().rev() {
                if Manifest::is_in(&load.join(&run.name))? {
                    return Ok(Some(Holder(run.clone())));
                }
            }
        }
        Ok(runs.pop().map(Holder))
    }

    pub(crate) fn process(&self) -> Process {
        let mut parts = self.0.name.split('@').map(String::from);
        Process { id: parts.next().unwrap_or_default(), host: parts.next().unwrap_or_default() }
    }

    pub(crate) fn is_known_to_be_gone(&self, host: &dyn Host) -> bool {
        let process = self.process();
        process.id == IDLE || host.has_ended(&process)
    }

    /// Returns once it is dead or has left its directory, and fails if it shows that it lives.
    fn wait_for_its_end(&self, load: &Location, host: &dyn Host, watch: &Watch) -> Result<()> {
        let start = host.uptime();
        while !self.is_known_to_be_gone(host) && host.uptime() - start < SILENCE {
            host.sleep(BEAT / 4);
            watch.check_cancelled()?;
            let Some(now) = load.join(&self.0.name).status()? else { break };
            if now.modified_ms != self.0.modified_ms && !self.is_known_to_be_gone(host) {
                let message = format!("another run, {}, is working on this load", self.process());
                return Err(
                    Error::new(ErrorKind::Busy, message).advise("wait for it to end; `{}` shows it", Command::Status)
                );
            }
        }
        Ok(())
    }
}

/// Fails if a run's directory has been taken from it.
pub(crate) fn check_held(dir: &Location) -> Result<()> {
    if dir.status()?.is_some() {
        return Ok(());
    }
    let message = format!("another run has taken over this load, or {} was removed", dir.parent());
    Err(Error::new(ErrorKind::Busy, message)
        .help(format!("a run counts as dead once it has been silent for {SILENCE:?}"))
        .advise("`{}` shows the load for as long as it is unfinished", Command::Status))
}

impl Lease {
    /// Starts the load, or takes it over from a run that has stopped.
    pub(crate) fn take(load: Location, host: &dyn Host, watch: &Watch) -> Result<Lease> {
        if let Some(holder) = Holder::of(&load)? {
            return Lease::take_from(holder, load, host, watch);
        }
        let name = run_name(&load, host);
        // A directory with something in it cannot be replaced, so only one run starts the load.
        let started = Draft::write(&load, |draft| {
            create_passable(draft)?;
            create_passable(&draft.join(&name))
        });
        let Err(error) = started else { return Lease::hold(load, &name, host) };
        match Holder::of(&load)? {
            // Only the answer was lost.
            Some(holder) if holder.0.name == name => Lease::hold(load, &name, host),
            Some(quicker) => Lease::take_from(quicker, load, host, watch),
            None => Err(error),
        }
    }

    /// It never starts the load anew, since the run that held it may have finished it.
    pub(crate) fn take_from(mut holder: Holder, load: Location, host: &dyn Host, watch: &Watch) -> Result<Lease> {
        let name = run_name(&load, host);
        loop {
            tracing::debug!("step: found the load held by {}", holder.process());
            holder.wait_for_its_end(&load, host, watch)?;
            let Err(error) = load.join(&holder.0.name).rename_to(&load.join(&name)) else {
                return Lease::hold(load, &name, host);
            };
            holder = match Holder::of(&load)? {
                // Only the answer was lost.
                Some(next) if next.0.name == name => return Lease::hold(load, &name, host),
                Some(next) if next.0.name == holder.0.name => return Err(error),
                Some(next) => next,
                None => {
                    let message = format!("another run, {}, had this load and has just ended", holder.process());
                    let help = "if that run failed, run this again; if it did not, the table has the cells";
                    return Err(Error::new(ErrorKind::Busy, message).help(help));
                }
            };
        }
    }

    fn hold(load: Location, name: &str, host: &dyn Host) -> Result<Lease> {
        let dir = load.join(name);
        let touched = dir.clone();
        let heartbeat = dir.attempt("hold", host.every(BEAT, Box::new(move || drop(touched.touch()))))?;
        Ok(Lease { load, dir, is_removed: false, _heartbeat: heartbeat })
    }

    /// Where the files are.
    pub fn dir(&self) -> &Location {
        &self.dir
    }

    /// The loss of the load, if that is behind `error`.
    pub(crate) fn explain(&self, error: Error) -> Error {
        match check_held(&self.dir) {
            Err(lost) if lost.kind() == ErrorKind::Busy => lost,
            _ => error,
        }
    }

    /// Removes the load. If it has passed to another run, this finds nothing of its own and leaves that run's alone.
    pub fn remove(mut self) -> Result<()> {
        self.is_removed = true;
        self.dir.remove_tree()?;
        self.load.remove()
    }

    /// Empties the directory for `work`, and removes the load if that fails.
    pub(crate) fn filled_by<T>(self, work: impl FnOnce(&Location) -> Result<T>) -> Result<(Lease, T)> {
        let fill = || {
            for stale in self.dir.list()? {
                self.dir.join(&stale.name).remove_tree()?;
            }
            work(&self.dir)
        };
        match caught(fill) {
            Ok(value) => Ok((self, value)),
            Err(error) => Err(self.give_up(error)),
        }
    }

    /// Removes a load that has handed nothing over.
    pub(crate) fn give_up(self, error: Error) -> Error {
        let error = self.explain(error);
        if error.kind() == ErrorKind::Busy { error } else { error.after_cleanup(self.remove()) }
    }

    /// Says how to go on with a load that `error` has stopped. `is_touched` tells whether any file may be in the table.
    pub(crate) fn stopped(&self, error: Error, is_touched: bool) -> Error {
        let error = self.explain(error);
        let error = match error.kind() {
            ErrorKind::Busy => error,
            ErrorKind::Mismatch => error
                .help("it may have been truncated or restored, and the files that HBase took are no longer here")
                .help("run the command that began this load again; it writes what the table has lost"),
            _ => {
                let purpose = if is_touched { "to load the rest" } else { "the files are kept; to load them" };
                let uri = self.load.uri().unwrap_or_else(|_| self.load.to_string());
                error.advise(
                    &format!("{purpose}, run the same command again, or run: {{}}"),
                    Command::Load.with(&[&uri]),
                )
            }
        };
        if is_touched { error.with_kind(ErrorKind::PartlyLoaded) } else { error }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if !self.is_removed {
            let _ = self.dir.rename_to(&self.load.join(&format!("{IDLE}@@{}", self.load.fresh_name())));
        }
    }
}

fn run_name(load: &Location, host: &dyn Host) -> String {
    let Process { id, host } = host.process();
    format!("{id}@{host}@{}", load.fresh_name())
}
