//! Chooses the staging directory, and refuses one that cannot work.

use hbulk_base::{Error, ErrorKind, Result};
use hbulk_fs::{Access, Entry, Location, Readers, Traits};

use crate::staging::{Staging, let_through, with_advice};
use crate::zones::{ServerDirs, Zones};

/// HBase writes this file into its root itself, whoever made that.
pub const CLUSTER_ID: &str = "hbase.id";

/// What decides where a staging directory is, and whether it is fit.
pub struct StagingPlace<'a> {
    /// `hbase.rootdir`. `None` where hbulk has no need to look, as on S3.
    pub hbase_root: Option<Location>,
    pub server_dirs: Option<Box<dyn ServerDirs + 'a>>,
    pub dir: Location,
    /// If not, `dir` is the default one.
    pub is_chosen: bool,
    pub is_copied: bool,
    pub user: String,
    /// Whether the file system checks rights.
    pub has_permissions: bool,
    /// With Kerberos.
    pub is_secured: bool,
    /// The rights that HBase is set to withhold from its files.
    pub data_umask: u32,
}

impl StagingPlace<'_> {
    /// This creates nothing.
    pub fn root(&self) -> Result<Location> {
        let home = match self.zones() {
            Some(zones) if !self.is_chosen => {
                let is_near_a_zone = self.dir.traits()?.is_encrypted || self.store()?.1.is_encrypted;
                if is_near_a_zone { zones.known_home()? } else { None }
            }
            _ => None,
        };
        Ok(home.unwrap_or_else(|| self.dir.clone()))
    }

    /// The status of HBase's id, and the traits of its data directory, as far as the root is open to us.
    fn store(&self) -> Result<(Option<Entry>, Traits)> {
        let Some(root) = &self.hbase_root else { return Ok(Default::default()) };
        match root.join(CLUSTER_ID).status() {
            Ok(Some(id)) => Ok((Some(id), root.join("data").traits()?)),
            _ => Ok(Default::default()),
        }
    }

    /// Makes the directory if there is none.
    pub fn open(&self, needs_token: bool) -> Result<Staging> {
        let mut root = self.dir.clone();
        self.make(&root)?;
        let mut is_encrypted = root.traits()?.is_encrypted;
        let (id, store) = self.store()?;
        if let Some(zones) = self.zones().filter(|_| id.is_some() && (is_encrypted || store.is_encrypted)) {
            if !self.is_chosen
                && let Some(home) = zones.home(is_encrypted, store.is_encrypted)?
            {
                self.make(&home)?;
                is_encrypted = home.traits()?.is_encrypted;
                root = home;
            }
            zones.check(&root, is_encrypted, store.is_encrypted)?;
        }
        if is_encrypted {
            check_has_key(&root)?;
        }
        let hbase_user = id.as_ref().and_then(|entry| entry.owner.clone());
        if self.has_permissions {
            check_way_in(&root, hbase_user.as_deref())?;
        }
        let readers = self.readers(id, store);
        let staging = Staging { root, hbase_user, readers, is_copied: self.is_copied, needs_token, is_encrypted };
        if needs_token {
            // The load gets a fresh one.
            staging.delegation_token()?;
        }
        Ok(staging)
    }

    fn zones(&self) -> Option<Zones<'_>> {
        Some(Zones {
            hbase_root: self.hbase_root.as_ref()?,
            server_dirs: self.server_dirs.as_deref()?,
            dir: &self.dir,
            is_copied: self.is_copied,
            user: &self.user,
        })
    }

    fn make(&self, dir: &Location) -> Result<()> {
        match dir.status()? {
            None => dir.create_dirs(Access::Usual).and_then(|()| let_through(dir)).map_err(with_advice),
            // Anyone can make a directory in /tmp, and its owner could swap our files for others.
            Some(_) if !self.is_chosen && dir.is_anothers(&self.user)? => {
                Err(with_advice(Error::new(ErrorKind::Storage, format!("{dir} belongs to another user"))))
            }
            Some(_) => Ok(()),
        }
    }

    /// Those of HBase's own files. Its `id` has the mode of these, unless Kerberos makes HBase close it. There, and
    /// where an access list names readers, the directories of the `store` decide who gets to a file.
    fn readers(&self, id: Option<Entry>, store: Traits) -> Readers {
        let Some(id) = id else { return Readers::Nobody };
        let is_left_to_dirs = self.is_secured || store.has_access_list;
        let mode = if is_left_to_dirs { 0o644 } else { id.mode } & !self.data_umask;
        match id.group {
            _ if mode & 0o004 != 0 => Readers::All,
            Some(group) if mode & 0o040 != 0 => Readers::Group(group),
            _ => Readers::Nobody,
        }
    }
}

fn check_has_key(dir: &Location) -> Result<()> {
    let probe = dir.join(&format!("_probe-{}", dir.fresh_name()));
    let written = probe.write(std::io::empty(), Access::Private);
    probe.remove()?;
    written.map_err(|error| {
        error.help(format!(
            "{dir} is in an encryption zone, so the KMS must answer and let you use its key (DECRYPT_EEK)"
        ))
    })
}

/// An access list shows as the group's rights, so only a directory that is closed to both is sure to stop HBase.
fn check_way_in(root: &Location, hbase_user: Option<&str>) -> Result<()> {
    let Some(hbase_user) = hbase_user else { return Ok(()) };
    for path in std::path::Path::new(root.path()).ancestors() {
        let ancestor = root.with_path(&path.to_string_lossy());
        let Some(entry) = ancestor.status()? else { continue };
        if entry.mode & 0o011 == 0 && entry.owner.as_deref() != Some(hbase_user) {
            let message = format!("HBase's user, {hbase_user}, cannot pass through {ancestor} to take files");
            let help = format!("let it: hdfs dfs -chmod o+x {}", ancestor.path());
            return Err(with_advice(Error::new(ErrorKind::Storage, message).help(help)));
        }
    }
    Ok(())
}
