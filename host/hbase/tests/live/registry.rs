use std::net::TcpListener;
use std::thread;

use hbulk_hbase::{Client, Config, FamilyDescriptor, TableDescriptor};
use hbulk_test_support::Cluster;

use crate::{java, new_table_name, regions};

#[test]
fn a_master_or_a_region_server_stands_in_for_zookeeper() {
    let cluster = Cluster::shared();
    let broken = TcpListener::bind("127.0.0.1:0").unwrap();
    let broken_address = broken.local_addr().unwrap().to_string();
    thread::spawn(move || broken.incoming().for_each(drop));
    for daemon in ["master", "regionserver1"] {
        let bootstrap = vec![broken_address.clone(), format!("localhost:{}", cluster.port(daemon))];
        let client = Client::connect(Config { bootstrap, ..Config::new("", "etl") }).unwrap();
        let table = TableDescriptor::new(new_table_name(), vec![FamilyDescriptor::new("f")]);
        assert!(client.create_table(&table, &[b"m".into()]).unwrap());
        assert_eq!(regions(&client, &table.name)[1].server.port, cluster.port("regionserver1"));
        assert_eq!(java(cluster, &table.name, "regions T + drop T"), "\nm\n");
    }
}
