//! A plan, with what the tasks on other machines need beside it.

use std::sync::OnceLock;

use hbulk_base::{Error, Result, Watch};
use hbulk_source::Split;
use serde::{Deserialize, Serialize};

use super::shared::Shared;
use crate::connections::Connections;
use crate::map::Bindings;
use crate::plan::{self, Output};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The job, the timestamp, the table's layout and the ranges of keys. Only the same version of hbulk can use it.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub(super) version: String,
    pub(super) id: u64,
    pub(super) inner: plan::Plan,
    /// The start keys of all ranges but the first.
    #[serde(with = "hbulk_base::printable::list")]
    pub(super) cuts: Vec<Vec<u8>>,
    /// Both are URIs.
    pub(super) dir: String,
    pub(super) rejects: Option<String>,
    pub(super) user: Option<String>,
    /// Those of the job's own paths, once this process has listed them.
    #[serde(skip)]
    pub(super) splits: OnceLock<Vec<Split>>,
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

    pub(super) fn output(&self) -> Result<&Output> {
        if self.version != VERSION {
            return Err(Error::job(format!("hbulk {} planned this import, and this is {VERSION}", self.version))
                .help("install the same version on every machine"));
        }
        self.inner.output()
    }

    pub(super) fn shared(&self, connections: &Connections) -> Result<Shared> {
        Ok(Shared { dir: connections.storage.locate(&self.dir)? })
    }

    /// A process compiles the mapper once, for all its parts.
    pub(super) fn bindings<'a>(&'a self, connections: &Connections, watch: &'a Watch) -> Result<Bindings<'a>> {
        let output = self.output()?;
        if output.mapper.get().is_none() && output.map.module().is_some() {
            let wasm = self.shared(connections)?.module().read_all()?;
            connections.compiler.mapper_from(&wasm, output, &self.inner.spans, watch)?;
        }
        Bindings::new(&self.inner, output, &connections.compiler, watch)
    }
}
