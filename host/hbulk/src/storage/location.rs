//! A path together with its file system. Every failure names the path and what was being done.

use std::io::{self, Read};
use std::sync::Arc;
use std::{fmt, path};

use super::pipe::{Interruptible, Pipe};
use super::{Access, Draft, Entry, FileSystem, Sink, Source, Writable, draft};
use crate::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(crate) struct Location {
    fs: Arc<dyn FileSystem>,
    path: String,
}

impl Location {
    pub(super) fn new(fs: Arc<dyn FileSystem>, path: &str) -> Location {
        let trimmed = path.trim_end_matches('/');
        Location { fs, path: if trimmed.is_empty() { path } else { trimmed }.to_owned() }
    }

    pub(crate) fn of_stream(name: &str) -> Location {
        Location::new(Arc::new(Pipe::Named(name.into())), "")
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn is_stdin(&self) -> bool {
        self.fs.prefix() == Pipe::Stdin.prefix()
    }

    pub(crate) fn local_path(&self) -> Option<&path::Path> {
        self.fs.prefix().is_empty().then_some(self.path.as_ref())
    }

    fn writable(&self) -> Result<&dyn Writable> {
        self.fs
            .writable()
            .ok_or_else(|| Error::job(format!("hbulk cannot write to {self}")).help("name a local or an hdfs:// path"))
    }

    /// Another path on the same file system.
    pub(crate) fn with_path(&self, path: &str) -> Location {
        Location::new(self.fs.clone(), path)
    }

    pub(crate) fn parent(&self) -> Location {
        self.with_path(&self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)])
    }

    /// Whether both are on one file system.
    pub(crate) fn is_beside(&self, other: &Location) -> bool {
        self.fs.prefix() == other.fs.prefix()
    }

    pub(crate) fn join(&self, name: &str) -> Location {
        let separator = if self.path.is_empty() || self.path.ends_with('/') { "" } else { "/" };
        self.with_path(&format!("{}{separator}{name}", self.path))
    }

    /// The form that another process understands, whatever its directory and default file system.
    pub(crate) fn uri(&self) -> Result<String> {
        match self.fs.prefix() {
            "" => Ok(format!("file://{}", self.attempt("find", path::absolute(&self.path))?.display())),
            _ => Ok(self.to_string()),
        }
    }

    pub(crate) fn failed(&self, action: &str, error: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Storage, format!("cannot {action} {self}: {error}"))
    }

    pub(crate) fn attempt<T>(&self, action: &str, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| self.failed(action, error))
    }

    /// `None` if nothing is there.
    pub(crate) fn status(&self) -> Result<Option<Entry>> {
        self.attempt("look at", unless_missing(self.fs.status(&self.path)))
    }

    /// The directory's entries in name order; none if it does not exist.
    pub(crate) fn list(&self) -> Result<Vec<Entry>> {
        let mut entries = self.attempt("list", unless_missing(self.fs.list(&self.path)))?.unwrap_or_default();
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Fails unless this is an empty directory or nothing. Returns whether it exists.
    pub(crate) fn check_unused(&self) -> Result<bool> {
        let status = self.status()?;
        if status.as_ref().is_some_and(|entry| !entry.is_dir) || !self.list()?.is_empty() {
            return Err(Error::job(format!("{self} is in use")).help("remove it, or name a new or empty directory"));
        }
        Ok(status.is_some())
    }

    /// The files below a directory in name order, without what Hadoop takes as hidden.
    pub(crate) fn visible_files(&self) -> Result<Vec<(Location, Entry)>> {
        let mut files = Vec::new();
        for entry in self.list()?.into_iter().filter(|entry| !entry.name.starts_with(['_', '.'])) {
            match entry.is_dir {
                true => files.extend(self.join(&entry.name).visible_files()?),
                false => files.push((self.join(&entry.name), entry)),
            }
        }
        Ok(files)
    }

    pub(crate) fn open(&self) -> Result<Box<dyn Source>> {
        self.attempt("read", self.fs.open(&self.path))
    }

    /// Fails for a file whose end cannot be read yet.
    pub(crate) fn open_whole(&self, listed: &Entry) -> Result<Box<dyn Source>> {
        self.attempt("read", self.fs.open_whole(&self.path, listed)).map_err(|error| error.with_kind(ErrorKind::Input))
    }

    /// This is standard input or a local pipe.
    pub(crate) fn open_pipe<F>(&self, should_stop: F) -> Result<Interruptible<F>> {
        self.attempt("read", Interruptible::open(self.local_path(), should_stop))
    }

    /// Fails if the file is no longer as it was `listed`.
    pub(crate) fn check_unchanged(&self, listed: &Entry) -> Result<()> {
        let what = match self.status()? {
            Some(now) if now.is_same_content(listed) => return Ok(()),
            Some(_) => "changed",
            None => "was removed or renamed",
        };
        Err(Error::new(ErrorKind::Input, format!("{self} {what} while it was read"))
            .help("run this again once nothing writes to it, or on a copy"))
    }

    pub(crate) fn read_all(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.attempt("read", self.open()?.read_to_end(&mut bytes))?;
        Ok(bytes)
    }

    pub(crate) fn create(&self, access: Access) -> Result<Box<dyn Sink>> {
        self.attempt("create", self.writable()?.create(&self.path, access))
    }

    /// Starts a directory that is to appear here. Without `may_replace`, nothing may be here but an empty one.
    pub(crate) fn draft(&self, may_replace: bool) -> Result<Box<dyn Draft>> {
        draft::check_target(self, may_replace)?;
        self.fs.own_draft(self, may_replace).map_or_else(|| draft::beside(self, may_replace), Ok)
    }

    /// Puts `content` here in one atomic step.
    pub(crate) fn replace_with(&self, mut content: impl Read, access: Access) -> Result<()> {
        let draft = self.parent().join(&format!(".{}.{}", self.name(), crate::random_name()));
        let mut sink = draft.create(access)?;
        draft.attempt("write", io::copy(&mut content, &mut sink).and_then(|_| sink.finish()?()))?;
        draft.rename_to(self)
    }

    pub(crate) fn create_dirs(&self, access: Access) -> Result<()> {
        self.attempt("create", self.writable()?.create_dirs(&self.path, access))
    }

    /// Creates no parent, so it cannot bring back a directory that someone has moved or removed.
    pub(crate) fn create_dir(&self, access: Access) -> Result<()> {
        self.attempt("create", self.writable()?.create_dir(&self.path, access))
    }

    pub(crate) fn rename_to(&self, target: &Location) -> Result<()> {
        self.attempt("move", self.writable()?.rename(&self.path, &target.path))
    }

    /// Removes a file or an empty directory, if it exists.
    pub(crate) fn remove(&self) -> Result<()> {
        self.attempt("remove", unless_missing(self.writable()?.remove(&self.path, false))).map(drop)
    }

    pub(crate) fn remove_tree(&self) -> Result<()> {
        self.attempt("remove", unless_missing(self.writable()?.remove(&self.path, true))).map(drop)
    }

    /// Runs `work`, and removes everything here if it fails.
    pub(crate) fn removed_on_failure<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().map_err(|error| error.help_if(self.remove_tree().err().map(|left| left.message().to_owned())))
    }

    pub(crate) fn touch(&self) -> Result<()> {
        self.attempt("touch", self.writable()?.touch(&self.path))
    }

    pub(crate) fn delegation_token(&self, renewer: &str) -> Result<Option<hbulk_hbase::FsToken>> {
        self.attempt("get a delegation token for", self.writable()?.delegation_token(renewer))
    }

    pub(crate) fn set_mode(&self, mode: u32) -> Result<()> {
        self.attempt("set the mode of", self.writable()?.set_mode(&self.path, mode))
    }

    /// Lets `user` read and write. Returns false if the file system has no access control lists.
    pub(crate) fn share(&self, user: &str, is_dir: bool) -> Result<bool> {
        self.attempt("set the access list of", self.writable()?.share(&self.path, user, is_dir))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.fs.prefix(), self.path)
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
