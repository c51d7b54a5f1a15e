//! What a run under a scheduler needs: a log, a report, an empty night, a rate and regions.

use serde_json::{Value, json};

use super::with_input;
use crate::support::{Ran, sample};

fn report_of(ran: Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap()
}

fn numbered(records: usize) -> String {
    (0..records).fold("id,v\n".to_owned(), |text, id| text + &format!("{id:05},value\n"))
}

#[test]
fn a_log_gets_a_line_for_each_stage() {
    let dir = with_input("id,v\n1,a\n");
    let log = dir.run("build job.toml --out out").ok().stderr;
    let stages: Vec<_> = log.lines().filter_map(|line| Some(line.split_once("Z ")?.1)).collect();
    assert_eq!(
        stages.iter().filter(|line| !line.starts_with("still")).collect::<Vec<_>>(),
        [&"reading 9 B", &"writing 1 cell"]
    );
    assert_eq!(dir.run("build job.toml --out quiet --quiet").ok().stderr, "");
}

#[test]
fn the_summary_and_the_report_name_the_run_and_the_kind_of_error() {
    let dir = with_input("id,v\n1,a\nbad\n");
    let named = ["job      job.toml", "input    in.csv", "timestamp 1706659200000 (2024-01-31T00:00:00Z)"];
    for (options, status, kind) in [("", 3, json!("bad_records")), ("--max-errors 1", 0, json!(null))] {
        let ran = dir.run(&format!("build job.toml --out out --timestamp 2024-01-31 --report - {options}"));
        assert_eq!(ran.stderr.contains("of the kind \"bad_records\""), status == 3);
        let report = report_of(ran.ends(status, &named));
        let found = ["job", "input", "timestamp", "error_kind"].map(|key| report[key].clone());
        assert_eq!(found, [json!("job.toml"), json!(["in.csv"]), json!(1_706_659_200_000_i64), kind]);
    }
    let report = report_of(dir.run("build absent.toml --out other --report -").ends(2, &["job      absent.toml"]));
    assert_eq!([&report["job"], &report["error_kind"]], ["absent.toml", "job"]);
    assert!(!dir.path("-").exists());

    dir.write("in.csv", "id,v\n5,a\n7,b\n");
    let computed = dir.run("build job.toml --out other --set 'map.timestamp=bigint(id)' --report -");
    assert_eq!(report_of(computed.ends(0, &["timestamps 5 ("]))["timestamp_range"], json!([5, 7]));
}

#[test]
fn an_empty_night_succeeds_only_if_it_is_allowed() {
    let dir = with_input("id,v\n1,a\n");
    dir.write("marked/_SUCCESS", "").write("blank/a.csv", "").write("header/a.csv", "id,v\n");
    for night in ["marked", "blank", "header", "dt=never", "dt=*"] {
        dir.run(&format!("build job.toml {night} --out failed")).ends(1, &["pass --allow empty"]);
        assert_eq!(dir.cells(&format!("{night} --allow empty --rejects bad --report r.json")), "");
        assert_eq!(dir.json("r.json")["empty_input"], true, "{night}");
        dir.run(&format!("preview job.toml {night} --allow empty")).ends(0, &["tried all 0 records"]);
    }
    dir.run("inspect out").ok();
    let ran = dir.run("build job.toml dt=never in.csv --out some --allow empty --report -");
    let report = report_of(ran.ends(0, &["note: no input file is at dt=never"]));
    assert_eq!([&report["cells"], &report["empty_input"]], [&json!(1), &json!(false)]);

    dir.write("in.csv", "id,v\nbad\n").run("build job.toml --out failed --allow empty --max-errors 1").ends(3, &[]);
    dir.write("cut.parquet", &sample("typed.parquet")[..50]);
    dir.run("build job.toml cut.parquet --out failed --allow empty").ends(1, &["cut.parquet"]);
}

/// A slow machine only makes the stage longer.
#[test]
fn a_rate_holds_back_the_files() {
    let report = report_of(with_input(&numbered(1000)).run("build job.toml --out out --rate 80KB --report -").ok());
    let least = report["bytes"].as_f64().unwrap() / 80_000.0 - 0.1;
    assert!(least > 0.25 && report["stages"][1]["seconds"].as_f64().unwrap() >= least, "{report}");
}

#[test]
fn a_number_of_regions_is_cut_from_few_keys_or_many() {
    let regions = |records: usize, options: &str| {
        let ran = with_input(&numbered(records)).run(&format!("build job.toml --out out --report - {options}")).ok();
        let starts = report_of(ran)["region_bytes"].as_array().unwrap().clone();
        starts.iter().map(|region| region["start"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(regions(40, "--set table.splits=auto:4"), ["", "0001", "0002", "0003"]);
    assert_eq!(regions(16, "--set table.splits=auto:16").len(), 16);
    let many = regions(90_000, "--set table.splits=auto:3 --threads 3");
    for (start, even) in many[1..].iter().zip([30_000, 60_000]) {
        assert!(format!("{start:0<5}").parse::<u32>().unwrap().abs_diff(even) < 2000, "{many:?}");
    }
    assert_eq!(many, regions(90_000, "--set table.splits=auto:3 --threads 1 --memory 1MiB"));

    let dir = with_input(&numbered(3));
    dir.run("build job.toml --out out --set table.splits=auto:8").ends(0, &["keys for only 3 regions, not 8"]);
    dir.run("build job.toml --out other --set table.splits=auto:0").ends(2, &["expected 1 to 10000 regions"]);
}

#[test]
fn only_a_manifest_that_forbids_a_new_table_needs_version_2() {
    let dir = with_input("id,v\n1,a\n");
    for (options, version) in [("", 1), ("--set table.create=false", 2)] {
        assert_eq!(dir.cells(options).lines().count(), 1);
        assert_eq!(dir.json("out/_manifest.json")["format_version"], version);
    }
}
