//! Only a front knows how its users spell a setting.

use std::fs;
use std::path::{Path, PathBuf};

const FRONTS: [&str; 3] = ["cli", "server", "python"];

fn rust_files(dir: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            rust_files(&path, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push(path);
        }
    }
}

fn names_a_flag(line: &str) -> bool {
    line.split([' ', '`', '"', '(']).any(|word| {
        let name = word.strip_prefix("--").unwrap_or_default();
        name.starts_with(|first: char| first.is_ascii_lowercase())
    })
}

#[test]
fn the_library_names_no_flag() {
    assert!(names_a_flag("help(\"pass --max-errors N\")") && !names_a_flag("a -- b"));
    let mut files = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../host")).unwrap() {
        let path = entry.unwrap().path();
        if !FRONTS.iter().any(|front| path.ends_with(front)) {
            rust_files(&path.join("src"), &mut files);
        }
    }
    assert!(files.len() > 100);
    let mut faults = Vec::new();
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        faults.extend(text.lines().filter(|line| names_a_flag(line)).map(|line| format!("{}: {line}", file.display())));
    }
    assert!(faults.is_empty(), "give the error a `Remedy` or a `Setting`:\n{}", faults.join("\n"));
}
