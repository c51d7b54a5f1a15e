//! `load`, given the files of a table's own stores.

use hbulk_test_support::{Cluster, unique_name};

use crate::support::Workdir;

const UNCOMPACTED: &str = "table:COMPACTION_ENABLED=false";

/// The URIs of the directories of a table's regions, with those that have been split.
fn regions_of(table: &str) -> Vec<String> {
    let listing = Cluster::shared().dfs(&["-ls", "-C", &format!("/hbase/data/default/{table}")]);
    listing.lines().filter(|path| !path.contains("/.")).map(|path| format!("hdfs://{path}")).collect()
}

#[test]
fn of_equal_keys_the_highest_sequence_id_wins() {
    let (cluster, table) = (Cluster::shared(), unique_name("store"));
    let dir = Workdir::on(cluster);
    let flushed = |cells: &str| format!("put {table} {cells} + flush {table}");
    // Of files with one sequence id HBase prefers the smallest, and here that is the oldest.
    let padding = "x".repeat(2000);
    cluster.admin_line(&format!(
        "create {table} d {UNCOMPACTED} + {} + {}",
        flushed("a d:v 5 first b d:v 5 first c d:v 5 first"),
        flushed(&format!("a d:v 5 second b d:v 5 second p d:v 5 {padding}")),
    ));
    dir.write("job.toml", crate::support::PLAIN_JOB).write("in.csv", format!("id,v\nb,loaded\nq,{padding}{padding}\n"));
    dir.run(&format!("import job.toml --table {table} --timestamp 5")).ok();
    cluster.admin_line(&flushed(&format!("a d:v 5 last r d:v 5 {padding}{padding}{padding}")));

    let (region, copy) = (&regions_of(&table)[0], format!("{table}_copy"));
    let as_hbase = dir.with_env("HADOOP_USER_NAME", "hbase");
    as_hbase.run(&format!("load {region} {copy} --staging /tmp/{table}")).ok();
    let original = cluster.admin(&["scan", &table]);
    assert!(original.starts_with("a\td:v\t5\tPut\tlast\nb\td:v\t5\tPut\tloaded\nc\td:v\t5\tPut\tfirst\n"));
    assert_eq!(cluster.admin(&["scan", &copy]), original);
    as_hbase.run(&format!("verify {region} {copy}")).ends(0, &["holds all 6 cells"]);
    as_hbase.run(&format!("load {region} {copy} --staging /tmp/{table}")).ends(0, &["already has these files"]);
}

#[test]
fn files_without_sequence_ids_must_agree() {
    let (cluster, table) = (Cluster::shared(), unique_name("rivals"));
    let dir = Workdir::on(cluster);
    let hfile = |name: &str, cells: &str| format!("hfile file://{} {cells}", dir.path(name).display());
    let files = [
        hfile("differ/d/one", "a d:v 5 old z d:v 5 1"),
        hfile("differ/d/two", "a d:v 5 new"),
        hfile("agree/d/one", "a d:v 5 same z d:v 5 1"),
        hfile("agree/d/two", "a d:v 7 later a d:v 5 same"),
    ];
    cluster.admin_line(&files.join(" + "));
    let parts = ["row a, column d:v", "differ/d/one has \"old\"", "differ/d/two has \"new\"", "nothing was loaded"];
    dir.run(&format!("load differ {table}")).ends(3, &parts);
    dir.run(&format!("load agree {table}")).ends(0, &["a new table"]);
    assert_eq!(cluster.admin(&["scan", &table]), "a\td:v\t7\tPut\tlater\na\td:v\t5\tPut\tsame\nz\td:v\t5\tPut\t1\n");
}

#[test]
fn what_only_points_to_cells_is_refused_by_name() {
    let (cluster, table) = (Cluster::shared(), unique_name("pointers"));
    let dir = Workdir::on(cluster).with_env("HADOOP_USER_NAME", "hbase");
    let load = |region: &str| dir.run(&format!("load {region} {table}_copy --staging /tmp/{table}"));
    cluster.admin_line(&format!(
        "create {table}_mob d,IS_MOB=true,MOB_THRESHOLD=3 + put {table}_mob a d:v 5 large + flush {table}_mob"
    ));
    load(&regions_of(&format!("{table}_mob"))[0]).ends(1, &["MOB family", "pointers", "nothing was loaded"]);

    for (name, flushed, part) in
        [("split", "a d:v 5 1 z d:v 5 1", "is a reference"), ("link", "z d:v 5 1", "is a link")]
    {
        let table = format!("{table}_{name}");
        cluster.admin_line(&format!("create {table} d {UNCOMPACTED} + put {table} {flushed} + flush {table}"));
        let parent = regions_of(&table);
        cluster.admin(&["split", &table, "m"]);
        let daughters = regions_of(&table).into_iter().filter(|region| !parent.contains(region));
        let refusals: Vec<_> = daughters.map(|region| load(&region).ends(1, &[]).stderr).collect();
        assert!(
            refusals.iter().any(|refusal| refusal.contains(part) && refusal.contains("compaction")),
            "{refusals:?}"
        );
    }
    assert_eq!(cluster.admin(&["exists", &format!("{table}_copy")]), "false\n");
}
