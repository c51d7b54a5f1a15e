//! What can be read only once. Standard input is a file system of one file.

use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::OFlags;

use crate::local::stamp;
use crate::system::{Entry, FileSystem, Readable};

const NAP: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

pub(crate) struct Stdin;

impl FileSystem for Stdin {
    fn prefix(&self) -> &str {
        "stdin"
    }

    /// It may be a file, which can change.
    fn status(&self, _: &str) -> io::Result<Entry> {
        Ok(Entry { stamp: stamp(&stdin()?.metadata()?), ..Entry::default() })
    }

    fn list(&self, _: &str) -> io::Result<Vec<Entry>> {
        Ok(Vec::new())
    }

    fn open(&self, _: &str) -> io::Result<Box<dyn Readable>> {
        Ok(Box::new(stdin()?))
    }
}

fn stdin() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// A pipe whose reader stops waiting once `should_stop` says so.
pub struct Interruptible<F> {
    file: File,
    should_stop: F,
}

impl<F> Interruptible<F> {
    /// With no path it is standard input.
    pub(crate) fn open(path: Option<&Path>, should_stop: F) -> io::Result<Self> {
        // Without this flag, opening a FIFO waits for its writer.
        let at_once = OFlags::NONBLOCK.bits() as i32;
        let file = path.map_or_else(stdin, |path| OpenOptions::new().read(true).custom_flags(at_once).open(path))?;
        Ok(Interruptible { file, should_stop })
    }
}

impl<F: Fn() -> bool> Read for Interruptible<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !(self.should_stop)() {
            if poll(&mut [PollFd::new(&self.file, PollFlags::IN)], Some(&NAP))? == 0 {
                continue;
            }
            match self.file.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
        }
        Err(io::Error::other("the run was cancelled"))
    }
}
