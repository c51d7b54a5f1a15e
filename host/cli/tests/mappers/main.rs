//! Custom mappers: the kit, the SDKs and the sandbox, with mappers that the real toolchains build.

mod kit;
mod sandbox;
mod scripts;
#[path = "../support/mod.rs"]
mod support;

use std::collections::HashSet;
use std::path::Path;

use support::Workdir;
use support::toolchains::{built, built_once, copy_in, kit};

/// A job that gives `in.csv` to `module`, for the family `d`.
fn with_module(module: &Path, csv: &str) -> Workdir {
    let dir = Workdir::new();
    let job = format!("input.paths = 'in.csv'\ntable = {{ name = 't', families.d = {{}} }}\nmap.module = {module:?}\n");
    dir.write("job.toml", job).write("in.csv", csv);
    dir
}

/// The mapper must write random numbers for the deed `draw`, with a space between them.
fn draws_new_numbers_for_each_batch(module: &Path, options: &str) {
    const RECORDS: usize = 3000;
    let records = |from: usize| {
        let lines = (from..from + RECORDS).map(|number| format!("{number},draw,{}\n", "v".repeat(1000)));
        format!("id,deed,v\n{}", lines.collect::<String>())
    };
    let dir = with_module(module, &records(0));
    dir.write("other.csv", records(RECORDS));
    let draw = |arguments: &str| {
        let _ = std::fs::remove_dir_all(dir.path("out"));
        dir.run(&format!("build job.toml --out out {options} {arguments}")).ok();
        let cells = dir.run("scan out --format tsv").ok().stdout;
        cells
            .lines()
            .flat_map(|cell| cell.rsplit('\t').next().unwrap().split(' '))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let first = draw("--timestamp 1000 --threads 1");
    assert!(first.len() >= RECORDS && first == draw("--timestamp 1000 --threads 3 --memory 8MiB"));
    let all = [first, draw("--timestamp 1001"), draw("other.csv --timestamp 1000")].concat();
    assert_eq!(all.iter().collect::<HashSet<_>>().len(), all.len());
}
