//! A file that is read from HDFS.
//!
//! hdfs-native keeps to the places that a file's blocks had when it was opened, and never goes back to a DataNode that
//! has failed. Blocks move, DataNodes restart and their tokens expire, so after a failure the file is opened again.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use hbulk_base::lock;
use hdfs_native::file::FileReader;
use hdfs_native::{Client, HdfsError};

use super::errors::{Patience, may_pass, persist, to_io};
use crate::runtime::Runtime;
use crate::stream::{Fetching, Packets, StreamSource};
use crate::system::Readable;

/// Enough for a DataNode to restart.
const BLOCK_PATIENCE: Duration = Duration::from_secs(45);

struct Opened {
    client: Client,
    path: String,
    file: Mutex<FileReader>,
}

pub(super) fn source(client: Client, path: &str, file: FileReader, runtime: Arc<Runtime>) -> Box<dyn Readable> {
    let len = file.file_length() as u64;
    let opened = Arc::new(Opened { client, path: path.into(), file: Mutex::new(file) });
    StreamSource::boxed(len, Fetching::Ahead, runtime, move |range| {
        stream::once(opened.clone().request(range)).try_flatten().boxed()
    })
}

impl Opened {
    /// Returns once a packet has come. After a later failure, the caller asks for the rest.
    async fn request(self: Arc<Self>, range: Range<u64>) -> io::Result<Packets> {
        let mut patience = Patience::of(BLOCK_PATIENCE);
        loop {
            let mut packets = self.packets(&range);
            let error = match packets.next().await {
                Some(Err(error)) if may_pass(&error) => to_io(error),
                first => return Ok(stream::iter(first).chain(packets).map_err(to_io).boxed()),
            };
            if !patience.wait().await {
                return Err(error);
            }
            tracing::debug!("looking for the blocks of {} again, after: {error}", self.path);
            self.open_again().await?;
        }
    }

    fn packets(&self, range: &Range<u64>) -> BoxStream<'static, Result<Bytes, HdfsError>> {
        lock(&self.file).read_range_stream(range.start as usize, (range.end - range.start) as usize).boxed()
    }

    async fn open_again(&self) -> io::Result<()> {
        let again = persist(|_| self.client.read(&self.path)).await.map_err(to_io)?;
        let mut file = lock(&self.file);
        if again.file_length() != file.file_length() {
            return Err(io::Error::other("it changed while it was read"));
        }
        *file = again;
        Ok(())
    }
}
