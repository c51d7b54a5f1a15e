//! Request quotas, on an HBase that never lets a call pass which is larger than one.

use hbulk_test_support::{Cluster, Special, unique_name};

use crate::support::service::eventually;
use crate::support::{PLAIN_JOB, Workdir};

const REFUSED: &str = "a quota refuses it";

/// A server enforces a quota some time after it was set, so the command runs until it has met one.
fn run_throttled(dir: &Workdir, line: &str) -> String {
    eventually(|| Some(dir.run(&format!("{line} -v")).ok()).filter(|ran| ran.stderr.contains(REFUSED))).stdout
}

#[test]
fn puts_shrink_to_fit_a_quota() {
    let cluster = Cluster::special(Special::HBase2_5);
    let dir = Workdir::on(&cluster);
    let rows: String = (0..600).map(|row| format!("{row:03},{}\n", "v".repeat(100))).collect();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", format!("id,v\n{rows}"));
    for quota in ["WRITE_NUMBER 250", "REQUEST_SIZE 40000"] {
        let table = unique_name("quota");
        cluster.admin_line(&format!("create {table} d + throttle {table} {quota}"));
        let import = format!("import job.toml --table {table} --mode put");
        run_throttled(&dir, &format!("{import} --timestamp 0"));
        dir.run(&format!("{import} --timestamp 1000")).ok();

        let expected: String = rows.lines().map(|line| line.replace(',', "\td:v\t1000\tPut\t") + "\n").collect();
        assert!(cluster.admin_line(&format!("scan {table} + drop {table}")) == expected, "{quota}");
    }
}

#[test]
fn scans_outlast_a_quota_that_is_smaller_than_a_row() {
    let cluster = Cluster::special(Special::HBase2_5);
    let (dir, table) = (Workdir::on(&cluster), unique_name("quota"));
    cluster.admin_line(&format!("create {table} d splits:r00001 + fill {table} d 2 100 1000"));
    let expected = cluster.admin_line(&format!("scan {table}"));
    cluster.admin_line(&format!("throttle {table} READ_SIZE 70000 + throttle {table} READ_NUMBER 20"));
    assert!(run_throttled(&dir, &format!("scan table:{table} --format tsv")) == expected);
    cluster.admin_line(&format!("drop {table}"));
}
