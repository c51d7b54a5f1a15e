//! `build` and `scan`: results, reports and exit statuses.

mod scheduled;

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use crate::support::{PLAIN_JOB, Ran, Workdir, example, make_workload};

fn with_input(csv: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", csv);
    dir
}

#[test]
fn a_build_ends_with_a_summary_on_stderr() {
    let dir = Workdir::new();
    let built = dir.run(&format!("build {} --out out --timestamp 1000", example("bank/job.toml")));
    assert_eq!(
        built.ends(0, &["records  10 (10 accepted", "cells    120 in 10 rows", "for 6 regions", "records/s"]).stdout,
        ""
    );
}

#[test]
fn scan_prints_as_the_hbase_shell() {
    let dir = with_input("id,v\nk,é\n");
    dir.cells("");
    let shown = dir.run("scan out").ok().stdout;
    let words: Vec<_> = shown.split_whitespace().collect();
    assert_eq!(words.join(" "), r"ROW COLUMN+CELL k column=d:v, timestamp=1000, value=\xC3\xA9 1 row(s)");
}

#[test]
fn a_bad_record_is_named_and_nothing_is_left() {
    let dir = with_input("id,v\n1,\"two\nlines\"\n2,Acme, Ltd\n3,c\n");
    let parts = ["in.csv:4: expected 2 fields, found 3", "| 2,Acme, Ltd", "must be quoted", "--max-errors"];
    dir.run("build job.toml --out out --report r.json").ends(3, &parts);
    assert!(!dir.path("out").exists());
    let report = dir.json("r.json");
    assert_eq!(
        ["records", "accepted", "rejected", "filtered", "exit_status"].map(|key| report[key].clone()),
        [3, 2, 1, 0, 3]
    );
}

#[test]
fn max_errors_is_a_count_or_a_share() {
    let dir = with_input("id,v\n1,a\n2\n,c\n4,d\n");
    dir.run("build job.toml --out out --max-errors 1").ends(3, &["in.csv:4: the row key is empty", "allows 1"]);
    dir.run("build job.toml --out out --max-errors 49%").ends(3, &["2 of 4 records"]);
    for allowed in ["2", "50%"] {
        assert_eq!(dir.cells(&format!("--max-errors {allowed}")), "1\td:v\t1000\tPut\ta\n4\td:v\t1000\tPut\td\n");
    }
}

#[test]
fn conflicting_duplicates_stop_the_run_unless_the_job_picks_one() {
    let dir = with_input("id,v,w\nk,old,same\nk,new,same\n");
    dir.run("build job.toml --out out").ends(3, &["row k, column d:v", "in.csv:2 has \"old\"", "in.csv:3 has \"new\""]);
    assert_eq!(dir.cells("--set map.duplicates=last"), "k\td:v\t1000\tPut\tnew\nk\td:w\t1000\tPut\tsame\n");
}

#[test]
fn missing_and_empty_input_fail() {
    with_input("").run("build job.toml --out out").ends(1, &["in.csv", "empty"]);
    with_input("id,v\n\n").run("build job.toml --out out").ends(1, &["in.csv", "empty"]);
    with_input("").run("build job.toml nowhere.csv --out out").ends(1, &["nowhere.csv"]);
}

#[test]
fn job_errors_point_at_their_place() {
    let dir = with_input("id,amount\n1,2\n");
    for (from, to, parts) in [
        ("paths", "path", ["job.toml:2: unknown key `path`", "did you mean `paths`?"]),
        ("key = \"id\"", "key = \"amuont\"", ["job.toml:8:", "did you mean `amount`?"]),
        ("\"demo\"", "\"no spaces\"", ["job.toml:5:", "invalid table name"]),
        ("\"demo\"", "\"${t}\"", ["job.toml:5:", "--var t=VALUE"]),
        ("\"demo\"", "\"demo\"\nfamilies.e = {}", ["job.toml:12:", "no family `d`"]),
    ] {
        dir.write("job.toml", PLAIN_JOB.replace(from, to)).run("build job.toml --out out").ends(2, &parts);
    }
}

#[test]
fn a_directory_in_use_is_left_alone() {
    let dir = with_input("id,v\n1,a\n");
    dir.write("out/precious", "data").run("build job.toml --out out").ends(2, &["out is in use"]);
    assert_eq!(dir.read("out/precious"), "data");
}

#[test]
fn input_cannot_drive_the_terminal() {
    let ran = with_input("id,v\n\x1B[2J\n").run("build job.toml --out out").ends(3, &[r"\u{1b}[2J"]);
    assert!(!ran.stderr.contains('\x1B'));
}

#[test]
fn import_without_a_cluster_says_how_to_name_one() {
    with_input("id,v\n1,a\n").run("import job.toml").ends(2, &["HBASE_CONF_DIR", "--zookeeper", "nothing was loaded"]);
}

#[test]
fn spilling_changes_no_cell() {
    let dir = Workdir::new();
    make_workload("bank", 30_000, &dir.path("bank.csv"));
    dir.write("job.toml", fs::read(example("bank/job.toml")).unwrap());
    let spilled = dir.cells("bank.csv --memory 2MiB --threads 3 --report r.json");
    assert!(dir.json("r.json")["spills"].as_u64().unwrap() > 2);
    assert_eq!(spilled.lines().count(), 360_000);
    assert!(spilled == dir.cells("bank.csv --threads 1"));
    dir.run("build job.toml bank.csv --out other --memory 2MiB --spill-dir nowhere")
        .ends(1, &["cannot spill", "nowhere"]);
}

#[test]
fn a_signal_stops_a_build_and_leaves_nothing() {
    let dir = with_input("");
    let mut command = dir.command("build job.toml /dev/stdin --out out --set input.format=csv");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let lines = "k,v\n".repeat(1 << 18);
    // The pipe holds far less than this, so hbulk is reading by now.
    write!(input, "id,v\n{lines}").unwrap();
    assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());
    while input.write_all(lines.as_bytes()).is_ok() {}
    Ran::from(child.wait_with_output().unwrap()).ends(1, &["cancelled"]);
    assert!(!dir.path("out").exists());
}
