//! Snapshots and tables' directories as sources, judged by HBase's own scanner.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use hbulk_test_support::{Cluster, S3Server, unique_name};

use crate::exporting::exported;
use crate::history::{History, assert_same_lines};
use crate::support::Workdir;
use crate::support::running::Running;

const UNCOMPACTED: &str = "table:COMPACTION_ENABLED=false";

/// The table must not have changed since the source was made of it.
fn reads_as_hbase_does(history: &mut History, source: &str, selections: usize) {
    let whole = history.admin("scan");
    assert!(whole.lines().count() > 100);
    assert_same_lines(&history.dir.run(&format!("scan {source} --format tsv")).ok().stdout, &whole, source);
    for _ in 0..selections {
        let (ours, theirs) = history.selection();
        let expected = history.admin(&format!("scan{theirs}"));
        let line = format!("scan {source} --format tsv{ours}");
        assert_same_lines(&history.dir.run(&line).ok().stdout, &expected, &line);
        let rows: BTreeSet<_> = expected.lines().map(|line| line.split('\t').next()).collect();
        assert_eq!(
            history.dir.run(&format!("count {source}{ours}")).ok().stdout,
            format!("{}\n", rows.len()),
            "{ours}"
        );
    }
}

fn snapshot_reads_as_hbase_does(history: &mut History) -> String {
    let snapshot = history.snapshot();
    reads_as_hbase_does(history, &format!("snapshot:{snapshot}"), 12);
    snapshot
}

#[test]
fn random_histories_read_as_hbase_reads_them() {
    let seeds = std::env::var("HBULK_TEST_HISTORIES").map_or(2, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut history = History::new(Cluster::shared(), seed);
        history.live_on(3);
        snapshot_reads_as_hbase_does(&mut history);
        history.admin(if seed % 2 == 0 { "split t" } else { "merge f" });
        history.live_on(1);
        let snapshot = snapshot_reads_as_hbase_does(&mut history);

        history.become_clone_of(&snapshot);
        history.live_on(1);
        history.admin(if seed % 2 == 0 { "merge f" } else { "split t" });
        history.live_on(1);
        let snapshot = snapshot_reads_as_hbase_does(&mut history);
        history.dir.run(&format!("inspect snapshot:{snapshot}")).ok();
        history.admin("disable");
        let of_directory =
            history.dir.run(&format!("diff snapshot:{snapshot} hdfs:///hbase/data/default/{}", history.table));
        of_directory.ends(0, &["they are the same"]);
    }
}

fn files_below(dir: &Path, found: &mut Vec<std::path::PathBuf>) {
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() { files_below(&path, found) } else { found.push(path) }
    }
}

pub fn export_snapshot(cluster: &Cluster, snapshot: &str, to: &str) {
    let tool = "org.apache.hadoop.hbase.snapshot.ExportSnapshot";
    cluster.java(&[
        tool,
        "-Dsnapshot.export.skip.tmp=true",
        "-snapshot",
        snapshot,
        "-copy-to",
        to,
        "-no-checksum-verify",
    ]);
}

#[test]
fn an_exported_snapshot_needs_no_hbase() {
    let cluster = Cluster::shared();
    let mut history = History::new(cluster, 100);
    // HBase leaves the MOB files that a clone only links to out of its snapshots.
    history.writes_mobs = false;
    history.live_on(2);
    history.writes_mobs = true;
    let first = history.snapshot();
    history.become_clone_of(&first);
    history.admin("split t");
    history.live_on(1);
    let snapshot = history.snapshot();
    let expected = history.admin("scan");

    let (alone, server) = (Workdir::new(), S3Server::start());
    let alone = server.env().iter().fold(alone, |dir, (name, value)| dir.with_env(name, value));
    let root = alone.path("backup");
    export_snapshot(cluster, &snapshot, &format!("file://{}", root.display()));
    let mut files = Vec::new();
    files_below(&root, &mut files);
    files.retain(|file| file.extension().is_none_or(|extension| extension != "crc"));
    for file in &files {
        server.put(file.strip_prefix(alone.path("")).unwrap().to_str().unwrap(), &fs::read(file).unwrap());
    }
    cluster.dfs(&["-put", root.to_str().unwrap(), &format!("/tmp/{snapshot}")]);
    for root in ["backup", "s3://bucket/backup", &format!("{}/tmp/{snapshot}", cluster.hdfs())] {
        let source = format!("snapshot:{root}/.hbase-snapshot/{snapshot}");
        assert_same_lines(&alone.run(&format!("scan {source} --format tsv")).ok().stdout, &expected, &source);
        alone.run(&format!("inspect {source}")).ok();
    }
    let source = format!("backup/.hbase-snapshot/{snapshot}");
    alone.run(&format!("export {source} --out out --versions all --bytes hex --format jsonl")).ok();
    assert_eq!(exported(&alone, "out").1.lines().count(), expected.lines().count());

    alone.run("count ./backup").ends(1, &["holds snapshots", &format!("snapshot:./{source}")]);
    alone
        .run(&format!("count snapshot:{source}x"))
        .ends(1, &["there is no snapshot", &format!("did you mean `{snapshot}`")]);
    let lost = files.iter().find(|file| file.to_str().unwrap().contains("/a/")).unwrap();
    fs::remove_file(lost).unwrap();
    alone.run(&format!("count snapshot:{source}")).ends(1, &["is missing", "backup/archive/data/default/"]);
    alone.run(&format!("inspect snapshot:{source}")).ends(1, &["is missing"]);
    alone.run(&format!("count snapshot:{source} --columns b")).ok();
    fs::write(root.join(format!(".hbase-snapshot/{snapshot}/data.manifest")), b"\x0A\x7Fcut").unwrap();
    alone.run(&format!("count snapshot:{source}")).ends(1, &["data.manifest is damaged"]);
}

#[test]
fn files_are_followed_into_the_archive() {
    let (cluster, table) = (Cluster::shared(), unique_name("moving"));
    let dir = Workdir::on(cluster);
    let filled = format!("create {table} d splits:r00100 + fill {table} d 200 2 1000");
    cluster.admin_line(&format!("{filled} + snapshot {table} {table}"));
    dir.run(&format!("export table:{table} --out expected")).ok();
    // It has found every file before it writes, and takes seconds to come to the second.
    let mut running = Running::start(&dir, &format!("export snapshot:{table} --out out --threads 1 --rate 100KB"));
    assert!(running.logs("part-00000"));
    running.signal("STOP");
    cluster.admin_line(&format!("drop {table}"));
    running.signal("CONT");
    running.wait().ends(0, &["/archive/data/default/"]);
    assert!(exported(&dir, "out").1 == exported(&dir, "expected").1);
}

#[test]
fn one_large_region_is_read_in_parts() {
    let (cluster, table) = (Cluster::shared(), unique_name("large"));
    let dir = Workdir::on(cluster);
    cluster.admin_line(&format!("create {table} d + fill {table} d 4000 2 1000 + snapshot {table} {table}"));
    dir.run(&format!("export snapshot:{table} --out parts --threads 2")).ok();
    dir.run(&format!("export table:{table} --out whole")).ok();
    let ((parts, text), (_, expected)) = (exported(&dir, "parts"), exported(&dir, "whole"));
    assert!(parts.len() > 6 && text.lines().count() == 8000, "{parts:?}");
    assert!(text == expected);
}

#[test]
fn a_directory_is_a_source_once_no_server_writes_to_it() {
    let (cluster, table) = (Cluster::shared(), unique_name("directory"));
    let dir = Workdir::on(cluster);
    let flushed = |cells: &str| format!("put {table} {cells} + flush {table}");
    cluster.admin_line(&format!(
        "create {table} d table:hbase.store.file-tracker.impl=FILE + {} + {} + delete {table} b d 5 + compact {table} \
         + alter {table} COMPACTION_ENABLED false + {} + split {table} c + put {table} memory d:v 5 1",
        flushed("a d:v 5 1 z d:v 5 2"),
        flushed("b d:v 5 gone"),
        flushed("c d:v 5 3"),
    ));
    let path = format!("hdfs:///hbase/data/default/{table}");
    assert_eq!(
        dir.run(&format!("scan {path} --format tsv")).ok().stdout,
        "a\td:v\t5\tPut\t1\nc\td:v\t5\tPut\t3\nz\td:v\t5\tPut\t2\n"
    );
    dir.run(&format!("inspect {path}")).ok();
    assert!(dir.run(&format!("inspect {table}")).ok().stdout.contains(&format!("/hbase/data/default/{table}/")));
    for line in [
        format!("count {path}"),
        format!("export {path} --out out"),
        format!("copy {path} {table}2"),
        format!("diff {path} {table}"),
    ] {
        dir.run(&format!("{line} --allow unflushed")).ends(1, &["of an enabled table", &format!("table:{table}")]);
    }
    let region = cluster.dfs(&["-ls", "-C", &path]).lines().last().unwrap().to_owned();
    dir.run(&format!("count {region}")).ends(1, &["is not one table's directory"]);

    let expected = cluster.admin_line(&format!("scan {table} + disable {table}"));
    assert_eq!(dir.run(&format!("count {path}")).ok().stdout, "4\n");
    let alone = Workdir::new();
    alone
        .run(&format!("count {}/hbase/data/default/{table}", cluster.hdfs()))
        .ends(1, &["may be enabled", "--allow unflushed"]);
    cluster.dfs(&["-get", &path, alone.path("saved").to_str().unwrap()]);
    // The tracker's list does not have this file.
    let store = fs::read_dir(alone.path("saved"))
        .unwrap()
        .map(|entry| entry.unwrap().path().join("d"))
        .filter(|path| path.is_dir());
    for store in store {
        cluster.admin_line(&format!("hfile file://{}/abcdef a d:v 9 stray z d:v 9 stray", store.display()));
    }
    assert_eq!(alone.run("scan saved --format tsv").ok().stdout, expected);
    assert_eq!(alone.run("count saved").ok().stdout, "4\n");
}

#[test]
fn what_only_the_servers_can_read_is_refused_by_name() {
    let (cluster, table) = (Cluster::shared(), unique_name("refused"));
    let dir = Workdir::on(cluster);
    let file = dir.path("labelled/l/file");
    cluster.admin_line(&format!(
        "create {table} d l n,NEW_VERSION_BEHAVIOR=true {UNCOMPACTED} + put {table} a d:v 5 1 a n:v 5 1 \
         + tagged-hfile file://{} 2 a l:v 5 secret",
        file.display()
    ));
    dir.run(&format!("load labelled {table}")).ok();
    cluster.admin_line(&format!("snapshot {table} {table}"));
    for command in ["scan SOURCE", "count SOURCE", "export SOURCE --out out", &format!("copy SOURCE {table}2")] {
        let line = command.replace("SOURCE", &format!("snapshot:{table}"));
        dir.run(&line).ends(1, &["family n", "NEW_VERSION_BEHAVIOR"]);
        dir.run(&format!("{line} --columns d,l")).ends(1, &["row a, column l:v has visibility labels"]);
    }
    dir.run(&format!("copy {table} {table}2")).ends(1, &["NEW_VERSION_BEHAVIOR"]);
    dir.run(&format!("copy {table} {table}2 --columns l")).ends(1, &["visibility labels", "nothing was loaded"]);
    assert_eq!(cluster.admin(&["exists", &format!("{table}2")]), "false\n");
    assert_eq!(dir.run(&format!("count snapshot:{table} --columns d")).ok().stdout, "1\n");
}

#[test]
fn a_name_means_the_same_in_every_command() {
    let (cluster, table) = (Cluster::shared(), unique_name("named"));
    let dir = Workdir::on(cluster);
    dir.write("job.toml", crate::support::PLAIN_JOB).write("in.csv", "id,v\na,1\nb,2\n");
    dir.run(&format!("import job.toml --table table:{table} --timestamp 5")).ends(0, &[&format!("loaded {table},")]);
    cluster.admin_line(&format!("snapshot {table} {table}_s"));
    let commands = [
        "scan NAME",
        "inspect NAME",
        "count NAME",
        "export NAME --out out --overwrite",
        "diff NAME NAME",
        "copy NAME table:NAME_c",
    ];
    let run = |command: &str, name: &str| {
        dir.run(&command.replace("table:NAME", &format!("table:{table}")).replace("NAME", name))
    };
    for command in commands {
        run(command, &table).ok();
        run(command, &format!("table:{table}")).ok();
        run(command, &format!("{table}_s")).ends(1, &["does not exist", &format!("write snapshot:{table}_s")]);
        run(command, "nowhere").ends(1, &["nowhere does not exist", "no file or directory"]);
    }
    // Files that are not HBase's do not stand in the way.
    dir.run(&format!("export {table} --out {table}")).ok();
    assert_eq!(dir.run(&format!("scan {table} --format tsv")).ok().stdout, cluster.admin(&["scan", &table]));
    fs::remove_dir_all(dir.path(&table)).unwrap();

    dir.write("in.csv", "id,v\nc,3\n").run(&format!("build job.toml --out {table} --offline --timestamp 5")).ok();
    for command in &commands[2..] {
        run(command, &table).ends(2, &[&format!("write table:{table} for the one, or ./{table} for the other")]);
    }
    assert_eq!(dir.run(&format!("count ./{table}")).ok().stdout, "1\n");
    dir.run(&format!("load {table} table:{table}")).ok();
    dir.run(&format!("verify {table} table:{table}")).ok();
    dir.run(&format!("copy table:{table} snapshot:x")).ends(2, &["only a table will do"]);
    dir.run(&format!("import job.toml {table}_c")).ends(1, &[&format!("table:{table}_c")]);
}
