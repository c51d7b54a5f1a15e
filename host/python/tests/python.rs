//! Runs the Python tests beside this file, on the package with the library that Cargo has just built.

use std::process::Command;

use hbulk_test_support::{Cluster, repository_root};

fn pytest(file: &str) {
    let (source, dir) = (repository_root().join("host/python"), tempfile::tempdir().unwrap());
    assert!(Command::new("cp").arg("-R").arg(source.join("hbulk")).arg(dir.path()).status().unwrap().success());
    let library = std::env::current_exe().unwrap().with_file_name("libhbulk_native.so");
    std::os::unix::fs::symlink(library, dir.path().join("hbulk/_native.abi3.so")).unwrap();
    let output = Command::new(source.join("tests/run_pytest.py"))
        .arg(source.join("tests").join(file))
        .current_dir(&dir)
        .env("PYTHONPATH", dir.path())
        .envs(Cluster::shared().env())
        .env("HBULK_TEST_CLUSTER", Cluster::shared().dir())
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{stdout}{stderr}");
}

#[test]
fn the_package() {
    pytest("test_package.py");
}

#[test]
fn spark() {
    pytest("test_spark.py");
}
