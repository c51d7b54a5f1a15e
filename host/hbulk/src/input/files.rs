//! Finds the files that a job's paths name.

use std::collections::HashSet;
use std::fmt;

use glob::{MatchOptions, Pattern};

use super::{Batches, Codec};
use crate::error::counted;
use crate::job::{Format, InputSpec};
use crate::storage::{Entry, Location, Storage};
use crate::{Error, ErrorKind, Result};

/// A record's origin has 24 bits for its file.
pub(crate) const MAX_FILES: usize = 1 << 24;
/// How Hive names the folder of a NULL.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub(crate) struct InputFile {
    /// Its place in the input.
    pub(crate) number: usize,
    pub(crate) location: Location,
    /// If it is no file at all.
    pub(crate) batches: Option<Batches>,
    /// As it was listed.
    pub(crate) entry: Entry,
    pub(crate) format: Format,
    pub(crate) codec: Option<Codec>,
    /// The folders named like `dt=2024-01-01`, as they are spelt and as fields.
    pub(crate) partition_path: String,
    pub(crate) partitions: Vec<(String, Option<String>)>,
}

impl InputFile {
    pub(crate) fn is_pipe(&self) -> bool {
        self.entry.len == 0 && self.entry.modified_ms == 0
    }

    /// A file that changes while it is read gives records that are cut, or from two states of it.
    pub(crate) fn check_unchanged(&self) -> Result<()> {
        let has_no_content = self.is_pipe() && self.entry.stamp.is_empty();
        if has_no_content { Ok(()) } else { self.location.check_unchanged(&self.entry) }
    }

    /// The change of this file, if there was one to cause `error`.
    pub(crate) fn explain(&self, error: Error) -> Error {
        if !matches!(error.kind(), ErrorKind::Input | ErrorKind::BadRecords | ErrorKind::Job) {
            return error;
        }
        self.check_unchanged().err().filter(|change| change.kind() == ErrorKind::Input).unwrap_or(error)
    }
}

impl fmt::Display for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.location.fmt(f)
    }
}

/// The one file, or how many there are.
pub(crate) fn describe(files: &[InputFile]) -> String {
    if let [file] = files { file.to_string() } else { counted(files.len(), "file") }
}

/// In input order. A file that is named twice is read once.
pub(crate) fn list(spec: &InputSpec, storage: &Storage) -> Result<Vec<InputFile>> {
    if let Some(batches) = &spec.batches {
        return Ok(vec![batches.as_file()]);
    }
    if spec.paths.is_empty() {
        return Err(
            Error::job("the job names no input").help("add paths = [\"FILE\"] to [input], or name files after the job")
        );
    }
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for path in &spec.paths {
        let (base, found) = expand(&storage.locate_input(path)?)?;
        if found.is_empty() {
            let help =
                "paths in a job file are relative to it; below a directory, names that start with _ or . are skipped";
            return Err(Error::new(ErrorKind::Input, format!("no input file is at {path}")).help(help));
        }
        for (location, entry) in found.into_iter().filter(|(location, _)| seen.insert(location.to_string())) {
            let format = spec.format_of(location.name()).ok_or_else(|| {
                Error::job(format!("{location}: its name does not tell its format"))
                    .help("set format in [input] to csv, tsv, jsonl, lines, parquet or orc")
            })?;
            spec.check_applies_to(format)?;
            let folders: Vec<_> =
                location.path()[base..].split('/').rev().skip(1).filter(|name| name.find('=') > Some(0)).collect();
            let partition_path = folders.iter().rev().map(|folder| format!("{folder}/")).collect();
            let partitions =
                folders.into_iter().rev().map(|folder| partition(folder, &location)).collect::<Result<_>>()?;
            let codec = Codec::of(location.name()).0;
            files.push(InputFile {
                number: files.len(),
                location,
                batches: None,
                entry,
                format,
                codec,
                partition_path,
                partitions,
            });
        }
    }
    if files.len() > MAX_FILES {
        return Err(Error::job(format!("the input has {} files, and a job takes {MAX_FILES}", files.len())));
    }
    Ok(files)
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
    match (location.status()?, path.find(['*', '?', '['])) {
        (Some(entry), _) if entry.is_dir => Ok((path.len(), location.visible_files()?)),
        (Some(entry), _) => Ok((path.len(), vec![(location.clone(), entry)])),
        (None, None) => Ok((0, Vec::new())),
        (None, Some(wildcard)) => {
            let (parent, rest) = path.split_at(path[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
            let (parent, parts) = (location.with_path(parent), rest.split('/').filter(|part| !part.is_empty()));
            Ok((parent.path().len(), expand_below(&parent, &parts.collect::<Vec<_>>())?))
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
