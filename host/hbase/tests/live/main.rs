//! The client against real HBase, with HBase's own Java client as the judge.

mod faults;
mod hfiles;
mod kerberos;
mod loading;
mod registry;
mod rights;
mod scans;
mod tables;
mod versions;
mod writes;

use hbulk_hbase::{Client, Config, Region, Rows, TableName, open_regions};
use hbulk_test_support::{Cluster, unique_name};

fn connect(cluster: &Cluster) -> Client {
    Client::connect(Config::new(cluster.zookeeper(), "etl")).unwrap()
}

fn regions(client: &Client, table: &TableName) -> Vec<Region> {
    open_regions(&client.regions(table, &Rows::ALL).unwrap())
}

fn new_table_name() -> TableName {
    unique_name("client").parse().unwrap()
}

/// Runs Java's commands, with `T` standing for the table.
#[track_caller]
fn java(cluster: &Cluster, table: &TableName, commands: &str) -> String {
    java_as("etl", cluster, table, commands)
}

/// On a secured cluster, only this user may look at a table's files.
#[track_caller]
fn java_as_hbase(cluster: &Cluster, table: &TableName, commands: &str) -> String {
    java_as("hbase", cluster, table, commands)
}

#[track_caller]
fn java_as(user: &str, cluster: &Cluster, table: &TableName, commands: &str) -> String {
    let table = table.to_string();
    let words: Vec<_> = commands.split_whitespace().map(|word| if word == "T" { &table } else { word }).collect();
    cluster.admin_as(user, &words)
}
