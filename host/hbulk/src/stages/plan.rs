//! A plan, with what the tasks on other machines need beside it.

use std::sync::OnceLock;

use hbulk_base::{Error, Result, Watch};
use hbulk_source::Split;
use serde::{Deserialize, Serialize};

use super::shared::Shared;
use crate::connections::Connections;
use crate::map::Bindings;
use crate::plan;

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The job, the timestamp, the tables' layouts and the ranges of keys. Only the same version of hbulk can use it.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub(super) version: String,
    pub(super) id: u64,
    pub(super) inner: plan::Plan,
    /// By target. The ranges are numbered through all of them.
    pub(super) cuts: Vec<Cuts>,
    /// Both are URIs.
    pub(super) dir: String,
    pub(super) rejects: Option<String>,
    pub(super) user: Option<String>,
    /// Those of the job's own paths, once this process has listed them.
    #[serde(skip)]
    pub(super) splits: OnceLock<Vec<Split>>,
}

/// The start keys of all of a table's ranges but the first.
#[derive(Serialize, Deserialize)]
pub(super) struct Cuts(#[serde(with = "hbulk_base::printable::list")] pub(super) Vec<Vec<u8>>);

impl Cuts {
    pub(super) fn ranges(&self) -> usize {
        self.0.len() + 1
    }
}

impl Plan {
    /// How many ranges the keys are cut into.
    pub fn ranges(&self) -> usize {
        self.cuts.iter().map(Cuts::ranges).sum()
    }

    /// `None` if there is no such range.
    pub(super) fn target_of(&self, range: usize) -> Option<usize> {
        let mut end = 0;
        self.cuts.iter().position(|cuts| {
            end += cuts.ranges();
            range < end
        })
    }

    /// Who must write the files, as [`Environment::user`](crate::Environment::user). `None` with Kerberos.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    pub(super) fn checked(&self) -> Result<&plan::Plan> {
        if self.version != VERSION {
            return Err(Error::job(format!("hbulk {} planned this import, and this is {VERSION}", self.version))
                .help("install the same version on every machine"));
        }
        Ok(&self.inner)
    }

    pub(super) fn shared(&self, connections: &Connections) -> Result<Shared> {
        Ok(Shared { dir: connections.storage.locate(&self.dir)? })
    }

    /// A process compiles each mapper once, for all its parts.
    pub(super) fn bindings<'a>(&'a self, connections: &Connections, watch: &'a Watch) -> Result<Bindings<'a>> {
        for (number, output) in self.checked()?.outputs.iter().enumerate() {
            if output.mapper.get().is_none() && output.spec.map.module().is_some() {
                let wasm = self.shared(connections)?.module(number).read_all()?;
                connections.compiler.mapper_from(&wasm, output, watch)?;
            }
        }
        Bindings::new(&self.inner, &connections.compiler, watch)
    }
}
