//! Runs a mapper on its sample, and compares the cells with the expected ones.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;
use hbulk::api::Build;
use hbulk::{Engine, Inert, Job, Monitor, Options, Overrides, Selection};

use super::Language;
use super::build::{OUTPUT, build};
use crate::cells::tsv_line;
use crate::exit::say;
use crate::run::say_notes;
use crate::summary::counted;
use crate::watch::watch;

const TIMESTAMP: i64 = 1000;
const MAX_LINES_SHOWN: usize = 40;

pub fn test(engine: &Engine, dir: &Path, accept: bool) -> Result<()> {
    let job = Job::open(&dir.join("job.toml"), &Overrides::default())?;
    if Language::of(dir).is_some() && is_stale(&dir.join(OUTPUT)) {
        build(dir)?;
    }
    let scratch = tempfile::tempdir()?;
    let monitor = Monitor::new();
    let mut options = Options::default();
    options.timestamp = Some(TIMESTAMP);
    options.offline = true;
    let out = scratch.path().to_string_lossy();
    let built = watch(engine, Build { job: job.clone(), out: out.to_string(), options }, &monitor, true)?;
    say_notes(&monitor.report());
    if let Some((used, limits)) = monitor.report().mapper.zip(job.mapper_limits()) {
        say(format_args!("time    {:.3} s for the longest batch; the limit is {:?}", used.seconds, limits.time));
        say(format_args!(
            "memory  {}; the limit is {}",
            ByteSize(used.memory_bytes),
            ByteSize(limits.memory_bytes as u64)
        ));
    }
    let report = built?;
    say(format_args!(
        "records {} accepted, {} rejected, {} filtered",
        report.accepted, report.rejected, report.filtered
    ));

    let mut cells = engine.scan(&out, &Selection::default())?;
    let mut found = Vec::new();
    while let Some(cell) = cells.next_cell()? {
        found.extend(tsv_line(&cell)?);
    }
    let found = String::from_utf8(found)?;
    let path = dir.join("expected.tsv");
    if accept {
        fs::write(&path, &found).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let expected =
        fs::read_to_string(&path).with_context(|| format!("cannot read {} (--accept writes it)", path.display()))?;
    let differences = differences(&expected, &found);
    differences
        .iter()
        .take(MAX_LINES_SHOWN)
        .try_for_each(|(line, sign)| {
            let fields: Vec<_> = line.split('\t').map(|field| Inert(field).to_string()).collect();
            writeln!(io::stdout(), "{sign}{}", fields.join("\t"))
        })
        .ok();
    if !differences.is_empty() {
        bail!(
            "{} from {} (- expected, + found); if the cells are right, pass --accept",
            counted(differences.len() as u64, "difference"),
            path.display()
        );
    }
    say(format_args!("ok: {} as expected", counted(report.cells, "cell")));
    Ok(())
}

/// No two cells are alike, so the lines that only one side has are the whole difference.
fn differences<'a>(expected: &'a str, found: &'a str) -> Vec<(&'a str, char)> {
    let [expected, found] =
        [expected, found].map(|text| text.lines().filter(|line| !line.is_empty()).collect::<HashSet<_>>());
    let missing = expected.difference(&found).map(|line| (*line, '-'));
    let mut all: Vec<_> = missing.chain(found.difference(&expected).map(|line| (*line, '+'))).collect();
    all.sort_by_key(|&(line, sign)| (line.split('\t').take(2).collect::<Vec<_>>(), sign == '+', line));
    all
}

fn is_stale(module: &Path) -> bool {
    fs::read(module).map_or(true, |wasm| hbulk::mapper_sources::first_changed(module, &wasm).is_some())
}
