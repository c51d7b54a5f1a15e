//! Where the cluster is, who we are, and how long to wait.

use std::time::Duration;

use crate::{Kerberos, Tls};

/// Start from [`Config::new`] and change the fields that differ.
#[derive(Clone, Debug)]
pub struct Config {
    /// The quorum, as `host1:2181,host2:2181`.
    pub zookeeper: String,
    /// HBase's `zookeeper.znode.parent`.
    pub znode_parent: String,
    /// Masters or region servers, each as `host:port`. If there are any, they are asked in place of ZooKeeper.
    pub bootstrap: Vec<String>,
    /// Who we claim to be. With Kerberos it is not used.
    pub user: String,
    /// `None` means simple authentication.
    pub kerberos: Option<Kerberos>,
    /// `None` means that only Kerberos protects the connections, if anything does.
    pub tls: Option<Tls>,
    /// For resolving a name, for connecting, and for logging in. It also bounds retries until some HBase server has
    /// answered, so that a wrong address fails in seconds.
    pub connect_timeout: Duration,
    /// For the reply to one ordinary call.
    pub call_timeout: Duration,
    /// How long an operation goes on retrying while it makes no progress.
    pub retry_timeout: Duration,
    /// The same while it is a quota that refuses.
    pub quota_timeout: Duration,
    /// For the reply to a bulk load, during which the server flushes the region.
    pub bulk_load_timeout: Duration,
    /// For the master to finish creating a namespace, table or snapshot.
    pub procedure_timeout: Duration,
}

impl Config {
    pub fn new(zookeeper: impl Into<String>, user: impl Into<String>) -> Config {
        Config {
            zookeeper: zookeeper.into(),
            znode_parent: "/hbase".into(),
            bootstrap: Vec::new(),
            user: user.into(),
            kerberos: None,
            tls: None,
            connect_timeout: Duration::from_secs(8),
            call_timeout: Duration::from_secs(60),
            retry_timeout: Duration::from_secs(120),
            quota_timeout: Duration::from_secs(600),
            bulk_load_timeout: Duration::from_secs(600),
            procedure_timeout: Duration::from_secs(600),
        }
    }
}
