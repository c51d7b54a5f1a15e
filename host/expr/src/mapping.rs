//! A job's `[map]` section, parsed once and planned for each set of fields.

use std::collections::HashSet;

use hbulk_plan::{PlainRow, Plan, Row, Zone};
use jiff::tz::TimeZone;

use crate::cells::{CellMapping, Columns, Parsed, Source};
use crate::check::{Checker, Input, Role, TypeUse};
use crate::error::{Error, Result};
use crate::explode::Generator;
use crate::paths::Paths;
use crate::phoenix::PhoenixMapping;
use crate::share::share_repeated_calls;
use crate::tools::{self, Tools};
use crate::{Field, Path, Spec, Text, Type};

/// A mapping that is right as far as can be told without the fields.
#[derive(Debug)]
pub struct Mapping {
    explode: Option<(Text, Generator)>,
    filter: Option<Parsed>,
    /// It has either this or `phoenix`.
    key: Option<Parsed>,
    phoenix: Option<PhoenixMapping>,
    timestamp: Option<Parsed>,
    delete: Option<Parsed>,
    ttl: Option<Parsed>,
    delete_nulls: bool,
    cells: Vec<CellMapping>,
    /// That of the cells' values.
    role: Role,
    zone: TimeZone,
    rules: Zone,
    paths: Vec<Path>,
    tools: Tools,
}

/// A mapping for one set of fields.
#[derive(Debug)]
pub struct Planned {
    /// For the built-in mapper.
    pub config: String,
    pub uses: Vec<TypeUse>,
    /// Of the values of a [`Calculation`](crate::Calculation).
    pub types: Vec<Type>,
}

impl Mapping {
    pub fn parse(spec: &Spec) -> Result<Mapping> {
        Mapping::parse_as(spec, Role::Value)
    }

    pub(crate) fn parse_typed(spec: &Spec) -> Result<Mapping> {
        Mapping::parse_as(spec, Role::Typed)
    }

    fn parse_as(spec: &Spec, role: Role) -> Result<Mapping> {
        let optional = |text: &Option<Text>| text.as_ref().map(Parsed::new).transpose();
        let zone = spec.timezone.as_ref().map_or(Ok(TimeZone::UTC), |name| {
            tools::zone_named(&name.text).map_err(|error| Error { id: name.id, span: 0..name.text.len(), ..error })
        })?;
        let generator =
            |text: &Text| Ok((text.clone(), Generator::parse(&text.text).map_err(|error| error.within(text))?));
        let mut mapping = Mapping {
            explode: spec.explode.as_ref().map(generator).transpose()?,
            filter: optional(&spec.filter)?,
            key: spec.phoenix.is_none().then(|| Parsed::new(&spec.key)).transpose()?,
            phoenix: spec.phoenix.as_ref().map(PhoenixMapping::parse).transpose()?,
            timestamp: optional(&spec.timestamp)?,
            delete: optional(&spec.delete)?,
            ttl: optional(&spec.ttl)?,
            delete_nulls: spec.delete_nulls,
            cells: spec.cells.iter().map(|(column, value)| CellMapping::new(column, value)).collect::<Result<_>>()?,
            role,
            rules: tools::zone_rules(&zone),
            zone,
            paths: Vec::new(),
            tools: Tools::new(),
        };
        mapping.paths = mapping.find_paths();
        // A dry run finds every mistake that needs no fields, and compiles the patterns for all later plans.
        let mut checker = Checker::new(None, &mapping.rules, &mapping.tools);
        mapping.build(&mut checker)?;
        mapping.tools = checker.into_tools();
        Ok(mapping)
    }

    /// The families that cells are written to, each with the id of the first column that names it.
    pub fn families(&self) -> Vec<(String, usize)> {
        let mut seen = HashSet::new();
        let of_cells =
            self.cells.iter().filter(|cell| cell.computed_family.is_none()).map(|cell| (&cell.family, cell.column.id));
        let all = of_cells.chain(self.phoenix.iter().flat_map(PhoenixMapping::families));
        all.filter(|(family, _)| seen.insert(*family)).map(|(family, id)| (family.clone(), id)).collect()
    }

    pub fn computes_families(&self) -> bool {
        self.cells.iter().any(|cell| cell.computed_family.is_some())
    }

    pub fn computes_timestamps(&self) -> bool {
        self.timestamp.is_some() || self.phoenix.as_ref().is_some_and(PhoenixMapping::computes_timestamps)
    }

    pub fn explodes(&self) -> bool {
        self.explode.is_some()
    }

    pub fn deletes_rows(&self) -> bool {
        self.delete.is_some()
    }

    pub fn deletes_nulls(&self) -> bool {
        self.delete_nulls || self.phoenix.as_ref().is_some_and(PhoenixMapping::deletes_nulls)
    }

    pub fn has_star(&self) -> bool {
        self.cells.iter().any(|cell| matches!(cell.source, Source::Star { .. }))
    }

    pub fn zone(&self) -> TimeZone {
        self.zone.clone()
    }

    /// Every distinct field or path that is named anywhere.
    pub fn paths(&self) -> Vec<Path> {
        self.paths.clone()
    }

    /// `file` names the input that has these fields, in errors.
    pub fn plan(&self, fields: &[Field], file: &str) -> Result<Planned> {
        self.plan_stored(fields, &[], file)
    }

    pub(crate) fn plan_stored(&self, fields: &[Field], stored_as: &[Option<String>], file: &str) -> Result<Planned> {
        let input = Input { fields, stored_as, file, paths: &self.paths };
        let mut checker = Checker::new(Some(input), &self.rules, &self.tools);
        let mut plan = self.build(&mut checker)?;
        share_repeated_calls(&mut plan);
        let config = serde_json::to_string(&plan).expect("a plan has no map and no float");
        let (uses, types) = checker.into_findings();
        Ok(Planned { config, uses, types })
    }

    fn find_paths(&self) -> Vec<Path> {
        let mut paths = Paths::default();
        if let Some((text, generator)) = &self.explode {
            paths.add_generator(text, generator);
        }
        let settings = [&self.filter, &self.key, &self.timestamp, &self.delete, &self.ttl];
        for setting in settings.into_iter().chain(self.phoenix.iter().flat_map(|row| &row.values)).flatten() {
            paths.add(&setting.text, &setting.ast, false);
        }
        for cell in &self.cells {
            cell.add_paths(&mut paths);
        }
        paths.finish()
    }

    fn build<'a>(&'a self, checker: &mut Checker<'a>) -> Result<Plan> {
        if let Some((text, generator)) = &self.explode {
            checker.explode(text, generator).map_err(|error| error.within(text))?;
        }
        let filter = self.filter.as_ref().map(|filter| filter.check(checker, Role::Condition)).transpose()?;
        let row = match (&self.key, &self.phoenix) {
            (Some(key), _) => Row::Plain(self.plain_row(key, checker)?),
            (None, phoenix) => Row::Phoenix(phoenix.as_ref().expect("a mapping has one of the two").plan(checker)?),
        };
        let (nodes, zone) = checker.finish(self.phoenix.as_ref().is_some_and(PhoenixMapping::reads_times));
        Ok(Plan { nodes, shared_values: 0, zone, explode: checker.take_explode(), filter, row })
    }

    fn plain_row<'a>(&'a self, key: &'a Parsed, checker: &mut Checker<'a>) -> Result<PlainRow> {
        let mut optional =
            |parsed: &'a Option<Parsed>, role| parsed.as_ref().map(|it| it.check(checker, role)).transpose();
        let timestamp = optional(&self.timestamp, Role::Timestamp)?;
        let delete = optional(&self.delete, Role::Condition)?;
        let ttl = optional(&self.ttl, Role::Ttl)?;
        let key = key.check(checker, Role::Address)?;
        let mut columns = Columns::default();
        for cell in &self.cells {
            cell.add_to(&mut columns, checker, self.role)?;
        }
        let spreads = columns.take_spreads();
        Ok(PlainRow {
            key,
            timestamp,
            delete,
            ttl,
            delete_nulls: self.delete_nulls,
            cells: columns.into_cells(),
            spreads,
        })
    }
}
