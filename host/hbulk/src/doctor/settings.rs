//! The settings that a diagnosis shows. Site files also hold other programs' secrets, so only known names are shown.

use hbulk_base::without_login;
use hbulk_fs::Site;

/// Each also stands for the names that go on from it with a dot.
const SHOWN: [&str; 33] = [
    "dfs.blocksize",
    "dfs.client.failover.proxy.provider",
    "dfs.client.use.datanode.hostname",
    "dfs.data.transfer.protection",
    "dfs.encrypt.data.transfer",
    "dfs.ha.namenodes",
    "dfs.namenode.kerberos.principal",
    "dfs.namenode.rpc-address",
    "dfs.permissions.enabled",
    "dfs.replication",
    "fs.defaultFS",
    "fs.permissions.umask-mode",
    "fs.viewfs.mounttable",
    "hadoop.rpc.protection",
    "hadoop.security.authentication",
    "hadoop.security.key.provider.path",
    "hbase.client.bootstrap.servers",
    "hbase.client.netty.tls",
    "hbase.client.registry.impl",
    "hbase.client.zookeeper.property.clientPort",
    "hbase.client.zookeeper.quorum",
    "hbase.data.umask",
    "hbase.io.compress.zstd.codec",
    "hbase.master.kerberos.principal",
    "hbase.masters",
    "hbase.regionserver.kerberos.principal",
    "hbase.replication.bulkload.enabled",
    "hbase.rootdir",
    "hbase.rpc.protection",
    "hbase.security.authentication",
    "hbase.zookeeper.property.clientPort",
    "hbase.zookeeper.quorum",
    "zookeeper.znode.parent",
];
/// Of these, only the places and the types of the stores are shown. The others are said to be set.
const TLS: &str = "hbase.rpc.tls.";

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SiteSetting {
    pub name: String,
    /// `None` if it may be secret.
    pub value: Option<String>,
    pub file: String,
}

pub(super) fn of_interest(site: &Site) -> Vec<SiteSetting> {
    let setting = |name: &str| {
        let follows =
            |known: &&str| name.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let is_shown = match name.strip_prefix(TLS) {
            Some(rest) => rest.ends_with(".location") || rest.ends_with(".type"),
            None if SHOWN.iter().any(follows) => true,
            None => return None,
        };
        let value = without_login(&site.get(name)?);
        let file = site.file_of(name)?.display().to_string();
        Some(SiteSetting { name: name.into(), value: is_shown.then_some(value), file })
    };
    site.names().filter_map(setting).collect()
}
