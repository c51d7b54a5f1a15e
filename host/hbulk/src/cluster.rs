//! The HBase that an [`Environment`] names.

use hbulk_base::{Error, Result, Setting};
use hbulk_fs::{Site, Storage, split_scheme};
use hbulk_hbase::{Client, Config, Kerberos, TableDescriptor, TableName};
use hbulk_load::StagingPlace;
use hbulk_table::{Layout, enabled_table, layout_of};

use crate::environment::Environment;
use crate::tls::tls;

pub(crate) struct Cluster {
    pub(crate) client: Client,
    pub(crate) site: Site,
    pub(crate) has_kerberos: bool,
}

/// A table that is there.
pub(crate) struct Existing {
    pub(crate) descriptor: TableDescriptor,
    pub(crate) layout: Layout,
}

impl Cluster {
    pub(crate) fn connect(environment: &Environment) -> Result<Cluster> {
        if !environment.names_a_cluster() {
            return Err(Error::job("no cluster is named")
                .help("set HBASE_CONF_DIR to the directory of hbase-site.xml")
                .advise("or pass {}", Setting::Zookeeper.to("HOST:PORT")));
        }
        let mut site = environment.site()?;
        let user = environment.user_name()?;
        let configured = config(None, &site, &user);
        let mut config = config(environment.zookeeper.as_deref(), &site, &user);
        if (&config.zookeeper, &config.znode_parent) != (&configured.zookeeper, &configured.znode_parent) {
            // The files describe some other cluster.
            site.forget("hbase.rootdir");
        }
        config.bootstrap = if environment.names_servers() { environment.bootstrap.clone() } else { bootstrap(&site) };
        config.kerberos = kerberos(&site)?;
        config.tls = tls(&site)?;
        Ok(Cluster { has_kerberos: config.kerberos.is_some(), client: Client::connect(config)?, site })
    }

    /// `None` if there is no such table. A disabled one is an error.
    pub(crate) fn find(&self, table: &TableName) -> Result<Option<Existing>> {
        let Some(descriptor) = enabled_table(&self.client, table)? else { return Ok(None) };
        Ok(Some(Existing { layout: layout_of(&self.client, &descriptor)?, descriptor }))
    }

    /// `chosen` is a URI, or a path on HBase's file system.
    pub(crate) fn staging_place(
        &self,
        storage: &Storage,
        chosen: Option<&str>,
        existing: Option<&TableName>,
    ) -> Result<StagingPlace> {
        let hbase_root = storage.locate(&self.root_dir(existing)?)?;
        let chosen = match chosen {
            Some(dir) if split_scheme(dir).is_some() => Some(storage.locate(dir)?),
            other => other.map(|dir| hbase_root.with_path(dir)),
        };
        let has_permissions = self.site.get("dfs.permissions.enabled").as_deref() != Some("false");
        Ok(StagingPlace { hbase_root, chosen, user: self.client.user().into(), has_permissions })
    }

    /// The URI of `hbase.rootdir`. An `existing` table lets the servers be asked with fewer rights.
    fn root_dir(&self, existing: Option<&TableName>) -> Result<String> {
        match (self.site.get("hbase.rootdir").filter(|dir| dir.contains("://") && !dir.contains("${")), existing) {
            (Some(dir), _) => Ok(dir),
            (None, Some(table)) => Ok(self.client.root_dir_of(table)?),
            (None, None) => Ok(self.client.root_dir()?),
        }
    }
}

/// The servers to ask in place of ZooKeeper, if the site's registry is one of those that use them.
fn bootstrap(site: &Site) -> Vec<String> {
    let registry = site.get("hbase.client.registry.impl").unwrap_or_default();
    let is_chosen = registry.ends_with("RpcConnectionRegistry")
        || registry.ends_with("MasterRegistry")
        || site.get("hbase.zookeeper.quorum").is_none();
    if !is_chosen {
        return Vec::new();
    }
    let servers = site.get("hbase.client.bootstrap.servers").or_else(|| site.get("hbase.masters"));
    let port = site.get("hbase.master.port").unwrap_or_else(|| "16000".into());
    servers.iter().flat_map(|servers| servers.split(',')).map(|host| with_port(host, &port)).collect()
}

fn kerberos(site: &Site) -> Result<Option<Kerberos>> {
    if !site.get("hbase.security.authentication").is_some_and(|method| method.eq_ignore_ascii_case("kerberos")) {
        return Ok(None);
    }
    let named = site.get("hbase.rpc.protection").unwrap_or_default();
    let protection =
        named.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::parse).collect::<Result<_, _>>();
    Ok(Some(Kerberos {
        master_principal: site.get("hbase.master.kerberos.principal"),
        region_principal: site.get("hbase.regionserver.kerberos.principal"),
        keeps_host_names: site.flag("hbase.unsafe.client.kerberos.hostname.disable.reversedns", false),
        protection: protection.map_err(|error| Error::job(format!("hbase.rpc.protection: {error}")))?,
    }))
}

fn with_port(host: &str, port: &str) -> String {
    let host = host.trim();
    if host.contains(':') && !host.ends_with(']') { host.into() } else { format!("{host}:{port}") }
}

fn config(given: Option<&str>, site: &Site, user: &str) -> Config {
    let setting = |name, default: &str| site.get(name).unwrap_or_else(|| default.into());
    let quorum = given.map_or_else(|| setting("hbase.zookeeper.quorum", "localhost"), String::from);
    let (hosts, parent) = quorum.split_at(quorum.find('/').unwrap_or(quorum.len()));
    let port = setting("hbase.zookeeper.property.clientPort", "2181");
    let mut config =
        Config::new(hosts.split(',').map(|host| with_port(host, &port)).collect::<Vec<_>>().join(","), user);
    config.znode_parent = if parent.is_empty() { setting("zookeeper.znode.parent", "/hbase") } else { parent.into() };
    config
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quorum_gets_the_default_port_and_may_name_the_parent_node() {
        let config = config(Some("zk1, zk2:2182,[::1]/hbase-secure"), &Site::default(), "etl");
        assert_eq!((&*config.zookeeper, &*config.znode_parent), ("zk1:2181,zk2:2182,[::1]:2181", "/hbase-secure"));
    }
}
