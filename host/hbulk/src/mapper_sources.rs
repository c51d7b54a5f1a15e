//! Tells whether a built mapper is still what the source beside it says.
//!
//! A build appends a custom section `hbulk:sources` to the module: a JSON object with the SHA-256 of each source file,
//! by its path. A module without one is judged by the times of the files.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};

/// With its length before it, as WebAssembly writes a name.
const SECTION_NAME: &[u8] = b"\x0dhbulk:sources";
const MODULE: &str = "mapper.wasm";
/// The builds of the three languages start from these.
const ROOTS: [&str; 3] = ["Cargo.toml", "mapper.py", "mapper.js"];
const ALSO_READ: [&str; 4] = ["Cargo.toml", "build.rs", "requirements.txt", "package.json"];
/// Copying a directory gives its files new times, in any order.
const COPY_SLACK: Duration = Duration::from_secs(2);

/// The section for a module that is about to be built from `dir`.
pub fn section(dir: &Path) -> Vec<u8> {
    let digest_of = |path: PathBuf| Some((path.to_str()?.to_owned(), digest(&dir.join(&path))?));
    let digests: BTreeMap<_, _> = sources(dir).into_iter().filter_map(digest_of).collect();
    let content = [SECTION_NAME, &serde_json::to_vec(&digests).expect("the keys are text")].concat();
    let mut section = vec![0];
    hbulk_wire::varint::write(&mut section, content.len() as u32);
    section.extend(content);
    section
}

/// A source file that has changed since the module at `path` was built. Those that are not there do not count.
pub fn first_changed(path: &Path, wasm: &[u8]) -> Option<PathBuf> {
    let dir = path.parent()?;
    let Some(recorded) = recorded(wasm) else { return first_newer(path) };
    // The module is not trusted, so it must not learn of files elsewhere.
    let stays_within = |name: &str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    let files = recorded.into_iter().filter(|(name, _)| stays_within(name));
    let mut files = files.map(|(name, then)| (dir.join(name), then));
    files.find(|(file, then)| digest(file).is_some_and(|now| now != *then)).map(|(file, _)| file)
}

fn recorded(wasm: &[u8]) -> Option<BTreeMap<String, String>> {
    let start = memchr::memmem::rfind(wasm, SECTION_NAME)?;
    serde_json::from_slice(&wasm[start + SECTION_NAME.len()..]).ok()
}

fn first_newer(module: &Path) -> Option<PathBuf> {
    let modified = |path: &Path| fs::metadata(path).and_then(|status| status.modified()).ok();
    if !module.ends_with(MODULE) {
        return None;
    }
    let built = modified(module)? + COPY_SLACK;
    let dir = module.parent()?;
    sources(dir).into_iter().map(|name| dir.join(name)).find(|file| modified(file) > Some(built))
}

fn digest(file: &Path) -> Option<String> {
    let content = fs::read(Some(file).filter(|file| file.is_file())?).ok()?;
    Some(format!("{:x}", Sha256::digest(content)))
}

/// The root, the code that it names, directly or not, and the files that such code names in quotes. Other scripts and data
/// may lie beside a mapper.
fn sources(dir: &Path) -> Vec<PathBuf> {
    let Some(root) = ROOTS.into_iter().find(|root| dir.join(root).is_file()) else { return Vec::new() };
    let mut found = Vec::new();
    let mut words = HashSet::from(["src", "mapper", "__init__", "index"].map(String::from));
    let mut quoted = HashSet::new();
    let mut unreached = children(dir, Path::new(""));
    while let Some(index) = unreached.iter().position(|path| is_reached(dir, path, root, &words)) {
        let path = unreached.swap_remove(index);
        if dir.join(&path).is_dir() {
            unreached.extend(children(dir, &path));
            continue;
        }
        let text = fs::read_to_string(dir.join(&path)).unwrap_or_default();
        words.extend(text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).map(String::from));
        quoted.extend(text.split(['"', '\'']).filter_map(|text| Path::new(text).file_name()).map(OsString::from));
        found.push(path);
    }
    let is_data = |path: &PathBuf| path.file_name().is_some_and(|name| name != MODULE && quoted.contains(name));
    found.extend(unreached.into_iter().filter(is_data));
    found
}

fn is_reached(dir: &Path, path: &Path, root: &str, words: &HashSet<String>) -> bool {
    let [name, stem, extension] =
        [path.file_name(), path.file_stem(), path.extension()].map(|part| part.unwrap_or_default().to_string_lossy());
    let is_named = stem.split('.').all(|word| words.contains(word));
    let is_code = match root {
        // Cargo has all that it compiles or includes there.
        "Cargo.toml" if path.parent().is_some_and(|parent| parent.iter().any(|part| part == "src")) => return true,
        "Cargo.toml" => extension == "rs",
        "mapper.py" => extension == "py",
        _ => ["js", "mjs", "cjs", "ts"].contains(&&*extension) || (extension == "json" && words.contains("json")),
    };
    ALSO_READ.contains(&&*name) || (is_named && (is_code || dir.join(path).is_dir()))
}

/// Without links to directories, which could lead in a circle, and without what tools keep there.
fn children(dir: &Path, within: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(".").join(dir).join(within)).into_iter().flatten().flatten();
    let is_own = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let is_link_to_dir = entry.path().is_symlink() && entry.path().is_dir();
        !name.as_encoded_bytes().starts_with(b".") && name != "target" && name != "node_modules" && !is_link_to_dir
    };
    entries.filter(is_own).map(|entry| within.join(entry.file_name())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_counts_in_what_the_mapper_names_and_nowhere_else() {
        let dir = tempfile::tempdir().unwrap();
        let write = |name: &str, content: &str| {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        };
        let files = [
            ("mapper.py", "from prices import rates  # as in job.toml", true),
            ("prices/__init__.py", "", true),
            ("prices/rates.py", "import rounding\nRATES = read('../prices/today.csv')", true),
            ("prices/today.csv", "nightly", true),
            ("rounding.py", "", true),
            ("requirements.txt", "", true),
            ("nightly.py", "import mapper", false),
            ("job.toml", "", false),
            ("prices/rates.csv", "", false),
        ];
        files.iter().for_each(|(name, content, _)| write(name, content));
        let wasm = section(dir.path());
        for (name, content, is_source) in files {
            write(name, "changed");
            let changed = first_changed(&dir.path().join("mapper.wasm"), &wasm);
            assert_eq!(changed, is_source.then(|| dir.path().join(name)));
            write(name, content);
        }
    }

    #[test]
    fn a_module_cannot_ask_about_files_outside_its_directory() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("own")).unwrap();
        fs::write(dir.path().join("secret"), "text").unwrap();
        for name in ["../secret".into(), dir.path().join("secret").display().to_string()] {
            let wasm = [SECTION_NAME, format!("{{{name:?}: \"0\"}}").as_bytes()].concat();
            assert_eq!(first_changed(&dir.path().join("own/mapper.wasm"), &wasm), None);
        }
    }
}
