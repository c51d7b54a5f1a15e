//! `hbulk serve`: sandboxed imports for many tenants.
//!
//! The service itself never parses a job, compiles a mapper or talks to the cluster. `api` records what tenants ask for
//! in the `store`, `queue` picks what runs next, and each `task` is a child process under the tenant's limits.

mod api;
mod config;
mod confine;
mod error;
mod files;
mod listen;
mod queue;
mod stamp;
mod store;
mod sync;
mod task;
mod tenant;
mod terms;

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
pub use config::Config;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
pub use store::{Store, Token};
pub use task::run_as_child;
pub use tenant::Tenant;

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

    sweep(&config.data, &store).context("cannot tidy the data directory")?;
    let interrupted = store.requeue_running()?;
    let config = Arc::new(config);
    let store = Arc::new(store);
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let listener = listen::Listener::bind(&config).await?;
        tracing::info!(url = listener.url()?, interrupted, "listening");
        let queue = queue::Queue::start(config.clone(), store.clone())?;
        listener.run(api::router(config, store, queue)).await
    });
    runtime.shutdown_background();
    served
}

/// Removes what the database does not name.
fn sweep(data: &Path, store: &Store) -> error::Result<()> {
    for tenant in store.tenants()? {
        let names = store.file_names(&tenant)?;
        files::TenantFiles::of(data, &tenant).keep_only(&names)?;
    }
    Ok(())
}
