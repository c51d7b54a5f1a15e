//! What is refused before any input is read, and what is mentioned.

use std::net::TcpListener;

use hbulk_test_support::{Cluster, unique_name};

use crate::loading::{CELLS, small_job};
use crate::resuming::Scene;
use crate::support::Workdir;

/// Reading it would end the run with status 3.
pub const BAD_INPUT: &str = "id,v\na,1\nb\n";

#[test]
fn places_that_cannot_be_used_are_named_first() {
    let (cluster, table) = (Cluster::shared(), unique_name("places"));
    let dir = small_job(Workdir::on(cluster));
    let import = format!("import job.toml bad.csv --table {table}");
    cluster.dfs(&["-Dfs.permissions.umask-mode=077", "-mkdir", &format!("/tmp/{table}")]);
    dir.write("bad.csv", BAD_INPUT);
    dir.run(&format!("{import} --staging /tmp/{table}/below"))
        .ends(1, &["cannot pass through", &format!("hdfs dfs -chmod o+x /tmp/{table}"), "nothing was loaded"]);
    dir.run(&format!("{import} --staging /forbidden")).ends(1, &["Permission denied", "--staging"]);
    dir.run(&format!("{import} --staging file:///tmp")).ends(2, &["cannot be the staging directory"]);
    dir.run(&format!("{import} --spill-dir absent")).ends(1, &["cannot spill", "--spill-dir"]);

    std::fs::File::options().append(true).open(dir.path("bad.csv")).unwrap().set_len(15 << 40).unwrap();
    dir.run(&import).ends(1, &["free, and this input needs at least", "--allow low-space"]);
}

#[test]
fn a_service_that_does_not_answer_is_named() {
    let (cluster, rude) = (Cluster::shared(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = rude.local_addr().unwrap().to_string();
    std::thread::spawn(move || rude.incoming().for_each(drop));
    let dir = small_job(Workdir::on(cluster));
    dir.write("in.csv", BAD_INPUT).run(&format!("import job.toml --zookeeper {address}")).ends(1, &[&address]);

    let site = std::fs::read_to_string(cluster.dir().join("conf/hbase-site.xml")).unwrap();
    dir.write("conf/hbase-site.xml", site.replace(&cluster.hdfs(), &format!("hdfs://{address}")));
    dir.with_env("HBASE_CONF_DIR", "conf").run("import job.toml").ends(1, &[&address, "no NameNode answered"]);
}

#[test]
fn a_phoenix_table_and_expired_cells_need_leave() {
    let (cluster, table) = (Cluster::shared(), unique_name("risky"));
    let dir = small_job(Workdir::on(cluster));
    let coprocessor = "table:coprocessor$1=|org.apache.phoenix.coprocessor.ScanRegionObserver|805306366|";
    cluster.admin_line(&format!("create {table}_phoenix d {coprocessor} + create {table}_brief d,TTL=3600"));
    let import = format!("import job.toml --timestamp 1000 --table {table}");
    for mode in ["bulk", "put"] {
        dir.run(&format!("{import}_phoenix --mode {mode}")).ends(1, &["is a Phoenix table", "--allow phoenix"]);
        dir.run(&format!("{import}_brief --mode {mode}")).ends(1, &["keeps cells for 3600 s", "--allow expired"]);
    }
    dir.run(&format!("{import}_phoenix --allow phoenix")).ok();
    dir.run(&format!("{import}_brief --allow expired")).ok();
    assert_eq!(cluster.admin_line(&format!("scan {table}_phoenix + scan {table}_brief")), CELLS);
}

#[test]
fn cells_that_would_not_reach_the_peers_need_leave() {
    let (cluster, table) = (Cluster::shared(), unique_name("replicated"));
    let dir = small_job(Workdir::on(cluster));
    cluster.admin_line(&format!("create {table} d,REPLICATION_SCOPE=1"));
    dir.cells("--offline");
    let import = format!("import job.toml --table {table} --timestamp 1000");
    for command in [&import, &format!("load out {table}"), &format!("{import} --mode put --durability skip")] {
        dir.run(command).ends(1, &["never reach its peers", "--allow replicated", "nothing was loaded"]);
    }
    assert_eq!(cluster.admin(&["scan", &table]), "");
    dir.run(&format!("{import} --allow replicated")).ok();
    dir.run(&format!("{import} --mode put")).ok();

    let site = std::fs::read_to_string(cluster.dir().join("conf/hbase-site.xml")).unwrap();
    let setting = "<property><name>hbase.replication.bulkload.enabled</name><value>true</value></property>";
    dir.write("conf/hbase-site.xml", site.replace("</configuration>", &format!("{setting}</configuration>")));
    dir.with_env("HBASE_CONF_DIR", "conf").run(&import).ok();
}

#[test]
fn a_table_that_is_read_only_needs_leave_also_to_finish_a_load() {
    let scene = Scene::new("");
    let (cluster, table) = (Cluster::shared(), &scene.table);
    scene.interrupted("claimed", "INT").wait().ends(4, &[]);
    cluster.admin(&["alter", table, "READONLY", "true"]);
    scene.dir.run(&scene.finishing_command()).ends(4, &["is READONLY", "--allow readonly"]);
    scene.dir.run(&scene.import).ends(1, &["is READONLY", "--allow readonly"]);
    scene.dir.run(&format!("{} --mode put --allow readonly", scene.import)).ends(1, &["is READONLY"]);
    scene.dir.run(&format!("{} --allow readonly", scene.import)).ok();
    scene.assert_loaded_once();
}

#[test]
fn far_future_timestamps_are_mentioned() {
    let (cluster, table) = (Cluster::shared(), unique_name("noted"));
    small_job(Workdir::on(cluster))
        .run(&format!("import job.toml --table {table} --timestamp 4102444800000"))
        .ends(0, &["timestamps reach to 4102444800000 (2100-01-01"]);
}
