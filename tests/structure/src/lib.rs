//! Finds cycles between the top-level modules of a crate.
//!
//! One module uses another if it has a path that leads there. The items of the crate's root count as one more module.
//! No types are inferred, so a call of a method uses nothing, wherever its `impl` is.

mod graph;
mod mentions;
mod paths;
mod root;

use std::fs;
use std::path::{Path, PathBuf};

use crate::graph::Graph;
use crate::root::Root;

/// The `lib.rs` and `main.rs` of every package in or below `dir`.
pub fn crate_roots(dir: &Path) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    if dir.join("Cargo.toml").exists() {
        roots.push(dir.join("src/lib.rs"));
        roots.push(dir.join("src/main.rs"));
        roots.retain(|root| root.exists());
        return roots;
    }
    for entry in fs::read_dir(dir).unwrap() {
        let entry = entry.unwrap();
        if entry.file_type().unwrap().is_dir() {
            roots.extend(crate_roots(&entry.path()));
        }
    }
    roots.sort();
    roots
}

/// The shortest cycle through each module that is part of one, with a path and its file for each step.
pub fn cycles(root_file: &Path) -> Vec<String> {
    let root = Root::read(root_file);
    let mut graph = Graph::default();
    for mention in mentions::in_crate(root_file) {
        if let Some(target) = root.target_of(&mention) {
            let reason = format!("{} names {}", mention.file.display(), mention.path.join("::"));
            graph.add(root.source_of(&mention), target, reason);
        }
    }
    graph.cycles()
}
