//! `preview`, the warning about crowded regions, and `importtsv` with no cluster.

use std::fs;

use crate::support::{PLAIN_JOB, Workdir, brief, example};

#[test]
fn preview_shows_records_beside_their_cells_and_writes_nothing() {
    let dir = Workdir::new();
    let shown =
        dir.run(&format!("preview {} -n 3", example("movies/job.toml"))).ends(0, &["tried all 8 records"]).stdout;
    assert_eq!(shown.matches("  row ").count(), 3);
    for part in
        [r#"ratings.jsonl:3  {"movie":"1","#, "row 000001974055115", r"@\x14\x00\x00\x00\x00\x00\x00  (double 5.0,"]
    {
        assert!(shown.contains(part), "expected {part:?} in:\n{shown}");
    }
    assert_eq!(fs::read_dir(dir.path("")).unwrap().count(), 0);
}

#[test]
fn preview_finds_bad_records_and_conflicts_past_those_that_it_shows() {
    let dir = Workdir::new();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", "id,v\n1,é\n2,b\n3\n2,c\n");
    let ran = dir
        .run("preview job.toml -n 1")
        .ends(3, &["in.csv:4: expected 2 fields", "in.csv:3 has \"b\"", "in.csv:5 has \"c\""]);
    assert_eq!(ran.stdout, "in.csv:2  1,é\n  row 1\n    d:v  é\n\n");
    let ran = dir.run("preview job.toml --max-errors 1 --set \"map.where=v <> 'c'\"").ends(0, &["warning: in.csv:4"]);
    assert!(
        ran.stdout.ends_with("in.csv:4  3\n  rejected: expected 2 fields, found 1\n\nin.csv:5  2,c\n  filtered\n\n"),
        "{}",
        ran.stdout
    );
}

#[test]
fn crowded_regions_get_a_chart_and_automatic_splits_avoid_them() {
    let dir = Workdir::new();
    let rows: String = (0..70_000).map(|number| format!("{number:07},{}\n", "v".repeat(1000))).collect();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", format!("id,v\n{rows}"));
    dir.run("build job.toml --out hex --set table.splits=hex:6")
        .ends(0, &["warning: the keys crowd", "2aaaaaaa", "#####"]);
    let splits = |options: &str| {
        let _ = fs::remove_dir_all(dir.path("auto"));
        assert!(!dir.run(&format!("build job.toml --out auto {options}")).ok().stderr.contains("warning"));
        dir.json("auto/_manifest.json")["table"]["splits"].clone()
    };
    let chosen = splits("--threads 1");
    assert_eq!(
        chosen.as_array().unwrap().iter().map(|key| &key.as_str().unwrap()[..3]).collect::<Vec<_>>(),
        ["002", "004"]
    );
    assert_eq!(splits("--threads 4 --memory 16MiB"), chosen);
}

#[test]
fn importtsv_stops_where_the_java_tool_would_lose_data() {
    let dir = Workdir::new();
    let command =
        "importtsv -Dimporttsv.columns=HBASE_ROW_KEY,d:a -D importtsv.timestamp=1000 -Dimporttsv.bulk.output=out";
    dir.write("in", "1\ta\n2\tb\tc\n1\tz\n");
    dir.run(&format!("{command} t in")).ends(3, &["in:2: expected 2 fields", "-Dimporttsv.skip.bad.lines=true"]);
    let skipping = format!("{command} -Dimporttsv.skip.bad.lines=true -Dimporttsv.log.bad.lines=true");
    dir.run(&format!("{skipping} t in")).ends(3, &["in:1 has \"a\"", "-Dhbulk.duplicates=last"]);
    dir.run(&format!("{skipping} -Dhbulk.duplicates=last -Dimporttsv.dry.run=true t in")).ends(0, &["a dry run"]);
    assert!(!dir.path("out").exists());
    dir.run(&format!("{skipping} -Dhbulk.duplicates=last -Dmapreduce.job.name=x t in"))
        .ends(0, &["1 rejected", "mapreduce.job.name"]);
    assert_eq!(brief(&dir.run("scan out --format tsv").stdout), ["1 a=z"]);
}

#[test]
fn importtsv_reads_a_ttl_as_digits_or_as_a_long() {
    let dir = Workdir::new();
    dir.write("in", b"1\ta\t86400000\n2\tb\t\0\0\0\0\0\0\x01\xF4\n3\tc\t0\n");
    dir.run("importtsv -Dimporttsv.columns=HBASE_ROW_KEY,d:a,HBASE_CELL_TTL -Dimporttsv.bulk.output=out t in").ok();
    let cells = dir.run("scan out --format jsonl").stdout;
    let ttls: Vec<_> = cells.lines().map(|cell| cell.parse::<serde_json::Value>().unwrap()["ttl"].as_i64()).collect();
    assert_eq!(ttls, [Some(86_400_000), Some(500), None]);
}

#[test]
fn importtsv_refuses_by_name_what_it_does_not_support() {
    for (definition, part) in [
        ("importtsv.mapper.class=com.example.Mapper", "importtsv.mapper.class"),
        ("importtsv.columns=HBASE_ROW_KEY,d:a,HBASE_CELL_VISIBILITY", "visibility labels"),
        ("importtsv.columns=d:a,d:b", "HBASE_ROW_KEY"),
        ("importtsv.seperator=,", "did you mean `importtsv.separator`"),
    ] {
        Workdir::new()
            .run(&format!("importtsv -Dimporttsv.columns=HBASE_ROW_KEY,d:a -D{definition} t in"))
            .ends(2, &[part]);
    }
}
