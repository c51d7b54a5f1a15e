//! The loads in a staging directory.

use serde::Serialize;

use super::lease::{Holder, SILENCE};
use super::marks::Marks;
use crate::manifest::Manifest;
use crate::storage::Location;
use crate::{Error, Result, now_ms};

/// A load that has not finished.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unfinished {
    pub dir: String,
    pub table: String,
    /// The run that is working on it, if one is.
    pub running: Option<String>,
    pub last_active_ms: i64,
    /// `None` until all its files are written.
    pub files: Option<u64>,
    /// HBase has taken at least this many.
    pub loaded_files: u64,
    /// The commands. There is none to finish it until all its files are written.
    pub finish: Option<String>,
    pub remove: String,
}

/// `dir` is a staging directory, or one load in it.
pub(crate) fn unfinished_in(dir: &Location) -> Result<Vec<Unfinished>> {
    if let Some(only) = unfinished(dir)? {
        return Ok(vec![only]);
    }
    let loads = dir.list()?.into_iter().filter(|entry| entry.is_dir && !entry.name.starts_with('_'));
    loads.filter_map(|entry| unfinished(&dir.join(&entry.name)).transpose()).collect()
}

pub(crate) fn unfinished(load: &Location) -> Result<Option<Unfinished>> {
    let Some(holder) = Holder::of(load)? else { return Ok(None) };
    let (dir, uri) = (load.join(&holder.0.name), quoted_uri(load)?);
    let manifest = Manifest::read(&dir)?;
    let marks = Marks::read(&dir)?;
    let loaded = manifest.iter().flat_map(|manifest| &manifest.files).filter(|file| marks.has(file));
    let is_running = !holder.is_known_to_be_gone() && now_ms() - holder.0.modified_ms < SILENCE.as_millis() as i64;
    let named = || load.name().rsplit_once('-').map_or(load.name(), |(table, _)| table).replacen('+', ":", 1);
    Ok(Some(Unfinished {
        dir: load.uri()?,
        table: manifest.as_ref().map_or_else(named, |manifest| manifest.table.name.clone()),
        running: is_running.then(|| holder.describe()),
        last_active_ms: holder.0.modified_ms,
        files: manifest.as_ref().map(|manifest| manifest.files.len() as u64),
        loaded_files: loaded.count() as u64,
        finish: manifest.map(|_| format!("hbulk load {uri}")),
        remove: format!("hdfs dfs -rm -r -skipTrash {uri}"),
    }))
}

pub(super) fn quoted_uri(location: &Location) -> Result<String> {
    Ok(shlex::try_quote(&location.uri()?).map_err(Error::job)?.into_owned())
}
