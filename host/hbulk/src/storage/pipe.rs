//! What can be read only once, as a file system of one file.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use super::{Entry, FileSystem, Source};

pub(super) enum Pipe {
    Stdin,
    /// A stream of something other than bytes, which has only its name here.
    Named(String),
}

impl FileSystem for Pipe {
    fn prefix(&self) -> &str {
        if let Pipe::Named(name) = self { name } else { "stdin" }
    }

    fn status(&self, _: &str) -> io::Result<Entry> {
        Ok(Entry::default())
    }

    fn list(&self, _: &str) -> io::Result<Vec<Entry>> {
        Ok(Vec::new())
    }

    fn open(&self, _: &str) -> io::Result<Box<dyn Source>> {
        match self {
            Pipe::Stdin => Ok(Box::new(File::from(io::stdin().as_fd().try_clone_to_owned()?))),
            Pipe::Named(_) => Err(io::ErrorKind::Unsupported.into()),
        }
    }
}
