//! What a load works with.

use hbulk_base::{Error, ErrorKind, Result, Watch};
use hbulk_fs::Location;
use hbulk_table::{Guards, Manifests, Servers};

use crate::host::Host;
use crate::lease::Lease;
use crate::marks::Marks;
use crate::staging::Staging;

#[derive(Clone, Debug)]
pub struct LoadOptions {
    pub guards: Guards,
    /// Takes a snapshot of an existing table before it changes.
    pub snapshot: bool,
    /// For reading and writing files.
    pub workers: usize,
    /// How many regions are called at once. These calls wait on servers, and need no processor here.
    pub calls: usize,
}

pub struct Loader<'a> {
    pub servers: &'a dyn Servers,
    pub host: &'a dyn Host,
    pub staging: Staging,
    pub options: LoadOptions,
    pub watch: &'a Watch,
}

/// A load whose files are on record. Dropping it leaves them for a later run.
pub struct Staged {
    pub(crate) lease: Lease,
    pub(crate) manifests: Manifests,
}

impl Staged {
    pub fn manifests(&self) -> &Manifests {
        &self.manifests
    }

    pub fn dir(&self) -> &Location {
        self.lease.dir()
    }

    /// Whether no table is known to have any of its files, which are then all in their places.
    pub fn is_untouched(&self) -> Result<bool> {
        for (_, dir) in self.manifests.within(self.dir()) {
            if !Marks::read(&dir)?.is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Keeps it for a later run, and adds to `error` how to go on.
    pub fn stop(self, error: Error) -> Error {
        self.lease.stopped(error, !matches!(self.is_untouched(), Ok(true)))
    }

    /// For files that must never be loaded. They are removed, unless a table has some.
    pub fn refuse(self, error: Error) -> Error {
        match self.is_untouched() {
            Ok(true) => self.lease.give_up(error),
            _ => error.with_kind(ErrorKind::PartlyLoaded),
        }
    }
}
