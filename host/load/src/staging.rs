//! Where files wait for HBase, and who may touch them there.
//!
//! Others can pass through the directories but not list them, and the files are private until they are claimed. Then
//! HBase's user gets them by an access list. Without access lists they get mode 666, behind a name that cannot be
//! guessed. HBase must be able to write to a file: one that it can only read aborts a region server after compaction.

use hbulk_base::{Error, ErrorKind, Result, Setting};
use hbulk_fs::{Access, Entry, Location};
use hbulk_hbase::{FsToken, TableName};

/// What decides where a staging directory is, and whether it is fit.
pub struct StagingPlace {
    /// `hbase.rootdir`.
    pub hbase_root: Location,
    /// By default `/tmp/hbulk-<user>` on HBase's file system.
    pub chosen: Option<Location>,
    pub user: String,
    /// Whether the file system checks rights.
    pub has_permissions: bool,
}

pub struct Staging {
    root: Location,
    /// Whom the servers run as. `None` on a local file system.
    hbase_user: Option<String>,
}

impl StagingPlace {
    pub fn root(&self) -> Result<Location> {
        let hbase = &self.hbase_root;
        let root = self.chosen.clone().unwrap_or_else(|| hbase.with_path(&format!("/tmp/hbulk-{}", self.user)));
        if !root.is_beside(hbase) || !root.path().starts_with('/') {
            // A server would copy from there, and a copy that is repeated is loaded twice.
            let message = format!("the staging directory {root} is not on the file system of {hbase}");
            return Err(with_advice(Error::job(message)));
        }
        Ok(root)
    }

    /// Makes the directory if there is none.
    pub fn open(&self) -> Result<Staging> {
        let root = self.root()?;
        match root.status()? {
            None => {
                root.create_dirs(Access::Usual).map_err(with_advice)?;
                let_through(&root).map_err(with_advice)?;
            }
            // Anyone can make a directory in /tmp, and its owner could swap our files for others.
            Some(Entry { owner: Some(owner), .. }) if self.chosen.is_none() && owner != self.user => {
                return Err(with_advice(Error::new(ErrorKind::Storage, format!("{root} belongs to another user"))));
            }
            Some(_) => {}
        }
        // HBase writes this file itself, whoever made the directory.
        let hbase_user = self.hbase_root.join("hbase.id").status().ok().flatten().and_then(|entry| entry.owner);
        if self.has_permissions
            && let Some(hbase_user) = &hbase_user
        {
            check_way_in(&root, hbase_user)?;
        }
        Ok(Staging { root, hbase_user })
    }
}

/// An access list shows as the group's rights, so only a directory that is closed to both is sure to stop HBase.
fn check_way_in(root: &Location, hbase_user: &str) -> Result<()> {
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

pub(crate) fn with_advice(error: Error) -> Error {
    let advice = "pass {}, naming a directory of yours on HBase's file system that HBase's user can reach";
    error.advise(advice, Setting::Staging.to("DIR"))
}

pub(crate) fn create_passable(dir: &Location) -> Result<()> {
    dir.create_dirs(Access::Private)?;
    let_through(dir)
}

pub(crate) fn let_through(dir: &Location) -> Result<()> {
    dir.set_mode(0o711)
}

impl Staging {
    /// `id` stands for the files, so that a later run finds the same load.
    pub(crate) fn load_of(&self, table: &TableName, id: &str) -> Location {
        self.root.join(&format!("{}-{id}", table.to_string().replace(':', "+")))
    }

    /// An empty directory, which says that the load has finished.
    pub(crate) fn receipt_of(&self, load: &Location) -> Location {
        self.root.join("_finished").join(load.name())
    }

    pub(crate) fn delegation_token(&self) -> Result<Option<FsToken>> {
        self.root.delegation_token(self.hbase_user.as_deref().unwrap_or("hbase"))
    }

    pub(crate) fn grant(&self, location: &Location, is_dir: bool) -> Result<()> {
        match &self.hbase_user {
            Some(user) if location.share(user, is_dir)? => Ok(()),
            _ => location.set_mode(if is_dir { 0o777 } else { 0o666 }),
        }
    }

    pub(crate) fn rights_advice(&self) -> String {
        format!("HBase's user must be able to pass through {}", self.root)
    }
}
