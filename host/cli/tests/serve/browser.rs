//! The web page, in Chromium. HBULK_SCREENSHOTS names a directory for pictures of it.

use std::process::Command;

use hbulk_test_support::{Cluster, repository_root};

use crate::support::{digest, make_workload};
use crate::{UNRULY, job_of, service, unruly};

#[test]
fn from_sign_in_to_a_finished_import() {
    let service = service("");
    let (tenant, dir) = (service.tenant("--input hdfs:///data/NAME"), &service.dir);
    make_workload("bank", 20_000, &dir.path("good.csv"));
    let good = dir.read("good.csv");
    dir.write("transfers.csv", format!("{good}short,record\n{},one more\n", good.lines().next().unwrap()));
    for (name, job) in
        [("bank.toml", job_of("bank/job.toml").replace(":t'", ":transfers'")), ("marked.toml", unruly("print"))]
    {
        dir.write(name, job.replace("NAME", &tenant.name));
    }
    dir.write("mapper.wasm", &*UNRULY);

    let mut browser = Command::new(repository_root().join("tests/browser/run"));
    let output = browser.args([&service.url(), &tenant.token]).current_dir(dir.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(Cluster::shared().admin_line(&format!("digest {}:transfers", tenant.name)), digest(&good));
}
