//! `import --replace`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use hbulk_test_support::{Cluster, unique_name};

use crate::history::History;
use crate::support::running::Running;
use crate::support::{PLAIN_JOB, Workdir, job};

fn plain(families: &str, old: &str) -> (Workdir, String) {
    let (cluster, table) = (Cluster::shared(), unique_name("replaced"));
    cluster.admin_line(&format!("create {table} {families} + put {table} {old}"));
    let dir = Workdir::on(cluster);
    dir.write("job.toml", PLAIN_JOB);
    (dir, table)
}

#[test]
fn only_this_runs_cells_are_left_whatever_the_table_had() {
    let cluster = Cluster::shared();
    let mut history = History::new(cluster, 500);
    history.live_on(2);
    let (dir, table) = (&history.dir, &history.table);
    history.admin("put future a:q 9000000000000 later g k: 9000000000000 later");
    dir.write("job.toml", PLAIN_JOB.replace("d:*", "a:*")).write("in.csv", "id,q\na,1\nb,2\nf,3\ng,4\nm,5\nnew,6\n");
    let import = format!("import job.toml --table {table} --replace --verify --report report.json");
    dir.run(&import).ends(0, &["removed  5 rows"]);
    let at = dir.json("report.json")["timestamp"].clone();
    let expected: String = ["a", "b", "f", "g", "m", "new"]
        .iter()
        .zip(1..)
        .map(|(row, value)| format!("{row}\ta:q\t{at}\tPut\t{value}\n"))
        .collect();
    assert_eq!(history.admin("scan"), expected);
    history.admin("put future a:q 9000000000001 again");
    assert!(history.admin("scan").contains("again"));
}

#[test]
fn timestamps_of_the_data_may_lie_among_the_old_ones() {
    // A compaction of the servers' own would drop the markers too soon.
    let (dir, table) = plain(
        "d,VERSIONS=5 table:hbase.hstore.compaction.min=10",
        "a d:v 10 old a d:v 20 old a d:v 30 old a d:w 25 old b d:v 5 old b d:v 40 old c d:v 22 old",
    );
    let map = "key = 'id'\ntimestamp = 'at'\ncells.'d:v' = 'v'";
    dir.write("job.toml", job("paths = 'in.csv'", map)).write("in.csv", "id,at,v\na,20,new\nb,15,new\nb,50,new\n");
    let import = format!("import job.toml --table {table} --replace --allow time-unit");
    let expected = "a\td:v\t20\tPut\tnew\nb\td:v\t50\tPut\tnew\nb\td:v\t15\tPut\tnew\n";
    for _ in 0..2 {
        dir.run(&import).ok();
        assert_eq!(Cluster::shared().admin(&["scan", &table]), expected);
    }
    dir.write("in.csv", "id,at,v\na,30,back\nb,15,new\n")
        .run(&import)
        .ends(1, &["row a, column d:v", "delete marker", "major compaction"]);
    assert_eq!(Cluster::shared().admin_line(&format!("scan {table} + compact {table}")), expected);
    dir.run(&import).ok();
    assert_eq!(Cluster::shared().admin(&["scan", &table]), "a\td:v\t30\tPut\tback\nb\td:v\t15\tPut\tnew\n");
}

#[test]
fn it_refuses_to_take_over_half_of_the_rows_unless_told() {
    let (dir, table) = plain("d splits:c", "a d:v 5 1 b d:v 5 1 c d:v 5 1 d d:v 5 1");
    let import = format!("import job.toml --table {table} --replace");
    let rows = || Cluster::shared().admin(&["scan", &table]).lines().map(|line| &line[..1]).collect::<String>();
    dir.write("in.csv", "id,v\na,2\nx,2\ny,2\nz,2\n")
        .run(&import)
        .ends(1, &["3 of the 4 rows", "--allow shrink", "nothing was loaded"]);
    dir.run(&format!("{import} --mode put")).ends(2, &["only files"]);
    assert_eq!(rows(), "abcd");
    dir.write("in.csv", "id,v\na,2\nd,2\n").run(&import).ok();
    assert_eq!(rows(), "ad");
    dir.write("in.csv", "id,v\n").run(&format!("{import} --allow empty")).ends(1, &["2 of the 2 rows"]);
    dir.run(&format!("{import} --allow empty,shrink")).ok();
    assert_eq!(rows(), "");
    dir.write("in.csv", "id,v\na,2\n")
        .run(&format!("import job.toml --table {table}_new --replace"))
        .ends(0, &["a new table"]);
}

#[test]
fn each_region_switches_at_once_and_a_killed_run_goes_on() {
    const REGIONS: usize = 24;
    let cluster = Cluster::shared();
    let splits: Vec<_> = (1..REGIONS).map(|region| format!("{region:02}")).collect();
    let keys =
        |rows: [&'static str; 3]| (0..REGIONS).flat_map(move |region| rows.map(|row| format!("{region:02}{row}")));
    let old: Vec<_> = keys(["a", "b", "c"]).map(|key| format!("{key} d:v 5 old {key} e:v 5 old")).collect();
    let (dir, table) = plain(&format!("d e splits:{}", splits.join(",")), &old.join(" "));
    dir.write("in.csv", format!("id,v\n{}", keys(["b", "c", "d"]).map(|key| key + ",new\n").collect::<String>()));
    // How many regions have switched.
    let switched = || {
        let mut regions = BTreeMap::<String, String>::new();
        for line in cluster.admin(&["scan", &table]).lines() {
            regions.entry(line[..2].into()).or_default().push_str(&format!(
                "{}{} ",
                &line[2..3],
                line.rsplit('\t').next().unwrap()
            ));
        }
        assert_eq!(regions.len(), REGIONS);
        let is_whole = |cells: &String| ["aold aold bold bold cold cold ", "bnew cnew dnew "].contains(&cells.as_str());
        assert!(regions.values().all(is_whole), "{regions:?}");
        regions.values().filter(|cells| cells.contains("new")).count()
    };

    let import = format!("import job.toml --table {table} --replace --staging /tmp/{table}");
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                switched();
            }
        });
        let outcome = scope.spawn(|| {
            let mut running = Running::start(&dir, &import);
            assert!(running.reaches("fenced"), "{}", running.wait().stderr);
            running.signal("KILL");
            running.wait();
            assert!((1..REGIONS).contains(&switched()));
            dir.run(&import).ends(0, &["went on with an unfinished load"]);
        });
        let outcome = outcome.join();
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
    assert_eq!(switched(), REGIONS);
}
