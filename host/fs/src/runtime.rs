//! Runs the asynchronous clients for callers that block.

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use tokio::runtime::{Builder, Handle};

const DEADLINE: Duration = Duration::from_secs(180);

/// Unlike tokio's own, it may be used and dropped by a thread that is inside another runtime.
pub(crate) struct Runtime {
    handle: Handle,
    /// It is taken on drop.
    owned: Option<tokio::runtime::Runtime>,
}

impl Runtime {
    pub(crate) fn start() -> io::Result<Arc<Runtime>> {
        // The HTTP clients need one. It fails only if the embedding program has chosen a provider already.
        #[allow(deprecated, reason = "the other provider needs far more of a C toolchain, and minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = Builder::new_multi_thread().thread_name("hbulk-io").enable_all().build()?;
        Ok(Arc::new(Runtime { handle: runtime.handle().clone(), owned: Some(runtime) }))
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }

    pub(crate) fn block_on<T: Send>(&self, call: impl Future<Output = T> + Send) -> T {
        if Handle::try_current().is_err() {
            return self.handle.block_on(call);
        }
        let waited = thread::scope(|scope| scope.spawn(|| self.handle.block_on(call)).join());
        waited.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub(crate) fn wait<T: Send>(&self, call: impl Future<Output = io::Result<T>> + Send) -> io::Result<T> {
        self.block_on(in_time(call))
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.owned.take()
            && Handle::try_current().is_ok()
        {
            runtime.shutdown_background();
        }
    }
}

pub(crate) async fn in_time<T>(call: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let late = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {DEADLINE:?}"));
    tokio::time::timeout(DEADLINE, call).await.map_err(late)?
}
