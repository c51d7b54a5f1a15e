//! Hands HFiles to the region servers, so that each is loaded exactly once.
//!
//! The files wait in a staging directory on HBase's own file system, and the servers move them out of it. A rename is
//! atomic, so a file's place is its state: `handoff` has the steps. After any fault the same steps go on from there.

pub(crate) mod checks;
mod confirm;
mod handoff;
mod lease;
mod recut;
mod rounds;
mod source;
mod staging;
mod status;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;

use checks::{check_ages, check_table};
use handoff::Handoff;
use hbulk_hbase::TableDescriptor;
pub(crate) use lease::Lease;
use rounds::Rounds;
pub(crate) use source::Source;
pub(crate) use staging::Staging;
pub use status::Unfinished;
pub(crate) use status::{unfinished, unfinished_in};

use crate::cluster::Cluster;
use crate::error::counted;
use crate::manifest::{InputCounts, Manifest};
use crate::storage::{Access, Location};
use crate::{Error, ErrorKind, Monitor, Options, Result, Stage};

/// A table with this tracker lists its files, and a server that dies at the wrong moment leaves one off the list.
const TRACKER: &str = "hbase.store.file-tracker.impl";

pub(crate) struct Loader<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) staging: &'a Staging,
    pub(crate) options: &'a Options,
    pub(crate) monitor: &'a Monitor,
}

impl Loader<'_> {
    /// Stages a copy of `source` and loads that. It goes on with an earlier run's copy, and repeats no finished load.
    pub(crate) fn load_copy(&self, source: &Source) -> Result<()> {
        let mut manifest = source.manifest.clone();
        self.monitor.update(|report| report.describe(&manifest));
        let table = manifest.table.table_name()?;
        let lease = self.staging.lease(&table, &manifest.id, self.monitor)?;
        if let Some(unfinished) = Manifest::read(&lease.dir)? {
            return self.finish(lease, unfinished, true, || Ok(()));
        }
        let receipt = self.staging.receipt_of(&lease.load);
        let (lease, is_done) = lease.filled_by(|dir| {
            if receipt.status()?.is_some() && confirm::holds_any(&self.cluster.client, &table, &manifest.files)? {
                return Ok(true);
            }
            self.check(&manifest)?;
            receipt.remove()?;
            source.copy_to(dir, self.options, self.monitor)?;
            tracing::debug!("step: written");
            (manifest.staged, manifest.leaves_receipt) = (true, true);
            manifest.write(dir, Access::Private).map(|()| false)
        })?;
        if is_done {
            self.monitor.update(|report| report.already_loaded = true);
            self.monitor.note(format!("to load the same files once more, first remove {receipt}"));
            return lease.remove();
        }
        self.finish(lease, manifest, false, || Ok(()))
    }

    /// Goes on with the load in this directory.
    pub(crate) fn resume(&self, load: &Location, table: Option<&str>) -> Result<()> {
        let lease = Lease::take(load.clone(), self.monitor)?;
        let unfinished = Manifest::read(&lease.dir).and_then(|manifest| {
            let unbuilt = || {
                Error::new(ErrorKind::Input, format!("the files in {load} were never finished"))
                    .help("run the command that began them again")
            };
            let mut manifest = manifest.ok_or_else(unbuilt)?;
            manifest.retarget(table).map(|()| manifest)
        });
        match unfinished {
            Ok(manifest) => self.finish(lease, manifest, true, || Ok(())),
            Err(error) => {
                lease.release();
                Err(error)
            }
        }
    }

    /// Checks files that were written straight into a lease's directory, and puts them on record there.
    pub(crate) fn seal(&self, manifest: &mut Manifest, dir: &Location) -> Result<()> {
        self.check(manifest)?;
        tracing::debug!("step: written");
        (manifest.staged, manifest.counts) = (true, Some(InputCounts::of(&self.monitor.report())));
        manifest.write(dir, Access::Private)
    }

    /// Whether the table, or the one that would be created, should get these files.
    fn check(&self, manifest: &Manifest) -> Result<()> {
        let table =
            self.cluster.describe(&manifest.table.table_name()?)?.map_or_else(|| manifest.table.descriptor(), Ok)?;
        let families: BTreeSet<_> = manifest.files.iter().map(|file| file.family.as_str()).collect();
        check_table(&table, &Vec::from_iter(families), self.options, self.monitor)?;
        check_ages(
            &table,
            manifest.files.iter().map(|file| (file.family.as_str(), file.ages)),
            self.options,
            self.monitor,
        )
    }

    /// Loads the lease's files and removes them. After a failure they stay, for this to go on with.
    ///
    /// The load stays on record until `verify` has answered, so that a run killed meanwhile is not loaded again.
    pub(crate) fn finish(
        &self,
        lease: Lease,
        manifest: Manifest,
        is_resumed: bool,
        verify: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.monitor.update(|report| {
            report.describe(&manifest);
            // To verify, the input is read and counted again.
            manifest.counts.iter().filter(|_| !self.options.verify).for_each(|counts| counts.restore(report));
        });
        let (touched, receipt) =
            (AtomicBool::new(false), manifest.leaves_receipt.then(|| self.staging.receipt_of(&lease.load)));
        let loaded = self.load_all(&lease.dir, manifest, is_resumed, &touched);
        if let Err(error) = loaded.and_then(|()| receipt.map_or(Ok(()), |receipt| receipt.create_dirs(Access::Private)))
        {
            let command =
                format!("run the same command again, or run: hbulk load {}", status::quoted_uri(&lease.load)?);
            lease.release();
            return Err(match touched.into_inner() {
                true => error.with_kind(ErrorKind::PartlyLoaded).help(format!("to load the rest, {command}")),
                false => error.help(format!("the files are kept; to load them, {command}")),
            });
        }
        tracing::debug!("step: finished");
        self.monitor.tell_of_load();
        let verified = verify();
        if let Some(error) = verified.clone().err().filter(|error| error.kind() != ErrorKind::Mismatch) {
            lease.release();
            return Err(error
                .with_kind(ErrorKind::PartlyLoaded)
                .help("every file is loaded; to verify them, run the same command again"));
        }
        if let Err(error) = lease.remove() {
            self.monitor.note(format!("everything is loaded, but {}", error.message()));
        }
        verified.map_err(|error| error.with_kind(ErrorKind::PartlyLoaded))
    }

    /// Sets `touched` once any file may be in the table.
    fn load_all(&self, dir: &Location, mut manifest: Manifest, is_resumed: bool, touched: &AtomicBool) -> Result<()> {
        let Loader { cluster, staging, options, monitor } = *self;
        let (table, files) = (manifest.table.table_name()?, manifest.files.clone());
        let mut handoff = Handoff::new(cluster, &table, dir, staging, options, touched);
        let gone = handoff.recover(&files)?;
        if is_resumed {
            monitor.note(format!(
                "went on with an unfinished load, of which {} had been handed over",
                counted(gone.len(), "file")
            ));
        }
        let descriptor = match cluster.describe(&table)? {
            Some(existing) => existing,
            None if gone.is_empty() => cluster.create(&manifest.table, monitor)?,
            None => {
                return Err(Error::from(hbulk_hbase::Error::TableNotFound(table))
                    .help("it was dropped during this load; `hbulk status` says how to remove the rest"));
            }
        };
        files.iter().try_for_each(|file| checks::family_of(&descriptor, &file.family).map(drop))?;
        handoff.keeps_copies = lists_its_files(&descriptor);
        if options.snapshot && manifest.snapshot.is_none() && gone.is_empty() && !monitor.report().table_created {
            manifest.snapshot = Some(cluster.snapshot(&table, monitor)?);
            manifest.write(dir, Access::Private)?;
        }
        monitor.update(|report| report.snapshot.clone_from(&manifest.snapshot));
        let rounds = Rounds { handoff: &handoff, manifest, loaded: Default::default(), options, monitor };
        monitor.stage(Stage::Load, files.len() as u64, || rounds.run(gone))
    }
}

fn lists_its_files(table: &TableDescriptor) -> bool {
    let trackers = table
        .families
        .iter()
        .filter_map(|family| family.get(TRACKER))
        .chain(table.attributes.get(TRACKER).map(String::as_str));
    trackers.into_iter().any(|tracker| !tracker.to_ascii_uppercase().contains("DEFAULT"))
}
