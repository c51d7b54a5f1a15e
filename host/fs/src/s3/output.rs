//! An output on S3, which cannot rename. Its files are multipart uploads, which nobody sees until they are completed.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use hbulk_base::{Error, Result, lock, random_name};
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt, PutPayload};

use super::listing::Extent;
use super::{S3, key};
use crate::location::Location;
use crate::output::{SUCCESS, check_target};
use crate::system::{Closing, Output, Sink};

/// An upload has at most 10,000 parts, so they grow by this much after every thousand.
const PART_BYTES: usize = 8 << 20;

type Upload = Arc<Mutex<Box<dyn MultipartUpload>>>;

pub(crate) struct Uploads {
    s3: S3,
    target: Location,
    may_replace: bool,
    /// In every file's name, so that no old file is lost before all new ones are there.
    id: String,
    open: Mutex<Vec<(Path, Upload)>>,
}

impl Uploads {
    pub(crate) fn new(s3: S3, target: Location, may_replace: bool) -> Uploads {
        Uploads { s3, target, may_replace, id: random_name()[..12].into(), open: Mutex::default() }
    }

    fn delete(&self, file: &Path) -> io::Result<()> {
        self.s3.wait(self.s3.store.delete(file))
    }

    fn complete(&self) -> io::Result<()> {
        let (S3 { store, .. }, success) = (&self.s3, key(self.target.join(SUCCESS).path())?);
        let old = self.s3.list_below(self.target.path(), Extent::AllLevels)?.objects;
        let key_of = |name: &str| key(&format!("{}/{name}", self.target.path()));
        let is_file = |name: &&str| !name.is_empty() && !name.ends_with('/');
        let old =
            old.iter().map(|(name, _)| name.as_str()).filter(is_file).map(key_of).collect::<io::Result<Vec<_>>>()?;
        let mark = || self.s3.wait(store.put(&success, PutPayload::new())).map(drop);
        let was_whole = old.contains(&success);
        if was_whole {
            self.delete(&success)?;
        }
        let completed =
            lock(&self.open).iter().try_for_each(|(_, upload)| self.s3.wait(lock(upload).complete()).map(drop));
        if completed.is_err() && self.discard().is_ok() && was_whole {
            mark()?;
        }
        completed?;
        // From here on the new files may be the only ones.
        lock(&self.open).clear();
        old.iter().filter(|&file| *file != success).try_for_each(|file| self.delete(file))?;
        mark()
    }
}

impl Output for Uploads {
    fn create(&self, stem: &str, extension: &str) -> Result<Box<dyn Sink>> {
        let file = self.target.join(&format!("{stem}-{}{extension}", self.id));
        let path = file.attempt("create", key(file.path()))?;
        let upload = Arc::new(Mutex::new(file.attempt("create", self.s3.wait(self.s3.store.put_multipart(&path)))?));
        lock(&self.open).push((path, upload.clone()));
        Ok(Box::new(Parts { s3: self.s3.clone(), upload, buffer: Vec::new(), sent: 0 }))
    }

    fn publish(&self) -> Result<Option<Error>> {
        check_target(&self.target, self.may_replace)?;
        self.target.attempt("complete", self.complete()).map(|()| None)
    }

    fn discard(&self) -> Result<()> {
        let remove = |(path, upload): (Path, Upload)| {
            // One that was completed cannot be aborted.
            let _ = self.s3.wait(lock(&upload).abort());
            self.delete(&path)
        };
        self.target.attempt(
            "clean up",
            std::mem::take(&mut *lock(&self.open)).into_iter().map(remove).fold(Ok(()), io::Result::and),
        )
    }
}

/// Writes one object, which appears whole or not at all.
pub(super) fn upload(s3: &S3, key: &Path, content: &mut dyn Read) -> io::Result<()> {
    let mut buffer = Vec::new();
    if content.take(PART_BYTES as u64).read_to_end(&mut buffer)? < PART_BYTES {
        return s3.wait(s3.store.put(key, buffer.into())).map(drop);
    }
    let upload = Arc::new(Mutex::new(s3.wait(s3.store.put_multipart(key))?));
    let mut parts = Parts { s3: s3.clone(), upload: upload.clone(), buffer, sent: 0 };
    let mut send_all = || {
        io::copy(content, &mut parts)?;
        parts.send()?;
        s3.wait(lock(&upload).complete()).map(drop)
    };
    send_all().inspect_err(|_| drop(s3.wait(lock(&upload).abort())))
}

struct Parts {
    s3: S3,
    upload: Upload,
    buffer: Vec<u8>,
    sent: usize,
}

impl Parts {
    fn send(&mut self) -> io::Result<()> {
        self.sent += 1;
        self.s3.wait(lock(&self.upload).put_part(std::mem::take(&mut self.buffer).into()))
    }
}

impl Write for Parts {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() >= PART_BYTES * (1 + self.sent / 1000) {
            self.send()?;
        }
        self.buffer.write(bytes)
    }

    /// Only the last part may be small.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for Parts {
    fn finish(mut self: Box<Self>) -> io::Result<Closing> {
        self.send()?;
        Ok(Box::new(|| Ok(())))
    }
}
