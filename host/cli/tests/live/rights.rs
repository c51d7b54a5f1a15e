//! Each command with the least rights that docs/clusters.md gives for it, and with less.

use hbulk_test_support::{Cluster, Special, unique_name};

use crate::exporting::exported;
use crate::loading::{CELLS, small_job};
use crate::support::running::Running;
use crate::support::toolchains::built_once;
use crate::support::{Workdir, job};

/// A new user, with a home on HDFS.
struct User<'a> {
    cluster: &'a Cluster,
    name: String,
    dir: Workdir,
}

impl User<'_> {
    fn new(cluster: &Cluster) -> User<'_> {
        let name = unique_name("user");
        let home = format!("/user/{name}");
        cluster.dfs_as("hdfs", &["-mkdir", &home]);
        cluster.dfs_as("hdfs", &["-chown", &name, &home]);
        User { cluster, dir: small_job(Workdir::on(cluster).with_env("HADOOP_USER_NAME", &name)), name }
    }

    /// `what` is as in the shell, without quotes and commas. It returns once the servers know of the grant.
    fn grant(&self, what: &str) -> &Workdir {
        self.cluster.admin_line(&format!("grant {} {what}", self.name));
        &self.dir
    }

    /// The command must be refused with this grant as the remedy. Then that is granted.
    #[track_caller]
    fn needs(&self, line: &str, grant: &str) {
        let quoted: Vec<_> = grant.split(' ').map(|word| format!("'{word}'")).collect();
        let remedy = format!("grant '{}', {}\n", self.name, quoted.join(", "));
        self.dir.run(line).ends(1, &[&format!("user {} lacks the ", self.name), &remedy]);
        self.grant(grant);
    }
}

fn new_table(cluster: &Cluster, spec: &str) -> String {
    let table = unique_name("guarded");
    cluster.admin_line(&format!("create {table} {spec}"));
    table
}

#[test]
fn reading_takes_read_and_never_gives_less_than_there_is() {
    let cluster = Cluster::special(Special::HBase2_5);
    // With this setting, HBase gives a user with no right an empty table.
    let table = new_table(&cluster, "d e splits:m table:hbase.security.access.early_out=false");
    cluster.admin_line(&format!("put {table} a d:v 1000 1 z d:v 1000 \\xC3\\xA9 z e:secret 1000 2"));
    let user = User::new(&cluster);
    assert_eq!(cluster.admin_as(&user.name, &["scan", &table]), "");
    user.dir.run("build job.toml --timestamp 1000 --offline --out built").ok();
    let (scan, export) = (format!("scan table:{table} --format tsv"), format!("export {table} --out out"));
    let whole = [&scan, &export, &format!("count {table}"), &format!("verify built {table}")];
    let is_refused = |line: &&String| drop(user.dir.run(line).ends(1, &[&format!("READ right on table {table}")]));
    whole.iter().for_each(is_refused);

    user.needs(&format!("{scan} --columns d:v"), &format!("R {table} d v"));
    assert_eq!(user.dir.run(&format!("{scan} --columns d:v")).ok().stdout, CELLS);
    user.needs(&format!("count {table} --columns d"), &format!("R {table} d"));
    assert_eq!(user.dir.run(&format!("count {table} --columns d")).ok().stdout, "2\n");
    whole.iter().for_each(is_refused);
    assert!(!user.dir.path("out").exists());

    user.needs(&export, &format!("R {table}"));
    let [scanned, _, counted, _] = whole.map(|line| user.dir.run(line).ok().stdout);
    assert_eq!((scanned, &*counted), (cluster.admin_line(&format!("scan {table}")), "2\n"));
    assert_eq!(exported(&user.dir, "out").1, "a|d|v|1|1000\nz|d|v|é|1000\nz|e|secret|2|1000\n");
    user.dir.run(&format!("count {table} --columns f")).ends(2, &["has no family `f`"]);
    user.dir.run("status").ok();
}

#[test]
fn a_reader_notices_a_deleted_family() {
    let cluster = Cluster::special(Special::HBase2_5);
    let table = new_table(&cluster, "d e splits:m");
    cluster.admin_line(&format!("put {table} a e:v 1 1 z d:v 1 2 z e:v 1 3 + close {table} m"));
    let user = User::new(&cluster);
    let mut running =
        Running::start(user.grant(&format!("R {table}")), &format!("export {table} --out out --threads 1"));
    assert!(running.logs("is on no server"), "{}", running.wait().stderr);
    running.signal("STOP");
    cluster.admin_line(&format!("open {table} m + drop-family {table} e"));
    running.signal("CONT");
    running.wait().ends(1, &["family e was deleted"]);
}

#[test]
fn verifying_says_what_it_assumes_of_hidden_settings() {
    let cluster = Cluster::special(Special::HBase2_5);
    let (table, user) = (new_table(&cluster, "d,VERSIONS=1"), User::new(&cluster));
    let dir = user.grant(&format!("R {table}"));
    dir.write(
        "versions.toml",
        job("paths = ['v.csv']", "key = 'id'\ntimestamp = 'CAST(t AS BIGINT)'\ncells.'d:v' = 'v'"),
    );
    dir.write("v.csv", "id,t,v\na,1700000000001,old\na,1700000000002,new\n");
    dir.run("build versions.toml --offline --out built").ok();
    dir.run(&format!("verify built {table}")).ends(1, &["2 missing", "outlived its TTL count as missing"]);
    cluster.admin_line(&format!("put {table} a d:v 1700000000001 old a d:v 1700000000002 new"));
    dir.run(&format!("verify built {table}")).ends(0, &["taken to be past its VERSIONS"]);
}

#[test]
fn puts_take_write_and_refuse_what_they_cannot_check() {
    let cluster = Cluster::special(Special::HBase2_5);
    let (table, user) = (new_table(&cluster, "d e splits:m"), User::new(&cluster));
    let options = format!("--table {table} --mode put --timestamp 1000");
    let (put, dir) = (format!("import job.toml {options}"), &user.dir);
    user.needs(&put, &format!("W {table} d"));
    dir.run(&put).ends(0, &["not checked whether its TTL or VERSIONS hide"]);
    assert_eq!(cluster.admin_line(&format!("scan {table}")), CELLS);

    dir.write("other.toml", job("paths = ['in.csv']", "key = 'id'\ncells.'f:v' = 'v'"));
    dir.run(&format!("import other.toml {options}")).ends(1, &["has no family `f`"]);
    dir.run(&format!("{put} --durability skip")).ends(1, &["not replicated", "--allow replicated"]);
    cluster.admin_line("create SYSTEM.CATALOG d");
    dir.run(&put).ends(1, &["Phoenix tables", "--allow phoenix"]);
    dir.run(&format!("{put} --durability skip --allow phoenix --allow replicated")).ok();
    cluster.admin_line("drop SYSTEM.CATALOG");

    user.needs(&format!("{put} --verify"), &format!("R {table}"));
    dir.run(&format!("{put} --verify")).ok();

    cluster.admin_line(&format!("put {table} a e:v 1 x"));
    dir.write("delete.toml", job("paths = ['in.csv']", "key = 'id'\ndelete = 'true'"));
    let delete = format!("import delete.toml {options}");
    user.grant(&format!("W {table}"));
    user.needs(&delete, &format!("C {table}"));
    dir.run(&delete).ok();
    assert_eq!(cluster.admin_line(&format!("scan {table}")), "");
}

#[test]
fn a_mapper_puts_with_write_but_deletes_no_row_of_unknown_families() {
    let module = built_once("tests/mappers/js");
    let cluster = Cluster::special(Special::HBase2_5);
    let (table, user) = (new_table(&cluster, "d e"), User::new(&cluster));
    let dir = user.grant(&format!("W {table}"));
    dir.write("job.toml", format!("table.name = '{table}'\nmap = {{ module = {module:?}, duplicates = 'first' }}"));
    dir.write("puts.csv", "id,deed\na,twice\n").write("deletes.csv", "id,deed\nb,versions\n");
    let put = "import job.toml --mode put --timestamp 1000";
    dir.run(&format!("{put} puts.csv")).ends(1, &["[table] names none"]);

    let put = format!("{put} --set 'table.families.d={{}}'");
    dir.run(&format!("{put} puts.csv")).ok();
    dir.run(&format!("{put} deletes.csv")).ends(1, &["lacks the CREATE right", "so that whole rows can be deleted"]);
    assert_eq!(cluster.admin_line(&format!("scan {table} raw")), "a\td:v\t1000\tPut\tsame\n");
}

#[test]
fn a_writer_is_told_what_reopened_regions_leave_unchecked() {
    let cluster = Cluster::special(Special::HBase2_5);
    let (table, user) = (new_table(&cluster, "d"), User::new(&cluster));
    let line = format!("import job.toml --table {table} --mode put --timestamp 1000");
    let mut running = Running::start(user.grant(&format!("W {table}")), &line);
    assert!(running.reaches("sent"), "{}", running.wait().stderr);
    cluster.admin_line(&format!("close {table} a + open {table} a"));
    running.wait().ends(0, &["without READ it could not be checked that no family was deleted"]);
    assert_eq!(cluster.admin_line(&format!("scan {table}")), CELLS);
}

#[test]
fn files_take_create_and_resuming_takes_read() {
    let cluster = Cluster::special(Special::HBase2_5);
    let (table, user) = (new_table(&cluster, "d splits:m"), User::new(&cluster));
    let (import, dir) = (format!("import job.toml --table {table} --timestamp 1000"), &user.dir);
    user.needs(&import, &format!("C {table}"));
    dir.run(&import).ok();
    assert_eq!(cluster.admin_line(&format!("scan {table} + truncate {table} + scan {table}")), CELLS);
    user.grant(&format!("C {table}"));
    dir.run(&format!("build job.toml --table {table} --timestamp 1000 --out built")).ok();
    dir.run("load built --bulk-token").ok();
    assert_eq!(cluster.admin_line(&format!("scan {table}")), CELLS);

    let mut killed = Running::start(dir, &import);
    assert!(killed.reaches("called"));
    drop(killed);
    dir.run(&import).ends(4, &["lacks the READ right on family d"]);
    user.grant(&format!("R {table}"));
    dir.run(&format!("{import} --verify")).ends(0, &["went on with an unfinished load"]);

    user.needs(&format!("{import} --snapshot"), &format!("A {table}"));
    dir.run(&format!("{import} --snapshot")).ok();
    assert_eq!(cluster.admin_line(&format!("snapshots {table}")).lines().count(), 1);
}

#[test]
fn a_new_table_takes_create_on_its_namespace_and_a_new_namespace_takes_admin() {
    let cluster = Cluster::special(Special::HBase2_5);
    let (namespace, user) = (unique_name("space"), User::new(&cluster));
    let import = |table: &str, mode| format!("import job.toml --table {table} --timestamp 1000 --verify --mode {mode}");
    cluster.admin_line(&format!("create {namespace}:other d"));
    user.needs(&import(&format!("{namespace}:bulk"), "bulk"), &format!("C @{namespace}"));
    for mode in ["bulk", "put"] {
        user.dir.run(&import(&format!("{namespace}:{mode}"), mode)).ends(0, &["a new table"]);
        assert_eq!(cluster.admin_line(&format!("scan {namespace}:{mode}")), CELLS);
    }

    let table = format!("{}:t", unique_name("space"));
    user.needs(&import(&table, "bulk"), "A");
    user.dir.run(&import(&table, "bulk")).ok();
    assert_eq!(cluster.admin_line(&format!("scan {table}")), CELLS);
}

#[test]
fn copying_takes_only_the_right_to_read_the_source() {
    let cluster = Cluster::special(Special::HBase2_5);
    let (source, target) = (new_table(&cluster, "d splits:m"), new_table(&cluster, "d,VERSIONS=5"));
    cluster.admin_line(&format!(
        "put {source} a d:v 1 surplus a d:v 2 seen + delete {source} z d 5 + put {target} z d:v 1 deleted"
    ));
    let user = User::new(&cluster);
    let copy = format!("copy {source} {target}");
    user.grant(&format!("C {target}"));
    user.needs(&copy, &format!("R {source}"));
    user.dir.run(&copy).ends(0, &["cannot see the settings"]);
    assert_eq!(cluster.admin(&["scan", &target]), "a\td:v\t2\tPut\tseen\n");
    user.dir.run(&format!("copy {source} {target}_new")).ends(1, &["so that a new table can be like it"]);
    user.needs(&format!("import job.toml --table {target} --replace --allow shrink"), &format!("R {target}"));
}
