//! The checks of the other modules on old versions.

use hbulk_hbase::{Client, Config, Error, Right};
use hbulk_test_support::{Cluster, Special};

use crate::{loading, new_table_name, scans, tables, writes};

const PARENT: &str = "/hbase-unsecure";

fn check_calls(cluster: &Cluster, client: &Client) {
    tables::check_creating(cluster, client);
    tables::check_following(cluster, client);
    scans::check_selections(cluster, client);
    loading::check_handoff(cluster, client);
    writes::check_every_kind_of_cell(cluster, client);
    writes::check_snapshot(cluster, client);
    writes::check_many_replies(cluster, &[client]);
}

/// `answer` is what the cluster says of a user who has every right.
fn check_through_the_master(version: Special, answer: Option<bool>) {
    let cluster = Cluster::special(version);
    let bootstrap = vec![format!("localhost:{}", cluster.port("master"))];
    let client = Client::connect(Config { bootstrap, ..Config::new("", "etl") }).unwrap();
    check_calls(&cluster, &client);
    assert_eq!(client.root_dir(None).unwrap(), format!("{}/hbase", cluster.hdfs()));
    loading::check_token_form(&cluster, &client, None);
    assert_eq!(client.may(&new_table_name(), Right::Create).unwrap(), answer);
}

#[test]
fn hbase_2_5() {
    check_through_the_master(Special::HBase2_5, Some(true));
}

#[test]
fn hbase_2_4() {
    check_through_the_master(Special::HBase2_4, None);
}

fn check(version: Special) -> (Cluster, Client) {
    let cluster = Cluster::special(version);
    let usual = Config::new(cluster.zookeeper(), "etl");
    let client = Client::connect(Config { znode_parent: PARENT.into(), ..usual.clone() }).unwrap();
    check_calls(&cluster, &client);

    assert!(matches!(Client::connect(usual.clone()), Err(Error::WrongParentNode { .. })));
    let bootstrap = vec![format!("localhost:{}", cluster.port("master"))];
    let message = Client::connect(Config { bootstrap, ..usual }).unwrap_err().to_string();
    assert!(message.contains("have no RPC registry"), "{message}");
    (cluster, client)
}

#[test]
fn hbase_2_1() {
    let (cluster, client) = check(Special::HBase2_1);
    assert_eq!(client.root_dir(None).unwrap(), format!("{}/hbase", cluster.hdfs()));
    loading::check_token_form(&cluster, &client, None);
}

#[test]
fn hbase_1_3() {
    let (_cluster, client) = check(Special::HBase1_3);
    let error = client.root_dir(None).unwrap_err();
    assert!(matches!(error, Error::NeedsHBase2(..)) && error.to_string().contains("set hbase.rootdir"), "{error}");
}
