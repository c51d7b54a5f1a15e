//! The service, as its operator, its tenants and a browser meet it.

mod browser;
mod crowd;
mod isolation;
mod limits;
mod ordering;
mod restarts;
#[path = "../support/mod.rs"]
mod support;
mod tenants;

use std::sync::LazyLock;

use hbulk_test_support::Cluster;
use support::Workdir;
use support::service::Service;
use support::toolchains::built;

const PLAIN: &str = "table.name = 'NAME:t'\nmap.key = 'id'\nmap.cells.'d:v' = 'v'\n";

static UNRULY: LazyLock<Vec<u8>> = LazyLock::new(|| std::fs::read(built("tests/mappers/unruly")).unwrap());

/// A job for [`UNRULY`].
fn unruly(deed: &str) -> String {
    let limits = "limits = { time = 86400, memory = '4GiB' }";
    format!(
        "table = {{ name = 'NAME:t', families.d = {{}} }}\n[map]\nmodule = 'mapper.wasm'\nconfig.deed = '{deed}'\n{limits}"
    )
}

fn service(options: &str) -> Service {
    Service::start(Workdir::on(Cluster::shared()), &format!("--rate 10000 {options}"))
}

/// An example's job, for the table `t` of the tenant and with no paths.
fn job_of(example: &str) -> String {
    let job = std::fs::read_to_string(support::example(example)).unwrap();
    let lines = job.lines().filter(|line| !line.starts_with("paths"));
    lines
        .map(|line| if line.starts_with("name =") { "name = 'NAME:t'\n".into() } else { format!("{line}\n") })
        .collect()
}
