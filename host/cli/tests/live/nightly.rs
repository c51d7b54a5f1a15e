//! What `docs/nightly.md` says, with the job that it shows.

use std::fs;

use hbulk_test_support::{Cluster, repository_root, unique_name};
use serde_json::{Value, json};

use crate::loading::{CELLS, small_job};
use crate::support::running::Running;
use crate::support::{Ran, Workdir};

const NEW_YEAR_MS: i64 = 1_704_067_200_000;
const DAY_MS: i64 = 86_400_000;

/// Its partitions are in a directory on HDFS, and its table has the same name.
struct Feed {
    cluster: &'static Cluster,
    dir: Workdir,
    table: String,
}

impl Feed {
    fn new() -> Feed {
        let (cluster, table) = (Cluster::shared(), unique_name("nightly"));
        let page = fs::read_to_string(repository_root().join("docs/nightly.md")).unwrap();
        let job = page.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0;
        let job = job.replace("/warehouse/customers", &format!("/user/etl/{table}")).replace("crm:customers", &table);
        let dir = Workdir::on(cluster);
        dir.write("job.toml", &job);
        Feed { cluster, dir, table }
    }

    /// `settings` are the Java client's. HBase would compact it after three loads, and drop its markers.
    fn with_table(settings: &str) -> Feed {
        let feed = Feed::new();
        feed.admin(&format!("create TABLE {settings} table:COMPACTION_ENABLED=false"));
        feed
    }

    /// Each record is like `id,op,name,phone`.
    fn deliver(&self, day: u32, records: &str) -> &Feed {
        let folder = format!("{}/dt=2024-01-{day:02}", self.table);
        self.dir.write("part.csv", format!("id,op,name,phone\n{}\n", records.replace(' ', "\n")));
        self.cluster.dfs(&["-mkdir", "-p", &folder]);
        self.cluster.dfs(&["-put", "-f", self.dir.path("part.csv").to_str().unwrap(), &folder]);
        self
    }

    fn run(&self, command: &str, day: u32, options: &str) -> Ran {
        self.dir.run(&format!("{command} job.toml --var dt=2024-01-{day:02} {options}"))
    }

    fn import(&self, day: u32, options: &str) -> Ran {
        self.run("import", day, options)
    }

    fn admin(&self, line: &str) -> String {
        self.cluster.admin_line(&line.replace("TABLE", &self.table))
    }

    /// Each cell is like `1:name=Ann@2`, for a timestamp on 2 January.
    fn cells(&self) -> String {
        let brief = |line: &str| {
            let [row, column, timestamp, _, value] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
            let day = (timestamp.parse::<i64>().unwrap() - NEW_YEAR_MS) / DAY_MS + 1;
            format!("{row}{}={value}@{day}", &column[1..])
        };
        self.admin("scan TABLE").lines().map(brief).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn the_first_night_makes_the_table_only_if_it_may_and_with_all_its_regions() {
    let feed = Feed::new();
    feed.deliver(1, &(1..=8).map(|id| format!("{id},I,n,p")).collect::<Vec<_>>().join(" "));
    let refusal = ["does not exist, and the job has create = false"];
    for options in ["", "--mode put"] {
        feed.import(1, options).ends(1, &refusal);
    }
    feed.run("preview", 1, "").ends(1, &refusal);
    feed.run("preview", 1, "--offline").ok();
    feed.run("build", 1, "--out early").ends(0, &refusal);
    feed.dir.run("load early").ends(1, &refusal);
    assert_eq!(feed.admin("exists TABLE"), "false\n");

    feed.import(1, "--set table.create=true").ends(0, &["a new table", "timestamp 1704067200000 (2024-01-01T"]);
    assert_eq!(feed.admin("regions TABLE"), "\n3\n5\n7\n");

    feed.run("build", 1, "--out out").ok();
    feed.dir.run(&format!("load out {}_typo", feed.table)).ends(1, &refusal);
    assert_eq!(feed.admin("exists TABLE_typo"), "false\n");
    feed.dir.run("load out").ok();
    assert_eq!(feed.dir.run("status out").ok().stdout, "");
}

#[test]
fn an_empty_night_changes_nothing() {
    let feed = Feed::new();
    feed.deliver(1, "");
    feed.import(1, "--allow empty").ends(1, &["create = false"]);
    let may_create = "--set table.create=true";
    feed.import(1, may_create).ends(1, &["the input is empty", "--allow empty"]);
    for (day, options) in [(1, ""), (2, ""), (1, "--mode put"), (2, "--mode put")] {
        let ran = feed.import(day, &format!("{may_create} {options} --allow empty --verify --snapshot --report -"));
        let report: Value = serde_json::from_str(&ran.ends(0, &["is left as it was"]).stdout).unwrap();
        assert_eq!(["empty_input", "table_created"].map(|key| report[key].clone()), [true, false]);
    }
    feed.run("build", 2, &format!("{may_create} --allow empty --out out")).ok();
    feed.dir.run("load out").ends(0, &["is left as it was"]);
    feed.dir.run("verify out").ok();
    let load_foreign = format!("load foreign {}", feed.table);
    feed.dir.write("foreign/_SUCCESS", "").run(&load_foreign).ends(1, &["holds no HFile", "--allow empty"]);
    feed.dir.run(&format!("{load_foreign} --allow empty")).ok();
    assert_eq!(feed.admin("exists TABLE"), "false\n");
    assert!(!feed.dir.run("status").ok().stdout.contains(&feed.table));

    feed.admin("create TABLE d + put TABLE 1 d:name 1704067200000 Ann");
    feed.import(2, "--allow empty --verify").ok();
    assert_eq!(feed.cells(), "1:name=Ann@1");
}

#[test]
fn a_rerun_replaces_values_and_adds_no_version() {
    let feed = Feed::with_table("d,VERSIONS=3");
    for _ in 0..2 {
        feed.deliver(1, "1,I,Ann,11 2,I,Bob,22").import(1, "--verify").ok();
        assert_eq!(feed.cells(), "1:name=Ann@1 1:phone=11@1 2:name=Bob@1 2:phone=22@1");
    }
    feed.deliver(1, "1,I,Anne,11").import(1, "--verify").ok();
    assert_eq!(feed.cells(), "1:name=Anne@1 1:phone=11@1 2:name=Bob@1 2:phone=22@1");
}

#[test]
fn a_late_night_loses_to_newer_values_and_markers_and_passes() {
    let expected = "1:name=Anne@3 3:name=Cy@2 3:phone=33@2";
    let deliver = |feed: &Feed| {
        feed.deliver(2, "1,I,Ann,11 2,I,Bob,22 3,I,Cy,33").deliver(3, "1,U,Anne, 2,D,,");
    };
    for mode in ["bulk", "put"] {
        let feed = Feed::with_table("d");
        deliver(&feed);
        feed.import(3, &format!("--mode {mode} --verify")).ok();
        feed.import(2, &format!("--mode {mode} --verify"))
            .ends(0, &["verified 2 cells; 4 late cells lost to newer ones"]);
        assert_eq!(feed.cells(), expected);
    }

    let feed = Feed::with_table("d");
    deliver(&feed);
    feed.dir.run(&format!("import job.toml hdfs:///user/etl/{} --var dt=all", feed.table)).ok();
    assert_eq!(feed.cells(), expected);
    feed.run("build", 2, "--out out").ok();
    feed.dir.run("verify out").ends(1, &["3 missing and 1 different", "--allow late"]);
    feed.dir.run("verify out --allow late").ends(0, &["4 late cells"]);
}

#[test]
fn a_late_cell_that_the_table_has_room_for_must_be_there() {
    let feed = Feed::with_table("d,VERSIONS=2");
    feed.deliver(1, "1,I,Ann,11").deliver(2, "1,U,Anne,12").deliver(3, "1,U,Annie,13");
    feed.run("build", 1, "--out never_loaded").ok();
    feed.import(3, "").ok();
    feed.dir.run("verify never_loaded --allow late").ends(1, &["of 2 cells, 2 missing"]);
    feed.import(2, "--verify").ends(0, &["verified 2 cells\n"]);
    feed.import(1, "--verify").ends(0, &["2 late cells"]);
}

#[test]
fn with_the_time_of_the_run_a_late_night_wins() {
    let feed = Feed::with_table("d");
    feed.dir.write("job.toml", feed.dir.read("job.toml").replace("timestamp =", "# timestamp ="));
    feed.deliver(1, "1,I,Monday,").deliver(2, "1,U,Tuesday,");
    feed.import(2, "").ok();
    feed.import(1, "").ok();
    assert!(feed.cells().starts_with("1:name=Monday@"));
}

#[test]
fn a_compaction_lets_a_late_night_bring_back_what_was_deleted() {
    let keep_markers = format!("table:hbase.hstore.time.to.purge.deletes={}", 100 * 365 * DAY_MS);
    for (settings, expected) in [("", "1:name=Anne@3 1:phone=11@2"), (&keep_markers, "1:name=Anne@3")] {
        let feed = Feed::new();
        feed.admin(&format!("create TABLE d {settings}"));
        feed.deliver(2, "1,I,Ann,11").deliver(3, "1,U,Anne,").import(3, "").ok();
        feed.admin("compact TABLE");
        feed.import(2, "--verify").ok();
        assert_eq!(feed.cells(), expected);
    }
}

#[test]
fn a_null_removes_the_old_value_and_its_marker_hides_a_rerun() {
    let feed = Feed::with_table("d");
    feed.deliver(1, "1,I,Ann,11 2,I,Bob,22").import(1, "").ok();
    feed.deliver(2, "1,U,Ann,").import(2, "--set map.nulls=skip").ok();
    assert_eq!(feed.cells(), "1:name=Ann@2 1:phone=11@1 2:name=Bob@1 2:phone=22@1");
    feed.deliver(3, "1,U,Ann, 2,D,,").import(3, "--verify").ok();
    assert_eq!(feed.cells(), "1:name=Ann@3");

    feed.deliver(3, "1,U,Ann,555-0199 2,U,Bob,22").import(3, "").ok();
    let hidden = "row 1, column d:phone, timestamp 1704240000000: should be \"555-0199\", and is missing, \
                  under a delete marker at 1704240000000";
    feed.import(3, "--verify").ends(4, &["3 missing", hidden]);
    assert_eq!(feed.cells(), "1:name=Ann@3");

    feed.deliver(4, "2,U,Rob,24").import(4, "").ok();
    feed.import(3, "--verify --set 'map.timestamp=unix_millis(to_timestamp(dt)) + 1'").ok();
    assert_eq!(feed.cells(), "1:name=Ann@3 1:phone=555-0199@3 2:name=Rob@4 2:phone=24@4");
}

#[test]
fn the_job_its_rejects_and_its_report_are_on_hdfs() {
    let (cluster, name) = (Cluster::shared(), unique_name("ops"));
    let dir = small_job(Workdir::on(cluster));
    dir.write("up/jobs/job.toml", dir.read("job.toml").replace("in.csv", "../data"));
    dir.write("up/data/dt=1/in.csv", "id,v\nz,é\nbad\na,1\n");
    cluster.dfs(&["-put", dir.path("up").to_str().unwrap(), &name]);
    let home = format!("hdfs:///user/etl/{name}");
    let import = format!(
        "import {home}/jobs/job.toml --table {name} --timestamp 1000 --set 'map.cells.\"d:*\"=* EXCEPT (id, dt)'"
    );
    let outputs = format!("--rejects {home}/new/bad --report {home}/new/report.json");
    let cat = |file: &str| cluster.admin(&["cat", &format!("{name}/{file}")]);

    for (options, status, kind) in [("", 3, json!("bad_records")), ("--max-errors 1", 0, json!(null))] {
        dir.run(&format!("{import} {outputs} {options}")).ends(status, &[]);
        let report: Value = serde_json::from_str(&cat("new/report.json")).unwrap();
        assert_eq!([&report["error_kind"], &report["input"]], [&kind, &json!([format!("{home}/data")])]);
        assert_eq!(cat("new/bad/dt=1/part-1.csv"), "id,v\nbad\n");
        assert!(cat("new/bad.reasons").contains("in.csv:3\texpected 2 fields"));
    }
    assert_eq!(cluster.admin(&["scan", &name]), CELLS);
    for option in ["--report", "--rejects"] {
        dir.run(&format!("{import} {option} {home}/jobs/job.toml")).ends(2, &["would be overwritten"]);
    }
    dir.run(&format!("{import} --rejects {home}/data")).ends(2, &["this is input"]);
}

/// At this rate the rest would take an hour.
#[test]
fn a_rate_holds_back_puts_and_the_copy_of_a_load() {
    let (cluster, table) = (Cluster::shared(), unique_name("rate"));
    let dir = small_job(Workdir::on(cluster));
    dir.write("in.csv", (0..4000).fold("id,v\n".to_owned(), |text, id| text + &format!("{id},{}\n", "v".repeat(900))));
    cluster.admin_line(&format!("create {table} d"));
    let rows = || cluster.admin(&["scan", &table]).lines().count();

    dir.cells("--offline");
    let mut load = Running::start(&dir, &format!("load out {table} --rate 1KB"));
    assert!(load.logs("writing hdfs://"));
    load.signal("TERM");
    load.wait().ends(1, &["cancelled", "nothing was loaded"]);

    let mut puts = Running::start(&dir, &format!("import job.toml --table {table} --mode put --rate 1KB"));
    assert!(puts.reaches("sent"));
    puts.signal("TERM");
    puts.wait().ends(4, &["cancelled"]);
    assert!((1..100).contains(&rows()));
}
