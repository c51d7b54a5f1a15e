//! A file on its way to HDFS.

use std::future::poll_fn;
use std::io::{self, Write};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::Bytes;
use hbulk_base::Result;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, HdfsError, WriteOptions};

use super::to_io;
use crate::runtime::{Runtime, in_time};
use crate::system::{Closing, Sink};

const WRITE_BYTES: usize = 256 << 10;
/// More than hdfs-native queues before it learns that a DataNode has refused.
const KEPT_WRITES: usize = 32;
const DATA_NODE_PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct HdfsSink {
    upload: Upload,
    buffer: Vec<u8>,
    runtime: Arc<Runtime>,
}

/// The NameNode offers a dead DataNode for ten more minutes, and hdfs-native cannot ask for others. A file that is
/// created again gets new ones.
struct Upload {
    client: Client,
    path: String,
    options: WriteOptions,
    file: FileWriter,
    /// All that was written, as long as that is little.
    kept: Option<Vec<Bytes>>,
}

impl HdfsSink {
    pub(crate) fn create(client: Client, path: &str, options: WriteOptions, runtime: Arc<Runtime>) -> io::Result<Self> {
        let file = runtime.wait(async { client.create(path, &options).await.map_err(to_io) })?;
        let upload =
            Upload { client, path: path.into(), options: options.overwrite(true), file, kept: Some(Vec::new()) };
        Ok(HdfsSink { upload, buffer: Vec::new(), runtime })
    }
}

impl Upload {
    async fn send(&mut self, bytes: Bytes, is_last: bool) -> io::Result<()> {
        self.kept = self.kept.take().filter(|kept| kept.len() < KEPT_WRITES);
        self.kept.iter_mut().for_each(|kept| kept.push(bytes.clone()));
        let start = Instant::now();
        let mut pause = Duration::from_millis(20);
        let mut outcome = write_all(&mut self.file, &[bytes], is_last).await;
        while let Err(error @ (HdfsError::IOError(_) | HdfsError::DataTransferError(_))) = outcome {
            let Some(kept) = self.kept.as_ref().filter(|_| start.elapsed() < DATA_NODE_PATIENCE) else {
                let advice = "if a DataNode has died, HDFS stops offering it within 11 minutes";
                return Err(io::Error::other(format!("{error}; {advice}")));
            };
            tracing::debug!("creating {} again, after: {error}", self.path);
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(2));
            self.file = self.client.create(&self.path, &self.options).await.map_err(to_io)?;
            outcome = write_all(&mut self.file, kept, is_last).await;
        }
        outcome.map_err(to_io)
    }
}

async fn write_all(file: &mut FileWriter, pieces: &[Bytes], then_close: bool) -> Result<(), HdfsError> {
    for piece in pieces {
        file.write_bytes(piece.clone()).await?;
    }
    if then_close { unhurried(file.close()).await } else { Ok(()) }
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
        self.runtime.wait(self.upload.send(std::mem::take(&mut self.buffer).into(), false))
    }
}

impl Sink for HdfsSink {
    fn finish(self: Box<Self>) -> io::Result<Closing> {
        let HdfsSink { mut upload, buffer, runtime } = *self;
        let closing = runtime.handle().spawn(async move { in_time(upload.send(buffer.into(), true)).await });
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
