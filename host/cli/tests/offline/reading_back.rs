//! `scan` and `inspect`.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use hbulk_test_support::repository_root;
use serde_json::{Value, json};

use crate::support::{PLAIN_JOB, Ran, Workdir, example, make_workload};

fn reference(name: &str) -> String {
    repository_root().join("host/hfile/tests/data").join(name).display().to_string()
}

/// Rows a, ab, b, bé and c in two families and three regions.
fn built() -> Workdir {
    let dir = Workdir::new();
    dir.write("job.toml", format!("{PLAIN_JOB}\"e:z\" = \"x\"\n"));
    dir.write("in.csv", "id,x,y\nc,5,\\\na,1,\nab,2,\nb,3,a longer value\nbé,4,\n");
    dir.cells(r#"--set 'table.splits=["ab", "c"]'"#);
    dir
}

#[test]
fn scan_selects_rows_and_columns() {
    let dir = built();
    for (options, expected) in [
        ("--columns e", r"a e:z,ab e:z,b e:z,b\xC3\xA9 e:z,c e:z"),
        ("--start ab --stop b", "ab d:x,ab d:y,ab e:z"),
        ("--start aa --stop c --columns d:y", r"ab d:y,b d:y,b\xC3\xA9 d:y"),
        (r"--prefix 'b\xc3' --columns d:x,e", r"b\xC3\xA9 d:x,b\xC3\xA9 e:z"),
        ("--prefix a --start aa --columns e:z", "ab e:z"),
        ("--limit 2 --columns d", "a d:x,a d:y,ab d:x,ab d:y"),
        ("--limit 0", ""),
        ("--start c --stop c", ""),
        ("--columns d:none", ""),
    ] {
        let cells = dir.run(&format!("scan out --format tsv {options}")).ok().stdout;
        let keys: Vec<_> = cells.lines().map(|line| line.split('\t').take(2).collect::<Vec<_>>().join(" ")).collect();
        assert_eq!(keys.join(","), expected, "{options}");
    }
    dir.run("scan out --start c --stop a").ends(2, &["the stop row comes before the start row"]);
}

#[test]
fn scan_writes_json_lines() {
    let lines = built().run("scan out --format jsonl --start bé --columns d:y").ok().stdout;
    let cell = |row, value| json!({"row": row, "family": "d", "qualifier": "y", "timestamp": 1000, "type": "Put", "value": value});
    assert_eq!(
        lines.lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>(),
        [cell("bé", ""), cell("c", r"\x5C")]
    );
}

#[test]
fn closing_the_pipe_early_is_no_error() {
    let dir = Workdir::new();
    make_workload("bank", 2000, &dir.path("bank.csv"));
    dir.run(&format!("build {} bank.csv --out out", example("bank/job.toml"))).ok();
    for format in ["shell", "tsv", "jsonl"] {
        let mut command = dir.command(&format!("scan out --format {format}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        assert_eq!(Ran::from(child.wait_with_output().unwrap()).ok().stderr, "");
    }
}

#[test]
fn a_file_from_hbase_scans_to_its_dump_and_inspects_to_its_settings() {
    let dir = Workdir::new();
    let dump = fs::read_to_string(reference("tiny.tsv")).unwrap();
    assert_eq!(dir.run(&format!("scan {} --format tsv", reference("tiny.hfile"))).ok().stdout, dump);
    let facts: Value =
        dir.run(&format!("inspect {} --json", reference("mixed-gz-3level.hfile"))).ok().stdout.parse().unwrap();
    let file = &facts["files"][0];
    assert_eq!(json!([file["compression"], file["index_levels"]]), json!(["GZ", 3]));
    assert!(dir.run(&format!("inspect {}", reference("empty.hfile"))).ok().stdout.contains("cells         0"));
}

#[test]
fn inspect_adds_up_a_directory() {
    let dir = built();
    let facts: Value = dir.run("inspect out --json").ok().stdout.parse().unwrap();
    let total = &facts["total"];
    assert_eq!(
        json!([total["first_row"], total["last_row"], total["cells"], total["time_range"]]),
        json!(["a", "c", 15, [1000, 1000]])
    );
    // 20 bytes for any cell, then the row, the family, the qualifier and the value.
    assert_eq!(
        total["largest_cells"][0],
        json!({"row": "b", "column": "d:y", "timestamp": 1000, "bytes": 20 + 3 + 14})
    );
    assert_eq!(total["largest_rows"][0], json!({"row": "b", "cells": 2, "bytes": 37 + 24}));
    let regions = |facts: &Value| {
        json!(facts["regions"].as_array().unwrap().iter().map(|r| [&r["start"], &r["files"]]).collect::<Vec<_>>())
    };
    assert_eq!(regions(&facts), json!([["", 2], ["ab", 2], ["c", 2]]));

    let text = dir.run("inspect out").ok().stdout;
    for part in
        ["15 (15 Put)", "1000 (1970-01-01T00:00:01Z)", "ROW, 10 keys", "bytes per region", "(start)", "#####", "sound"]
    {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
    fs::remove_file(dir.path("out/_manifest.json")).unwrap();
    assert_eq!(regions(&dir.run("inspect out --json").ok().stdout.parse().unwrap()), regions(&facts));
}

#[test]
fn damage_is_named_with_its_file_and_offset() {
    let dir = built();
    let mut files: Vec<_> = fs::read_dir(dir.path("out/d")).unwrap().map(|file| file.unwrap().path()).collect();
    let (flipped, truncated, missing) = (files.pop().unwrap(), files.pop().unwrap(), files.pop().unwrap());
    let name = |file: &std::path::Path| file.file_name().unwrap().to_str().unwrap().to_owned();
    let mut bytes = fs::read(&flipped).unwrap();
    bytes[45] ^= 1;
    fs::write(&flipped, bytes).unwrap();
    for command in ["scan", "inspect"] {
        dir.run(&format!("{command} out")).ends(1, &[&name(&flipped), "checksum", "offset 0"]);
    }
    fs::write(&truncated, &fs::read(&truncated).unwrap()[..200]).unwrap();
    fs::remove_file(&missing).unwrap();
    let ran = dir.run("inspect out --json").ends(1, &[&name(&truncated), &name(&missing), "3 of 6 files"]);
    assert_eq!(ran.stdout.parse::<Value>().unwrap()["faults"].as_array().unwrap().len(), 3);
}

#[test]
fn a_codec_that_we_lack_is_refused_before_the_input_is_read() {
    let dir = Workdir::new();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", "id,v\nbad\n");
    dir.run("build job.toml --out out --set table.families.d.compression=lzo").ends(2, &["family d", "LZO", "SNAPPY"]);
}

#[test]
fn the_zstd_framing_follows_the_configuration_unless_the_job_sets_it() {
    let dir = Workdir::new().with_env("HBASE_CONF_DIR", "conf");
    dir.write("job.toml", PLAIN_JOB).write("in.csv", "id,v\na,1\n");
    for (codec, setting, framing) in [
        ("org.apache.hadoop.hbase.io.compress.aircompressor.ZstdCodec", "", "hbase"),
        ("org.apache.hadoop.hbase.io.compress.zstd.ZstdCodec", "--set table.zstd_framing=hadoop", "hadoop"),
        ("org.apache.hadoop.io.compress.ZStandardCodec", "", "hadoop"),
        ("", "", "hadoop"),
    ] {
        let property = format!("<property><name>hbase.io.compress.zstd.codec</name><value>{codec}</value></property>");
        dir.write("conf/hbase-site.xml", format!("<configuration>{property}</configuration>"));
        assert_eq!(
            dir.cells(&format!("--offline --set table.families.d.compression=zstd {setting}")),
            "a\td:v\t1000\tPut\t1\n"
        );
        let file = fs::read(fs::read_dir(dir.path("out/d")).unwrap().next().unwrap().unwrap().path()).unwrap();
        // A bare stream starts with ZSTD's magic number, straight after the block's header.
        assert_eq!(file[33..37] == [0x28, 0xB5, 0x2F, 0xFD], framing == "hadoop", "{codec}");
    }
}

#[test]
fn a_key_in_a_message_selects_its_row() {
    let dir = Workdir::new();
    dir.write("job.toml", crate::support::job("paths = 'in.csv'", "key = 'unhex(id)'\ncells.'d:v' = 'v'"));
    let long = "FF".repeat(300);
    // A long, line ends, the text \x41, quotes and a hyphen, spaces at the ends, letters, and a space without width.
    for key in ["0000000000000107", "610A090D", "5C783431", "2D2722", "206120", "E58C97E4BAAC", "61E2808B", &long] {
        dir.write("in.csv", format!("id,v\n{key},wanted\n{key},rival\n41,other\n61,other\n"));
        let conflict = dir.run("build job.toml --out failed").ends(3, &[]).stderr;
        let spelt = conflict.split_once("| row ").unwrap().1.split_once(", column").unwrap().0;
        let previewed = dir.run("preview job.toml -n 1").stdout;
        assert!(previewed.contains(&format!("  row {spelt}\n")), "{previewed}");

        dir.cells("--set map.duplicates=first");
        let found = dir.run(&format!("scan out --format tsv --prefix '{}'", spelt.trim_end_matches("..."))).ok().stdout;
        assert!(found.lines().count() == 1 && found.ends_with("wanted\n"), "{spelt} gives {found}");
    }
}
