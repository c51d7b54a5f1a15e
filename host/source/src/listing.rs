//! Finds the files that a job's paths name.

use std::collections::HashSet;
use std::path::PathBuf;

use glob::{MatchOptions, Pattern};
use hbulk_base::{Error, ErrorKind, Result};
use hbulk_fs::{Entry, Location, Storage, split_scheme};

use crate::compression::Codec;
use crate::spec::InputSpec;
use crate::split::{Content, MAX_SPLITS, Split, StoredFile};

/// How Hive names the folder of a NULL.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// What a job's paths name.
#[derive(Default)]
pub struct Listing {
    /// In input order. A file that is named twice is read once.
    pub splits: Vec<Split>,
    /// They tell of files that are left out.
    pub notes: Vec<String>,
    /// An error for each path that gives no file.
    pub unmatched: Vec<Error>,
}

impl Listing {
    /// Fails if a path gives no file.
    pub fn into_splits(self) -> Result<Vec<Split>> {
        self.unmatched.into_iter().next().map_or(Ok(self.splits), Err)
    }
}

pub(crate) fn list(spec: &InputSpec, storage: &Storage) -> Result<Listing> {
    if spec.paths.is_empty() {
        let help = "add paths = [\"FILE\"] to [input], or name files after the job";
        return Err(Error::job("the job names no input").help(help));
    }
    let mut splits = Vec::new();
    let mut unmatched = Vec::new();
    let mut seen = HashSet::new();
    for path in &spec.paths {
        let (base, found) = expand(&storage.locate_input(path)?)?;
        if found.is_empty() {
            let help =
                "paths in a job file are relative to it; below a directory, names that start with _ or . are skipped";
            unmatched.push(Error::new(ErrorKind::Input, format!("no input file is at {path}")).help(help));
        }
        for (location, entry) in found {
            if seen.insert(location.to_string()) {
                splits.push(split_of(splits.len(), &location, entry, base, spec)?);
            }
        }
    }
    if splits.len() > MAX_SPLITS {
        return Err(Error::job(format!("the input has {} files, and a job takes {MAX_SPLITS}", splits.len())));
    }
    Ok(Listing { splits, notes: Vec::new(), unmatched })
}

/// Folders count as partitions from `base` bytes into the path on.
fn split_of(number: usize, location: &Location, entry: Entry, base: usize, spec: &InputSpec) -> Result<Split> {
    let format = spec.format_of(location.name()).ok_or_else(|| {
        Error::job(format!("{location}: its name does not tell its format"))
            .help("set format in [input] to csv, tsv, jsonl, lines, parquet or orc")
    })?;
    let (codec, _) = Codec::of(location.name());
    let (folders, _) = location.path()[base..].rsplit_once('/').unwrap_or_default();
    let folders: Vec<_> = folders.split('/').filter(|name| name.find('=') > Some(0)).collect();
    Ok(Split {
        number,
        spelling: None,
        content: Content::File(Box::new(StoredFile { address: location.address(), entry, format, codec })),
        partition_path: folders.iter().map(|folder| format!("{folder}/")).collect(),
        partitions: folders.iter().map(|folder| partition(folder, location)).collect::<Result<_>>()?,
    })
}

/// Whether `file` could be among those that `path` names. This goes by the text, and asks no file system.
pub fn lies_within(file: &str, path: &str) -> bool {
    let [file, path] = [file, path].map(|text| match split_scheme(text) {
        Some((_, rest)) => {
            let after_host = rest.strip_prefix("//").map(|rest| &rest[rest.find('/').unwrap_or(rest.len())..]);
            PathBuf::from(after_host.unwrap_or(rest))
        }
        None => std::path::absolute(text).unwrap_or_default(),
    });
    let fixed: PathBuf = path.iter().take_while(|part| !part.to_string_lossy().contains(WILDCARDS)).collect();
    file.starts_with(fixed)
}

/// Hive writes `%XX` for the characters that a path cannot hold.
fn partition(folder: &str, file: &Location) -> Result<(String, Option<String>)> {
    let (name, value) = folder.split_once('=').unwrap_or_default();
    let decode = |text| {
        let decoded = percent_encoding::percent_decode_str(text).decode_utf8().map(String::from);
        decoded
            .map_err(|_| Error::new(ErrorKind::Input, format!("{file}: the folder name {folder} does not spell UTF-8")))
    };
    Ok((decode(name)?, (value != NULL_PARTITION).then(|| decode(value)).transpose()?))
}

/// Also gives how much of each file's path was spelt out.
fn expand(location: &Location) -> Result<(usize, Vec<(Location, Entry)>)> {
    let path = location.path();
    match (location.status()?, path.find(WILDCARDS)) {
        (Some(entry), _) if entry.is_dir => Ok((path.len(), location.visible_files()?)),
        (Some(entry), _) => Ok((path.len(), vec![(location.clone(), entry)])),
        (None, None) => Ok((0, Vec::new())),
        (None, Some(wildcard)) => {
            let (parent, rest) = path.split_at(path[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
            let parent = location.with_path(parent);
            let parts: Vec<_> = rest.split('/').filter(|part| !part.is_empty()).collect();
            Ok((parent.path().len(), expand_below(&parent, &parts)?))
        }
    }
}

fn expand_below(dir: &Location, parts: &[&str]) -> Result<Vec<(Location, Entry)>> {
    let Some((&part, below)) = parts.split_first() else { return dir.visible_files() };
    let pattern = Pattern::new(part).map_err(|error| Error::job(format!("{}: {}", dir.join(part), error.msg)))?;
    let hidden = |name: &str| name.starts_with(['_', '.']) && !part.starts_with(&name[..1]);
    let any_depth = part == "**" && !below.is_empty();
    let mut files = if any_depth { expand_below(dir, below)? } else { Vec::new() };
    for entry in dir.list()? {
        if hidden(&entry.name) || !(entry.name == part || pattern.matches_with(&entry.name, MatchOptions::new())) {
            continue;
        }
        match entry.is_dir {
            true => files.extend(expand_below(&dir.join(&entry.name), if any_depth { parts } else { below })?),
            false if below.is_empty() => files.push((dir.join(&entry.name), entry)),
            false => {}
        }
    }
    Ok(files)
}
