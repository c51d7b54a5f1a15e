//! The main job: bank transfers from HDFS into a new table.

use hbulk_test_support::{Cluster, unique_name};

use crate::support::{Workdir, digest, example, make_workload};

/// A file that HBase cannot write to loads well, and stops the server only when it is archived and the region closes.
pub fn survives_compaction_and_disable(cluster: &Cluster, table: &str, digest: &str) {
    let after = cluster.admin_line(&format!("compact {table} + disable {table} + enable {table} + digest {table}"));
    assert_eq!(after, digest);
}

#[test]
fn transfers_go_from_hdfs_into_a_new_table() {
    let (cluster, name) = (Cluster::shared(), unique_name("BANK"));
    let (dir, table) = (Workdir::on(cluster), format!("{name}:TRANSFER_RECORD"));
    make_workload("bank", 20_000, &dir.path("bank.csv"));
    let digest = digest(&dir.read("bank.csv"));
    cluster.dfs(&["-put", dir.path("bank.csv").to_str().unwrap(), &format!("/user/etl/{name}.csv")]);

    let (job, staging) = (example("bank/job.toml"), format!("/tmp/{name}"));
    dir.run(&format!("import {job} hdfs:///user/etl/{name}.csv --table {table} --memory 2MiB --staging {staging}"))
        .ends(0, &["a new table", "records  20,000", "cells    240,000", "spilled"]);

    let seen = cluster.admin_line(&format!("digest {table} + check {table} + regions {table} + describe {table}"));
    assert!(seen.starts_with(&digest), "{seen}");
    assert!(seen.contains("\n\n2aaaaaaa\n55555554\n7ffffffe\naaaaaaa8\nd5555552\n"), "{seen}");
    assert!(seen.contains("C1\tCOMPRESSION=GZ"), "{seen}");
    assert_eq!(cluster.dfs(&["-ls", &staging]), "");
    survives_compaction_and_disable(cluster, &table, &digest);
}
