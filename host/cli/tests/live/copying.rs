//! `copy` and `diff`, judged by HBase's own scanner.

use hbulk_test_support::{Cluster, Special, unique_name};

use crate::history::{History, assert_same_lines};
use crate::support::Workdir;
use crate::support::running::Running;

fn scan(table: &str, options: &str) -> String {
    Cluster::shared().admin_line(format!("scan {table} {options}").trim_end())
}

#[test]
fn a_copy_shows_what_its_source_shows_at_every_time() {
    let cluster = Cluster::shared();
    let mut history = History::new(cluster, 200);
    history.live_on(3);
    history.admin("split t");
    history.live_on(1);
    let snapshot = history.snapshot();
    let (table, whole) = (history.table.clone(), history.admin("scan"));
    let markers = |raw: String| {
        raw.lines()
            .filter(|line| !line.contains("\tPut\t") && !line.contains("\tt:"))
            .map(String::from)
            .collect::<Vec<_>>()
    };

    for (source, mode) in
        [(format!("snapshot:{snapshot}"), "bulk"), (format!("table:{table}"), "bulk"), (table.clone(), "put")]
    {
        let copy = unique_name("copy");
        history.dir.run(&format!("copy {source} {copy} --mode {mode}")).ends(0, &["a new table"]);
        assert_same_lines(&scan(&copy, ""), &whole, &source);
        assert_eq!(markers(scan(&copy, "raw")), markers(history.admin("scan raw")), "{source}");
        assert_eq!(cluster.admin(&["describe", &copy]), history.admin("describe"));
        assert_eq!(cluster.admin(&["regions", &copy]), history.admin("regions"));
        history.dir.run(&format!("diff {source} {copy}")).ends(0, &["they are the same"]);
        // A put that has expired is not copied, though MIN_VERSIONS shows it to a reader of the past.
        for to in history.times.into_iter().filter(|_| mode == "bulk") {
            let past = format!("time:0,{to} columns:a,b,e,k,m");
            assert_same_lines(&scan(&copy, &past), &scan(&table, &past), &source);
        }
    }

    // This one keeps everything, so a hidden cell that was copied would show.
    let keeps_all =
        ["a", "b", "e", "k", "m", "t"].map(|family| format!("{family},VERSIONS=100,COMPRESSION=SNAPPY")).join(" ");
    for source in [format!("snapshot:{snapshot}"), format!("table:{table}")].iter().cycle().take(8) {
        let (copy, (ours, theirs)) = (unique_name("selected"), history.selection());
        cluster.admin_line(&format!("create {copy} {keeps_all} splits:b,g,n"));
        history.dir.run(&format!("copy {source} {copy}{ours}")).ok();
        assert_same_lines(&scan(&copy, ""), &history.admin(&format!("scan{theirs}")), &format!("{source}{ours}"));
    }
}

#[test]
fn a_cell_keeps_its_own_ttl() {
    let (cluster, table) = (Cluster::shared(), unique_name("expiring"));
    let dir = Workdir::on(cluster);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    cluster.admin_line(&format!(
        "create {table} d + put {table} a d:v {now} 1 + put-expiring {table} 7200000 b d:v {now} 2 + snapshot {table} {table}"
    ));
    for (source, mode) in [("snapshot", "bulk"), ("table", "bulk"), ("table", "put")] {
        let copy = unique_name("expiring");
        dir.run(&format!("copy {source}:{table} {copy} --mode {mode}")).ok();
        let cells = dir.run(&format!("scan {copy} --format jsonl")).ok().stdout;
        let ttls: Vec<_> = cells
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["ttl"].as_i64())
            .collect();
        assert_eq!(ttls, [None, Some(7_200_000)], "{source} {mode}");
    }
}

#[test]
fn a_catch_up_carries_every_kind_of_delete() {
    let (cluster, table, copy) = (Cluster::shared(), unique_name("live"), unique_name("caught"));
    let dir = Workdir::on(cluster);
    let old =
        ["a", "b", "c", "d", "e"].map(|row| format!("{row} d:v 10 old {row} d:v 20 new {row} d:w 20 w")).join(" ");
    cluster.admin_line(&format!("create {table} d,VERSIONS=3 splits:c + put {table} {old} + snapshot {table} {table}"));
    dir.run(&format!("copy snapshot:{table} {copy}")).ok();
    cluster.admin_line(&format!(
        "delete {table} a d 100 + delete {table} b d:v 100 + delete-version {table} c d:v 20 + delete-version {table} d d 20 \
         + put {table} e d:v 100 later f d:v 100 added + snapshot {table} {table}_2"
    ));
    let differs = dir.run(&format!("diff {table} {copy} --show 2 --report report.json")).ends(1, &["they differ"]);
    let expected = format!(
        "A  {table}\nB  {copy}\n\
         \x20                same       different       only in A       only in B\n\
         rows                0               4               1               1\n\
         cells               7               0               2               8\n\
         row a, column d:v\n  A  missing\n  B  timestamp=20, value=new\n\
         row a, column d:v\n  A  missing\n  B  timestamp=10, value=old\n\
         and 8 more\n"
    );
    assert_eq!(differs.stdout, expected);
    assert_eq!(dir.json("report.json")["comparison"]["cells"]["only_in_second"], 8);

    for source in [format!("table:{table}"), format!("snapshot:{table}_2")] {
        let copy = unique_name("caught");
        dir.run(&format!("copy snapshot:{table} {copy}")).ok();
        dir.run(&format!("copy {source} {copy} --from 50")).ends(0, &["KEEP_DELETED_CELLS", "cells    6 "]);
        assert_eq!(scan(&copy, ""), scan(&table, ""));
        dir.run(&format!("diff {source} {copy}")).ok();
        dir.run(&format!("copy {source} {copy} --from 500 --stop c")).ends(0, &["cells    0"]);
    }
}

#[test]
fn a_diff_tells_values_from_timestamps() {
    let (cluster, table) = (Cluster::shared(), unique_name("diff"));
    let dir = Workdir::on(cluster);
    let long = "x".repeat(100);
    cluster.admin_line(&format!(
        "create {table}_a d splits:b + put {table}_a a d:v 1 same b d:v 1 {long}1 c d:v 1 moved \
         + create {table}_b d splits:c + put {table}_b a d:v 1 same b d:v 1 {long}2 c d:v 2 moved"
    ));
    let diff = |options: &str| dir.run(&format!("diff {table}_a {table}_b{options}"));
    let shown = format!("value=...{}1\n", &long[..30]);
    assert!(diff("").ends(1, &["4 cells"]).stdout.contains(&shown));
    diff(" --ignore-timestamps").ends(1, &["3 cells"]);
    diff(" --ignore-timestamps --start c").ends(0, &["1 cell "]);
    diff(" --start c").ends(1, &["2 cells"]);
    diff(" --limit 1").ends(0, &["1 cell "]);
}

#[test]
fn families_are_renamed_and_chosen() {
    let (cluster, table) = (Cluster::shared(), unique_name("renamed"));
    let dir = Workdir::on(cluster);
    cluster.admin_line(&format!(
        "create {table} a,VERSIONS=2,REPLICATION_SCOPE=1 b + put {table} r a:q 5 1 r a:q 6 2 r b:q 5 3 s a:q 5 4 + delete {table} s a 7 \
         + create {table}_old z + put {table}_old s z:q 1 deleted s z:other 1 stays"
    ));
    dir.run(&format!("copy {table} {table}_new --rename a=z"))
        .ends(0, &["without these settings", "REPLICATION_SCOPE"]);
    assert_eq!(scan(&format!("{table}_new"), ""), "r\tb:q\t5\tPut\t3\nr\tz:q\t6\tPut\t2\nr\tz:q\t5\tPut\t1\n");

    let into_old = |options: &str| dir.run(&format!("copy {table} {table}_old {options}"));
    into_old("--rename a=z").ends(1, &["has no family `b`", "--rename b=FAMILY", "--columns"]);
    into_old("--rename a=z,b=z").ends(2, &["a and b would both become z"]);
    into_old("--rename c=z").ends(2, &["has no family `c`"]);
    into_old("--rename a:z --columns a:q").ends(0, &["hidden   1 cell"]);
    assert_eq!(scan(&format!("{table}_old"), ""), "r\tz:q\t6\tPut\t2\ns\tz:other\t1\tPut\tstays\n");
}

#[test]
fn the_files_of_hbases_export_are_a_source() {
    let cluster = Cluster::shared();
    let mut history = History::new(cluster, 300);
    history.live_on(1);
    let table = history.table.clone();
    let export = |name: &str, settings: &[&str]| {
        let out = format!("file://{}", history.dir.path(name).display());
        cluster.java(&[&["org.apache.hadoop.hbase.mapreduce.Export"], settings, &[&table, &out, "100"]].concat());
    };
    let in_blocks = [
        "-Dmapreduce.output.fileoutputformat.compress=true",
        "-Dmapreduce.output.fileoutputformat.compress.type=BLOCK",
    ];
    export("both/seen", &[&in_blocks[..], &["-Dhbase.export.scanner.batch=3"]].concat());
    export("both/raw", &["-Dhbase.mapreduce.include.deleted.rows=true"]);

    let (dir, copy) = (&history.dir, unique_name("imported"));
    dir.run(&format!("copy both/seen {copy}")).ends(0, &["a new table"]);
    assert_same_lines(&scan(&copy, ""), &history.admin("scan"), "seen");
    assert_eq!(cluster.admin(&["regions", &copy]), history.admin("regions"));
    dir.run(&format!("diff {table} both/seen")).ok();
    assert_eq!(dir.run("scan both/seen --format tsv --start c --stop q").ok().stdout, history.admin("scan rows:c,q"));

    let like_it = format!("{copy}_raw");
    dir.run(&format!("copy {table} {like_it} --limit 0")).ok();
    cluster.admin_line(&format!("split {like_it} m"));
    dir.run(&format!("copy both/raw {like_it} --columns a,b,k")).ok();
    assert_same_lines(&scan(&like_it, "raw"), &history.admin("scan raw columns:a,b,k"), "raw");
    dir.run(&format!("copy both {copy}")).ends(1, &["not of one Export"]);
    let part = "both/raw/part-m-00001";
    let bytes = std::fs::read(dir.path(part)).unwrap();
    dir.write(part, &bytes[..bytes.len() - 9])
        .run(&format!("copy both/raw {copy}"))
        .ends(1, &["truncated", "nothing was loaded"]);
}

#[test]
fn a_killed_copy_goes_on() {
    let (cluster, table) = (Cluster::shared(), unique_name("killed"));
    let dir = Workdir::on(cluster);
    let splits: Vec<_> = (1..24).map(|index| format!("r{:05}", 10 * index)).collect();
    cluster.admin_line(&format!("create {table} d + fill {table} d 240 2 10 + snapshot {table} {table}"));
    for kind in ["snapshot", "table"] {
        let copy = unique_name("resumed");
        cluster.admin_line(&format!("create {copy} d splits:{}", splits.join(",")));
        let line = format!("copy {kind}:{table} {copy} --staging /tmp/{copy}");
        let mut running = Running::start(&dir, &line);
        assert!(running.reaches("fenced"), "{}", running.wait().stderr);
        running.signal("KILL");
        running.wait();
        assert!(dir.run(&format!("status --staging /tmp/{copy}")).ok().stdout.contains("of 24 files loaded"));
        if kind == "table" {
            cluster.admin_line(&format!("put {table} meanwhile d:v 1 1"));
        }
        dir.run(&line).ok();
        assert_eq!(scan(&copy, ""), scan(&table, ""));
        if kind == "snapshot" {
            assert_eq!(cluster.admin(&["loaded", &copy]), "480\n");
        }
    }
}

#[test]
fn from_hbase_1_3_to_2_6() {
    let old = Cluster::special(Special::HBase1_3);
    let (table, dir) = (unique_name("old"), Workdir::on(Cluster::shared()));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    old.admin_line(&format!(
        "create {table} d,VERSIONS=3,COMPRESSION=GZ,DATA_BLOCK_ENCODING=DIFF e table:COMPACTION_ENABLED=false \
         + fill {table} d 100 2 10 + put {table} r00001 d:q00000 2 newer + put-expiring {table} 7200000 z e:v {now} 1 \
         + delete {table} r00002 d 5 + flush {table} + split {table} r00050 + snapshot {table} {table}"
    ));
    let conf = old.env().into_iter().find(|(name, _)| name == "HBASE_CONF_DIR").unwrap().1;
    let (by_conf, by_zookeeper) =
        (format!("--source-conf {conf}"), format!("--source-zookeeper {}/hbase-unsecure", old.zookeeper()));
    dir.run(&format!("copy snapshot:{table} {table} {by_conf}")).ends(0, &["a new table"]);
    assert_eq!(scan(&table, ""), old.admin(&["scan", &table]));
    assert!(Cluster::shared().admin(&["describe", &table]).contains("d\tDATA_BLOCK_ENCODING=DIFF\n"));

    old.admin_line(&format!(
        "delete {table} r00003 d:q00001 9 + delete-version {table} r00001 d:q00000 2 + put {table} y e:v 9 1"
    ));
    dir.run(&format!("diff {table} {table} {by_zookeeper}")).ends(1, &["they differ"]);
    dir.run(&format!("copy {table} {table} --from 8 {by_zookeeper}")).ok();
    dir.run(&format!("diff {table} {table} {by_zookeeper}")).ok();
    assert_eq!(scan(&table, ""), old.admin(&["scan", &table]));
}

/// HBase would seek for ever, if the server were told where the time range starts.
#[test]
fn a_raw_scan_passes_an_old_deleted_version_of_the_empty_qualifier() {
    let (cluster, table) = (Cluster::shared(), unique_name("endless"));
    cluster.admin_line(&format!(
        "create {table} d,KEEP_DELETED_CELLS=TRUE + put {table} a d: 10 old b d: 30 new \
         + delete-version {table} a d: 10 + flush {table}"
    ));
    let scanned = Workdir::on(cluster).run(&format!("scan {table} --raw --from 20 --format tsv")).ok();
    assert_eq!(scanned.stdout, "b\td:\t30\tPut\tnew\n");
}
