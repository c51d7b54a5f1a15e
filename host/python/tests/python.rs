//! Runs the Python tests beside this file, on the package with the library that Cargo has just built.

use std::process::Command;

use hbulk_test_support::{Cluster, Special, repository_root};

/// `marks` selects tests as pytest's `-m` does.
fn pytest(file: &str, marks: &str, cluster: Option<&Cluster>) {
    let (source, dir) = (repository_root().join("host/python"), tempfile::tempdir().unwrap());
    assert!(Command::new("cp").arg("-R").arg(source.join("hbulk")).arg(dir.path()).status().unwrap().success());
    let library = std::env::current_exe().unwrap().with_file_name("libhbulk_native.so");
    std::os::unix::fs::symlink(library, dir.path().join("hbulk/_native.abi3.so")).unwrap();
    let mut command = Command::new(source.join("tests/run_pytest.py"));
    command.arg(source.join("tests").join(file)).args(["-m", marks]);
    command.current_dir(&dir).env("PYTHONPATH", dir.path());
    if let Some(cluster) = cluster {
        command.envs(cluster.env()).env("HBULK_TEST_CLUSTER", cluster.dir());
    }
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{stdout}{stderr}");
}

#[test]
fn the_package() {
    pytest("test_package.py", "not cluster", None);
}

#[test]
fn files_of_the_python_libraries() {
    pytest("test_libraries.py", "", None);
}

mod with_java {
    use super::*;

    #[test]
    fn files_of_spark_hive_and_hadoop() {
        pytest("test_warehouse.py", "", None);
    }

    #[test]
    fn the_package() {
        pytest("test_package.py", "cluster", Some(Cluster::shared()));
    }

    #[test]
    fn explode_as_in_spark() {
        pytest("test_explode.py", "", None);
    }

    #[test]
    fn phoenix() {
        pytest("test_phoenix.py", "", Some(&Cluster::special(Special::Phoenix)));
    }

    #[test]
    fn spark() {
        pytest("test_spark.py", "", Some(Cluster::shared()));
    }
}
