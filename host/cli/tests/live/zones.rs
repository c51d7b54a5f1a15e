//! HDFS's encryption zones, with Kerberos and Hadoop's KMS. HBase's root is one.

use std::fs;
use std::path::Path;

use hbulk_test_support::Cluster;

use crate::checks::BAD_INPUT;
use crate::loading::{CELLS, small_job};
use crate::support::Workdir;
use crate::support::running::Running;

const SECRET: &str = "nobody-may-see-this";

fn make_zone(cluster: &Cluster, path: &str, key: &str) {
    cluster.dfs_as("hdfs", &["-mkdir", path]);
    cluster.dfs_as("hdfs", &["-chown", "etl", path]);
    cluster.hadoop_tool(&format!("hdfs.tools.CryptoAdmin -createZone -keyName {key} -path {path}"));
}

fn holds_the_secret(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds_the_secret(&entry.path())),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains(SECRET),
    }
}

#[test]
fn no_plain_cell_lies_outside_a_zone() {
    let cluster = Cluster::start(&["--zone", "--kerberos"]);
    // Kerberos decides who we are.
    let dir = small_job(Workdir::on(&cluster).with_env("HADOOP_USER_NAME", "hdfs"));
    make_zone(&cluster, "/data", "other");
    dir.write("secret.csv", format!("id,v\n{SECRET},{SECRET}\n")).write("bad.csv", BAD_INPUT);
    cluster.dfs(&["-put", dir.path("secret.csv").to_str().unwrap(), "/data"]);
    let blocks = cluster.dir().join("datanode1");

    let import = "import job.toml hdfs:///data/secret.csv --timestamp 1000";
    let mut running = Running::start(&dir, import);
    assert!(running.reaches("claimed"), "{:?}", running.wait());
    running.signal("KILL");
    assert!(dir.run("status").ok().stdout.contains("/hbase/staging/etl__"));
    let diagnosis = dir.run("doctor demo").ok().stdout;
    assert!(diagnosis.contains("etl@EXAMPLE.TEST, by Kerberos") && diagnosis.contains("is in an encryption zone"));
    dir.run(import).ends(0, &["went on with an unfinished load"]);
    assert_eq!(cluster.admin(&["scan", "demo"]), format!("{SECRET}\td:v\t1000\tPut\t{SECRET}\n"));
    dir.run("export demo --out hdfs:///data/exported --format csv").ok();
    assert!(cluster.dfs(&["-cat", "/data/exported/part-*"]).contains(SECRET));
    dir.run("build job.toml hdfs:///data/secret.csv --out hdfs:///data/built --table built").ok();
    dir.run("load hdfs:///data/built --bulk-token").ok();
    assert!(cluster.admin(&["scan", "built"]).starts_with(SECRET));

    make_zone(&cluster, "/empty", "other");
    make_zone(&cluster, "/data/nested", "hbase");
    for top in ["/empty", "/data/nested"] {
        dir.run(&format!("export demo --overwrite --out hdfs://{top}")).ends(2, &["is the top of an encryption zone"]);
    }
    assert!(!holds_the_secret(&blocks));
    dir.run("export demo --out hdfs:///user/etl/plain --format csv").ok();
    assert!(holds_the_secret(&blocks));

    staging_that_cannot_work_is_refused_first(&cluster, &dir);
}

fn staging_that_cannot_work_is_refused_first(cluster: &Cluster, dir: &Workdir) {
    make_zone(cluster, "/hbase/nested", "other");
    make_zone(cluster, "/closed", "closed");
    for staging in ["/tmp/plain", "/data/staging", "/hbase/nested"] {
        dir.run(&format!("import job.toml bad.csv --staging {staging}"))
            .ends(1, &["is not in the encryption zone of", "hdfs dfs -mkdir /hbase/hbulk-etl", "nothing was loaded"]);
    }
    cluster.dfs_as("hdfs", &["-mkdir", "/hbase/hbulk-etl"]);
    cluster.dfs_as("hdfs", &["-chown", "etl", "/hbase/hbulk-etl"]);
    cluster.dfs_as("hdfs", &["-rm", "-r", "/hbase/staging/etl__*"]);
    dir.run("import job.toml --table advised --timestamp 1000 -v").ends(0, &["/hbase/hbulk-etl/advised-"]);
    dir.run("import job.toml --table chosen --staging /hbase/hbulk-etl/below").ok();
    assert_eq!(cluster.admin(&["scan", "advised"]), CELLS);

    dir.run("export demo --out hdfs:///closed/out").ends(1, &["KMS", "DECRYPT_EEK"]);
    cluster.kill("kms");
    dir.run("import job.toml bad.csv").ends(1, &["the KMS must answer"]);
}
