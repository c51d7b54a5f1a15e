//! A file on its way to HDFS.

use std::future::poll_fn;
use std::io::{self, Write};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use hbulk_base::Result;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, WriteOptions};

use super::errors::{Patience, may_pass, persist, to_io};
use super::placement::Placement;
use crate::runtime::{Runtime, in_time};
use crate::system::{Closing, PASSING, Sink};

const WRITE_BYTES: usize = 256 << 10;
/// More than hdfs-native queues before it learns that a DataNode has refused.
const KEPT_BYTES: u64 = 8 << 20;
const DATA_NODE_PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct HdfsSink {
    upload: Upload,
    buffer: Vec<u8>,
    runtime: Arc<Runtime>,
}

/// After a passing fault the file is created again, if all its bytes are still here.
struct Upload {
    client: Client,
    placement: Arc<Placement>,
    path: String,
    usual: WriteOptions,
    file: FileWriter,
    /// If the file has fewer than usual.
    replicas: Option<u32>,
    bytes: u64,
    /// All that was written, as long as that is little.
    kept: Option<Vec<Bytes>>,
}

impl HdfsSink {
    pub(super) fn create(
        client: Client,
        placement: Arc<Placement>,
        path: &str,
        usual: WriteOptions,
        runtime: Arc<Runtime>,
    ) -> io::Result<Self> {
        let options = placement.for_new_file(&usual);
        // The answer to an earlier attempt may have been lost.
        let create = persist(|is_repeat| client.create(path, options.clone().overwrite(is_repeat)));
        let file = runtime.wait(async { create.await.map_err(to_io) })?;
        let replicas = options.replication;
        let upload =
            Upload { client, placement, path: path.into(), usual, file, replicas, bytes: 0, kept: Some(Vec::new()) };
        Ok(HdfsSink { upload, buffer: Vec::new(), runtime })
    }
}

impl Upload {
    /// A fault that writing the whole file again may outlast is of the kind [`PASSING`].
    async fn send(&mut self, bytes: Bytes, is_last: bool) -> io::Result<()> {
        let outcome = in_time(self.send_or_start_over(bytes, is_last)).await;
        match outcome {
            Err(error) if matches!(error.kind(), PASSING | io::ErrorKind::TimedOut) => {
                self.placement.note_failure();
                match self.placement.has_stored() {
                    true => Err(io::Error::new(PASSING, error)),
                    false => Err(io::Error::other(format!("{error}; check that this machine can reach the DataNodes"))),
                }
            }
            outcome => outcome,
        }
    }

    async fn send_or_start_over(&mut self, bytes: Bytes, is_last: bool) -> io::Result<()> {
        self.bytes += bytes.len() as u64;
        if self.bytes > KEPT_BYTES {
            self.kept = None;
            self.placement.note_stored(self.bytes);
        }
        if let Some(kept) = &mut self.kept {
            kept.push(bytes.clone());
        }
        let mut patience = Patience::of(DATA_NODE_PATIENCE);
        let mut streak = 0;
        let mut outcome = write_all(&mut self.file, &[bytes], is_last).await;
        while let Err(error) = outcome {
            if !may_pass_in_writing(&error) {
                return Err(to_io(error));
            }
            self.placement.note_failure();
            let is_of_data_node = matches!(error, HdfsError::IOError(_) | HdfsError::DataTransferError(_));
            let error = io::Error::new(PASSING, to_io(error));
            let Some(kept) = self.kept.clone() else { return Err(error) };
            if !patience.wait().await {
                return Err(error);
            }
            tracing::debug!("creating {} again, after: {error}", self.path);
            streak = if is_of_data_node { streak + 1 } else { 0 };
            if self.create_again(streak).await.map_err(to_io)? {
                streak = 0;
            }
            outcome = write_all(&mut self.file, &kept, is_last).await;
        }
        if is_last { self.settle().await.map_err(to_io) } else { Ok(()) }
    }

    /// `streak` counts the failures of DataNodes in a row. Returns whether the file now has another number of replicas.
    async fn create_again(&mut self, streak: u32) -> Result<bool, HdfsError> {
        let status = persist(|_| self.client.get_file_info(&self.path)).await?;
        self.placement.note_streak(streak, status.replication.unwrap_or(1));
        let options = self.placement.for_new_file(&self.usual).overwrite(true);
        self.file = persist(|_| self.client.create(&self.path, &options)).await?;
        Ok(std::mem::replace(&mut self.replicas, options.replication) != options.replication)
    }

    async fn settle(&mut self) -> Result<(), HdfsError> {
        self.placement.note_stored(self.bytes);
        if let Some(usual) = self.replicas.and(self.placement.usual_replicas()) {
            persist(|_| self.client.set_replication(&self.path, usual)).await?;
        }
        Ok(())
    }
}

/// A NameNode that has just taken over may not have heard of the last block, or of any DataNode.
fn may_pass_in_writing(error: &HdfsError) -> bool {
    match error {
        HdfsError::OperationFailed(message) => message.contains("complete file in time"),
        HdfsError::RPCError(_, message) if message.contains("minReplication") => true,
        other => may_pass(other),
    }
}

/// hdfs-native can panic while it mends a pipeline that has lost several DataNodes.
async fn write_all(file: &mut FileWriter, pieces: &[Bytes], then_close: bool) -> Result<(), HdfsError> {
    let write = async {
        for piece in pieces {
            file.write_bytes(piece.clone()).await?;
        }
        if then_close { unhurried(file.close()).await } else { Ok(()) }
    };
    let broken = |_| Err(HdfsError::DataTransferError("its pipeline could not be mended".into()));
    AssertUnwindSafe(write).catch_unwind().await.unwrap_or_else(broken)
}

impl Write for HdfsSink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == WRITE_BYTES {
            self.flush()?;
        }
        let len = bytes.len().min(WRITE_BYTES - self.buffer.len());
        self.buffer.reserve_exact(WRITE_BYTES - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..len]);
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.runtime.block_on(self.upload.send(std::mem::take(&mut self.buffer).into(), false))
    }
}

impl Sink for HdfsSink {
    fn finish(self: Box<Self>) -> io::Result<Closing> {
        let HdfsSink { mut upload, buffer, runtime } = *self;
        let closing = runtime.handle().spawn(async move { upload.send(buffer.into(), true).await });
        Ok(Box::new(move || runtime.block_on(closing)?))
    }
}

/// Pauses a little before each further step of `close`.
///
/// It asks the NameNode to complete the file as soon as the last block is acknowledged, which mostly beats the
/// DataNode's report of that block, and then it sleeps 500 ms before it asks again.
async fn unhurried<T>(close: impl Future<Output = T>) -> T {
    const PAUSE: Duration = Duration::from_millis(15);
    let mut close = pin!(close);
    loop {
        let mut woken = false;
        let step = poll_fn(|context| match std::mem::replace(&mut woken, true) {
            false => close.as_mut().poll(context).map(Some),
            true => Poll::Ready(None),
        });
        match step.await {
            Some(closed) => return closed,
            None => tokio::time::sleep(PAUSE).await,
        }
    }
}
