//! Configuration directories that differ from a cluster's own.

use std::fs;

use hbulk_test_support::Cluster;

use crate::support::Workdir;

pub const XINCLUDE: &str = r#"xmlns:xi="http://www.w3.org/2001/XInclude""#;

/// Each of `settings` is `NAME=VALUE`.
pub fn properties(settings: &[&str]) -> String {
    let property = |setting: &&str| {
        let (name, value) = setting.split_once('=').unwrap();
        format!("<property><name>{name}</name><value>{value}</value></property>\n")
    };
    settings.iter().map(property).collect()
}

pub fn site_file(body: &str) -> String {
    format!("<?xml version=\"1.0\"?>\n<configuration {XINCLUDE}>\n{body}</configuration>\n")
}

pub fn own_file(cluster: &Cluster, name: &str) -> String {
    fs::read_to_string(cluster.dir().join("conf").join(name)).unwrap()
}

/// The client has the cluster's files, with these settings at the end of `hbase-site.xml`.
pub fn with_settings(cluster: &Cluster, settings: &[&str]) -> Workdir {
    let dir = Workdir::on(cluster);
    let end = format!("{}</configuration>", properties(settings));
    dir.write("conf/hbase-site.xml", own_file(cluster, "hbase-site.xml").replace("</configuration>", &end));
    dir.with_env("HBASE_CONF_DIR", "conf")
}
