//! Builds mappers with the real toolchains.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use hbulk_test_support::{cache_dir, repository_root};

use super::{Ran, Workdir};

/// Runs `hbulk mapper` with the toolchains in reach. Builds share a target directory, so they take turns.
pub fn kit(dir: &Workdir, arguments: &str) -> Ran {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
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
    fs::copy(dir.path(folder).join("mapper.wasm"), &kept).unwrap();
    kept
}
