//! A mapper, and the table that it fills.

use std::sync::OnceLock;

use hbulk_base::{Result, once};
use hbulk_sandbox::Mapper;
use serde::{Deserialize, Serialize};

use crate::job::{Logic, OutputSpec};

#[derive(Serialize, Deserialize)]
pub(crate) struct Output {
    pub(crate) spec: OutputSpec,
    /// An index into the plan's targets.
    pub(crate) target: usize,
    /// Its place among that one's outputs.
    pub(crate) rank: u8,
    /// A process makes each of these once, for all its tasks.
    #[serde(skip)]
    logic: OnceLock<Logic>,
    #[serde(skip)]
    pub(crate) wasm: OnceLock<Vec<u8>>,
    #[serde(skip)]
    pub(crate) mapper: OnceLock<Mapper>,
}

impl Output {
    pub(super) fn new(spec: OutputSpec, logic: Logic, target: usize, rank: u8) -> Output {
        Output { spec, target, rank, logic: logic.into(), wasm: OnceLock::new(), mapper: OnceLock::new() }
    }

    pub(crate) fn logic(&self) -> Result<&Logic> {
        once(&self.logic, || Logic::of(&self.spec.map, &self.spec.spans))
    }
}
