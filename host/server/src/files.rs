//! The data directory. Every name in it but an upload's is the service's own.
//!
//! ```text
//! hbulk.db, lock
//! cache/                           the built-in mapper, compiled
//! tenants/NAME/uploads/ID
//! tenants/NAME/mappers/HASH/       mapper.wasm and cache/
//! tenants/NAME/imports/ID/         where its task runs, and then its rejects/
//! tenants/NAME/scratch/            what is still arriving, and where checks and previews run
//! ```
//!
//! A file is in place before the database names it, and is removed after. So a crash leaves only spare files.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use hbulk_fs::{Access, Draft, Location};
use tempfile::TempDir;

use crate::Tenant;

pub const MODULE: &str = "mapper.wasm";
pub const REJECTS: &str = "rejects";

pub struct TenantFiles(PathBuf);

impl TenantFiles {
    pub fn of(data: &Path, tenant: &Tenant) -> TenantFiles {
        TenantFiles(data.join("tenants").join(&tenant.name))
    }

    pub fn upload(&self, id: &str) -> PathBuf {
        self.0.join("uploads").join(id)
    }

    pub fn mapper(&self, hash: &str) -> PathBuf {
        self.0.join("mappers").join(hash)
    }

    pub fn import(&self, id: &str) -> PathBuf {
        self.0.join("imports").join(id)
    }

    pub fn scratch(&self) -> io::Result<TempDir> {
        create_private(&self.0.join("scratch")).and_then(|()| TempDir::new_in(self.0.join("scratch")))
    }

    /// Removes everything that has none of these names.
    pub fn keep_only(&self, names: &HashSet<String>) -> io::Result<()> {
        for dir in ["uploads", "mappers", "imports", "scratch"] {
            for entry in fs::read_dir(self.0.join(dir)).into_iter().flatten().flatten() {
                if !names.contains(&*entry.file_name().to_string_lossy()) {
                    remove(&entry.path())?;
                }
            }
        }
        Ok(())
    }
}

pub fn create_private(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Renames something that is already synced, and makes the new name durable.
pub fn place(from: &Path, to: &Path) -> io::Result<()> {
    if let Some(dir) = to.parent() {
        create_private(dir)?;
    }
    let publish = || Draft::at(Location::on_disk(from)?, &Location::on_disk(to)?).publish_durably();
    publish().map_err(io::Error::other)
}

/// The file appears whole, and is durable.
pub fn save(path: &Path, content: &[u8]) -> io::Result<()> {
    let write = || {
        let draft = Draft::beside(&Location::on_disk(path)?);
        draft.fill(|file| file.write(content, Access::Private))?;
        draft.publish_durably()
    };
    write().map_err(io::Error::other)
}

/// A file or a tree, if it exists.
pub fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// The files below a directory, by their paths within it, with their sizes.
pub fn list(dir: &Path) -> Vec<(String, u64)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        match entry.metadata() {
            Ok(status) if status.is_dir() => {
                files.extend(list(&entry.path()).into_iter().map(|(below, size)| (format!("{name}/{below}"), size)));
            }
            Ok(status) if status.is_file() => files.push((name, status.len())),
            _ => {}
        }
    }
    files.sort();
    files
}

pub fn size(dir: &Path) -> u64 {
    list(dir).iter().map(|(_, size)| size).sum()
}

pub fn lock(data: &Path) -> anyhow::Result<File> {
    let file = File::create(data.join("lock"))?;
    file.try_lock().with_context(|| format!("another service is running on {}", data.display()))?;
    Ok(file)
}
