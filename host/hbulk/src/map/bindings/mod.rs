//! Binds the job's mappers to each set of fields that the input turns out to have.
//!
//! The input is read once for all outputs, so a batch carries every field that any of them reads.

mod output;
mod types;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hbulk_base::{Error, Result, Watch, lock};
use hbulk_expr::{Mapping, Path, Type};
use hbulk_source::{Demand, Schema, Sightings, Split, Spreading};
use jiff::tz::TimeZone;
pub(super) use output::{OutputBinder, OutputBinding};
pub(super) use types::TypesMet;

use super::{Compiler, MapperUsage};
use crate::plan::Plan;

/// Input can bring new sets of fields without end.
const MAX_REMEMBERED_BYTES: usize = 16 << 20;

pub(crate) struct Bindings<'a> {
    pub(super) outputs: Vec<OutputBinder<'a>>,
    paths: Vec<Path>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    bindings: HashMap<Arc<Schema>, Arc<Binding>>,
    bytes: usize,
}

pub(super) struct Binding {
    reads: Arc<[u32]>,
    /// Each with the places of its fields within a record of the batch, unless it takes that as it is.
    pub(super) outputs: Vec<(OutputBinding, Option<Vec<usize>>)>,
}

impl<'a> Bindings<'a> {
    pub(crate) fn new(plan: &'a Plan, compiler: &Compiler, watch: &'a Watch) -> Result<Self> {
        let outputs = plan.outputs.iter().map(|output| OutputBinder::new(plan, output, compiler, watch));
        let outputs: Vec<_> = outputs.collect::<Result<_>>()?;
        Ok(Bindings { paths: paths_of(&outputs)?, outputs, known: Mutex::default() })
    }

    pub(super) fn has_custom(&self) -> bool {
        self.outputs.iter().any(OutputBinder::is_custom)
    }

    fn mappings(&self) -> impl Iterator<Item = &'a Mapping> {
        self.outputs.iter().filter_map(OutputBinder::mapping)
    }

    pub(super) fn bind(&self, schema: &Arc<Schema>, split: &Split) -> Result<Arc<Binding>> {
        if let Some(known) = lock(&self.known).bindings.get(schema) {
            return Ok(known.clone());
        }
        let mut reads = Vec::new();
        let mut places = HashMap::new();
        let mut bound = Vec::new();
        for output in &self.outputs {
            let binding = output.bind(schema, split)?;
            self.check_zone(output, &binding, schema, split)?;
            for &read in &binding.reads {
                places.entry(read).or_insert_with(|| {
                    reads.push(read);
                    reads.len() - 1
                });
            }
            bound.push(binding);
        }
        let mut known = lock(&self.known);
        if known.bytes > MAX_REMEMBERED_BYTES {
            *known = Known::default();
        }
        known.bytes += bound.iter().map(OutputBinding::bytes).sum::<usize>();
        let with_places = |binding: OutputBinding| {
            let own = (binding.reads != reads).then(|| binding.reads.iter().map(|read| places[read]).collect());
            (binding, own)
        };
        let binding = Binding { outputs: bound.into_iter().map(with_places).collect(), reads: reads.into() };
        Ok(known.bindings.entry(schema.clone()).or_insert(Arc::new(binding)).clone())
    }

    /// A reader puts times that have no zone into one, for all outputs alike.
    fn check_zone(&self, output: &OutputBinder, binding: &OutputBinding, schema: &Schema, split: &Split) -> Result<()> {
        let mut fields = binding.reads.iter().map(|&read| &schema.fields[read as usize]);
        let has_another = output.mapping().is_some_and(|mapping| mapping.zone() != self.zone());
        let Some(field) = fields.find(|field| has_another && field.ty == Type::Timestamp) else { return Ok(()) };
        let message = format!("the outputs have different time zones, and `{}` of {split} is read in one", field.name);
        Err(output.output.spec.spans.error("map", message).help("give every output the same `timezone`"))
    }

    /// Those of the custom mappers.
    pub(super) fn take_sightings(&self) -> Sightings {
        let mut all = Sightings::default();
        self.outputs.iter().for_each(|output| all.merge(&output.take_sightings()));
        all
    }

    /// By output.
    pub(super) fn types_met(&self) -> Vec<TypesMet> {
        self.outputs.iter().map(OutputBinder::types_met).collect()
    }

    pub(super) fn take_usage(&self) -> Option<MapperUsage> {
        self.outputs.iter().filter_map(OutputBinder::take_usage).reduce(|mut all, usage| {
            all.add(&usage);
            all
        })
    }
}

/// Each once, with all that any output names within its items.
fn paths_of(outputs: &[OutputBinder]) -> Result<Vec<Path>> {
    let mut paths: Vec<Path> = Vec::new();
    let mut by_name = HashMap::new();
    for (output, path) in outputs.iter().flat_map(|output| output.paths.iter().map(move |path| (output, path))) {
        let index = *by_name.entry(&path.name).or_insert(paths.len());
        let Some(known) = paths.get_mut(index) else {
            paths.push(path.clone());
            continue;
        };
        if known.steps != path.steps {
            let message = format!("`{}` is a field's name in one output, and a path in another", path.name);
            return Err(output.locate(path, Error::job(message).help("use get_json_object for the path")));
        }
        known.is_spread |= path.is_spread;
        for inner in &path.within_items {
            if known.within_items.iter().all(|other| other.steps != inner.steps) {
                known.within_items.push(inner.clone());
            }
        }
    }
    Ok(paths)
}

impl Demand for Bindings<'_> {
    fn reads(&self, schema: &Arc<Schema>, split: &Split) -> Result<Arc<[u32]>> {
        Ok(self.bind(schema, split)?.reads.clone())
    }

    fn checks_names(&self) -> bool {
        !self.has_custom()
    }

    fn paths(&self) -> &[Path] {
        &self.paths
    }

    fn takes_all(&self) -> bool {
        self.has_custom() || self.mappings().any(Mapping::has_star)
    }

    fn spreading(&self) -> Spreading {
        if self.mappings().any(|mapping| mapping.has_star() && mapping.deletes_nulls()) {
            Spreading::Always
        } else if self.mappings().any(Mapping::has_star) && !self.has_custom() {
            Spreading::IfSparse
        } else {
            Spreading::Never
        }
    }

    fn deletes_nulls(&self) -> bool {
        self.mappings().any(Mapping::deletes_nulls)
    }

    fn zone(&self) -> TimeZone {
        self.mappings().map(Mapping::zone).find(|zone| *zone != TimeZone::UTC).unwrap_or(TimeZone::UTC)
    }

    fn locate(&self, path: &Path, error: Error) -> Error {
        let names_it = |output: &&OutputBinder| {
            output.paths.iter().flat_map(Path::with_those_in_items).any(|own| own.name == path.name)
        };
        match self.outputs.iter().find(names_it) {
            Some(output) => output.locate(path, error),
            None => error,
        }
    }
}
