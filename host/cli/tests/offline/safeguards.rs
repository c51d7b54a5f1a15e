//! Slips and accidents that must cost no file and give no wrong cell.

use std::fs::{self, File};
use std::io::Write;

use crate::support::running::Running;
use crate::support::{PLAIN_JOB, Ran, Workdir, job};

const INPUT: &str = "id,v\n1,one\n2,two\n";

fn plain() -> Workdir {
    let dir = Workdir::new();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", INPUT);
    dir
}

#[test]
fn a_file_that_changes_during_a_run_fails_it() {
    let changes: [&dyn Fn(&mut File); 4] = [
        &|file| file.set_len(INPUT.len() as u64 - 2).unwrap(),
        &|file| file.set_len(INPUT.len() as u64 - 5).unwrap(),
        &|file| file.write_all(format!("{INPUT}3,th").as_bytes()).unwrap(),
        &|file| {
            let time = file.metadata().and_then(|status| status.modified()).unwrap();
            file.write_all(b"id,v\n1,new").and_then(|()| file.set_modified(time)).unwrap();
        },
    ];
    for change in changes {
        let dir = plain();
        let ran =
            dir.build_around("in.csv", || change(&mut File::options().write(true).open(dir.path("in.csv")).unwrap()));
        ran.ends(1, &["in.csv changed while it was read", "nothing was written"]);
    }
}

#[test]
fn neither_the_report_nor_the_rejects_replace_another_file() {
    let dir = plain();
    fs::hard_link(dir.path("in.csv"), dir.path("link")).unwrap();
    dir.write("notes.reasons", "mine");
    for options in [
        "--report in.csv",
        "--report job.toml",
        "--report link",
        "--report in.csv --set map.key=",
        "--rejects job.toml",
        "--rejects link",
        "--rejects notes",
    ] {
        dir.run(&format!("build job.toml --out out {options}")).ends(2, &["would be overwritten"]);
    }
    let mut from_stdin = dir.command("build job.toml - --out out --rejects in.csv");
    Ran::from(from_stdin.stdin(File::open(dir.path("in.csv")).unwrap()).output().unwrap()).ends(2, &["this is input"]);
    dir.run("build job.toml --out out --report both --rejects both").ends(2, &["--rejects writes there too"]);
    assert_eq!(["job.toml", "in.csv", "notes.reasons"].map(|name| dir.read(name)), [PLAIN_JOB, INPUT, "mine"]);

    dir.write("part-1.csv", "id,v\nbad\n").write("part-2.csv", "v,id\nbad\n");
    dir.run("build job.toml part-1.csv part-2.csv in.csv --out out --max-errors 2 --rejects part.csv")
        .ends(2, &["part-2.csv: this is input"]);
    assert_eq!(dir.read("part-2.csv"), "v,id\nbad\n");
    for _ in 0..2 {
        dir.cells("part-1.csv part-2.csv in.csv --max-errors 2 --rejects bad.csv --report report.json");
    }
}

#[test]
fn a_report_on_stdout_keeps_the_log_that_it_goes_to() {
    let dir = plain();
    let log = File::options().append(true).open(dir.write("log", "earlier\n").path("log")).unwrap();
    Ran::from(dir.command("build job.toml --out out --report /dev/stdout").stdout(log).output().unwrap()).ok();
    assert!(dir.read("log").starts_with("earlier\n{"), "{}", dir.read("log"));
}

#[test]
fn a_timestamp_is_milliseconds_or_a_date() {
    let dir = plain();
    let first_timestamp = |options: &str| {
        let _ = fs::remove_dir_all(dir.path("out"));
        dir.run(&format!("build job.toml --out out {options}")).ok();
        dir.run("scan out --format tsv").ok().stdout.split('\t').nth(2).unwrap().to_owned()
    };
    assert_eq!(first_timestamp("--timestamp 2024-01-31"), "1706659200000");
    assert_eq!(first_timestamp("--timestamp 2024-01-31T08:00+08:00"), "1706659200000");
    assert_eq!(first_timestamp("--timestamp 1706659200 --allow time-unit"), "1706659200");
    dir.run("scan out --to 1706659200").ends(2, &["looks like seconds"]);
    dir.run("build job.toml --out wrong --timestamp 1706659200")
        .ends(2, &["looks like seconds", "1706659200000 (2024-01-31T00:00:00Z)", "--allow time-unit"]);
    dir.run("build job.toml --out wrong --timestamp 1706659200000000000").ends(2, &["nanoseconds"]);
    dir.run("importtsv -Dimporttsv.columns=HBASE_ROW_KEY,d:v -Dimporttsv.timestamp=1706659200 -Dimporttsv.dry.run=true t in.csv")
        .ends(2, &["looks like seconds"]);

    dir.write("job.toml", job("paths = 'in.csv'", "key = 'id'\ntimestamp = 'at'\ncells.'d:v' = 'id'"));
    dir.write("in.csv", "id,at\n1,1706659200\n2,1706659260\n");
    dir.run("build job.toml --out wrong").ends(2, &["timestamps look like seconds", "multiply them by 1000"]);
    dir.run("preview job.toml").ends(2, &["timestamps look like seconds"]);
    assert_eq!(first_timestamp("--set 'map.timestamp=bigint(at) * 1000'"), "1706659200000");
    assert!(!dir.path("wrong").exists());
}

#[test]
fn one_signal_stops_a_run_that_waits_for_input() {
    let dir = plain();
    dir.fifo("unopened.csv").fifo("silent.csv");
    let _writer = File::options().read(true).write(true).open(dir.path("silent.csv")).unwrap();
    for input in ["-", "unopened.csv", "silent.csv"] {
        let running = Running::start(&dir, &format!("build job.toml {input} --out out"));
        running.has_thread("hbulk-worker");
        running.signal("TERM");
        running.wait().ends(1, &["cancelled"]);
        assert!(!dir.path("out").exists());
    }
}

#[test]
fn one_signal_ends_a_run_that_cannot_stop_by_itself() {
    let dir = plain();
    let running = Running::start(dir.fifo("bad"), "build job.toml --out out --rejects bad");
    running.has_thread("hbulk-epoch");
    running.signal("TERM");
    let ran = running.wait();
    assert!(ran.status.is_none() && ran.stderr.contains("did not stop within"), "{ran:?}");
}
