//! What rejects may replace: only those of an earlier run under the same name.

use std::collections::HashSet;
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hbulk_base::{Error, Result, Setting};
use hbulk_fs::Location;

use crate::split::Split;

pub(super) const REASONS_HEADER: &str = "source\treason\tkept in";
const NOT_OURS: &str = "this file is not from an earlier run's rejects, and would be overwritten";

#[derive(Default)]
pub(super) struct Earlier {
    pub(super) has_reasons: bool,
    /// The names of its files of rejects.
    parts: HashSet<String>,
}

impl Earlier {
    pub(super) fn read(reasons: &Location) -> Result<Earlier> {
        if !has_content(reasons)? {
            return Ok(Earlier::default());
        }
        let mut lines = BufReader::new(reasons.open()?).lines().map_while(io::Result::ok);
        if lines.next().as_deref() != Some(REASONS_HEADER) {
            return Err(refusal(reasons, NOT_OURS));
        }
        let parts = lines.filter_map(|line| Some(line.rsplit(['\t', '/']).next()?.to_owned()));
        Ok(Earlier { has_reasons: true, parts: parts.collect() })
    }

    pub(super) fn check_may_replace(&self, file: &Location) -> Result<()> {
        if has_content(file)? && !self.parts.contains(file.name()) { Err(refusal(file, NOT_OURS)) } else { Ok(()) }
    }

    /// Removes its files from the directory, unless there are others.
    pub(super) fn clear(&self, dir: &Location) -> Result<()> {
        let Some(entry) = dir.status()? else { return Ok(()) };
        // A run with no partition folders, or with no input, left a file.
        if !entry.is_dir {
            self.check_may_replace(dir)?;
            return dir.remove();
        }
        let files = dir.visible_files()?;
        let is_ours = match self.has_reasons {
            true => files.iter().all(|(file, _)| self.parts.contains(file.name())),
            false => dir.list()?.is_empty(),
        };
        if !is_ours {
            return Err(refusal(dir, "partitioned input needs a new or empty directory, or an earlier run's"));
        }
        files.iter().try_for_each(|(file, _)| file.remove())
    }
}

fn has_content(file: &Location) -> Result<bool> {
    Ok(file.status()?.is_some_and(|entry| !entry.is_dir && entry.len > 0))
}

/// Under whatever name.
pub(super) fn check_is_no_input(target: &Location, inputs: &[Split]) -> Result<()> {
    let is_input = match target.local_path() {
        Some(path) => is_local_input(path, inputs),
        None => is_remote_input(target, inputs),
    };
    if is_input { Err(refusal(target, "this is input, and would be overwritten")) } else { Ok(()) }
}

fn is_local_input(path: &Path, inputs: &[Split]) -> bool {
    let (Ok(own), Ok(real)) = (fs::metadata(path), path.canonicalize()) else { return false };
    let is_hit = |input: &Path| match own.is_dir() {
        true => input.canonicalize().is_ok_and(|input| input.starts_with(&real)),
        false => fs::metadata(input).is_ok_and(|input| (input.dev(), input.ino()) == (own.dev(), own.ino())),
    };
    let mut paths = inputs.iter().filter_map(Split::file).filter_map(|file| match file.address.is_stdin() {
        true => own.is_file().then_some(Path::new("/dev/stdin")),
        false => file.address.local_path().map(Path::new),
    });
    paths.any(is_hit)
}

fn is_remote_input(target: &Location, inputs: &[Split]) -> bool {
    let own = target.address();
    inputs.iter().filter_map(Split::file).any(|file| file.address.may_lie_within(&own))
}

pub(super) fn refusal(target: &Location, why: &str) -> Error {
    Error::job(format!("cannot keep the rejects in {target}: {why}")).advise("give {} another name", Setting::Rejects)
}
