//! Roots from which the servers copy files, and do not move them.

use std::fs;
use std::process::Command;

use hbulk_test_support::{Cluster, S3Server, unique_name};

use crate::loading::{CELLS, small_job};
use crate::support::running::Running;
use crate::support::{Workdir, digest, example, make_workload};

/// Kills a load after its first call, and again before another, and lets a third run finish it.
fn resumes_with_the_right_table(cluster: &Cluster, dir: &Workdir, options: &str) -> String {
    let table = unique_name("copied");
    make_workload("bank", 2000, &dir.path("bank.csv"));
    cluster.admin_line(&format!("create {table} C1,VERSIONS=5 hex:3"));
    let import = format!("import {} bank.csv --table {table} {options}", example("bank/job.toml"));
    for step in ["called", "claimed"] {
        let mut running = Running::start(dir, &import);
        assert!(running.reaches(step), "{:?}", running.wait());
        running.signal("KILL");
        running.wait();
    }
    assert_ne!(cluster.admin(&["scan", &table]), "");
    let resumed = dir.run(&format!("{import} --verify -v")).ends(0, &["went on with an unfinished load"]);

    let digest = digest(&dir.read("bank.csv"));
    let seen = cluster.admin_line(&format!("disable {table} + enable {table} + digest {table} + check {table}"));
    assert!(seen.starts_with(&digest), "{seen}");
    resumed.stderr
}

#[test]
fn standalone_hbase_on_the_local_disk() {
    let cluster = Cluster::start(&["--standalone"]);
    let dir = small_job(Workdir::new().with_env("HADOOP_USER_NAME", &unique_name("alone")));
    let found_by = format!("--zookeeper {}", cluster.zookeeper());
    dir.run(&format!("import job.toml --timestamp 1000 {found_by}")).ends(0, &["a new table"]);
    assert_eq!(cluster.admin(&["scan", "demo"]), CELLS);
    let staging = dir.run(&format!("doctor {found_by}")).ok().stdout;
    let staging = staging.split_whitespace().find(|word| word.starts_with("/tmp/hbulk-alone")).unwrap();
    let mut running = Running::start(&dir, &format!("import job.toml {found_by}"));
    assert!(running.reaches("claimed"));
    running.signal("KILL");
    running.wait();
    let status = dir.run(&format!("status {found_by}")).ok().stdout;
    let removal = status.lines().find_map(|line| line.strip_prefix("  to remove: ")).unwrap();
    assert!(Command::new("sh").args(["-c", removal]).status().unwrap().success());
    fs::remove_dir(staging).unwrap();

    let dir = Workdir::on(&cluster);
    resumes_with_the_right_table(&cluster, &dir, &format!("--staging {}", dir.path("staging").display()));

    // As if HBase ran in a container.
    let id = cluster.dir().join("tmp/hbase/hbase.id");
    fs::rename(&id, id.with_extension("hidden")).unwrap();
    small_job(dir).run("import job.toml").ends(1, &["is not on this machine", "--mode put"]);
}

#[test]
fn a_root_on_s3_and_files_from_another_name_service() {
    let s3 = S3Server::start();
    s3.put("hbase/.keep", b"");
    let [(_, endpoint), (_, key), (_, secret)] = s3.env();
    let settings = [
        "hbase.rootdir=s3a://bucket/hbase".into(),
        "hbase.wal.dir=${fs.defaultFS}/hbase".into(),
        format!("fs.s3a.endpoint={endpoint}"),
        "fs.s3a.endpoint.region=us-east-1".into(),
        "fs.s3a.path.style.access=true".into(),
        "fs.s3a.aws.credentials.provider=org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider".into(),
        format!("fs.s3a.access.key={key}"),
        format!("fs.s3a.secret.key={secret}"),
        "hbase.store.file-tracker.impl=FILE".into(),
    ];
    let cluster = Cluster::start(&with_each("--s3a", &settings));
    let dir = Workdir::on(&cluster);
    resumes_with_the_right_table(&cluster, &dir, "");
    resumes_with_the_right_table(&cluster, &dir, "--bulk-token");
    assert_eq!(cluster.dfs(&["-ls", "/tmp/hbulk-etl"]), "");
    let shown = dir.run("doctor").ok().stdout;
    assert!(shown.contains("the servers copy") && !shown.contains(&secret), "{shown}");

    let bare = small_job(Workdir::new().with_env("HADOOP_USER_NAME", "etl"));
    bare.run(&format!("import job.toml --zookeeper {}", cluster.zookeeper()))
        .ends(2, &["s3a://bucket/hbase", "--staging hdfs://", "--mode put"]);

    let shared = Cluster::shared();
    let staging = format!("--staging {}/tmp/elsewhere", cluster.hdfs());
    resumes_with_the_right_table(shared, &Workdir::on(shared), &staging);
}

/// The servers are those of 2.6, and only say that they are of version 3.
#[test]
fn a_root_on_viewfs_under_servers_that_demand_a_token() {
    let settings = [
        "hbase.rootdir=viewfs://view/apps/hbase".into(),
        "hbase.wal.dir=${fs.defaultFS}/user/hbase/logs".into(),
        "fs.viewfs.mounttable.view.link./apps=${fs.defaultFS}/user/hbase".into(),
    ];
    let cluster = Cluster::start(&with_each("--claim=3.0.0", &settings));
    let log = resumes_with_the_right_table(&cluster, &Workdir::on(&cluster), "");
    let count = |call: &str| log.matches(&format!("calling {call} ")).count();
    assert!(count("BulkLoadHFile") > 0 && count("PrepareBulkLoad") == count("BulkLoadHFile"), "{log}");
}

fn with_each<'a>(flag: &'a str, settings: &'a [String]) -> Vec<&'a str> {
    settings.iter().flat_map(|setting| ["--set", setting]).chain([flag]).collect()
}
