//! Binds the job's mapper to each set of fields that the input turns out to have.

mod types;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hbulk_base::{Error, ErrorKind, Result, Watch, lock};
use hbulk_expr::{Mapping, Path, Type};
use hbulk_sandbox::{Field, Instance, Kind, Mapper, Setup, Surroundings};
use hbulk_source::{Demand, Schema, Sightings, Split, Spreading, no_such_field};
use jiff::tz::TimeZone;
pub(super) use types::TypesMet;

use super::compiler::with_remedy;
use super::{Compiler, MapperUsage};
use crate::document::Spans;
use crate::job::{Logic, unplaced};
use crate::plan::{Output, Plan};

/// Input can bring new sets of fields without end.
const MAX_REMEMBERED_BYTES: usize = 16 << 20;
const BYTES_PER_FIELD: usize = 160;

pub(crate) struct Bindings<'a> {
    mapper: Mapper,
    logic: &'a Logic,
    spans: &'a Spans,
    paths: Vec<Path>,
    /// In byte order.
    families: Vec<String>,
    timestamp: i64,
    watch: &'a Watch,
    known: Mutex<Known>,
    types: Mutex<TypesMet>,
    /// Both are of a custom mapper.
    sightings: Mutex<Sightings>,
    usage: Mutex<Option<MapperUsage>>,
}

#[derive(Default)]
struct Known {
    bindings: HashMap<Arc<Schema>, Arc<Binding>>,
    bytes: usize,
}

pub(super) struct Binding {
    setup: Setup,
    reads: Arc<[u32]>,
    /// How many columns the mapper has said that it writes.
    pub(super) columns: usize,
}

impl<'a> Bindings<'a> {
    pub(crate) fn new(plan: &'a Plan, output: &'a Output, compiler: &Compiler, watch: &'a Watch) -> Result<Self> {
        let logic = output.logic(&plan.spans)?;
        Ok(Bindings {
            mapper: compiler.mapper_of(output, &plan.spans, watch)?,
            logic,
            spans: &plan.spans,
            paths: logic.mapping().map(Mapping::paths).unwrap_or_default(),
            families: output.layout.families.iter().map(|family| family.name.clone()).collect(),
            timestamp: plan.timestamp,
            watch,
            known: Mutex::default(),
            types: Mutex::default(),
            sightings: Mutex::default(),
            usage: Mutex::default(),
        })
    }

    pub(super) fn is_custom(&self) -> bool {
        matches!(self.logic, Logic::Module(_))
    }

    pub(super) fn bind(&self, schema: &Arc<Schema>, split: &Split) -> Result<Arc<Binding>> {
        if let Some(known) = lock(&self.known).bindings.get(schema) {
            return Ok(known.clone());
        }
        let config = match self.logic {
            Logic::Expressions(parsed) => {
                let planned = parsed.mapping.plan(&schema.fields, &split.to_string());
                let planned = planned
                    .map_err(|fault| self.logic.locate(fault.id, fault.span.clone(), unplaced(fault), self.spans))?;
                let mut types = lock(&self.types);
                types.add(planned.uses, split);
                types.check(self.logic, self.spans)?;
                planned.config
            }
            Logic::Module(module) => module.config.clone(),
        };
        let setup = Setup {
            fields: schema
                .fields
                .iter()
                .map(|field| Field { name: field.name.clone(), kind: kind(field.ty) })
                .collect(),
            own_fields: schema.fields.iter().take_while(|field| field.starred).count() as u32,
            families: self.families.clone(),
            timestamp: self.timestamp,
            config,
        };
        let opened = self.mapper.open(&setup, self.surroundings(Vec::new()));
        let mut instance = opened.map_err(|error| self.failed(&split.to_string(), &error))?;
        if self.is_custom() {
            self.check_missing(schema, split, instance.take_missing())?;
        }
        let mut known = lock(&self.known);
        if known.bytes > MAX_REMEMBERED_BYTES {
            *known = Known::default();
        }
        known.bytes += setup.config.len() + BYTES_PER_FIELD * (setup.fields.len() + 1);
        let binding = Binding { setup, reads: instance.reads().into(), columns: instance.columns().len() };
        Ok(known.bindings.entry(schema.clone()).or_insert(Arc::new(binding)).clone())
    }

    fn surroundings(&self, seed: Vec<u64>) -> Surroundings {
        Surroundings { seed, cancelled: self.watch.cancel_switch() }
    }

    pub(super) fn open(&self, binding: &Binding, seed: Vec<u64>) -> Result<Instance, hbulk_sandbox::Error> {
        let instance = self.mapper.open(&binding.setup, self.surroundings(seed))?;
        let changed = || hbulk_sandbox::Error::Malformed("its plan differs from one instance to the next".into());
        if *instance.reads() == *binding.reads { Ok(instance) } else { Err(changed()) }
    }

    /// `missing` are the fields that a custom mapper has asked for in vain.
    pub(super) fn check_missing(&self, schema: &Schema, split: &Split, missing: Vec<String>) -> Result<()> {
        if split.has_fixed_fields() {
            let Some(name) = missing.first() else { return Ok(()) };
            let message = format!("the mapper asks for the field `{name}`, and {split} has none");
            return Err(no_such_field(message, name, schema.own_names()));
        }
        let mut sightings = lock(&self.sightings);
        schema.own_names().for_each(|name| sightings.find(name));
        missing.iter().for_each(|name| sightings.look_for(name));
        Ok(())
    }

    pub(super) fn take_sightings(&self) -> Sightings {
        std::mem::take(&mut lock(&self.sightings))
    }

    pub(super) fn types_met(&self) -> TypesMet {
        lock(&self.types).clone()
    }

    pub(super) fn record_usage(&self, instance: &mut Instance) {
        if self.is_custom() {
            lock(&self.usage).get_or_insert_default().add(&MapperUsage::of(instance.take_usage()));
        }
    }

    pub(super) fn take_usage(&self) -> Option<MapperUsage> {
        lock(&self.usage).take()
    }

    pub(super) fn check_cancelled(&self) -> Result<()> {
        self.watch.check_cancelled()
    }

    pub(super) fn failed(&self, place: &str, cause: &hbulk_sandbox::Error) -> Error {
        let kind = match cause {
            hbulk_sandbox::Error::Cancelled => return Error::new(ErrorKind::Cancelled, cause),
            hbulk_sandbox::Error::Refused(_) => ErrorKind::Job,
            _ => ErrorKind::Mapper,
        };
        let error = Error::new(kind, format!("{place}: {cause}"));
        if self.is_custom() { with_remedy(error, cause) } else { error }
    }
}

impl Demand for Bindings<'_> {
    fn reads(&self, schema: &Arc<Schema>, split: &Split) -> Result<Arc<[u32]>> {
        Ok(self.bind(schema, split)?.reads.clone())
    }

    fn checks_names(&self) -> bool {
        !self.is_custom()
    }

    fn paths(&self) -> &[Path] {
        &self.paths
    }

    fn takes_all(&self) -> bool {
        self.logic.mapping().is_none_or(Mapping::has_star)
    }

    fn spreading(&self) -> Spreading {
        match self.logic.mapping().filter(|mapping| mapping.has_star()) {
            Some(mapping) if mapping.deletes_nulls() => Spreading::Always,
            Some(_) => Spreading::IfSparse,
            None => Spreading::Never,
        }
    }

    fn deletes_nulls(&self) -> bool {
        self.logic.mapping().is_some_and(Mapping::deletes_nulls)
    }

    fn zone(&self) -> TimeZone {
        self.logic.mapping().map_or(TimeZone::UTC, Mapping::zone)
    }

    fn locate(&self, path: &Path, error: Error) -> Error {
        self.logic.locate(path.id, path.span.clone(), error, self.spans)
    }
}

fn kind(ty: Type) -> Kind {
    match ty {
        Type::Text => Kind::Text,
        Type::Binary | Type::Members => Kind::Binary,
        Type::Boolean => Kind::Boolean,
        Type::Int8 => Kind::Int8,
        Type::Int16 => Kind::Int16,
        Type::Int32 => Kind::Int32,
        Type::Int64 => Kind::Int64,
        Type::Float32 => Kind::Float32,
        Type::Float64 => Kind::Float64,
        Type::Decimal { .. } => Kind::Decimal,
        Type::Date => Kind::Date,
        Type::Timestamp => Kind::Timestamp,
        Type::Json => Kind::Json,
    }
}
