//! Files of many small blocks, while HDFS fails as a large one does every day.

use std::process::Command;
use std::thread;
use std::time::Duration;

use hbulk_test_support::Cluster;

use crate::site::with_settings;
use crate::support::running::Running;
use crate::support::{Ran, Workdir, digest, example, make_workload};

/// They make two files of about 30 MB.
const RECORDS: u32 = 60_000;
/// Past what a file can write again by itself.
const BLOCKS_BEFORE_THE_FAULT: usize = 12;

struct Scene<'a> {
    cluster: &'a Cluster,
    dir: Workdir,
    digest: String,
}

pub fn large_files_outlast_faults(cluster: &Cluster) {
    for replicas in [3, 2] {
        let scene = Scene::new(cluster, replicas);
        scene.a_data_node_dies_for_good(replicas);
        cluster.settle();
    }
    let scene = Scene::new(cluster, 3);
    scene.the_name_node_dies_within_a_call();
    scene.the_name_node_is_busy();
    scene.blocks_are_out_of_reach_for_a_while();
}

impl Scene<'_> {
    fn new(cluster: &Cluster, replicas: u32) -> Scene<'_> {
        let policy = "dfs.client.block.write.replace-datanode-on-failure.policy=DEFAULT";
        let dir = with_settings(cluster, &["dfs.blocksize=1m", &format!("dfs.replication={replicas}"), policy]);
        make_workload("bank", RECORDS, &dir.path("bank.csv"));
        Scene { cluster, digest: digest(&dir.read("bank.csv")), dir }
    }

    fn import(&self, input: &str, table: &str) -> String {
        self.cluster.admin_line(&format!("create {table} C1 splits:8"));
        format!("import {} {input} --table {table} --threads 1", example("bank/job.toml"))
    }

    /// Runs the command, and freezes it for `fault` in the middle of its first file.
    fn struck(&self, command: &str, fault: impl FnOnce(&Running)) -> Ran {
        let mut running = Running::start(&self.dir, &format!("{command} --rate 25MiB"));
        assert!((0..BLOCKS_BEFORE_THE_FAULT).all(|_| running.logs("Block write request")), "{:?}", running.wait());
        running.signal("STOP");
        fault(&running);
        running.signal("CONT");
        running.wait()
    }

    fn assert_loaded_once(&self, table: &str) {
        let seen = self.cluster.admin_line(&format!("digest {table} + loaded {table}"));
        assert_eq!(seen, format!("{}{}\n", self.digest, 12 * RECORDS), "{table}");
    }

    fn a_data_node_dies_for_good(&self, replicas: u32) {
        let Scene { cluster, dir, .. } = self;
        let table = format!("bereft{replicas}");
        self.struck(&self.import("bank.csv", &table), |_| cluster.kill("datanode2")).ends(0, &["writing again"]);
        let wanted = cluster.dfs(&["-stat", "%r", &format!("/hbase/data/default/{table}/*/C1/*")]);
        assert_eq!(wanted, format!("{replicas}\n").repeat(2));

        // The NameNode still offers it, for any block of these.
        dir.run(&format!("export {table} --out hdfs:///user/etl/{table} --threads 1")).ok();
        let exported = cluster.dfs(&["-cat", &format!("/user/etl/{table}/part-*")]);
        assert_eq!(exported.lines().count() as u32, 12 * RECORDS);
        let parquet = format!("hdfs:///user/etl/{table}_parquet --format parquet --compression none --threads 1");
        dir.run(&format!("export {table} --out {parquet} --report r.json")).ok();
        assert_eq!(dir.json("r.json")["cells"], 12 * RECORDS);
        self.assert_loaded_once(&table);
        cluster.admin_line(&format!("create {table}_copied C1 splits:8"));
        dir.run(&format!("build {} bank.csv --table {table}_copied --out out", example("bank/job.toml"))).ok();
        dir.run("load out").ok();
        self.assert_loaded_once(&format!("{table}_copied"));
    }

    /// It is frozen first, so that it dies with a request for a block in hand.
    fn the_name_node_dies_within_a_call(&self) {
        let cluster = self.cluster;
        let fail_over = |running: &Running| {
            let name_node = cluster.pid(&cluster.active_namenode()).to_string();
            assert!(Command::new("kill").args(["-STOP", &name_node]).status().unwrap().success());
            running.signal("CONT");
            thread::sleep(Duration::from_secs(1));
            cluster.failover();
        };
        self.struck(&self.import("bank.csv", "orphaned"), fail_over).ends(0, &["writing again"]);
        cluster.settle();
        self.assert_loaded_once("orphaned");
    }

    /// See `tests/cluster/Hiccups.java`.
    fn the_name_node_is_busy(&self) {
        let import = self.import("bank.csv", "rebuffed");
        self.dir.run(&format!("{import} --staging /tmp/hiccups -v")).ends(0, &["Not now", "Not replicated yet"]);
        self.assert_loaded_once("rebuffed");
    }

    /// Each block has one replica, so a third of them go with the DataNode.
    fn blocks_are_out_of_reach_for_a_while(&self) {
        let Scene { cluster, dir, .. } = self;
        let input = dir.path("bank.csv").display().to_string();
        cluster.dfs(&["-Ddfs.replication=1", "-Ddfs.blocksize=256k", "-put", &input, "/user/etl/single.csv"]);
        let import = self.import("hdfs:///user/etl/single.csv", "awaited");
        cluster.kill("datanode3");
        let mut running = Running::start(dir, &import);
        assert!(running.logs("looking for the blocks"), "{:?}", running.wait());
        cluster.settle();
        running.wait().ok();
        self.assert_loaded_once("awaited");
    }
}
