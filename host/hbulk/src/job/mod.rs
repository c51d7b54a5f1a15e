//! A job: what to read, how to map it, and into which table.
//!
//! It is plain data. A program constructs its three parts, or `read` takes them from a job file. `check` judges both alike.

mod check;
mod logic;
mod read;
mod spec;

use std::collections::BTreeMap;
use std::path::Path;

use hbulk_base::{Error, Result, fingerprint, random_name};
use hbulk_hbase::TableName;
use hbulk_source::{Batches, Format, InputSpec};
pub(crate) use logic::{Logic, unplaced};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub use spec::{Expressions, MapSpec, MapperSpec, Module, Splits, TableSpec};

use crate::document::{Node, Spans};
use crate::source_name::SourceName;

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
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Job {
    pub(crate) input: InputSpec,
    pub(crate) table: TableSpec,
    pub(crate) map: MapSpec,
    pub(crate) spans: Spans,
    /// What it was parsed from is named so.
    pub(crate) file: Option<String>,
    /// What it was parsed from, with the overrides that change its cells.
    written: Option<String>,
    /// They replace the paths.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub(crate) batches: Option<Batches>,
}

impl Serialize for Job {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Job::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Job {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Job, D::Error> {
        Job::deserialize(deserializer)?.checked().map_err(serde::de::Error::custom)
    }
}

impl Job {
    pub fn new(input: InputSpec, table: TableSpec, map: MapSpec) -> Result<Job> {
        Job::of(input, table, map).checked()
    }

    fn of(input: InputSpec, table: TableSpec, map: MapSpec) -> Job {
        Job { input, table, map, spans: Spans::default(), file: None, written: None, batches: None }
    }

    /// Reads a job file. A job that is given its input later needs no paths.
    pub fn open(path: &Path, overrides: &Overrides) -> Result<Job> {
        let text = std::fs::read_to_string(path);
        let text = text.map_err(|error| Error::job(format!("cannot read the job file {}: {error}", path.display())))?;
        Job::parse(&text, path, overrides)
    }

    /// `path` names the text in errors, and relative input paths start beside it.
    pub fn parse(text: &str, path: &Path, overrides: &Overrides) -> Result<Job> {
        let Overrides { inputs, table, settings, variables } = overrides;
        let mut root = Node::parse(&path.to_string_lossy(), text)?;
        for setting in settings {
            root.set(setting)?;
        }
        root.fill(variables)?;
        let base = path.parent().unwrap_or(Path::new("")).to_string_lossy();
        let mut job = read::whole(&root, &base, table.as_deref())?;
        job.input.usual_format = job
            .input
            .paths
            .iter()
            .filter(|path| SourceName::parse(path).is_none())
            .find_map(|path| Format::of_name(path));
        if !inputs.is_empty() {
            job.input.paths.clone_from(inputs);
        }
        job.file = Some(path.to_string_lossy().into_owned());
        job.written = Some(format!("{text}\n{settings:?}\n{variables:?}"));
        job.checked()
    }

    /// Each is `section.key=value`, as in [`Overrides::settings`].
    pub fn with_settings(mut self, settings: &[String]) -> Result<Job> {
        let mut root = Node::empty();
        for setting in settings {
            root.set(setting)?;
        }
        root.fill(&BTreeMap::new())?;
        read::onto(&mut self, &root, "")?;
        self.written = None;
        self.checked()
    }

    /// Reads these in place of the job's paths.
    ///
    /// Of `[input]`, the keys that say how to split a file into fields are then not used. `trim` and `null` apply to text.
    pub fn with_batches(mut self, batches: Batches) -> Job {
        self.batches = Some(batches);
        self
    }

    fn checked(mut self) -> Result<Job> {
        self.table.families.sort_by(|a, b| a.name.cmp(&b.name));
        self.check()?;
        if let Splits::At(keys) = &mut self.table.splits {
            keys.sort();
        }
        self.table.name = self.table_name()?.to_string();
        Ok(self)
    }

    /// Also gives its mapping, parsed.
    pub(crate) fn check(&self) -> Result<Logic> {
        check::input(&self.input, &self.spans)?;
        self.table_name()?;
        check::table(&self.table, &self.spans)?;
        if matches!(self.table.splits, Splits::Regions(count) if !(1..=Splits::MAX_SAMPLED_REGIONS).contains(&count)) {
            let message = format!("expected 1 to {} regions", Splits::MAX_SAMPLED_REGIONS);
            return Err(self.spans.error("table.splits", message));
        }
        Logic::of(&self.map, &self.spans)
    }

    pub(crate) fn table_name(&self) -> Result<TableName> {
        self.table.name.parse().map_err(|error| self.spans.error("table.name", error))
    }

    /// It differs between jobs that could give different cells for one input. `module` is the custom mapper.
    pub(crate) fn identity(&self, module: &[u8]) -> String {
        let content = self.written.clone().unwrap_or_else(|| {
            // A path that is not UTF-8 cannot be serialized, and such a job is then like no other.
            serde_json::to_string(&(&self.input, &self.table, &self.map)).unwrap_or_else(|_| random_name())
        });
        fingerprint([content.as_bytes(), module])
    }

    /// The paths that it reads, with the variables filled in.
    pub fn paths(&self) -> &[String] {
        &self.input.paths
    }

    /// As `namespace:name`, or as `name` in the default namespace.
    pub fn table(&self) -> String {
        self.table.name.clone()
    }

    /// How many regions and families a new table would get, as far as the job says.
    pub fn regions_and_families(&self) -> (usize, usize) {
        let mapped = Logic::of(&self.map, &self.spans).map_or(0, |logic| logic.named_families().len());
        (self.table.splits.regions(), self.table.families.len().max(mapped))
    }

    /// The file of its custom mapper.
    pub fn module(&self) -> Option<&Path> {
        self.map.module().map(|module| module.path.as_path())
    }

    /// What a custom mapper may use. `None` if the job has expressions.
    pub fn mapper_limits(&self) -> Option<hbulk_sandbox::Limits> {
        self.map.module().map(|module| module.limits)
    }
}
