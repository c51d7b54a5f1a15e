//! Jobs with their answers: tests/cases, and the examples.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use hbulk_test_support::repository_root;

use crate::support::{EXAMPLES, Workdir, example};

/// Fails with what `check` says of each case that has this file and is wrong.
fn check_cases(file: &str, count: usize, check: impl Fn(&Path, &str) -> Option<String>) {
    let folders = fs::read_dir(repository_root().join("tests/cases")).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<PathBuf> = folders.filter(|path| path.join(file).exists()).collect();
    let mut wrong = Vec::new();
    for case in &cases {
        let answer = fs::read_to_string(case.join(file)).unwrap();
        wrong.extend(check(case, &answer).map(|what| format!("{}: {what}", case.display())));
    }
    assert!(wrong.is_empty() && cases.len() >= count, "of {} cases:\n{}", cases.len(), wrong.join("\n"));
}

fn build(case: &Path) -> String {
    format!("build {}/job.toml --out out --timestamp 1000", case.display())
}

#[test]
fn every_case_gives_its_cells() {
    check_cases("expected.tsv", 75, |case, answer| {
        let dir = Workdir::new();
        let built = dir.run(&build(case));
        let scanned = dir.run("scan out --format tsv").stdout;
        (built.status != Some(0) || scanned != answer).then(|| format!("{}{scanned}", built.stderr))
    });
}

#[test]
fn every_case_gives_its_error() {
    check_cases("expected-error.txt", 25, |case, answer| {
        let dir = Workdir::new();
        let built = dir.run(&build(case));
        let (status, parts) = answer.split_once('\n').unwrap();
        let holds = |part: &str| built.stderr.to_lowercase().contains(&part.to_lowercase());
        let is_right = built.status == status.parse().ok() && parts.lines().all(holds) && !dir.path("out").exists();
        (!is_right).then(|| format!("exit {:?}\n{}", built.status, built.stderr))
    });
}

#[test]
fn every_case_of_init_keeps_its_records_or_says_what_to_pass() {
    check_cases("init.txt", 6, |case, answer| {
        let dir = Workdir::new();
        let job = dir.run(&format!("init {}/in", case.display()));
        if job.status != Some(0) {
            let is_right = job.status == Some(2) && job.stderr.contains(", pass --") && answer.contains("may-refuse");
            return (!is_right).then_some(job.stderr);
        }
        let cells = dir.write("job.toml", &job.stdout).cells("");
        let column = |index| cells.lines().map(move |line| line.split('\t').nth(index).unwrap());
        let keys: HashSet<_> = column(0).collect();
        let holds = |line: &str| match line.split_once(' ') {
            Some(("records", count)) => keys.len().to_string() == count,
            Some(("value", value)) => column(0).chain(column(4)).any(|found| found == value),
            _ => line == "may-refuse",
        };
        (!answer.lines().all(holds)).then(|| format!("{}{cells}", job.stdout))
    });
}

#[test]
fn every_example_gives_its_expected_scan() {
    for (job, expected) in EXAMPLES {
        let dir = Workdir::new();
        dir.run(&format!("build {} --out out --timestamp 1000", example(job))).ok();
        assert_eq!(
            dir.run("scan out --format tsv").ok().stdout,
            fs::read_to_string(example(expected)).unwrap(),
            "{job}"
        );
    }
}

#[test]
fn the_examples_count_what_they_leave_out() {
    let dir = Workdir::new();
    dir.run(&format!("build {} --out a", example("telecom/job.toml")))
        .ends(0, &["8 accepted, 2 rejected", "traffic.tsv:4"]);
    dir.run(&format!("build {} --out b", example("logs/job.toml"))).ends(0, &["30 accepted", "dropping 6 duplicates"]);
    dir.run(&format!("build {} --out c --set map.duplicates=error", example("logs/job.toml")))
        .ends(3, &["conflicting"]);
}
