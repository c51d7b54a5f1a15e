//! Builds mappers with the real toolchains.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{self, Command};

use hbulk_test_support::{cache_dir, repository_root, take_turn};

use super::{Ran, Workdir};

/// Runs `hbulk mapper` with the toolchains in reach. Rust's builds share a target directory, so they take turns.
pub fn kit(dir: &Workdir, arguments: &str) -> Ran {
    let folder = arguments.split(' ').nth(1).unwrap();
    let is_rust = dir.path(folder).join("Cargo.toml").exists();
    let _turn = is_rust.then(|| take_turn(&cache_dir().join("mapper-target.lock")));
    let mut command = dir.command(&format!("mapper {arguments}"));
    let inherited = std::env::vars().filter(|(name, _)| name != "XDG_CACHE_HOME");
    command.envs(inherited).env("CARGO_TARGET_DIR", cache_dir().join("mapper-target")).output().unwrap().into()
}

/// Copies a folder of the repository to the same place in `dir`.
pub fn copy_in(dir: &Workdir, folder: &str) {
    fs::create_dir_all(dir.path(folder).parent().unwrap()).unwrap();
    assert!(
        Command::new("cp")
            .arg("-RL")
            .arg(repository_root().join(folder))
            .arg(dir.path(folder))
            .status()
            .unwrap()
            .success()
    );
}

/// Builds a folder of the repository.
pub fn built(folder: &str) -> PathBuf {
    let kept = kept_as(&folder.replace('/', "-"));
    build_to(folder, &kept);
    kept
}

/// As [`built`], but an earlier run's module serves while all that goes into it is the same.
///
/// Python's and JavaScript's tools give other bytes each time, so each build would also miss the compile cache.
pub fn built_once(folder: &str) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    for source in [folder, "guest/python", "guest/js", "wit", "host/cli/src/mapper"] {
        hash_tree(&repository_root().join(source), &mut hasher);
    }
    let kept = kept_as(&format!("{}-{:016x}", folder.replace('/', "-"), hasher.finish()));
    if !kept.exists() {
        build_to(folder, &kept);
    }
    kept
}

fn kept_as(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.wasm"))
}

fn build_to(folder: &str, module: &Path) {
    let dir = Workdir::new();
    copy_in(&dir, folder);
    kit(&dir, &format!("build {folder}")).ok();
    // Another test binary may be reading the last one.
    let draft = module.with_extension(process::id().to_string());
    fs::copy(dir.path(folder).join("mapper.wasm"), &draft).unwrap();
    fs::rename(draft, module).unwrap();
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    path.file_name().hash(hasher);
    if path.is_file() {
        fs::read(path).unwrap().hash(hasher);
        return;
    }
    let entries = fs::read_dir(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        hash_tree(&path, hasher);
    }
}
