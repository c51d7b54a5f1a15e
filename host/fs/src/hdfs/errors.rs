//! What hdfs-native's errors mean, and trying again after those that pass.

use std::io;
use std::time::{Duration, Instant};

use hdfs_native::HdfsError;

/// Less than the deadline of a wait, so that the error tells the cause.
const NAME_NODE_PATIENCE: Duration = Duration::from_secs(150);
/// A NameNode throws these while it takes over, starts or is behind.
const NOT_NOW: [&str; 3] = [".RetriableException", ".StandbyException", ".NotReplicatedYetException"];

/// Whether the call may succeed later. It may also have been done, if the connection broke.
pub(super) fn may_pass(error: &HdfsError) -> bool {
    match error {
        HdfsError::IOError(_) | HdfsError::DataTransferError(_) => true,
        HdfsError::RPCError(class, _) | HdfsError::FatalRPCError(class, _) => {
            NOT_NOW.iter().any(|name| class.ends_with(name))
        }
        _ => false,
    }
}

/// Java's messages come with their stack traces, of which only the first line helps.
pub(super) fn to_io(error: HdfsError) -> io::Error {
    let kind = match &error {
        HdfsError::FileNotFound(_) => io::ErrorKind::NotFound,
        HdfsError::AlreadyExists(_) => io::ErrorKind::AlreadyExists,
        HdfsError::PermissionDenied(_) => io::ErrorKind::PermissionDenied,
        HdfsError::RPCError(class, _) if class.ends_with(".AclException") => io::ErrorKind::Unsupported,
        _ => io::ErrorKind::Other,
    };
    let text = match error {
        HdfsError::RPCError(_, message) | HdfsError::PermissionDenied(message) => message,
        HdfsError::DataTransferError(message) if message.starts_with("All DataNodes failed") => {
            "no DataNode gives one of its blocks; check the file with hdfs fsck".into()
        }
        HdfsError::OperationFailed(message) if message.contains("KMS") => without_queries(&message),
        other => other.to_string(),
    };
    io::Error::new(kind, text.lines().next().unwrap_or_default())
}

/// The query of a request to the KMS holds a token.
fn without_queries(message: &str) -> String {
    let words = message.split(' ').map(|word| match word.split_once('?') {
        Some((url, query)) if url.contains("://") => [url, if query.ends_with(')') { ")" } else { "" }].concat(),
        _ => word.into(),
    });
    words.collect::<Vec<_>>().join(" ")
}

/// The pauses between the attempts of one operation.
pub(super) struct Patience {
    end: Instant,
    pause: Duration,
}

impl Patience {
    pub(super) fn of(time: Duration) -> Patience {
        Patience { end: Instant::now() + time, pause: Duration::from_millis(10) }
    }

    /// False if the time is up.
    pub(super) async fn wait(&mut self) -> bool {
        if Instant::now() >= self.end {
            return false;
        }
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 6 / 5).min(Duration::from_secs(2));
        true
    }
}

/// Repeats a call to the NameNode, which is told whether it is a repeat. hdfs-native repeats none that changes anything
/// and may have arrived, and none that the NameNode asks to be repeated.
pub(super) async fn persist<T, F>(mut call: impl FnMut(bool) -> F) -> Result<T, HdfsError>
where
    F: Future<Output = Result<T, HdfsError>>,
{
    let mut patience = Patience::of(NAME_NODE_PATIENCE);
    let mut is_repeat = false;
    loop {
        let error = match call(is_repeat).await {
            Err(error) if may_pass(&error) => error,
            outcome => return outcome,
        };
        if !patience.wait().await {
            return Err(error);
        }
        tracing::debug!("asking the NameNode again, after: {}", to_io(error));
        is_repeat = true;
    }
}
