//! What all readers of one run share.

use std::sync::{Mutex, OnceLock};

use hbulk_base::{Notes, Result, Watch, lock};
use regex::bytes::Regex;

use crate::demand::{Demand, Schema};
use crate::reading::Reading;
use crate::sightings::Sightings;
use crate::spec::InputSpec;
use crate::split::Spelling;

pub struct Input<'a> {
    pub(crate) spec: &'a InputSpec,
    pub(crate) pattern: Option<Regex>,
    pub(crate) batch_bytes: usize,
    pub(crate) demand: &'a dyn Demand,
    pub(crate) watch: &'a Watch,
    /// That of the first split which has one.
    pub(crate) spelling: OnceLock<Spelling>,
    pub(crate) sightings: Mutex<Sightings>,
    notes: Mutex<Notes>,
}

impl<'a> Input<'a> {
    pub fn new(spec: &'a InputSpec, batch_bytes: usize, demand: &'a dyn Demand, watch: &'a Watch) -> Result<Self> {
        Ok(Input {
            spec,
            pattern: spec.compile_pattern()?,
            batch_bytes: batch_bytes.max(1),
            demand,
            watch,
            spelling: OnceLock::new(),
            sightings: Mutex::default(),
            notes: Mutex::default(),
        })
    }

    /// What the readers have found beside the records.
    pub fn take_findings(&self) -> (Sightings, Notes) {
        (std::mem::take(&mut lock(&self.sightings)), std::mem::take(&mut lock(&self.notes)))
    }

    pub(crate) fn reading(&self) -> Reading {
        Reading {
            zone: self.demand.zone(),
            binary_as_string: self.spec.binary_as_string,
            batch_bytes: self.batch_bytes,
        }
    }

    pub(crate) fn note(&self, note: String) {
        lock(&self.notes).add(note);
    }

    pub(crate) fn spell(&self, name: &str) -> String {
        self.spelling.get().map_or(name, |spelling| spelling.spell(name)).to_owned()
    }

    pub(crate) fn keep_spelling(&self, schema: &Schema) {
        self.spelling.get_or_init(|| Spelling::of(schema.fields.iter().map(|field| field.name.as_str())));
    }
}
