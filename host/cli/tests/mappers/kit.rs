//! An author's first ten minutes, outside the repository, and the examples.

use std::fs;
use std::process::Command;
use std::time::{Duration, SystemTime};

use hbulk_test_support::cache_dir;

use crate::support::Workdir;
use crate::{copy_in, kit};

/// Leaves the new mapper in `m`, and the language's telecom example tested in its place.
fn first_steps(language: &str, source: &str) -> Workdir {
    let dir = Workdir::new();
    kit(&dir, &format!("new m --lang {language}")).ends(0, &[source]);
    kit(&dir, "build m").ends(0, &["built m/mapper.wasm"]);
    let parts = [
        "ok: 4 cells",
        "2 accepted, 1 rejected, 1 filtered",
        "sample.csv:5: the price is negative",
        "the limit is 512",
    ];
    kit(&dir, "test m").ends(0, &parts);
    dir.run("build m/job.toml --out out --set map.config.salt_buckets=many")
        .ends(2, &["config", "does not fit the mapper"]);
    dir.run("build m/job.toml --out out --set map.config.pepper=1").ends(2, &["pepper"]);
    a_stale_build_is_refused(&dir, source);
    dir
}

fn a_stale_build_is_refused(dir: &Workdir, source: &str) {
    let (built, build) = (dir.read(source), "build m/job.toml --out stale --max-errors 1");
    dir.write(source, format!("{built}\n")).run(build).ends(2, &["is stale", source, "hbulk mapper build m"]);
    // Neither a new time nor a script that the mapper does not use makes it stale.
    dir.write(source, &built)
        .write("m/nightly.py", "")
        .write("m/nightly.js", "")
        .run("preview m/job.toml --max-errors 1")
        .ok();

    // The first release recorded no sources.
    let recorded = fs::read(dir.path("m/mapper.wasm")).unwrap();
    let mut unrecorded = recorded.clone();
    unrecorded[recorded.windows(13).rposition(|bytes| bytes == b"hbulk:sources").unwrap()] = b'x';
    dir.write("m/mapper.wasm", unrecorded);
    let later = SystemTime::now() + Duration::from_secs(60);
    fs::File::open(dir.path(source)).and_then(|file| file.set_modified(later)).unwrap();
    dir.run(build).ends(2, &["is stale", source]);
    dir.write("m/mapper.wasm", recorded).write(source, built);
}

/// The tools that `m` has fetched are used again.
fn telecom_example(dir: &Workdir, language: &str) {
    copy_in(dir, "examples");
    let example = format!("examples/mappers/telecom-{language}");
    std::os::unix::fs::symlink(dir.path("m/.hbulk"), dir.path(&example).join(".hbulk")).ok();
    kit(dir, &format!("test {example}")).ends(0, &["8 accepted, 2 rejected", "ok: 88 cells"]);
}

#[test]
fn rust() {
    let dir = first_steps("rust", "m/src/lib.rs");
    let mut unit_tests = Command::new("cargo");
    let ran = unit_tests
        .arg("test")
        .current_dir(dir.path("m"))
        .env("CARGO_TARGET_DIR", cache_dir().join("mapper-target"))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&ran.stdout).contains("ok. 1 passed"), "{ran:?}");

    dir.write("m/src/lib.rs", dir.read("m/src/lib.rs").replacen("d:name", "d:title", 1));
    let differences = kit(&dir, "test m").ends(1, &["built m/mapper.wasm", "4 differences", "--accept"]).stdout;
    assert!(
        differences.contains("-1|A-1\td:name\t1000\tPut\tKettle\n+1|A-1\td:title\t1000\tPut\tKettle\n"),
        "{differences}"
    );
    kit(&dir, "test m --accept").ok();
    assert!(dir.read("m/expected.tsv").contains("d:title"));

    copy_in(&dir, "examples");
    kit(&dir, "test examples/mappers/telecom-rust").ends(0, &["8 accepted, 2 rejected", "ok: 88 cells"]);
    kit(&dir, "test examples/mappers/bank-index").ends(0, &["ok: 160 cells"]);
}

#[test]
fn python() {
    telecom_example(&first_steps("python", "m/mapper.py"), "python");
}

#[test]
fn javascript() {
    telecom_example(&first_steps("js", "m/mapper.js"), "js");
}

#[test]
fn a_missing_toolchain_gives_the_line_that_installs_it() {
    let dir = Workdir::new().with_env("PATH", "/nowhere");
    for (language, line) in
        [("rust", "sh.rustup.rs"), ("python", "apt install python3-venv"), ("js", "apt install nodejs npm")]
    {
        dir.run(&format!("mapper new {language} --lang {language}")).ok();
        dir.run(&format!("mapper build {language}")).ends(1, &["is not on PATH", line]);
    }
    dir.run("mapper new rust --lang js").ends(2, &["rust is in use"]);
    dir.run("build rust/job.toml --out out").ends(2, &["cannot use rust/mapper.wasm", "hbulk mapper build"]);
}
