//! Hands HFiles to the region servers, so that each is loaded exactly once.
//!
//! The files wait in a staging directory on HBase's own file system, and the servers move them out of it. A rename is
//! atomic, so a file's place is its state: `handoff` has the steps. After any fault the same steps go on from there.
//!
//! No record is trusted over the table, which may have been truncated or restored since. `marks` tells which files it
//! may have lost, and `confirm` asks it for those.

pub(crate) mod checks;
mod confirm;
mod handoff;
mod lease;
mod marks;
mod overlaps;
mod recut;
mod rounds;
mod source;
mod staging;
mod status;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use checks::{check_ages, check_table, hidden_versions};
use confirm::{Original, Present};
use handoff::Handoff;
use hbulk_hbase::{TableDescriptor, TableName};
pub(crate) use lease::Lease;
use lease::{Holder, check_held};
use marks::Marks;
use rounds::Rounds;
pub(crate) use source::Source;
pub(crate) use staging::Staging;
pub use status::Unfinished;
pub(crate) use status::{unfinished, unfinished_in};

use crate::cluster::Cluster;
use crate::error::counted;
use crate::manifest::{BuiltFile, InputCounts, Manifest};
use crate::storage::{Access, Location};
use crate::threads::try_map;
use crate::{Error, ErrorKind, Monitor, Options, Result, Stage};

/// A table with this tracker lists its files, and a server that dies at the wrong moment leaves one off the list.
const TRACKER: &str = "hbase.store.file-tracker.impl";
/// These calls wait on servers, and need no processor here.
const PARALLEL_REGIONS: usize = 16;

pub(crate) struct Loader<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) staging: &'a Staging,
    pub(crate) options: &'a Options,
    pub(crate) monitor: &'a Monitor,
}

impl Loader<'_> {
    /// Stages a copy of `source` and loads that. It goes on with an earlier run's copy, and does nothing if an earlier
    /// run has finished and the table still has every cell.
    pub(crate) fn load_copy(&self, source: &Source) -> Result<()> {
        self.monitor.update(|report| report.describe(&source.manifest));
        let table = source.manifest.table.table_name()?;
        let lease = self.staging.lease(&table, &source.manifest.id, self.monitor)?;
        let receipt = self.staging.receipt_of(&lease.load);
        let compare = |files: &[BuiltFile]| self.compare(&table, files, &|file, take| source.read(file, take));
        let stage = |dir: &Location| {
            source.check_deletes(&self.check(&source.manifest)?)?;
            let files = source.copy_to(dir, self.options, self.monitor)?;
            let mut manifest = source.manifest.clone();
            manifest.files = files;
            manifest.leaves_receipt = true;
            self.put_on_record(&mut manifest, dir)?;
            Ok(manifest)
        };
        if let Some(unfinished) = Manifest::read(&lease.dir)? {
            let manifest = self.take_up_or_start_over(&lease, unfinished, compare, stage)?;
            return self.finish(lease, manifest, || Ok(()));
        }
        let (lease, staged) = lease.filled_by(|dir| {
            if receipt.status()?.is_none() {
                return stage(dir).map(Some);
            }
            match compare(&source.manifest.files) {
                Ok(()) => Ok(None),
                Err(lack) if lack.kind() == ErrorKind::Mismatch => {
                    self.monitor.note(format!("these files were loaded before, but {}", lack.message()));
                    stage(dir).map(Some)
                }
                Err(error) => Err(error),
            }
        })?;
        let Some(manifest) = staged else {
            self.monitor.update(|report| report.already_loaded = true);
            return lease.remove();
        };
        self.finish(lease, manifest, || Ok(()))
    }

    /// Goes on with the load in this directory.
    pub(crate) fn resume(&self, load: &Location, table: Option<&str>) -> Result<()> {
        let ended = || Error::new(ErrorKind::Busy, format!("another run has just ended the load in {load}"));
        let lease = Lease::take_from(Holder::of(load)?.ok_or_else(ended)?, load.clone(), self.monitor)?;
        let unbuilt = || {
            Error::new(ErrorKind::Input, format!("the files in {load} were never finished"))
                .help("run the command that began them again")
        };
        let mut manifest = Manifest::read(&lease.dir)?.ok_or_else(unbuilt)?;
        manifest.retarget(table)?;
        match self.take_up_without_input(&lease, &manifest) {
            Err(lack) if lack.kind() == ErrorKind::Mismatch => Err(stopped(&lease, lack, true)),
            Err(error) => Err(error),
            Ok(()) => self.finish(lease, manifest, || Ok(())),
        }
    }

    /// Gives the manifest to finish. If the table has lost files of the `unfinished` one, `stage` writes all again.
    ///
    /// The old manifest stays until the new one replaces it, so that any later run starts over in the same way.
    pub(crate) fn take_up_or_start_over(
        &self,
        lease: &Lease,
        unfinished: Manifest,
        compare: impl FnOnce(&[BuiltFile]) -> Result<()>,
        stage: impl FnOnce(&Location) -> Result<Manifest>,
    ) -> Result<Manifest> {
        match self.take_up(lease, &unfinished, compare) {
            Ok(()) => Ok(unfinished),
            Err(lack) if lack.kind() == ErrorKind::Mismatch => {
                self.monitor.note(format!("an unfinished load was started over, because {}", lack.message()));
                stage(&lease.dir).map_err(|error| stopped(lease, error, true))
            }
            Err(error) => Err(error),
        }
    }

    pub(crate) fn take_up_without_input(&self, lease: &Lease, manifest: &Manifest) -> Result<()> {
        self.take_up(lease, manifest, |_| self.rule_out_a_restore(manifest, &Marks::read(&lease.dir)?))
    }

    /// A snapshot can have every witness of a file, and differ elsewhere. A table is disabled to restore one.
    fn rule_out_a_restore(&self, manifest: &Manifest, marks: &Marks) -> Result<()> {
        let table = manifest.table.table_name()?;
        if !marks.are_all_older_than(self.cluster.client.epoch(&table)?) {
            return Ok(());
        }
        let message =
            format!("table {table} was disabled after it took some files, and must be compared with the input");
        Err(Error::new(ErrorKind::Mismatch, message))
    }

    /// Settles what an earlier run left open, and fails with [`ErrorKind::Mismatch`] if the table lacks files that it
    /// handed over. `compare` gets those for which their witnesses are no proof, if there are any.
    fn take_up(
        &self,
        lease: &Lease,
        manifest: &Manifest,
        compare: impl FnOnce(&[BuiltFile]) -> Result<()>,
    ) -> Result<()> {
        let (table, touched) = (manifest.table.table_name()?, AtomicBool::new(true));
        let handoff = Handoff::new(self.cluster, &table, &lease.dir, self.staging, self.options, &touched);
        let settle = || {
            handoff.prepare()?;
            let gone = handoff.recover(&manifest.files)?;
            let marks = Marks::read(&lease.dir)?;
            let unmarked: Vec<_> = gone.into_iter().filter(|file| !marks.has(file)).collect();
            let handed_over = unmarked.len() + manifest.files.iter().filter(|file| marks.has(file)).count();
            if handed_over > 0 {
                let epoch = self.cluster.client.epoch(&table)?;
                let mut in_doubt = self.audit(manifest, &marks)?;
                in_doubt.extend(handoff.confirm_all(unmarked)?);
                let unproved = Vec::from_iter(in_doubt.into_iter().filter(|file| !manifest.is_unique(file)).cloned());
                if !unproved.is_empty() {
                    compare(&unproved)?;
                }
                Marks::write_epoch(&lease.dir, epoch)?;
            }
            Ok(handed_over)
        };
        let handed_over = settle().map_err(|error: Error| match error.kind() {
            ErrorKind::Mismatch => lease.explain(error),
            _ => stopped(lease, error, true),
        })?;
        let files = counted(handed_over, "file");
        self.monitor.note(format!("went on with an unfinished load, of which {files} had been handed over"));
        Ok(())
    }

    /// Asks the table for the witnesses of the marked files that it may have lost, and gives those files.
    fn audit<'m>(&self, manifest: &'m Manifest, marks: &Marks) -> Result<Vec<&'m BuiltFile>> {
        let present = Present::of(&self.cluster.client, &manifest.table.table_name()?)?;
        let in_doubt = marks.in_doubt(&manifest.files, &present.regions);
        try_map(PARALLEL_REGIONS, &in_doubt, |file, _| present.check_witnesses(file))?;
        Ok(in_doubt)
    }

    /// Fails with [`ErrorKind::Mismatch`] unless the table holds every cell of `files`.
    pub(crate) fn compare(&self, table: &TableName, files: &[BuiltFile], original: Original) -> Result<()> {
        let present = Present::of(&self.cluster.client, table)?;
        let check = |file: &BuiltFile, go_on: &dyn Fn() -> Result<()>| {
            self.monitor.check_cancelled().and_then(|()| go_on())?;
            present.check_every_cell(file, original)?;
            self.monitor.advance(1);
            Ok(())
        };
        self.monitor.stage(Stage::Check, files.len() as u64, || try_map(self.options.workers(), files, check)).map(drop)
    }

    /// Checks files that were written straight into a lease's directory, and puts them on record there.
    pub(crate) fn seal(&self, manifest: &mut Manifest, dir: &Location) -> Result<()> {
        self.check(manifest)?;
        manifest.counts = Some(InputCounts::of(&self.monitor.report()));
        self.put_on_record(manifest, dir)
    }

    fn put_on_record(&self, manifest: &mut Manifest, dir: &Location) -> Result<()> {
        tracing::debug!("step: written");
        manifest.staged = true;
        manifest.allowed.clone_from(&self.options.allow);
        manifest.write(dir, Access::Private)
    }

    /// Whether the table, or the one that would be created, should get these files. Gives that table.
    fn check(&self, manifest: &Manifest) -> Result<TableDescriptor> {
        let table = match self.cluster.describe(&manifest.table.table_name()?)? {
            Some(existing) => existing,
            None => manifest.table.descriptor()?,
        };
        self.check_settings(&table, manifest)?;
        let ages = manifest.files.iter().map(|file| (file.family.as_str(), file.ages));
        check_ages(&table, ages, self.options, self.monitor)?;
        Ok(table)
    }

    fn check_settings(&self, table: &TableDescriptor, manifest: &Manifest) -> Result<()> {
        let families: BTreeSet<_> = manifest.files.iter().map(|file| file.family.as_str()).collect();
        let mut options = self.options.clone();
        if manifest.staged {
            options.allow.extend(&manifest.allowed);
        }
        check_table(table, &Vec::from_iter(families), &self.cluster.site, &options)
    }

    /// Loads the lease's files and removes them. After a failure they stay, for a later run to take up.
    ///
    /// The load stays on record until `verify` has answered, so that a run killed meanwhile is not loaded again.
    pub(crate) fn finish(&self, lease: Lease, manifest: Manifest, verify: impl FnOnce() -> Result<()>) -> Result<()> {
        self.monitor.update(|report| {
            report.describe(&manifest);
            // To verify, the input is read and counted again.
            manifest.counts.iter().filter(|_| !self.options.verify).for_each(|counts| counts.restore(report));
        });
        let touched = AtomicBool::new(false);
        if let Err(error) = self.load_all(&lease, manifest, &touched) {
            return Err(stopped(&lease, error, touched.into_inner()));
        }
        tracing::debug!("step: finished");
        self.monitor.tell_of_load();
        let verified = verify();
        if let Some(error) = verified.clone().err().filter(|error| error.kind() != ErrorKind::Mismatch) {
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
    fn load_all(&self, lease: &Lease, mut manifest: Manifest, touched: &AtomicBool) -> Result<()> {
        let Loader { cluster, staging, options, monitor } = *self;
        let (table, files) = (manifest.table.table_name()?, manifest.files.clone());
        let marks = Marks::read(&lease.dir)?;
        touched.store(!marks.is_empty(), Ordering::Relaxed);
        let loaded: Vec<_> = files.iter().filter(|file| marks.has(file)).collect();
        let mut handoff = Handoff::new(cluster, &table, &lease.dir, staging, options, touched);
        handoff.prepare()?;

        let descriptor = match cluster.describe(&table)? {
            Some(existing) => existing,
            None => cluster.create(&manifest.table, monitor)?,
        };
        // The table may have been altered since the files were put on record.
        self.check_settings(&descriptor, &manifest)?;
        monitor.tell_of_hidden_versions(hidden_versions(&descriptor, manifest.depths())?);
        handoff.keeps_copies = lists_its_files(&descriptor);
        if options.snapshot && manifest.snapshot.is_none() && loaded.is_empty() && !monitor.report().table_created {
            manifest.snapshot = Some(cluster.snapshot(&table, monitor)?);
            manifest.write(&lease.dir, Access::Private)?;
        }
        monitor.update(|report| report.snapshot.clone_from(&manifest.snapshot));
        if loaded.is_empty() {
            Marks::write_epoch(&lease.dir, cluster.client.epoch(&table)?)?;
        }

        monitor.stage(Stage::Load, files.len() as u64, || {
            Rounds { handoff: &handoff, manifest: &mut manifest, loaded: Default::default(), options, monitor }
                .run(loaded)?;
            let marks = Marks::read(&lease.dir)?;
            // Had the directory been taken, there would be no mark to doubt.
            check_held(&lease.dir)?;
            let is_proved = self.audit(&manifest, &marks)?.iter().all(|file| manifest.is_unique(file));
            if is_proved { Ok(()) } else { self.rule_out_a_restore(&manifest, &marks) }
        })?;
        if manifest.leaves_receipt {
            staging.receipt_of(&lease.load).create_dirs(Access::Private)?;
        }
        Ok(())
    }
}

/// Says how to go on with a load that `error` has stopped. `is_touched` tells whether any file may be in the table.
fn stopped(lease: &Lease, error: Error, is_touched: bool) -> Error {
    let error = lease.explain(error);
    let commands = match status::quoted_uri(&lease.load) {
        Ok(uri) => format!("run the same command again, or run: hbulk load {uri}"),
        Err(_) => "run the same command again".into(),
    };
    let error = match error.kind() {
        ErrorKind::Busy => error,
        ErrorKind::Mismatch => error
            .help("it may have been truncated or restored, and the files that HBase took are no longer here")
            .help("run the command that began this load again; it writes what the table has lost"),
        _ if is_touched => error.help(format!("to load the rest, {commands}")),
        _ => error.help(format!("the files are kept; to load them, {commands}")),
    };
    if is_touched { error.with_kind(ErrorKind::PartlyLoaded) } else { error }
}

fn lists_its_files(table: &TableDescriptor) -> bool {
    let trackers = table
        .families
        .iter()
        .filter_map(|family| family.get(TRACKER))
        .chain(table.attributes.get(TRACKER).map(String::as_str));
    trackers.into_iter().any(|tracker| !tracker.to_ascii_uppercase().contains("DEFAULT"))
}
