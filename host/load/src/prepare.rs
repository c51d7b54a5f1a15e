//! Gets a load's files on record: new ones, or those that an earlier run left.

use hbulk_base::{Error, ErrorKind, Result, caught};
use hbulk_fs::{Access, Location};
use hbulk_hbase::{TableDescriptor, TableName};
use hbulk_table::{Manifest, Manifests, enabled_table, table_dir};

use crate::confirm::Originals;
use crate::lease::{Holder, Lease};
use crate::loader::{Loader, Staged};
use crate::prebuilt::Prebuilt;
use crate::staging::{let_through, with_advice};

/// Where a load's files come from.
pub trait Supply {
    /// Writes all of this table's into `dir`, and returns once they are durable.
    fn write(&mut self, table: &TableName, dir: &Location) -> Result<Manifest>;
    /// It is asked only if the table must be compared with the files that it has taken.
    fn originals(&mut self, table: &TableName) -> Result<Originals<'_>>;
}

/// A load whose lease this run has.
pub struct Begun {
    lease: Lease,
    tables: Vec<TableName>,
    unfinished: Option<Manifests>,
}

impl Begun {
    /// The files that an earlier run left. Any that are written again must get their timestamp.
    pub fn unfinished(&self) -> Option<&Manifests> {
        self.unfinished.as_ref()
    }

    /// For a caller that has others write the files. It gets a directory for each table.
    pub fn into_lease(self) -> Result<Lease> {
        self.lease.filled_by(|dir| make_table_dirs(dir, &self.tables)).map(|(lease, _)| lease)
    }
}

impl Loader<'_> {
    /// There is at least one table. `id` stands for the files, so that a later run finds the same load.
    pub fn begin(&self, tables: &[TableName], id: &str) -> Result<Begun> {
        let taken = Lease::take(self.staging.load_of(&tables[0], id), self.host, self.watch);
        let lease =
            taken.map_err(|error| if error.kind() == ErrorKind::Storage { with_advice(error) } else { error })?;
        Ok(Begun { unfinished: Manifests::read(&lease.dir)?, lease, tables: tables.into() })
    }

    /// Goes on with an unfinished load. If there is none, `supply` writes the files of every table. It also writes
    /// those of a table that has lost some.
    pub fn stage(&self, begun: Begun, supply: &mut dyn Supply) -> Result<Staged> {
        let Begun { lease, tables, unfinished } = begun;
        let Some(unfinished) = unfinished else {
            let (lease, manifests) = lease.filled_by(|dir| {
                let dirs = make_table_dirs(dir, &tables)?;
                let written = tables.iter().zip(&dirs).map(|(table, dir)| supply.write(table, dir));
                self.seal(Manifests(written.collect::<Result<_>>()?), dir)
            })?;
            return Ok(Staged { lease, manifests });
        };
        let staged =
            unfinished.within(&lease.dir).map(|(manifest, dir)| self.stage_again(&lease, manifest, &dir, supply));
        let manifests = Manifests(staged.collect::<Result<_>>()?);
        Ok(Staged { lease, manifests })
    }

    fn stage_again(
        &self,
        lease: &Lease,
        unfinished: &Manifest,
        dir: &Location,
        supply: &mut dyn Supply,
    ) -> Result<Manifest> {
        let table = unfinished.table.table_name()?;
        match self.take_up(lease, unfinished, dir, |files| self.compare(&table, files, supply.originals(&table)?)) {
            Ok(()) => Ok(unfinished.clone()),
            // The old manifest stays until the new one replaces it, so that any later run starts over in the same way.
            Err(lack) if lack.kind() == ErrorKind::Mismatch => {
                self.watch.note(format!("an unfinished load was started over, because {}", lack.message()));
                let written = caught(|| {
                    let mut manifest = supply.write(&table, dir)?;
                    // A snapshot can hold its cells from the first time, when they were in other files.
                    manifest.own_timestamp = false;
                    self.seal(Manifests(vec![manifest]), dir)?.only(dir)
                });
                written.map_err(|error| lease.stopped(error, true))
            }
            Err(error) => Err(error),
        }
    }

    /// For files that others have written into the lease's directory. After a failure they are removed.
    pub fn stage_written(&self, lease: Lease, manifests: Manifests) -> Result<Staged> {
        match self.seal(manifests, &lease.dir) {
            Ok(manifests) => Ok(Staged { lease, manifests }),
            Err(error) => Err(lease.give_up(error)),
        }
    }

    /// Takes the lease for a copy of `files`. `None` if an earlier run has loaded them, and the tables still have every cell.
    pub fn begin_copy(&self, files: &[Prebuilt]) -> Result<Option<Begun>> {
        let manifests = Prebuilt::manifests(files);
        let tables: Vec<_> = manifests.0.iter().map(|manifest| manifest.table.table_name()).collect::<Result<_>>()?;
        let mut begun = self.begin(&tables, &manifests.id())?;
        if begun.unfinished.is_none() {
            let receipt = self.staging.receipt_of(&begun.lease.load);
            let (lease, is_loaded) = begun.lease.filled_by(|_| self.are_still_loaded(&receipt, files))?;
            if is_loaded {
                return lease.remove().map(|()| None);
            }
            begun.lease = lease;
        }
        Ok(Some(begun))
    }

    pub fn stage_copy(&self, begun: Begun, files: &[Prebuilt]) -> Result<Staged> {
        self.stage(begun, &mut Copying { loader: self, files })
    }

    /// A receipt says only that the tables once had the files.
    fn are_still_loaded(&self, receipt: &Location, all: &[Prebuilt]) -> Result<bool> {
        if receipt.status()?.is_none() {
            return Ok(false);
        }
        let compare = |files: &Prebuilt| {
            self.compare(&files.manifest().table.table_name()?, &files.manifest().files, files.originals())
        };
        match all.iter().try_for_each(compare) {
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
    /// [`ErrorKind::Mismatch`] means that a table may have lost some of what it took.
    pub fn resume(&self, begun: Begun) -> Result<Option<Staged>> {
        let Begun { lease, unfinished, .. } = begun;
        let Some(manifests) = unfinished else { return lease.remove().map(|()| None) };
        self.take_up_without_input(&lease, &manifests)?;
        Ok(Some(Staged { lease, manifests }))
    }

    /// Goes on with the load in this directory.
    pub fn resume_at(&self, load: &Location, table: Option<&str>) -> Result<Staged> {
        let Some(holder) = Holder::of(load)? else {
            return Err(Error::new(ErrorKind::Busy, format!("another run has just ended the load in {load}")));
        };
        let lease = Lease::take_from(holder, load.clone(), self.host, self.watch)?;
        let Some(mut manifests) = Manifests::read(&lease.dir)? else {
            let message = format!("the files in {load} were never finished");
            return Err(Error::new(ErrorKind::Input, message).help("run the command that began them again"));
        };
        manifests.0.iter_mut().try_for_each(|manifest| manifest.retarget(table))?;
        match self.take_up_without_input(&lease, &manifests) {
            Ok(()) => Ok(Staged { lease, manifests }),
            Err(lack) if lack.kind() == ErrorKind::Mismatch => Err(lease.stopped(lack, true)),
            Err(error) => Err(error),
        }
    }

    /// Checks the files in `dir`, and puts them on record there.
    fn seal(&self, mut manifests: Manifests, dir: &Location) -> Result<Manifests> {
        for manifest in &mut manifests.0 {
            self.check(manifest)?;
            manifest.staged = true;
            manifest.allowed.clone_from(&self.options.guards.allowed);
        }
        tracing::debug!("step: written");
        manifests.write(dir, Access::Private)?;
        Ok(manifests)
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

fn make_table_dirs(dir: &Location, tables: &[TableName]) -> Result<Vec<Location>> {
    let dirs: Vec<_> = tables.iter().map(|table| table_dir(dir, &table.to_string(), tables.len())).collect();
    for own in dirs.iter().filter(|_| tables.len() > 1) {
        own.create_dir(Access::Private)?;
        let_through(own)?;
    }
    Ok(dirs)
}

struct Copying<'a> {
    loader: &'a Loader<'a>,
    files: &'a [Prebuilt],
}

impl<'a> Copying<'a> {
    fn files_of(&self, table: &TableName) -> Result<&'a Prebuilt> {
        let found = self.files.iter().find(|files| files.manifest().table.name == table.to_string());
        found.ok_or_else(|| {
            Error::new(ErrorKind::Format, format!("the unfinished load has files for {table}, and these have none"))
        })
    }
}

impl Supply for Copying<'_> {
    fn write(&mut self, table: &TableName, dir: &Location) -> Result<Manifest> {
        let (loader, files) = (self.loader, self.files_of(table)?);
        // A refusal should not wait for the copy.
        files.check_deletes(&loader.check(files.manifest())?)?;
        let mut manifest = files.manifest().clone();
        manifest.files = files.copy_to(dir, loader.options.workers, loader.watch)?;
        manifest.leaves_receipt = true;
        Ok(manifest)
    }

    fn originals(&mut self, table: &TableName) -> Result<Originals<'_>> {
        Ok(self.files_of(table)?.originals())
    }
}
