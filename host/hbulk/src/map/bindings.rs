//! Binds the job's mapper to each set of fields that the input turns out to have.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hbulk_expr::{Path, Type};
use hbulk_sandbox::{Field, Instance, Kind, Mapper, Setup, Surroundings};
use jiff::tz::TimeZone;

use super::missing::MissingFields;
use crate::input::{Demand, InputFile, Schema, Spreading};
use crate::job::{Logic, MapSpec, with_setting};
use crate::threads::lock;
use crate::{Error, ErrorKind, MapperUsage, Monitor, Result};

/// Input can bring new sets of fields without end.
const MAX_REMEMBERED_BYTES: usize = 16 << 20;
const BYTES_PER_FIELD: usize = 160;

pub(crate) struct Bindings<'a> {
    mapper: Mapper,
    logic: &'a Logic,
    paths: Vec<Path>,
    /// In byte order.
    families: Vec<String>,
    timestamp: i64,
    monitor: &'a Monitor,
    known: Mutex<Known>,
    pub(crate) missing: MissingFields,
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
    pub(crate) fn new(
        mapper: Mapper,
        spec: &'a MapSpec,
        families: Vec<String>,
        timestamp: i64,
        monitor: &'a Monitor,
    ) -> Self {
        let paths = if let Logic::Expressions { mapping, .. } = &spec.logic { mapping.paths() } else { Vec::new() };
        let (known, missing) = Default::default();
        Bindings { mapper, logic: &spec.logic, paths, families, timestamp, monitor, known, missing }
    }

    pub(super) fn is_custom(&self) -> bool {
        matches!(self.logic, Logic::Module(_))
    }

    pub(super) fn bind(&self, schema: &Arc<Schema>, file: &InputFile) -> Result<Arc<Binding>> {
        if let Some(known) = lock(&self.known).bindings.get(schema) {
            return Ok(known.clone());
        }
        let config = match self.logic {
            Logic::Expressions { mapping, texts } => {
                mapping.plan(&schema.fields, &file.to_string()).map_err(|error| texts.locate(error))?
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
        let mut instance = opened.map_err(|error| self.failed(&file.to_string(), &error))?;
        if self.is_custom() {
            self.missing.add(schema, file, instance.take_missing())?;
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
        Surroundings { seed, cancelled: self.monitor.cancel_switch() }
    }

    pub(super) fn open(&self, binding: &Binding, seed: Vec<u64>) -> Result<Instance, hbulk_sandbox::Error> {
        let instance = self.mapper.open(&binding.setup, self.surroundings(seed))?;
        let changed = || hbulk_sandbox::Error::Malformed("its plan differs from one instance to the next".into());
        if *instance.reads() == *binding.reads { Ok(instance) } else { Err(changed()) }
    }

    pub(super) fn record_usage(&self, instance: &mut Instance) {
        if self.is_custom() {
            self.monitor
                .update(|report| report.mapper.get_or_insert_default().add(&MapperUsage::of(instance.take_usage())));
        }
    }

    pub(super) fn check_cancelled(&self) -> Result<()> {
        self.monitor.check_cancelled()
    }

    pub(super) fn failed(&self, place: &str, cause: &hbulk_sandbox::Error) -> Error {
        let kind = match cause {
            hbulk_sandbox::Error::Cancelled => return Error::new(ErrorKind::Cancelled, cause),
            hbulk_sandbox::Error::Refused(_) => ErrorKind::Job,
            _ => ErrorKind::Mapper,
        };
        let error = Error::new(kind, format!("{place}: {cause}"));
        if self.is_custom() { with_setting(error, cause) } else { error }
    }
}

impl Demand for Bindings<'_> {
    fn reads(&self, schema: &Arc<Schema>, file: &InputFile) -> Result<Arc<[u32]>> {
        Ok(self.bind(schema, file)?.reads.clone())
    }

    fn checks_names(&self) -> bool {
        !self.is_custom()
    }

    fn paths(&self) -> &[Path] {
        &self.paths
    }

    fn takes_all(&self) -> bool {
        !matches!(self.logic, Logic::Expressions { mapping, .. } if !mapping.has_star())
    }

    fn spreading(&self) -> Spreading {
        match self.logic {
            Logic::Expressions { mapping, .. } if mapping.has_star() && mapping.deletes_nulls() => Spreading::Always,
            Logic::Expressions { mapping, .. } if mapping.has_star() => Spreading::IfSparse,
            _ => Spreading::Never,
        }
    }

    fn zone(&self) -> TimeZone {
        if let Logic::Expressions { mapping, .. } = self.logic { mapping.zone() } else { TimeZone::UTC }
    }

    fn error_at(&self, path: &Path, message: String) -> Error {
        let Logic::Expressions { texts, .. } = self.logic else { return Error::job(message) };
        texts.locate(hbulk_expr::Error { id: path.id, span: path.span.clone(), message, help: Vec::new() })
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
