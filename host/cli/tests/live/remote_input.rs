//! Input on HDFS and on S3.

use hbulk_test_support::{Cluster, S3Server, unique_name};

use crate::support::partitions::{CELLS, FILES, MAP, content};
use crate::support::{PLAIN_JOB, Workdir, brief, job};

#[test]
fn folders_and_globs_on_hdfs() {
    let (cluster, name) = (Cluster::shared(), unique_name("input"));
    let dir = Workdir::on(cluster);
    for path in FILES {
        dir.write(&format!("in/{path}"), content(path));
    }
    cluster.dfs(&["-put", dir.path("in").to_str().unwrap(), &name]);
    dir.write("job.toml", job(&format!("paths = 'hdfs:///user/etl/{name}'"), MAP));
    assert_eq!(brief(&dir.cells("--offline")), CELLS);
    assert_eq!(brief(&dir.cells(&format!("--offline hdfs:///user/etl/{name}/*/typed.*"))), CELLS[..6]);
}

#[test]
fn a_file_that_is_open_for_writing_is_refused() {
    let (cluster, name) = (Cluster::shared(), unique_name("open"));
    let dir = Workdir::on(cluster);
    dir.write("job.toml", job("fields = ['id', 'v']\nformat = 'csv'", "key = 'id'\ncells.'d:v' = 'v'"));
    cluster.dfs(&["-put", dir.write("closed", "1,a\n").path("closed").to_str().unwrap(), &format!("{name}-appended")]);
    // The last fills two blocks of 1 MiB, and part of a third.
    for (file, lines) in [("small", "1"), ("appended", "1"), ("large", "200000")] {
        cluster.admin(&["leave-open", &format!("{name}-{file}"), r"2,some value\x0A", lines]);
        dir.run(&format!("build job.toml closed hdfs:///user/etl/{name}-{file} --offline --out out"))
            .ends(1, &[&format!("{name}-{file}: it is open for writing"), "nothing was written"]);
    }
    cluster.java(&[
        "org.apache.hadoop.hdfs.tools.DebugAdmin",
        "recoverLease",
        "-path",
        &format!("{name}-appended"),
        "-retries",
        "5",
    ]);
    assert_eq!(brief(&dir.cells(&format!("hdfs:///user/etl/{name}-appended --offline"))), ["1 v=a", "2 v=some value"]);
}

#[test]
fn every_stream_of_a_deflate_file_is_read() {
    let (cluster, name) = (Cluster::shared(), unique_name("flume") + ".csv.deflate");
    cluster.admin(&["deflate", &name, r"id,v\x0A1,a\x0A", "", r"2,b\x0A3,", r"c\x0A"]);
    let dir = Workdir::on(cluster);
    let cells = dir.write("job.toml", PLAIN_JOB).cells(&format!("hdfs:///user/etl/{name} --offline"));
    assert_eq!(brief(&cells), ["1 v=a", "2 v=b", "3 v=c"]);
}

#[test]
fn a_file_that_is_replaced_during_a_run_is_noticed_on_hdfs_and_s3() {
    let (cluster, name, server) = (Cluster::shared(), unique_name("replaced") + ".csv", S3Server::start());
    let dir = server.env().iter().fold(Workdir::on(cluster), |dir, (name, value)| dir.with_env(name, value));
    let put = |value: &str| {
        let content = format!("id,v\n1,{value}\n");
        server.put(&name, content.as_bytes());
        cluster.dfs(&["-put", "-f", dir.write("next", content).path("next").to_str().unwrap(), &name]);
    };
    for path in [format!("hdfs:///user/etl/{name}"), format!("s3://bucket/{name}")] {
        put("old");
        dir.build_around(&path, || put("new")).ends(1, &[&format!("{name} changed while it was read")]);
    }
}
