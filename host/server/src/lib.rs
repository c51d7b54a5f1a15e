//! `hbulk serve`: sandboxed imports for many tenants.
//!
//! The service itself never parses a job, compiles a mapper or talks to the cluster. `api` records what tenants ask for
//! in the `store`, `queue` picks what runs next, and each `task` is a child process under the tenant's limits.

mod api;
mod confine;
mod error;
mod files;
mod listen;
mod queue;
mod store;
mod task;

use std::ffi::OsString;
use std::net::SocketAddr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
pub use store::{Store, Tenant, Token};
pub use task::run_as_child;

pub struct Config {
    pub data: PathBuf,
    pub listen: SocketAddr,
    /// The PEM files of the certificate chain and of its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// How many imports run at once, and the threads of each.
    pub workers: NonZeroUsize,
    pub threads: NonZeroUsize,
    /// Requests a second, for each tenant.
    pub rate: NonZeroU32,
    pub environment: hbulk::Environment,
    /// The program and arguments that call [`run_as_child`].
    pub child_command: Vec<OsString>,
}

struct Service {
    config: Config,
    store: Store,
    queue: queue::Queue,
    gate: api::Gate,
}

/// Runs until SIGINT or SIGTERM. It then just ends, as a restart goes on from any point.
pub fn serve(mut config: Config) -> anyhow::Result<()> {
    let environment = &config.environment;
    let names_a_cluster =
        environment.hbase_conf_dir.is_some() || environment.zookeeper.is_some() || !environment.bootstrap.is_empty();
    anyhow::ensure!(names_a_cluster, "no cluster is named: set HBASE_CONF_DIR, or pass --zookeeper HOST:PORT");
    let store = Store::open(&config.data)?;
    config.data = config.data.canonicalize()?;
    let _alone = files::lock(&config.data)?;
    let descriptors = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: descriptors, maximum: descriptors });

    files::sweep(&config.data, &store).context("cannot tidy the data directory")?;
    let interrupted = store.requeue_running()?;
    let (queue, gate) = (queue::Queue::default(), api::Gate::new(&config));
    let service = Arc::new(Service { config, store, queue, gate });
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let listener = listen::Listener::bind(&service.config).await?;
        tracing::info!(url = listener.url()?, interrupted, "listening");
        queue::start(service.clone())?;
        listener.run(api::router(service)).await
    });
    runtime.shutdown_background();
    served
}

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// It tells nothing about how many others there are.
fn random_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
