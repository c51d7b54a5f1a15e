//! Every codec, encoding and Bloom type, as HBase reads them.

use std::collections::BTreeMap;
use std::fmt::Write;

use hbulk_test_support::{Cluster, unique_name};

use crate::support::running::Running;
use crate::support::{PLAIN_JOB, Workdir, escaped};

const CODECS: [&str; 5] = ["none", "gz", "snappy", "lz4", "zstd"];
const ENCODINGS: [&str; 5] = ["none", "prefix", "diff", "fast_diff", "row_index_v1"];
const BLOOMS: [&str; 4] = ["'row'", "'rowcol'", "'rowprefix', bloom_prefix_length = 4", "'none'"];

/// A job that writes `in.csv` to a family for each codec and encoding given, and the families' names.
fn job(table: &str, pairs: impl Iterator<Item = (usize, usize)>) -> (String, Vec<String>) {
    let (mut families, mut cells, mut names) = (String::new(), String::new(), Vec::new());
    for (codec, encoding) in pairs {
        let (name, bloom) = (format!("f{codec}{encoding}"), BLOOMS[(codec + encoding) % 4]);
        let format =
            format!("compression = '{}', encoding = '{}', bloom = {bloom}", CODECS[codec], ENCODINGS[encoding]);
        writeln!(families, "families.{name} = {{ {format}, block_size = 1024, versions = 2 }}").unwrap();
        writeln!(cells, "'{name}:*' = '* EXCEPT (id)'").unwrap();
        names.push(name);
    }
    (
        format!("input.paths = 'in.csv'\n[table]\nname = '{table}'\n{families}[map]\nkey = 'id'\n[map.cells]\n{cells}"),
        names,
    )
}

type Rows = BTreeMap<String, [String; 2]>;

fn csv(rows: &Rows) -> String {
    rows.iter().rev().fold("id,q,qé\n".into(), |text, (key, [a, b])| format!("{text}{key},{a},{b}\n"))
}

/// `versions` are newest first.
fn dump(families: &[String], versions: &[(i64, &Rows)]) -> String {
    let keys: std::collections::BTreeSet<_> = versions.iter().flat_map(|(_, rows)| rows.keys()).collect();
    let mut text = String::new();
    for (key, family) in keys.into_iter().flat_map(|key| families.iter().map(move |family| (key, family))) {
        for (index, qualifier) in ["q", "qé"].into_iter().enumerate() {
            for (timestamp, values) in versions.iter().filter_map(|(timestamp, rows)| Some((timestamp, rows.get(key)?)))
            {
                let [key, qualifier, value] = [key, qualifier, &values[index]].map(escaped);
                writeln!(text, "{key}\t{family}:{qualifier}\t{timestamp}\tPut\t{value}").unwrap();
            }
        }
    }
    text
}

#[test]
fn hbase_reads_every_codec_with_every_encoding() {
    let (cluster, table) = (Cluster::shared(), unique_name("formats"));
    let (job, families) = job(&table, (0..5).flat_map(|codec| (0..5).map(move |encoding| (codec, encoding))));
    // Keys of every length modulo four end in bytes from 0x80 up, where HBase's hash differs from the usual one.
    let key = |number: usize| format!("{}{}", number * number, ["", "é", "中", "ÿÿ", "x"][number % 5]);
    let row = |number: usize, version: &str| (key(number), [format!("{version}{number}"), "same ".repeat(number % 3)]);
    let mut older: Rows = (0..150).map(|number| row(number, "old")).collect();
    let newer: Rows = (100..200).map(|number| row(number, "new")).collect();
    let noise =
        (0..1 << 17).map(|number: u32| format!("{:08x}", crc32fast::hash(&number.to_le_bytes()).wrapping_mul(number)));
    older.insert("one-mebibyte".into(), [noise.collect(), String::new()]);

    let dir = Workdir::on(cluster);
    dir.write("job.toml", job).write("in.csv", csv(&older)).run("import job.toml --timestamp 1000").ok();
    let second = dir.write("in.csv", csv(&newer)).run("import job.toml --timestamp 2000").ok();
    assert!(!second.stderr.contains("note:"), "{}", second.stderr);

    let both = dump(&families, &[(2000, &newer), (1000, &older)]);
    let expected = [&*both, &dump(&families, &[(1000, &older)]), &dump(&families, &[(2000, &newer)])].concat();
    let scans =
        format!("scan {table} + scan {table} time:1000,1001 + scan {table} time:1001,2001 + scan {table} time:0,1000");
    assert!(cluster.admin_line(&scans) == expected);
    cluster.admin_line(&format!("check {table} + check-columns {table}"));

    let store = format!("hdfs:///hbase/data/default/{table}");
    let as_hbase = Workdir::on(cluster).with_env("HADOOP_USER_NAME", "hbase");
    as_hbase.run(&format!("inspect {store}")).ok();
    // Now the files are HBase's own.
    cluster.admin(&["compact", &table]);
    as_hbase.run(&format!("inspect {store}")).ok();
    assert!(as_hbase.run(&format!("scan {store} --format tsv")).ok().stdout == both);
    cluster.admin(&["drop", &table]);
}

#[test]
fn hbase_reads_an_index_of_three_levels_in_every_codec() {
    let (cluster, table) = (Cluster::shared(), unique_name("levels"));
    let (job, families) = job(&table, (0..5).map(|index| (index, index)));
    let rows: Rows =
        (0..70).map(|number| (format!("{}{number}é", "k".repeat(20_000)), ["a".into(), "b".into()])).collect();
    let dir = Workdir::on(cluster);
    dir.write("job.toml", job).write("in.csv", csv(&rows)).run("build job.toml --out out --timestamp 1000").ok();
    let facts: serde_json::Value = serde_json::from_str(&dir.run("inspect out --json").ok().stdout).unwrap();
    assert_eq!(facts["files"].as_array().unwrap().iter().map(|file| &file["index_levels"]).collect::<Vec<_>>(), [3; 5]);

    dir.run("load out").ok();
    let seen = cluster.admin_line(&format!("scan {table} + check {table} + check-columns {table} + drop {table}"));
    assert!(seen.starts_with(&dump(&families, &[(1000, &rows)])));
}

#[test]
fn zstd_in_the_wrong_framing_is_written_again() {
    let (cluster, table) = (Cluster::shared(), unique_name("framing"));
    let dir = Workdir::on(cluster);
    dir.write("job.toml", PLAIN_JOB).write("in.csv", "id,v\na,1\nz,2\n");
    let settings = "--set table.families.d.compression=zstd --set table.zstd_framing=hadoop --set table.splits=hex:4";
    for (name, form) in [("plain", ""), ("token", "--bulk-token")] {
        dir.run(&format!("import job.toml --table {table}_{name} --timestamp 1000 {settings} {form}"))
            .ends(0, &["zstd_framing = \"hbase\""]);
    }
    let cells = "a\td:v\t1000\tPut\t1\nz\td:v\t1000\tPut\t2\n";
    assert_eq!(cluster.admin_line(&format!("scan {table}_plain + scan {table}_token")), cells.repeat(2));
}

#[test]
fn zstd_keeps_its_framing_through_a_refusal_for_another_cause() {
    for form in ["", "--bulk-token"] {
        let (cluster, table) = (Cluster::shared(), unique_name("refused"));
        let dir = Workdir::on(cluster);
        dir.write("job.toml", PLAIN_JOB).write("in.csv", "id,v\na,1\n");
        cluster.admin_line(&format!("create {table} d,COMPRESSION=ZSTD other"));
        // The snapshot is a step between its last look at the table and its call.
        let import = format!("import job.toml --table {table} --timestamp 1000 --snapshot {form}");
        let mut running = Running::start(&dir, &import);
        assert!(running.reaches("snapshot"));
        running.signal("STOP");
        cluster.admin_line(&format!("drop-family {table} d"));
        running.signal("CONT");
        let refused = running.wait().ends(1, &["family", "the files are kept"]);
        cluster.admin_line(&format!("add-family {table} d"));
        let loaded = dir.run(&import).ends(0, &["went on with an unfinished load"]);
        assert!(!refused.stderr.contains("framing") && !loaded.stderr.contains("framing"), "{refused:?} {loaded:?}");
        assert_eq!(cluster.admin(&["scan", &table]), "a\td:v\t1000\tPut\t1\n");
    }
}
