//! The commands that run for a while, as values.

use hbulk_base::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Running;
use super::{Engine, Monitor};
use crate::copy::TableCopy;
use crate::diff::{Comparison, Diff};
use crate::export::Export;
use crate::job::Job;
use crate::local::Preview;
use crate::options::Options;
use crate::report::Report;
use crate::scan::{Count, Selection};
use crate::write::Verification;

pub trait Request: Serialize + DeserializeOwned + Send + 'static {
    type Reply: Serialize + Send + 'static;

    #[doc(hidden)]
    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Self::Reply>;
}

impl Engine {
    pub fn call<R: Request>(&self, request: &R, monitor: &Monitor) -> Result<R::Reply> {
        request.run(self, monitor)
    }

    /// Runs the request on a thread of its own, and returns at once.
    pub fn start<R: Request>(&self, request: R, monitor: &Monitor) -> Result<Running<R::Reply>> {
        let engine = self.clone();
        Running::start(monitor, move |monitor, _| engine.call(&request, monitor))
    }
}

/// As [`Engine::import`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Import {
    pub job: Job,
    #[serde(default)]
    pub options: Options,
}

impl Request for Import {
    type Reply = Report;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Report> {
        engine.import(&self.job, &self.options, monitor)
    }
}

/// As [`Engine::resume`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resume {
    pub job: Job,
    #[serde(default)]
    pub options: Options,
}

impl Request for Resume {
    type Reply = Option<Report>;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Option<Report>> {
        engine.resume(&self.job, &self.options, monitor)
    }
}

/// As [`Engine::compile`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compile {
    pub job: Job,
}

impl Request for Compile {
    type Reply = ();

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<()> {
        engine.compile(&self.job, monitor)
    }
}

/// As [`Engine::build`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub job: Job,
    pub out: String,
    #[serde(default)]
    pub options: Options,
}

impl Request for Build {
    type Reply = Report;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Report> {
        engine.build(&self.job, &self.out, &self.options, monitor)
    }
}

/// As [`Engine::preview`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PreviewJob {
    pub job: Job,
    pub count: usize,
    #[serde(default)]
    pub options: Options,
}

impl Request for PreviewJob {
    type Reply = Preview;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Preview> {
        engine.preview(&self.job, self.count, &self.options, monitor)
    }
}

/// As [`Engine::load`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Load {
    pub dir: String,
    pub table: Option<String>,
    #[serde(default)]
    pub options: Options,
}

impl Request for Load {
    type Reply = Report;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Report> {
        engine.load(&self.dir, self.table.as_deref(), &self.options, monitor)
    }
}

/// As [`Engine::verify`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verify {
    pub dir: String,
    pub table: Option<String>,
    #[serde(default)]
    pub options: Options,
}

impl Request for Verify {
    type Reply = Verification;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Verification> {
        engine.verify(&self.dir, self.table.as_deref(), &self.options, monitor)
    }
}

/// As [`Engine::count`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CountRows {
    pub table: String,
    #[serde(default)]
    pub selection: Selection,
    #[serde(default)]
    pub by_column: bool,
    #[serde(default)]
    pub options: Options,
}

impl Request for CountRows {
    type Reply = Count;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Count> {
        engine.count(&self.table, &self.selection, self.by_column, &self.options, monitor)
    }
}

/// As [`Engine::export`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExportTable {
    pub export: Export,
    #[serde(default)]
    pub options: Options,
}

impl Request for ExportTable {
    type Reply = Report;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Report> {
        engine.export(&self.export, &self.options, monitor)
    }
}

/// As [`Engine::copy`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CopyTable {
    pub copy: TableCopy,
    #[serde(default)]
    pub options: Options,
}

impl Request for CopyTable {
    type Reply = Report;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Report> {
        engine.copy(&self.copy, &self.options, monitor)
    }
}

/// As [`Engine::diff`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CompareSources {
    pub diff: Diff,
    #[serde(default)]
    pub options: Options,
}

impl Request for CompareSources {
    type Reply = Comparison;

    fn run(&self, engine: &Engine, monitor: &Monitor) -> Result<Comparison> {
        engine.diff(&self.diff, &self.options, monitor)
    }
}
