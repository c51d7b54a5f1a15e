//! Where the cluster is and who we are. The library reads the process's environment only when asked to.

use std::env;
use std::path::PathBuf;

use hbulk_base::{Error, Result, Setting};
use hbulk_fs::{AwsVariables, Settings, Site};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Environment {
    /// Holds `hbase-site.xml`.
    pub hbase_conf_dir: Option<PathBuf>,
    /// Holds `core-site.xml` and `hdfs-site.xml`.
    pub hadoop_conf_dir: Option<PathBuf>,
    /// `HOST:PORT[,HOST:PORT...][/parent]`. It overrides `hbase-site.xml`.
    pub zookeeper: Option<String>,
    /// `HOST:PORT` of masters or region servers, to ask in place of ZooKeeper. They override `hbase-site.xml`.
    pub bootstrap: Vec<String>,
    /// Without Kerberos. By default, the name of the process's user.
    pub user: Option<String>,
    /// Holds compiled mappers. Without it, each run compiles its mapper.
    pub cache_dir: Option<PathBuf>,
    pub aws: AwsVariables,
}

impl Environment {
    /// Reads the variables that Hadoop's and HBase's own commands read.
    pub fn from_process() -> Environment {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache_home = path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
        let variables =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Environment {
            aws: AwsVariables(variables.filter(|(name, _)| name.starts_with("AWS_")).collect()),
            hbase_conf_dir: path("HBASE_CONF_DIR").or_else(|| Some(path("HBASE_HOME")?.join("conf"))),
            hadoop_conf_dir: path("HADOOP_CONF_DIR").or_else(|| Some(path("HADOOP_HOME")?.join("etc/hadoop"))),
            zookeeper: None,
            bootstrap: Vec::new(),
            user: env::var("HADOOP_USER_NAME").ok().filter(|user| !user.is_empty()),
            cache_dir: cache_home.map(|home| home.join("hbulk/mappers")),
        }
    }

    pub(crate) fn names_a_cluster(&self) -> bool {
        self.names_servers() || self.hbase_conf_dir.is_some()
    }

    pub(crate) fn names_servers(&self) -> bool {
        self.zookeeper.is_some() || !self.bootstrap.is_empty()
    }

    pub(crate) fn user_name(&self) -> Result<String> {
        self.user.clone().map_or_else(whoami::username, Ok).map_err(|error| {
            Error::job(format!("cannot tell which user this is: {error}")).help("set HADOOP_USER_NAME")
        })
    }

    /// HBase's own scripts find Hadoop's files in HBase's directory too.
    pub(crate) fn for_storage(&self) -> Settings {
        let conf_dir = self.hadoop_conf_dir.clone().or_else(|| self.hbase_conf_dir.clone());
        Settings { conf_dir, user: self.user.clone(), aws: self.aws.clone() }
    }

    /// HBase's settings on top of Hadoop's.
    pub(crate) fn site(&self) -> Result<Site> {
        let mut site = self.for_storage().site()?;
        if let Some(dir) = &self.hbase_conf_dir
            && !site.read(&dir.join("hbase-site.xml"))?
            && !self.names_servers()
        {
            return Err(Error::job(format!("{} holds no hbase-site.xml", dir.display()))
                .help("set HBASE_CONF_DIR to HBase's configuration directory")
                .advise("or pass {}", Setting::Zookeeper.to("HOST:PORT")));
        }
        Ok(site)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn hbase_settings_override_and_refer_to_hadoops() {
        let dir = tempfile::tempdir().unwrap();
        let write = |file, properties: &[(&str, &str)]| {
            let body =
                properties.iter().map(|(k, v)| format!("<property><name>{k}</name><value>{v}</value></property>"));
            fs::write(dir.path().join(file), format!("<configuration>{}</configuration>", body.collect::<String>()))
                .unwrap();
        };
        write("core-site.xml", &[("fs.defaultFS", "hdfs://nn"), ("a", "1"), ("loop", "${loop}")]);
        write("hbase-site.xml", &[("hbase.rootdir", "\n ${fs.defaultFS}/hbase "), ("a", "2")]);
        let site = Environment { hbase_conf_dir: Some(dir.path().into()), ..Environment::default() }.site().unwrap();
        assert_eq!(site.get("hbase.rootdir").unwrap(), "hdfs://nn/hbase");
        assert_eq!(site.get("a").unwrap(), "2");
        assert_eq!(site.get("loop").unwrap(), "${loop}");
    }
}
