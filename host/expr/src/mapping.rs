//! A job's `[map]` section, parsed once and planned for each set of fields.

use std::collections::{BTreeMap, HashSet};

use hbulk_plan::{Cell, Id, Plan, Qualifier, Spread, SpreadOf, Zone};
use jiff::tz::TimeZone;

use crate::check::{Checker, Input, Role, TypeUse};
use crate::column::{self, Piece};
use crate::error::{Error, Result};
use crate::share::share_repeated_calls;
use crate::syntax::{Ast, Kind, Parser, quote_name, spell};
use crate::tools::{self, Tools};
use crate::{Field, Path, Spec, Step, Text, Type};

/// A mapping that is right as far as can be told without the fields.
#[derive(Debug)]
pub struct Mapping {
    filter: Option<Parsed>,
    key: Parsed,
    timestamp: Option<Parsed>,
    delete: Option<Parsed>,
    ttl: Option<Parsed>,
    delete_nulls: bool,
    cells: Vec<CellMapping>,
    zone: TimeZone,
    rules: Zone,
    paths: Vec<Path>,
    tools: Tools,
}

#[derive(Debug)]
struct Parsed {
    text: Text,
    ast: Ast,
}

#[derive(Debug)]
struct CellMapping {
    column: Text,
    family: String,
    source: Source,
}

#[derive(Debug)]
enum Source {
    One {
        qualifier: Vec<Piece>,
        value: Parsed,
    },
    Star {
        text: Text,
        except: Vec<Ast>,
    },
    /// `path.*`, with the keys to leave out in lower case.
    Entries {
        of: Parsed,
        except: Vec<String>,
    },
}

/// A mapping for one set of fields.
#[derive(Debug)]
pub struct Planned {
    /// For the built-in mapper.
    pub config: String,
    pub uses: Vec<TypeUse>,
}

impl Mapping {
    pub fn parse(spec: &Spec) -> Result<Mapping> {
        let optional = |text: &Option<Text>| text.as_ref().map(Parsed::new).transpose();
        let zone = spec.timezone.as_ref().map_or(Ok(TimeZone::UTC), |name| {
            tools::zone_named(&name.text).map_err(|error| Error { id: name.id, span: 0..name.text.len(), ..error })
        })?;
        let mut mapping = Mapping {
            filter: optional(&spec.filter)?,
            key: Parsed::new(&spec.key)?,
            timestamp: optional(&spec.timestamp)?,
            delete: optional(&spec.delete)?,
            ttl: optional(&spec.ttl)?,
            delete_nulls: spec.delete_nulls,
            cells: spec.cells.iter().map(|(column, value)| CellMapping::new(column, value)).collect::<Result<_>>()?,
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
        let firsts = self.cells.iter().filter(|cell| seen.insert(&cell.family));
        firsts.map(|cell| (cell.family.clone(), cell.column.id)).collect()
    }

    pub fn deletes_rows(&self) -> bool {
        self.delete.is_some()
    }

    pub fn deletes_nulls(&self) -> bool {
        self.delete_nulls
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
        let input = Input { fields, file, paths: &self.paths };
        let mut checker = Checker::new(Some(input), &self.rules, &self.tools);
        let mut plan = self.build(&mut checker)?;
        share_repeated_calls(&mut plan);
        let config = serde_json::to_string(&plan).expect("a plan has no map and no float");
        Ok(Planned { config, uses: checker.into_uses() })
    }

    fn find_paths(&self) -> Vec<Path> {
        let settings =
            [self.filter.as_ref(), Some(&self.key), self.timestamp.as_ref(), self.delete.as_ref(), self.ttl.as_ref()];
        let mut all: Vec<(&Text, &Ast)> =
            settings.into_iter().flatten().map(|parsed| (&parsed.text, &parsed.ast)).collect();
        let mut spread = Vec::new();
        for cell in &self.cells {
            match &cell.source {
                Source::Entries { of, .. } => {
                    all.push((&of.text, &of.ast));
                    of.ast.visit_paths(&mut |steps, _| spread.push(steps.to_vec()));
                }
                Source::Star { text, except } => all.extend(except.iter().map(|ast| (text, ast))),
                Source::One { qualifier, value } => {
                    all.extend(qualifier.iter().filter_map(|piece| match piece {
                        Piece::Computed(ast) => Some((&cell.column, ast)),
                        Piece::Bytes(_) => None,
                    }));
                    all.push((&value.text, &value.ast));
                }
            }
        }
        let (mut paths, mut seen) = (Vec::new(), HashSet::new());
        for (text, ast) in all {
            ast.visit_paths(&mut |steps, span| {
                if seen.insert(steps.to_vec()) {
                    paths.push(Path {
                        name: spell(steps, false),
                        steps: steps.to_vec(),
                        is_spread: spread.iter().any(|path| path == steps),
                        id: text.id,
                        span: span.clone(),
                    });
                }
            });
        }
        for path in paths.iter_mut().filter(|path| seen.contains(&[Step::Key(path.name.clone())][..])) {
            path.name = spell(&path.steps, true);
        }
        paths
    }

    fn build<'a>(&'a self, checker: &mut Checker<'a>) -> Result<Plan> {
        let mut optional =
            |parsed: &'a Option<Parsed>, role| parsed.as_ref().map(|it| it.check(checker, role)).transpose();
        let filter = optional(&self.filter, Role::Condition)?;
        let timestamp = optional(&self.timestamp, Role::Timestamp)?;
        let delete = optional(&self.delete, Role::Condition)?;
        let ttl = optional(&self.ttl, Role::Ttl)?;
        let key = self.key.check(checker, Role::Address)?;
        let mut columns = Columns::default();
        for cell in &self.cells {
            cell.add_to(&mut columns, checker)?;
        }
        let (nodes, zone) = checker.finish();
        let spreads = columns.take_spreads();
        let cells = columns.into_cells();
        Ok(Plan {
            nodes,
            shared_values: 0,
            zone,
            filter,
            key,
            timestamp,
            delete,
            ttl,
            delete_nulls: self.delete_nulls,
            cells,
            spreads,
        })
    }
}

impl Parsed {
    fn new(text: &Text) -> Result<Parsed> {
        Ok(Parsed { ast: Parser::whole(&text.text).map_err(|error| error.within(text))?, text: text.clone() })
    }

    fn check<'a>(&'a self, checker: &mut Checker<'a>, role: Role) -> Result<Id> {
        checker.root(&self.text, &self.ast, role).map_err(|error| error.within(&self.text))
    }
}

impl CellMapping {
    fn new(column: &Text, value: &Text) -> Result<CellMapping> {
        let (family, qualifier) = column::split(&column.text).map_err(|error| error.within(column))?;
        let source = if qualifier == "*" {
            match Parser::star(&value.text).map_err(|error| error.within(value))? {
                (None, except) => Source::Star { except, text: value.clone() },
                (Some(ast), names) => {
                    let mut except = Vec::new();
                    for name in &names {
                        name.visit_paths(&mut |steps, _| except.push(spell(steps, false).to_lowercase()));
                    }
                    Source::Entries { of: Parsed { text: value.clone(), ast }, except }
                }
            }
        } else {
            let qualifier = column::pieces(&column.text, family.len() + 1).map_err(|error| error.within(column))?;
            Source::One { qualifier, value: Parsed::new(value)? }
        };
        Ok(CellMapping { column: column.clone(), family: family.into(), source })
    }

    fn add_to<'a>(&'a self, columns: &mut Columns<'a>, checker: &mut Checker<'a>) -> Result<()> {
        match &self.source {
            Source::One { qualifier, value } => {
                let bytes = checker.qualifier(&self.column, qualifier).map_err(|error| error.within(&self.column))?;
                let value = value.check(checker, Role::Value)?;
                match checker.constant_bytes(bytes) {
                    Some(fixed) => columns.add(self, fixed.to_vec(), None, value),
                    None => columns.add(
                        self,
                        self.column.text.as_bytes()[self.family.len() + 1..].to_vec(),
                        Some(bytes),
                        value,
                    ),
                }
            }
            Source::Entries { of, except } => {
                let written = of.text.text[of.ast.span.clone()].into();
                let of = SpreadOf::Json { value: of.check(checker, Role::Entries)?, written };
                columns.spreads.push(Spread {
                    family: self.family.clone(),
                    of,
                    except: except.clone(),
                    taken: Vec::new(),
                });
                Ok(())
            }
            Source::Star { text, except } => {
                let mut left_out = HashSet::new();
                for ast in except {
                    if let (Kind::Path(steps), Some(input)) = (&ast.kind, checker.input()) {
                        input.resolve(steps, &ast.span).map_err(|error| error.within(text))?;
                        left_out.insert(spell(steps, false).to_lowercase());
                    }
                }
                for (index, field) in checker.input().iter().flat_map(|input| input.fields).enumerate() {
                    if field.ty == Type::Members {
                        let (family, except) = (self.family.clone(), left_out.iter().cloned().collect());
                        columns.spreads.push(Spread {
                            family,
                            of: SpreadOf::Members(index),
                            except,
                            taken: Vec::new(),
                        });
                    } else if field.starred && !left_out.contains(&field.name.to_lowercase()) {
                        let value = checker.stored_field(index, field).map_err(|error| error.within(text))?;
                        columns.add(self, field.name.clone().into_bytes(), None, value)?;
                    }
                }
                Ok(())
            }
        }
    }
}

#[derive(Default)]
struct Columns<'a> {
    /// By whether the qualifier is computed, the family, and the qualifier's bytes or else its spelling.
    mapped: BTreeMap<(bool, &'a str, Vec<u8>), Mapped<'a>>,
    spreads: Vec<Spread>,
}

struct Mapped<'a> {
    by: &'a CellMapping,
    computed: Option<Id>,
    value: Id,
}

impl<'a> Columns<'a> {
    fn add(&mut self, by: &'a CellMapping, qualifier: Vec<u8>, computed: Option<Id>, value: Id) -> Result<()> {
        let key = (computed.is_some(), by.family.as_str(), qualifier);
        let Some(earlier) = self.mapped.get(&key) else {
            self.mapped.insert(key, Mapped { by, computed, value });
            return Ok(());
        };
        let name = String::from_utf8_lossy(&key.2);
        let error = Error::at(&(0..by.column.text.len()), format!("the column {}:{name} is mapped twice", by.family));
        let by_star = [by, earlier.by].iter().any(|cell| matches!(cell.source, Source::Star { .. }));
        let error =
            if by_star { error.help(format!("leave it out of * with EXCEPT ({})", quote_name(&name))) } else { error };
        Err(error.within(&by.column))
    }

    fn take_spreads(&mut self) -> Vec<Spread> {
        for spread in &mut self.spreads {
            let fixed = self.mapped.keys().filter(|(is_computed, family, _)| !is_computed && *family == spread.family);
            spread.taken = fixed.map(|(.., qualifier)| qualifier.clone()).collect();
        }
        std::mem::take(&mut self.spreads)
    }

    fn into_cells(self) -> Vec<Cell> {
        let cell = |((_, family, qualifier), mapped): ((bool, &str, Vec<u8>), Mapped)| {
            let qualifier = match mapped.computed {
                Some(bytes) => Qualifier::Computed { bytes, written: String::from_utf8_lossy(&qualifier).into() },
                None => Qualifier::Fixed(qualifier),
            };
            Cell { family: family.into(), qualifier, value: mapped.value }
        };
        self.mapped.into_iter().map(cell).collect()
    }
}
