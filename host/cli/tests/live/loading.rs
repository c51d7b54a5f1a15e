//! `load`, and `import` into tables that exist.

use hbulk_test_support::{Cluster, unique_name};

use crate::support::{PLAIN_JOB, Workdir, digest, example, make_workload};

pub const CELLS: &str = "a\td:v\t1000\tPut\t1\nz\td:v\t1000\tPut\t\\xC3\\xA9\n";

pub fn small_job(dir: Workdir) -> Workdir {
    dir.write("job.toml", PLAIN_JOB).write("in.csv", "id,v\nz,é\na,1\n");
    dir
}

#[test]
fn files_are_cut_again_for_a_table_with_other_regions() {
    let (cluster, table) = (Cluster::shared(), unique_name("recut"));
    let dir = Workdir::on(cluster);
    make_workload("bank", 3000, &dir.path("bank.csv"));
    dir.run(&format!("build {} bank.csv --out out --offline", example("bank/job.toml"))).ok();
    let built = dir.run("scan out --format tsv").ok().stdout;
    cluster.admin_line(&format!("create {table} C1 splits:1,2aaaaaaa,9,a"));

    dir.run(&format!("load out {table} --report r.json")).ends(0, &["cut 2 files again"]);

    assert_eq!(dir.json("r.json")["loaded_files"], 9);
    assert!(cluster.admin_line(&format!("digest {table} + check {table}")).starts_with(&digest(&dir.read("bank.csv"))));
    assert!(dir.run("scan out --format tsv").ok().stdout == built, "the directory must stay whole");
}

#[test]
fn an_existing_table_rules_and_scans_as_in_java() {
    let (cluster, table) = (Cluster::shared(), unique_name("existing"));
    let dir = small_job(Workdir::on(cluster));
    cluster.admin_line(&format!(
        "create {table} d,COMPRESSION=GZ other splits:m + put {table} b other:q 5 x + delete {table} c d 7"
    ));
    let settings = "--set table.splits=hex:4 --set table.families.d.compression=none";

    dir.run(&format!("import job.toml --table {table} --timestamp 1000 {settings}"))
        .ends(0, &["were not used: splits, d COMPRESSION NONE (it has GZ)", "2 for 2 regions"]);

    let expected = CELLS.replace("z\t", "b\tother:q\t5\tPut\tx\nc\td:\t7\tDeleteFamily\t\nz\t");
    assert_eq!(cluster.admin(&["scan", &table, "raw"]), expected);
    assert_eq!(dir.run(&format!("scan table:{table} --format tsv --raw")).ok().stdout, expected);
}

#[test]
fn a_scan_of_a_table_shows_what_a_reader_sees() {
    let (cluster, table) = (Cluster::shared(), unique_name("visible"));
    let puts = "a d:v 1 hidden a d:v 2 old a d:v 3 new b d:v 1 deleted c d:v 1 kept";
    cluster.admin_line(&format!("create {table} d,VERSIONS=2 + put {table} {puts} + delete {table} b d 1"));
    let scan = |options: &str| Workdir::on(cluster).run(&format!("scan table:{table} {options}")).ok().stdout;
    assert_eq!(scan("--format tsv"), "a\td:v\t3\tPut\tnew\na\td:v\t2\tPut\told\nc\td:v\t1\tPut\tkept\n");
    assert!(scan("").ends_with("\n2 row(s)\n"));
    assert_eq!(scan("--format tsv --raw"), cluster.admin(&["scan", &table, "raw"]));
}

#[test]
fn a_failed_import_creates_no_table_and_leaves_no_file() {
    let (cluster, table) = (Cluster::shared(), unique_name("failed"));
    let dir = small_job(Workdir::on(cluster));
    let import = format!("import job.toml --table {table} --staging /tmp/{table}");
    dir.write("in.csv", "id,v\na,1\nb\n")
        .run(&import)
        .ends(3, &["in.csv:3: expected 2 fields, found 1", "nothing was loaded"]);
    dir.write("in.csv", "id,v\na,1\nb,2\nb,3\n")
        .run(&import)
        .ends(3, &["conflicting duplicates", "nothing was loaded"]);
    assert_eq!(cluster.admin(&["exists", &table]), "false\n");
    assert_eq!(cluster.dfs(&["-ls", &format!("/tmp/{table}")]), "");
}

#[test]
fn a_table_that_cannot_take_the_cells_is_refused_first() {
    let (cluster, table) = (Cluster::shared(), unique_name("unfit"));
    let dir = small_job(Workdir::on(cluster));
    cluster.admin_line(&format!("create {table} other + create {table}_off d + disable {table}_off"));
    dir.run(&format!("import job.toml --table {table}")).ends(2, &["has no family `d`; it has other"]);
    dir.run(&format!("import job.toml --table {table}_off")).ends(1, &["is disabled"]);
    dir.cells("--offline");
    dir.run(&format!("load out {table}")).ends(1, &["has no family `d`"]);
}

#[test]
fn zookeeper_alone_finds_the_cluster_and_its_file_system() {
    let (cluster, table) = (Cluster::shared(), unique_name("bare"));
    let dir = small_job(Workdir::new().with_env("HADOOP_USER_NAME", "etl"));
    dir.run(&format!("import job.toml --table {table} --timestamp 1000 --zookeeper {}", cluster.zookeeper())).ok();
    assert_eq!(cluster.admin(&["scan", &table]), CELLS);
}

#[test]
fn a_build_on_hdfs_loads_and_creates_its_table() {
    let (cluster, table) = (Cluster::shared(), unique_name("remote"));
    let (dir, out) = (small_job(Workdir::on(cluster)), format!("hdfs:///user/etl/{table}"));
    dir.run(&format!("build job.toml --table {table} --timestamp 1000 --out {out}")).ok();
    dir.run(&format!("load {out}")).ends(0, &["a new table"]);
    assert_eq!(cluster.admin(&["scan", &table]), CELLS);
    assert_eq!(dir.run(&format!("scan {out} --format tsv")).ok().stdout, CELLS);
}

#[test]
fn files_of_another_writer_load_once_they_are_checked() {
    let (cluster, table) = (Cluster::shared(), unique_name("foreign"));
    let dir = Workdir::on(cluster);
    let [first, second] = ["theirs/d/one", "theirs/d/two"].map(|name| format!("file://{}", dir.path(name).display()));
    cluster.admin_line(&format!(r"hfile {first} a d:v 1000 1 + hfile {second} z d:v 1000 \xC3\xA9"));
    dir.run("load theirs").ends(2, &["hbulk load DIR TABLE"]);

    let whole = std::fs::read(dir.path("theirs/d/two")).unwrap();
    let mut damaged = whole.clone();
    damaged[44] ^= 1;
    dir.write("theirs/d/two", damaged).run(&format!("load theirs {table}")).ends(1, &["d/two", "checksum"]);
    dir.write("misplaced/e/two", &whole).run(&format!("load misplaced {table}")).ends(1, &["are of family d"]);

    dir.write("theirs/d/two", whole).run(&format!("load theirs {table}")).ends(0, &["a new table"]);
    dir.run(&format!("load theirs {table}")).ends(0, &["already has these files"]);
    assert_eq!(cluster.admin_line(&format!("scan {table} + loaded {table}")), format!("{CELLS}2\n"));
}

#[test]
fn javas_tool_loads_our_directory() {
    let (cluster, table) = (Cluster::shared(), unique_name("java"));
    let (dir, out) = (small_job(Workdir::on(cluster)), format!("/user/etl/{table}"));
    cluster.admin_line(&format!("create {table} d splits:m"));
    dir.run(&format!("build job.toml --offline --timestamp 1000 --out hdfs://{out}")).ok();
    cluster.java(&["org.apache.hadoop.hbase.tool.BulkLoadHFilesTool", &out, &table]);
    assert_eq!(cluster.admin(&["scan", &table]), CELLS);
}

#[test]
fn a_repeated_load_changes_nothing_unless_the_table_is_new() {
    let (cluster, table) = (Cluster::shared(), unique_name("repeat"));
    let (dir, load) = (small_job(Workdir::on(cluster)), format!("load out {table}"));
    dir.cells("--offline");
    dir.run(&load).ok();
    dir.run(&load).ends(0, &["already has these files"]);
    assert_eq!(cluster.admin_line(&format!("loaded {table} + drop {table}")), "2\n");
    dir.run(&load).ends(0, &["a new table"]);
    assert_eq!(cluster.admin(&["scan", &table]), CELLS);
}

#[test]
fn the_token_form_the_rpc_registry_and_a_table_that_lists_its_files() {
    let (cluster, table) = (Cluster::shared(), unique_name("forms"));
    let dir = small_job(Workdir::on(cluster));
    cluster.admin_line(&format!("create {table}_listed d table:hbase.store.file-tracker.impl=FILE splits:m"));
    let import = format!("import job.toml --timestamp 1000 --staging /tmp/{table} --table {table}");
    dir.run(&format!("{import}_listed")).ok();
    dir.run(&format!("{import}_token --bulk-token")).ok();
    small_job(Workdir::new().with_env("HADOOP_USER_NAME", "etl"))
        .run(&format!("{import}_registry --bootstrap localhost:{}", cluster.port("master")))
        .ok();
    let reopened = format!("disable {table}_listed + enable {table}_listed");
    let scans = format!("{reopened} + scan {table}_listed + scan {table}_token + scan {table}_registry");
    assert_eq!(cluster.admin_line(&scans), CELLS.repeat(3));
    assert_eq!(cluster.dfs(&["-ls", &format!("/tmp/{table}")]), "");
}

#[test]
fn files_that_would_delete_only_a_part_of_each_row_are_refused() {
    let (cluster, table) = (Cluster::shared(), unique_name("partial"));
    let dir = small_job(Workdir::on(cluster));
    cluster.admin_line(&format!("create {table} d other + put {table} a d:v 1 x a other:v 1 x"));
    let deleting = format!("--table {table} --set \"map.delete=id = 'a'\"");
    dir.cells(&format!("{deleting} --offline"));
    dir.run("load out").ends(1, &["these files delete rows", "without the family other", "nothing was loaded"]);
    dir.cells(&deleting);
    dir.run("load out").ok();
    assert_eq!(cluster.admin(&["scan", &table]), "z\td:v\t1000\tPut\t\\xC3\\xA9\n");
}
