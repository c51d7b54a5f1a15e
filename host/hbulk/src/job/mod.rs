//! The job file: what to read, how to map it, and into which table.

mod document;
mod input;
mod map;
mod module;
mod table;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub(crate) use document::Node;
#[cfg(test)]
pub(crate) use document::Place;
pub(crate) use input::{Charset, Format, InputSpec, Unmatched, relative_to};
pub(crate) use map::{Duplicates, Logic, MapSpec};
pub(crate) use module::with_setting;
use serde::{Deserialize, Serialize};
pub(crate) use table::{Splits, TableSpec};

use crate::{Batches, Error, Result};

/// What the caller changes about a job file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Overrides {
    /// They replace `input.paths`, and are not relative to the job file.
    pub inputs: Vec<String>,
    pub table: Option<String>,
    /// Each is `section.key=value`.
    pub settings: Vec<String>,
    /// They fill `${name}`.
    pub variables: BTreeMap<String, String>,
}

/// A job whose keys and values are all valid. Its field names are checked against each input file.
#[derive(Clone)]
pub struct Job {
    pub(crate) input: InputSpec,
    pub(crate) table: TableSpec,
    pub(crate) map: MapSpec,
    pub(crate) advice: Advice,
    pub(crate) source: Source,
}

/// What a job was parsed from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Source {
    pub(crate) text: String,
    pub(crate) path: PathBuf,
    pub(crate) overrides: Overrides,
}

/// How the user gets past bad records and conflicts, which depends on how the job was given.
#[derive(Clone)]
pub(crate) struct Advice {
    pub(crate) bad_records: Cow<'static, str>,
    pub(crate) conflicts: &'static str,
}

const JOB_FILE_ADVICE: Advice = Advice {
    bad_records: Cow::Borrowed("to skip such records, pass --max-errors N --rejects FILE"),
    conflicts: "to keep one, set duplicates = \"first\" or \"last\" in [map]",
};

/// A TOML string that a job reads back as `text`.
pub(crate) fn toml_string(text: &str) -> String {
    let text = text.replace("${", "$${");
    match text.contains(['\\', '"']) && !text.contains(|c: char| c == '\'' || c.is_control()) {
        true => format!("'{text}'"),
        false => serde_json::Value::from(text).to_string().replace('\x7F', "\\u007F"),
    }
}

impl Job {
    /// It differs between jobs that could give different cells for one input.
    pub(crate) fn identity(&self) -> String {
        let module = if let Logic::Module(module) = &self.map.logic { module.bytes().ok() } else { None };
        let Source { text, overrides: Overrides { settings, variables, .. }, .. } = &self.source;
        crate::fingerprint([format!("{text}\n{settings:?}\n{variables:?}").as_bytes(), module.unwrap_or_default()])
    }

    /// Reads these in place of the job's paths.
    ///
    /// Of `[input]`, the keys that say how to split a file into fields are then not used. `trim` and `null` apply to text.
    pub fn with_batches(mut self, batches: Batches) -> Job {
        self.input.batches = Some(batches);
        self
    }

    /// The paths that it reads, with the variables filled in.
    pub fn paths(&self) -> &[String] {
        &self.input.paths
    }

    /// As `namespace:name`, or as `name` in the default namespace.
    pub fn table(&self) -> String {
        self.table.name.to_string()
    }

    /// How many regions and families a new table would get, as far as the job says.
    pub fn regions_and_families(&self) -> (usize, usize) {
        let regions = if let Splits::At(keys) = &self.table.splits { keys.len() + 1 } else { 1 };
        let mapped: BTreeSet<_> = self.map.named_families().into_iter().map(|(name, _)| name).collect();
        (regions, self.table.families.len().max(mapped.len()))
    }

    /// The file of its custom mapper.
    pub fn module(&self) -> Option<&Path> {
        if let Logic::Module(module) = &self.map.logic { Some(&module.path) } else { None }
    }

    /// Replaces the line of an error that tells how to skip bad records, for users who have no command line.
    pub fn with_advice(self, bad_records: impl Into<String>) -> Job {
        Job { advice: Advice { bad_records: bad_records.into().into(), ..self.advice }, ..self }
    }

    /// What a custom mapper may use. `None` if the job has expressions.
    pub fn mapper_limits(&self) -> Option<hbulk_sandbox::Limits> {
        if let Logic::Module(module) = &self.map.logic { Some(module.limits) } else { None }
    }

    /// Reads a job file. A job that is given its input later needs no paths.
    pub fn open(path: &Path, overrides: &Overrides) -> Result<Job> {
        let text = std::fs::read_to_string(path);
        let text = text.map_err(|error| Error::job(format!("cannot read the job file {}: {error}", path.display())))?;
        Job::parse(&text, path, overrides)
    }

    /// `path` names the text in errors, and relative input paths start beside it.
    pub fn parse(text: &str, path: &Path, overrides: &Overrides) -> Result<Job> {
        let mut root = Node::parse(&path.to_string_lossy(), text)?;
        overrides.settings.iter().try_for_each(|setting| root.set(setting))?;
        root.fill(&overrides.variables)?;
        let root = root.section("the job", &["input", "table", "map"])?;
        let base = path.parent().unwrap_or(Path::new("")).to_string_lossy();
        Ok(Job {
            input: InputSpec::read(root.get("input"), &base, &overrides.inputs)?,
            table: TableSpec::read(root.get("table"), overrides.table.as_deref())?,
            map: MapSpec::read(root.required("map", "a [map] section with the row key and the cells")?, &base)?,
            advice: JOB_FILE_ADVICE,
            source: Source { text: text.into(), path: path.into(), overrides: overrides.clone() },
        })
    }
}
