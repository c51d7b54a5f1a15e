//! What all stages of one import must agree on.

use std::sync::OnceLock;

use hbulk_sandbox::Mapper;
use serde::{Deserialize, Serialize};

use crate::build::Target;
use crate::job::{Logic, Source};
use crate::storage::Location;
use crate::{Engine, Error, Job, MaxErrors, Monitor, Result};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
/// In the staging directory. A custom mapper can be too large to send with every task.
pub(super) const MODULE: &str = "_mapper.wasm";

/// The job, the timestamp, the table's layout and the ranges of keys. Only the same version of hbulk can use it.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub(super) version: String,
    pub(super) id: u64,
    pub(super) job: Source,
    pub(super) advice: String,
    pub(super) timestamp: i64,
    pub(super) max_errors: MaxErrors,
    pub(super) target: Target,
    /// The start keys of all ranges but the first.
    #[serde(with = "crate::printable::list")]
    pub(super) cuts: Vec<Vec<u8>>,
    /// Both are URIs.
    pub(super) dir: String,
    pub(super) rejects: Option<String>,
    pub(super) user: Option<String>,
    #[serde(skip)]
    pub(super) mapper: OnceLock<Mapper>,
}

impl Plan {
    /// How many ranges the keys are cut into.
    pub fn ranges(&self) -> usize {
        self.cuts.len() + 1
    }

    /// Who must write the files, as [`Environment::user`](crate::Environment::user). `None` with Kerberos.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    pub(super) fn job(&self) -> Result<Job> {
        if self.version != VERSION {
            return Err(Error::job(format!("hbulk {} planned this import, and this is {VERSION}", self.version))
                .help("install the same version on every machine"));
        }
        Job::parse(&self.job.text, &self.job.path, &self.job.overrides).map(|job| job.with_advice(&self.advice))
    }

    pub(super) fn dir(&self, engine: &Engine) -> Result<Location> {
        engine.storage.locate(&self.dir)
    }

    /// It is kept, so that a process compiles it once for all its parts.
    pub(super) fn mapper(&self, job: &Job, engine: &Engine, monitor: &Monitor) -> Result<Mapper> {
        if let Some(known) = self.mapper.get() {
            return Ok(known.clone());
        }
        if let Logic::Module(module) = &job.map.logic {
            module.provide(self.dir(engine)?.join(MODULE).read_all()?);
        }
        engine.compile_as_it_is(job, monitor).map(|mapper| self.mapper.get_or_init(|| mapper).clone())
    }
}
