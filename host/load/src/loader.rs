//! What a load works with.

use hbulk_base::Watch;
use hbulk_table::{Guards, Manifests, Servers};

use crate::host::Host;
use crate::lease::Lease;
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
}
