//! Custom mappers: the kit, the SDKs and the sandbox, with mappers that the real toolchains build.

mod kit;
mod sandbox;
mod scripts;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use support::Workdir;
use support::toolchains::{built, copy_in, kit};

/// A job that gives `in.csv` to `module`, for the family `d`.
fn with_module(module: &Path, csv: &str) -> Workdir {
    let dir = Workdir::new();
    let job = format!("input.paths = 'in.csv'\ntable = {{ name = 't', families.d = {{}} }}\nmap.module = {module:?}\n");
    dir.write("job.toml", job).write("in.csv", csv);
    dir
}
