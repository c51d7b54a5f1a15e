//! Gets a load's files on record: new ones, or those that an earlier run left.

use hbulk_base::{Error, ErrorKind, Result, caught};
use hbulk_fs::{Access, Location};
use hbulk_hbase::{TableDescriptor, TableName};
use hbulk_table::{Manifest, enabled_table};

use crate::confirm::Originals;
use crate::lease::{Holder, Lease};
use crate::loader::{Loader, Staged};
use crate::prebuilt::Prebuilt;
use crate::staging::with_advice;

/// Where a load's files come from.
pub trait Supply {
    /// Writes all of them into `dir`, and returns once they are durable.
    fn write(&mut self, dir: &Location) -> Result<Manifest>;
    /// It is asked only if the table must be compared with the files that it has taken.
    fn originals(&mut self) -> Result<Originals<'_>>;
}

/// A load whose lease this run has.
pub struct Begun {
    lease: Lease,
    unfinished: Option<Manifest>,
}

impl Begun {
    /// That of the files which an earlier run left. Any that are written again must get the same.
    pub fn timestamp(&self) -> Option<i64> {
        self.unfinished.as_ref()?.timestamp
    }

    /// For a caller that has others write the files.
    pub fn into_lease(self) -> Lease {
        self.lease
    }
}

impl Loader<'_> {
    /// `id` stands for the files, so that a later run finds the same load.
    pub fn begin(&self, table: &TableName, id: &str) -> Result<Begun> {
        let taken = Lease::take(self.staging.load_of(table, id), self.host, self.watch);
        let lease =
            taken.map_err(|error| if error.kind() == ErrorKind::Storage { with_advice(error) } else { error })?;
        Begun::of(lease)
    }

    /// Goes on with an unfinished load. If there is none, or the table has lost files of it, `supply` writes them all.
    pub fn stage(&self, begun: Begun, supply: &mut dyn Supply) -> Result<Staged> {
        let Begun { lease, unfinished } = begun;
        let Some(unfinished) = unfinished else {
            let (lease, manifest) = lease.filled_by(|dir| self.seal(supply.write(dir)?, dir))?;
            return Ok(Staged { lease, manifest });
        };
        let table = unfinished.table.table_name()?;
        let manifest = match self.take_up(&lease, &unfinished, |files| self.compare(&table, files, supply.originals()?))
        {
            Ok(()) => unfinished,
            // The old manifest stays until the new one replaces it, so that any later run starts over in the same way.
            Err(lack) if lack.kind() == ErrorKind::Mismatch => {
                self.watch.note(format!("an unfinished load was started over, because {}", lack.message()));
                let written = caught(|| {
                    let mut manifest = supply.write(&lease.dir)?;
                    // A snapshot can hold its cells from the first time, when they were in other files.
                    manifest.own_timestamp = false;
                    self.seal(manifest, &lease.dir)
                });
                written.map_err(|error| lease.stopped(error, true))?
            }
            Err(error) => return Err(error),
        };
        Ok(Staged { lease, manifest })
    }

    /// For files that others have written into the lease's directory. After a failure they are removed.
    pub fn stage_written(&self, lease: Lease, manifest: Manifest) -> Result<Staged> {
        match self.seal(manifest, &lease.dir) {
            Ok(manifest) => Ok(Staged { lease, manifest }),
            Err(error) => Err(lease.give_up(error)),
        }
    }

    /// Stages a copy of `files`. `None` if an earlier run has loaded them, and the table still has every cell.
    pub fn stage_copy(&self, files: &Prebuilt) -> Result<Option<Staged>> {
        let table = files.manifest().table.table_name()?;
        let mut begun = self.begin(&table, &files.manifest().id)?;
        if begun.unfinished.is_none() {
            let receipt = self.staging.receipt_of(&begun.lease.load);
            let (lease, is_loaded) = begun.lease.filled_by(|_| self.is_still_loaded(&receipt, &table, files))?;
            if is_loaded {
                return lease.remove().map(|()| None);
            }
            begun.lease = lease;
        }
        self.stage(begun, &mut Copying { loader: self, files }).map(Some)
    }

    /// A receipt says only that the table once had the files.
    fn is_still_loaded(&self, receipt: &Location, table: &TableName, files: &Prebuilt) -> Result<bool> {
        if receipt.status()?.is_none() {
            return Ok(false);
        }
        match self.compare(table, &files.manifest().files, files.originals()) {
            Ok(()) => Ok(true),
            Err(lack) if lack.kind() == ErrorKind::Mismatch => {
                self.watch.note(format!("these files were loaded before, but {}", lack.message()));
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    /// Goes on with an unfinished load, with no input. `None` if it has no files on record, and it is then removed.
    ///
    /// [`ErrorKind::Mismatch`] means that the table may have lost some of what it took.
    pub fn resume(&self, begun: Begun) -> Result<Option<Staged>> {
        let Begun { lease, unfinished } = begun;
        let Some(manifest) = unfinished else { return lease.remove().map(|()| None) };
        self.take_up_without_input(&lease, &manifest)?;
        Ok(Some(Staged { lease, manifest }))
    }

    /// Goes on with the load in this directory.
    pub fn resume_at(&self, load: &Location, table: Option<&str>) -> Result<Staged> {
        let Some(holder) = Holder::of(load)? else {
            return Err(Error::new(ErrorKind::Busy, format!("another run has just ended the load in {load}")));
        };
        let Begun { lease, unfinished } = Begun::of(Lease::take_from(holder, load.clone(), self.host, self.watch)?)?;
        let Some(mut manifest) = unfinished else {
            let message = format!("the files in {load} were never finished");
            return Err(Error::new(ErrorKind::Input, message).help("run the command that began them again"));
        };
        manifest.retarget(table)?;
        match self.take_up_without_input(&lease, &manifest) {
            Ok(()) => Ok(Staged { lease, manifest }),
            Err(lack) if lack.kind() == ErrorKind::Mismatch => Err(lease.stopped(lack, true)),
            Err(error) => Err(error),
        }
    }

    /// Checks the files in `dir`, and puts them on record there.
    fn seal(&self, mut manifest: Manifest, dir: &Location) -> Result<Manifest> {
        self.check(&manifest)?;
        tracing::debug!("step: written");
        manifest.staged = true;
        manifest.allowed.clone_from(&self.options.guards.allowed);
        manifest.write(dir, Access::Private)?;
        Ok(manifest)
    }

    /// Gives the table, or the one that would be created.
    fn check(&self, manifest: &Manifest) -> Result<TableDescriptor> {
        let existing = enabled_table(self.servers, &manifest.table.table_name()?)?;
        if existing.is_none() {
            manifest.table.check_may_create()?;
        }
        self.options.guards.check_cells(existing, manifest, self.host.now_ms(), self.watch)
    }
}

impl Begun {
    fn of(lease: Lease) -> Result<Begun> {
        let unfinished = Manifest::read(&lease.dir)?;
        Ok(Begun { lease, unfinished })
    }
}

struct Copying<'a> {
    loader: &'a Loader<'a>,
    files: &'a Prebuilt,
}

impl Supply for Copying<'_> {
    fn write(&mut self, dir: &Location) -> Result<Manifest> {
        let Copying { loader, files } = self;
        // A refusal should not wait for the copy.
        files.check_deletes(&loader.check(files.manifest())?)?;
        let mut manifest = files.manifest().clone();
        manifest.files = files.copy_to(dir, loader.options.workers, loader.watch)?;
        manifest.leaves_receipt = true;
        Ok(manifest)
    }

    fn originals(&mut self) -> Result<Originals<'_>> {
        Ok(self.files.originals())
    }
}
