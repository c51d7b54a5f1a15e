//! `import --mode put`.

use std::fs;

use hbulk_test_support::{Cluster, unique_name};

use crate::loading::small_job;
use crate::support::{Workdir, digest, example, make_workload};

#[test]
fn puts_fill_a_new_table_and_a_repeat_adds_no_versions() {
    let (cluster, table) = (Cluster::shared(), unique_name("puts"));
    let dir = Workdir::on(cluster);
    make_workload("bank", 8000, &dir.path("bank.csv"));
    let settings = "--mode put --timestamp 1000 --set table.families.C1.versions=3 --memory 1MiB";
    let import = format!("import {} bank.csv --table {table} {settings}", example("bank/job.toml"));
    dir.run(&format!("{import} --verify")).ends(0, &["a new table", "as puts", "verified 96,000 cells", "spilled"]);
    dir.run(&format!("{import} --durability skip")).ok();
    let expected = format!("{}0\n", digest(&dir.read("bank.csv")));
    assert_eq!(cluster.admin_line(&format!("digest {table} + loaded {table}")), expected);
}

#[test]
fn the_input_is_checked_before_the_first_put() {
    let (cluster, table) = (Cluster::shared(), unique_name("unsent"));
    let (dir, import) = (small_job(Workdir::on(cluster)), format!("import job.toml --table {table} --mode put"));
    cluster.admin_line(&format!("create {table} d"));
    dir.write("in.csv", "id,v\na,1\nb\n").run(&import).ends(3, &["in.csv:3", "nothing was loaded"]);
    dir.write("in.csv", "id,v\na,1\nz,2\nz,3\n").run(&import).ends(3, &["conflicting duplicates"]);
    assert_eq!(cluster.admin(&["scan", &table, "raw"]), "");
}

#[test]
fn rows_are_deleted_by_a_list_of_keys_in_both_modes() {
    let (cluster, keys) = (Cluster::shared(), fs::read_to_string(example("deletes/keys.txt")).unwrap());
    let all = fs::read_to_string(example("bank/expected.tsv")).unwrap();
    let kept: String =
        all.split_inclusive('\n').filter(|cell| !keys.lines().any(|key| cell.starts_with(key))).collect();
    assert_eq!(all.lines().count() - kept.lines().count(), 3 * 12);
    for mode in ["bulk", "put"] {
        let (dir, table) = (Workdir::on(cluster), unique_name("deletes"));
        dir.run(&format!("import {} --table {table} --timestamp 1000", example("bank/job.toml"))).ok();
        dir.run(&format!("import {} --table {table} --mode {mode} --verify", example("deletes/job.toml"))).ok();
        assert_eq!(cluster.admin(&["scan", &table]), kept, "{mode}");
    }
}
