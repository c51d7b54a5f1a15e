//! A region that stays on no server holds up only the work that needs it.

use hbulk_test_support::{Cluster, unique_name};

use crate::exporting::exported;
use crate::support::running::Running;
use crate::support::{PLAIN_JOB, Workdir, brief};

const WAITS: &str = "at row \"g\" is on no server";

/// Its regions start at g and p.
fn table_with_a_closed_middle(cluster: &Cluster, cells: &str) -> String {
    let table = unique_name("closed");
    cluster.admin_line(&format!("create {table} d splits:g,p + put {table} {cells} + close {table} g"));
    table
}

#[test]
fn work_on_other_rows_finishes() {
    let cluster = Cluster::shared();
    let table = table_with_a_closed_middle(cluster, "a d:v 1000 old h d:v 1000 old x d:v 1000 old");
    let dir = Workdir::on(cluster);
    dir.write("job.toml", PLAIN_JOB)
        .write("files.csv", "id,v\nf,file\ny,file\n")
        .write("puts.csv", "id,v\nb,put\nz,put\n");
    dir.write("built.csv", "id,v\nc,built\nq,built\n");

    assert_eq!(brief(&dir.run(&format!("scan table:{table} --stop g --format tsv")).ok().stdout), ["a v=old"]);
    assert_eq!(dir.run(&format!("count {table} --start p")).ok().stdout, "1\n");
    dir.run(&format!("export {table} --prefix x --out part")).ok();
    assert_eq!(exported(&dir, "part").1, "x|d|v|old|1000\n");

    let import = format!("import job.toml --table {table} --timestamp 1000 --verify");
    dir.run(&format!("{import} files.csv")).ends(0, &["2 for 3 regions"]);
    dir.run(&format!("{import} puts.csv --mode put")).ends(0, &["to 2 regions"]);
    dir.run(&format!("build job.toml built.csv --table {table} --timestamp 1000 --out out --offline")).ok();
    dir.run("load out").ends(0, &["cut 1 file again"]);
    dir.run("verify out").ok();

    let held = brief(&cluster.admin_line(&format!("open {table} g + scan {table}"))).join(", ");
    assert_eq!(held, "a v=old, b v=put, c v=built, f v=file, h v=old, q v=built, x v=old, y v=file, z v=put");
}

#[test]
fn writes_do_the_other_regions_first_and_go_on_when_it_is_back() {
    let cluster = Cluster::shared();
    let dir = Workdir::on(cluster);
    // The rows of the closed region fill more than a batch of puts.
    let middle: String = (0..30).map(|number| format!("h{number:02},{}\n", "v".repeat(100_000))).collect();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", format!("id,v\nb,new\n{middle}z,new\n"));
    for mode in ["bulk", "put"] {
        let table = table_with_a_closed_middle(cluster, "a d:v 1000 old");
        let line = format!("import job.toml --table {table} --timestamp 1000 --threads 1 --verify --mode {mode}");
        let mut running = Running::start(&dir, &line);
        // By the third time, the calls to the other regions are under way.
        assert!((0..3).all(|_| running.logs(WAITS)), "{}", running.wait().stderr);
        running.release();
        let last_region = || dir.run(&format!("scan table:{table} --start p --format tsv")).ok().stdout;
        crate::support::service::eventually(|| (brief(&last_region()) == ["z v=new"]).then_some(()));

        cluster.admin_line(&format!("open {table} g"));
        running.wait().ok();
        assert!(cluster.admin_line(&format!("digest {table}")).starts_with("rows=33 cells=33 "), "{mode}");
    }
}

#[test]
fn an_export_goes_on_when_it_is_back() {
    let cluster = Cluster::shared();
    let table = table_with_a_closed_middle(cluster, "a d:v 1 1 h d:v 1 2 x d:v 1 3");
    let dir = Workdir::on(cluster);
    let mut running = Running::start(&dir, &format!("export {table} --out out --threads 1"));
    assert!(running.logs(WAITS), "{}", running.wait().stderr);
    cluster.admin_line(&format!("open {table} g"));
    running.wait().ok();
    assert_eq!(exported(&dir, "out").1, "a|d|v|1|1\nh|d|v|2|1\nx|d|v|3|1\n");
}

/// Nothing else may use the cluster meanwhile.
pub fn narrow_work_reads_little_of_meta(cluster: &Cluster) {
    const REGIONS: u64 = 60;
    cluster.admin_line(&format!("create many d hex:{REGIONS}"));
    let dir = Workdir::on(cluster);
    dir.write("job.toml", PLAIN_JOB).write("in.csv", "id,v\n1,x\ne,y\n");
    let reads = || cluster.admin_line("reads hbase:meta").trim().parse::<u64>().unwrap();

    let rows_read = || {
        let before = reads();
        dir.run("import job.toml --table many --timestamp 1000 --mode put").ok();
        assert_eq!(brief(&dir.run("scan table:many --prefix e --format tsv --limit 1").ok().stdout), ["e v=y"]);
        assert_eq!(dir.run("count many --start 1 --stop 11").ok().stdout, "1\n");
        reads() - before
    };
    // Now and then the master reads all of meta itself.
    assert!((0..3).any(|_| (1..REGIONS).contains(&rows_read())), "{} rows of meta were read", rows_read());
    assert_eq!(brief(&cluster.admin_line("scan many + drop many")), ["1 v=x", "e v=y"]);
}
