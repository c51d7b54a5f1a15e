//! Builds mappers with the real toolchains.

use std::fs;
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
    let (dir, name) = (Workdir::new(), folder.replace('/', "-"));
    copy_in(&dir, folder);
    kit(&dir, &format!("build {folder}")).ok();
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.wasm"));
    // Another test binary may be reading the last one.
    let draft = kept.with_extension(process::id().to_string());
    fs::copy(dir.path(folder).join("mapper.wasm"), &draft).unwrap();
    fs::rename(draft, &kept).unwrap();
    kept
}
