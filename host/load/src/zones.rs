//! Staging beside HDFS's encryption zones.
//!
//! No file can be moved into or out of a zone, and cells for an encrypted store must never lie in plain files. So they
//! wait in the zone of HBase's root. Users can write there only in a directory that a region server has made for them,
//! whose name cannot be listed. That home is kept, and recorded in the default staging directory by an empty one:
//! `_home-<root's fingerprint>/<its name>`. For a user who may not ask for one, an administrator makes
//! `<root>/hbulk-<user>`.

use std::path::Path;

use hbulk_base::{Error, ErrorKind, Result, Setting, fingerprint};
use hbulk_fs::{Access, Draft, Location};
use hbulk_hbase::StagingDir;

/// The directories that region servers make in `<root>/staging`.
pub trait ServerDirs {
    fn make(&self) -> Result<StagingDir>;
    fn remove(&self, dir: StagingDir);
}

pub(crate) struct Zones<'a> {
    pub(crate) hbase_root: &'a Location,
    pub(crate) server_dirs: &'a dyn ServerDirs,
    /// The staging directory that was chosen, or the default one.
    pub(crate) dir: &'a Location,
    pub(crate) is_copied: bool,
    pub(crate) user: &'a str,
}

impl Zones<'_> {
    /// `None` if the default directory will do.
    pub(crate) fn home(&self, dir_is_encrypted: bool, store_is_encrypted: bool) -> Result<Option<Location>> {
        if let Some(home) = self.known_home()? {
            return Ok(Some(home));
        }
        if self.fits(self.dir, dir_is_encrypted, store_is_encrypted)? {
            return Ok(None);
        }
        if let Some(removed) = self.recorded_home()?
            && removed.parent().is_missing()?
        {
            self.record().remove_tree()?;
        }
        let made = self.server_dirs.make().map_err(|denial| {
            let why = format!("HBase made no directory for you in its root: {}", denial.message());
            self.misfit(self.dir, store_is_encrypted).help(why)
        })?;
        // A directory with something in it cannot be replaced, so of two runs only one records its home.
        let recorded = Draft::write(&self.record(), |draft| draft.join(made.name()).create_dirs(Access::Private));
        let home = self.recorded_home()?;
        if home.as_ref().is_none_or(|home| home.parent().name() != made.name()) {
            self.server_dirs.remove(made);
        }
        if home.is_none() {
            recorded?;
        }
        Ok(home)
    }

    /// This creates nothing.
    pub(crate) fn known_home(&self) -> Result<Option<Location>> {
        if let Some(home) = self.recorded_home()?
            && !home.parent().is_missing()?
        {
            return Ok(Some(home));
        }
        let given = self.given_home();
        Ok(given.status()?.map(|_| given))
    }

    fn given_home(&self) -> Location {
        self.hbase_root.join(&format!("hbulk-{}", self.user))
    }

    fn recorded_home(&self) -> Result<Option<Location>> {
        Ok(self.record().list_if_allowed()?.first().map(|entry| self.server_dir(&entry.name).join("hbulk")))
    }

    fn record(&self) -> Location {
        self.dir.join(&format!("_home-{}", fingerprint([self.hbase_root.path()])))
    }

    fn server_dir(&self, name: &str) -> Location {
        self.hbase_root.join("staging").join(name)
    }

    pub(crate) fn check(&self, dir: &Location, is_encrypted: bool, store_is_encrypted: bool) -> Result<()> {
        if self.fits(dir, is_encrypted, store_is_encrypted)? {
            Ok(())
        } else {
            Err(self.misfit(dir, store_is_encrypted))
        }
    }

    fn fits(&self, dir: &Location, is_encrypted: bool, store_is_encrypted: bool) -> Result<bool> {
        match (is_encrypted, store_is_encrypted) {
            (false, store_is_encrypted) => Ok(!store_is_encrypted),
            _ if self.is_copied => Ok(true),
            (true, false) => Ok(false),
            (true, true) => self.is_in_the_same_zone(dir),
        }
    }

    /// Zones may be nested, so only a move tells for sure.
    fn is_in_the_same_zone(&self, dir: &Location) -> Result<bool> {
        let root = Path::new(self.hbase_root.path());
        if Path::new(dir.path()).starts_with(root.join("staging")) {
            return Ok(true);
        }
        let Ok(made) = self.server_dirs.make() else {
            let shared = root.ancestors().find(|ancestor| Path::new(dir.path()).starts_with(ancestor));
            let shared = dir.with_path(&shared.unwrap_or(root).to_string_lossy());
            return Ok(shared.traits()?.is_encrypted);
        };
        let fits = dir.can_move_into(&dir.with_path(self.server_dir(made.name()).path()));
        self.server_dirs.remove(made);
        fits
    }

    fn misfit(&self, dir: &Location, store_is_encrypted: bool) -> Error {
        let Zones { hbase_root, user, .. } = self;
        if !store_is_encrypted {
            let message = format!("the staging directory {dir} is in an encryption zone, and {hbase_root} is not");
            return Error::new(ErrorKind::Storage, message)
                .advise("HBase cannot move files out of it: pass {} outside the zone", Setting::Staging.to("DIR"));
        }
        let own = self.given_home();
        let own = own.path();
        let message = format!("the staging directory {dir} is not in the encryption zone of {hbase_root}");
        Error::new(ErrorKind::Storage, message)
            .help(format!("an administrator can make one: hdfs dfs -mkdir {own} && hdfs dfs -chown {user} {own}"))
            .advise("hbulk then uses that, unless {} names another", Setting::Staging)
    }
}
