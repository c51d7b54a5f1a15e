//! HDFS through hdfs-native, with a deadline on every wait.

mod sink;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::try_join;
use futures::{StreamExt, TryStreamExt};
use hbulk_base::{Error, ErrorKind, Result, now_ms};
use hbulk_hbase::FsToken;
use hdfs_native::acl::AclEntry;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileReader;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use sink::HdfsSink;

use crate::runtime::Runtime;
use crate::site::Settings;
use crate::stream::StreamSource;
use crate::system::{Access, Entry, FileSystem, Readable, Sink, Writable};

/// Java's -1, for a time that is not to be set.
const UNCHANGED: u64 = u64::MAX;
const FIRST_ANSWER: Duration = Duration::from_secs(20);

pub(crate) struct Hdfs {
    prefix: String,
    client: Client,
    has_answered: AtomicBool,
    runtime: Arc<Runtime>,
}

impl Hdfs {
    pub(crate) fn new(prefix: String, settings: &Settings) -> Result<Hdfs> {
        let failed =
            |error: &dyn std::fmt::Display| Error::new(ErrorKind::Storage, format!("cannot use {prefix}: {error}"));
        let runtime = Runtime::start().map_err(|error| failed(&error))?;
        let mut builder = ClientBuilder::new().with_url(&prefix).with_io_runtime(runtime.handle().clone());
        if let Some(dir) = &settings.conf_dir {
            builder = builder.with_config_dir(dir.to_string_lossy());
        }
        if let Some(user) = &settings.user {
            builder = builder.with_user(user);
        }
        let client = builder.build().map_err(|error| failed(&error))?;
        Ok(Hdfs { prefix, client, has_answered: AtomicBool::new(false), runtime })
    }

    fn source(&self, file: FileReader) -> Box<dyn Readable> {
        StreamSource::boxed(file.file_length() as u64, self.runtime.clone(), move |range| {
            file.read_range_stream(range.start as usize, (range.end - range.start) as usize).map_err(to_io).boxed()
        })
    }
}

/// hdfs-native leaves out a last block that is being written, and does not tell of it. But the NameNode charges such a
/// block at the full block size, for each replica. A snapshot can make those more than the file's own number.
fn has_open_block(readable: u64, listed: &Entry, space_consumed: u64) -> bool {
    let replicas = listed.replicas.max(1);
    let with_full_block = readable + listed.block_bytes;
    let is_charged_in_full = space_consumed > readable * replicas
        && space_consumed >= with_full_block * replicas
        && space_consumed.is_multiple_of(with_full_block);
    is_charged_in_full || readable < listed.len
}

fn wait<T: Send>(runtime: &Runtime, call: impl Future<Output = Result<T, HdfsError>> + Send) -> io::Result<T> {
    runtime.wait(async { call.await.map_err(to_io) })
}

/// Java's messages come with their stack traces, of which only the first line helps.
fn to_io(error: HdfsError) -> io::Error {
    let kind = match &error {
        HdfsError::FileNotFound(_) => io::ErrorKind::NotFound,
        HdfsError::AlreadyExists(_) => io::ErrorKind::AlreadyExists,
        HdfsError::PermissionDenied(_) => io::ErrorKind::PermissionDenied,
        HdfsError::RPCError(class, _) if class.ends_with(".AclException") => io::ErrorKind::Unsupported,
        _ => io::ErrorKind::Other,
    };
    let text = match error {
        HdfsError::RPCError(_, message) | HdfsError::PermissionDenied(message) => message,
        other => other.to_string(),
    };
    io::Error::new(kind, text.lines().next().unwrap_or_default())
}

fn entry(status: FileStatus) -> Entry {
    let name = status.path.rsplit('/').next().unwrap_or_default().to_owned();
    Entry {
        name,
        is_dir: status.isdir,
        len: status.length as u64,
        owner: Some(status.owner),
        mode: status.permission.into(),
        modified_ms: status.modification_time as i64,
        stamp: String::new(),
        replicas: status.replication.unwrap_or(0).into(),
        block_bytes: status.blocksize.unwrap_or(0),
    }
}

impl FileSystem for Hdfs {
    fn prefix(&self) -> &str {
        &self.prefix
    }

    /// Every use of a path starts here, so this is where a wrong address shows.
    fn status(&self, path: &str) -> io::Result<Entry> {
        let call = self.client.get_file_info(path);
        if self.has_answered.load(Ordering::Relaxed) {
            return wait(&self.runtime, call).map(entry);
        }
        let silent = |_| {
            let advice = "check that it runs at this address, and that HADOOP_CONF_DIR is right";
            io::Error::new(io::ErrorKind::TimedOut, format!("no NameNode answered within {FIRST_ANSWER:?}; {advice}"))
        };
        let status = self.runtime.block_on(async { tokio::time::timeout(FIRST_ANSWER, call).await }).map_err(silent)?;
        self.has_answered.store(true, Ordering::Relaxed);
        status.map(entry).map_err(to_io)
    }

    fn list(&self, path: &str) -> io::Result<Vec<Entry>> {
        Ok(wait(&self.runtime, self.client.list_status(path, false))?.into_iter().map(entry).collect())
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn Readable>> {
        Ok(self.source(wait(&self.runtime, self.client.read(path))?))
    }

    fn open_whole(&self, path: &str, listed: &Entry) -> io::Result<Box<dyn Readable>> {
        let calls = try_join(self.client.read(path), self.client.get_content_summary(path));
        let (file, summary) = wait(&self.runtime, calls)?;
        if has_open_block(file.file_length() as u64, listed, summary.space_consumed) {
            return Err(io::Error::other(
                "it is open for writing, so its end cannot be read; wait until its writer closes it, \
                 or if that has died, run: hdfs debug recoverLease -path FILE",
            ));
        }
        Ok(self.source(file))
    }

    fn writable(&self) -> Option<&dyn Writable> {
        Some(self)
    }
}

impl Writable for Hdfs {
    fn create(&self, path: &str, access: Access) -> io::Result<Box<dyn Sink>> {
        let options = WriteOptions::default().permission(access.file_mode()).create_parent(false);
        Ok(Box::new(HdfsSink::create(self.client.clone(), path, options, self.runtime.clone())?))
    }

    fn create_dirs(&self, path: &str, access: Access) -> io::Result<()> {
        wait(&self.runtime, self.client.mkdirs(path, access.dir_mode(), true))
    }

    fn create_dir(&self, path: &str, access: Access) -> io::Result<()> {
        wait(&self.runtime, self.client.mkdirs(path, access.dir_mode(), false))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        wait(&self.runtime, self.client.rename(from, to, true))
    }

    fn remove(&self, path: &str, recursive: bool) -> io::Result<()> {
        wait(&self.runtime, self.client.delete(path, recursive)).map(drop)
    }

    fn touch(&self, path: &str) -> io::Result<()> {
        let now = now_ms() as u64;
        wait(&self.runtime, self.client.set_times(path, now, UNCHANGED))
    }

    fn delegation_token(&self, renewer: &str) -> io::Result<Option<FsToken>> {
        Ok(wait(&self.runtime, self.client.get_delegation_tokens(renewer))?.first().map(|token| FsToken {
            identifier: token.identifier().into(),
            password: token.password().into(),
            kind: token.kind().into(),
            service: token.service().into(),
        }))
    }

    fn set_mode(&self, path: &str, mode: u32) -> io::Result<()> {
        wait(&self.runtime, self.client.set_permission(path, mode))
    }

    fn share(&self, path: &str, user: &str, is_dir: bool) -> io::Result<bool> {
        let entry = AclEntry::new("user", "access", if is_dir { "rwx" } else { "rw-" }, Some(user.to_owned()));
        match wait(&self.runtime, self.client.modify_acl_entries(path, vec![entry])) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => Ok(false),
            other => other.map(|()| true),
        }
    }
}
