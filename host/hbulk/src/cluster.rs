//! The HBase that an [`Environment`] names.

use hbulk_hbase::{Client, Config, Kerberos, TableDescriptor, TableName};

use crate::environment::Site;
use crate::table::{Family, Layout};
use crate::{Environment, Error, Monitor, Result, Stage};

pub(crate) struct Cluster {
    pub(crate) client: Client,
    pub(crate) site: Site,
    pub(crate) has_kerberos: bool,
}

impl Cluster {
    pub(crate) fn connect(environment: &Environment) -> Result<Cluster> {
        if !environment.names_a_cluster() {
            return Err(Error::job("no cluster is named")
                .help("set HBASE_CONF_DIR to the directory of hbase-site.xml, or pass --zookeeper HOST:PORT"));
        }
        let (mut site, user) = (environment.site()?, environment.user_name()?);
        let configured = config(None, &site, &user);
        let mut config = config(environment.zookeeper.as_deref(), &site, &user);
        if (&config.zookeeper, &config.znode_parent) != (&configured.zookeeper, &configured.znode_parent) {
            // The files describe some other cluster.
            site.forget("hbase.rootdir");
        }
        config.bootstrap = if environment.names_servers() { environment.bootstrap.clone() } else { bootstrap(&site) };
        config.kerberos = kerberos(&site)?;
        Ok(Cluster { has_kerberos: config.kerberos.is_some(), client: Client::connect(config)?, site })
    }

    /// `None` if there is no such table. A disabled one is an error.
    pub(crate) fn describe(&self, table: &TableName) -> Result<Option<TableDescriptor>> {
        let Some(found) = self.client.describe(table)? else { return Ok(None) };
        match self.client.is_enabled(table) {
            Ok(true) => Ok(Some(found)),
            Ok(false) => Err(hbulk_hbase::Error::TableDisabled(table.clone()).into()),
            // Someone is only just creating it, or dropping it.
            Err(hbulk_hbase::Error::TableNotFound(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub(crate) fn existing(&self, table: &TableName) -> Result<TableDescriptor> {
        self.describe(table)?.ok_or_else(|| hbulk_hbase::Error::TableNotFound(table.clone()).into())
    }

    pub(crate) fn layout(&self, table: &TableDescriptor) -> Result<Layout> {
        let mut families = table.families.iter().map(Family::from_descriptor).collect::<Result<Vec<_>>>()?;
        families.sort_by(|a, b| a.name.cmp(&b.name));
        let splits = self.client.regions(&table.name)?.into_iter().skip(1).map(|region| region.start).collect();
        Ok(Layout { name: table.name.to_string(), families, splits })
    }

    /// Gives the table as it is then, since someone else may just have made it.
    pub(crate) fn create(&self, layout: &Layout, monitor: &Monitor) -> Result<TableDescriptor> {
        let wanted = layout.descriptor()?;
        let created = monitor.stage(Stage::Create, 0, || Ok(self.client.create_table(&wanted, &layout.splits)?))?;
        monitor.update(|report| report.table_created = created);
        self.existing(&wanted.name)
    }

    /// Gives its name.
    pub(crate) fn snapshot(&self, table: &TableName, monitor: &Monitor) -> Result<String> {
        let name = format!(
            "hbulk-{}-{}",
            table.to_string().replace(':', "-"),
            jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ")
        );
        tracing::debug!("step: snapshot");
        monitor.stage(Stage::Snapshot, 0, || Ok(self.client.snapshot(table, &name)?))?;
        monitor.update(|report| report.snapshot = Some(name.clone()));
        Ok(name)
    }

    /// The URI of `hbase.rootdir`. An `existing` table lets the servers be asked with fewer rights.
    pub(crate) fn root_dir(&self, existing: Option<&TableName>) -> Result<String> {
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
    let servers =
        site.get("hbase.client.bootstrap.servers").or_else(|| site.get("hbase.masters")).filter(|_| is_chosen);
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
