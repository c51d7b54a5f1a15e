//! Columns that get several versions at once.

use hbulk_test_support::{Cluster, unique_name};

use crate::support::{Workdir, job};

const ALL: &str = "a\td:v\t3\tPut\tthird\na\td:v\t2\tPut\tsecond\na\td:v\t1\tPut\tfirst\nb\td:v\t1\tPut\tonly\n";

fn history() -> Workdir {
    let dir = Workdir::on(Cluster::shared());
    dir.write("job.toml", job("paths = 'in.csv'", "key = 'id'\ntimestamp = 'at'\ncells.'d:v' = 'v'"));
    dir.write("in.csv", "id,at,v\na,2,second\nb,1,only\na,1,first\na,3,third\n");
    dir
}

#[test]
fn a_new_table_keeps_all_that_is_written() {
    let (cluster, table, dir) = (Cluster::shared(), unique_name("deep"), history());
    dir.run(&format!("import job.toml --table {table}_bulk --verify")).ends(0, &["verified 4 cells"]);
    dir.run(&format!("import job.toml --table {table}_put --mode put")).ok();
    dir.run("build job.toml --offline --out out").ok();
    dir.run(&format!("load out {table}_built")).ok();
    std::fs::remove_file(dir.path("out/_manifest.json")).unwrap();
    dir.run(&format!("load out {table}_foreign")).ok();
    let steps = ["bulk", "put", "built", "foreign"].map(|way| format!("flush {table}_{way} + scan {table}_{way}"));
    assert_eq!(cluster.admin_line(&steps.join(" + ")), ALL.repeat(4));
    assert!(cluster.admin(&["describe", &format!("{table}_bulk")]).contains("d\tVERSIONS=3\n"));
}

#[test]
fn versions_that_a_table_does_not_keep_are_counted() {
    let (cluster, table, dir) = (Cluster::shared(), unique_name("shallow"), history());
    cluster.admin_line(&format!("create {table} d"));
    dir.run("build job.toml --offline --out out").ok();
    for command in [
        format!("import job.toml --table {table}"),
        format!("import job.toml --table {table} --mode put"),
        format!("import job.toml --table {table}_new --set table.families.d.versions=1"),
        format!("build job.toml --table {table} --out fitted"),
        format!("load out {table}"),
    ] {
        dir.run(&format!("{command} --report r.json")).ends(0, &["hidden   2 cells", "raise its VERSIONS"]);
        assert_eq!(dir.json("r.json")["hidden_versions"], 2, "{command}");
    }
    dir.run(&format!("verify out {table}")).ends(0, &["holds the 2 cells that it can keep; 2 older ones are hidden"]);
}
