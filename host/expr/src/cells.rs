//! The lines of `[map.cells]`, and the columns that they come to for one set of fields.

use std::collections::{BTreeMap, HashSet};

use hbulk_plan::{Cell, Id, Qualifier, Spread, SpreadOf};

use crate::check::{Checker, Input, Role};
use crate::column::{self, Piece};
use crate::error::{Error, Result};
use crate::paths::Paths;
use crate::syntax::{Ast, Kind, Parser, quote_name, spell};
use crate::{Text, Type};

#[derive(Debug)]
pub(crate) struct Parsed {
    pub(crate) text: Text,
    pub(crate) ast: Ast,
}

#[derive(Debug)]
pub(crate) struct CellMapping {
    pub(crate) column: Text,
    /// As it is written.
    pub(crate) family: String,
    pub(crate) computed_family: Option<Ast>,
    pub(crate) source: Source,
}

#[derive(Debug)]
pub(crate) enum Source {
    One {
        qualifier: Vec<Piece>,
        value: Parsed,
    },
    Star {
        text: Text,
        except: Vec<Ast>,
    },
    /// `path.*`, with the keys to leave out.
    Entries {
        of: Parsed,
        except: Vec<String>,
    },
}

impl Parsed {
    pub(crate) fn new(text: &Text) -> Result<Parsed> {
        Ok(Parsed { ast: Parser::whole(&text.text).map_err(|error| error.within(text))?, text: text.clone() })
    }

    pub(crate) fn check<'a>(&'a self, checker: &mut Checker<'a>, role: Role) -> Result<Id> {
        checker.root(&self.text, &self.ast, role).map_err(|error| error.within(&self.text))
    }
}

impl CellMapping {
    pub(crate) fn new(column: &Text, value: &Text) -> Result<CellMapping> {
        let (family, computed_family, qualifier) = column::split(&column.text).map_err(|error| error.within(column))?;
        if qualifier == "*" && computed_family.is_some() {
            return Err(
                Error::at(&(0..family.len()), "the qualifier * needs a family that is written out").within(column)
            );
        }
        let source = if qualifier == "*" {
            match Parser::star(&value.text).map_err(|error| error.within(value))? {
                (None, except) => Source::Star { except, text: value.clone() },
                (Some(ast), names) => {
                    let mut except = Vec::new();
                    for name in &names {
                        name.visit_paths(&mut |steps, _| except.push(spell(steps, false)));
                    }
                    Source::Entries { of: Parsed { text: value.clone(), ast }, except }
                }
            }
        } else {
            let qualifier = column::pieces(&column.text, family.len() + 1).map_err(|error| error.within(column))?;
            Source::One { qualifier, value: Parsed::new(value)? }
        };
        Ok(CellMapping { column: column.clone(), family: family.into(), computed_family, source })
    }

    pub(crate) fn add_paths(&self, paths: &mut Paths) {
        self.computed_family.iter().for_each(|ast| paths.add(&self.column, ast, false));
        match &self.source {
            Source::Entries { of, .. } => paths.add(&of.text, &of.ast, true),
            Source::Star { text, except } => except.iter().for_each(|ast| paths.add(text, ast, false)),
            Source::One { qualifier, value } => {
                for piece in qualifier {
                    if let Piece::Computed(ast) = piece {
                        paths.add(&self.column, ast, false);
                    }
                }
                paths.add(&value.text, &value.ast, false);
            }
        }
    }

    /// `role` is that of a single value.
    pub(crate) fn add_to<'a>(&'a self, columns: &mut Columns<'a>, checker: &mut Checker<'a>, role: Role) -> Result<()> {
        match &self.source {
            Source::One { qualifier, value } => {
                let in_column = |error: Error| error.within(&self.column);
                let family = self.computed_family.as_ref().map(|ast| checker.root(&self.column, ast, Role::Address));
                let family = family.transpose().map_err(in_column)?;
                let bytes = checker.qualifier(&self.column, qualifier).map_err(in_column)?;
                let value = value.check(checker, role)?;
                match checker.constant_bytes(bytes).filter(|_| family.is_none()) {
                    Some(fixed) => columns.add(fixed.to_vec(), Mapped { by: self, family, computed: None, value }),
                    None => {
                        let written = self.column.text.as_bytes()[self.family.len() + 1..].to_vec();
                        columns.add(written, Mapped { by: self, family, computed: Some(bytes), value })
                    }
                }
            }
            Source::Entries { of, except } => {
                let input = checker.input().filter(|_| !checker.names_an_item(&of.ast));
                let spread = match input.and_then(|input| family_named(&of.ast, input)) {
                    Some((index, name)) => self.of_a_family(index, name, except, &of.text)?,
                    None => {
                        let written = of.text.text[of.ast.span.clone()].into();
                        self.spread(SpreadOf::Json { value: of.check(checker, Role::Entries)?, written }, except)
                    }
                };
                columns.spreads.push(spread);
                Ok(())
            }
            Source::Star { text, except } => self.add_star(text, except, columns, checker),
        }
    }

    fn add_star<'a>(
        &'a self,
        text: &Text,
        except: &[Ast],
        columns: &mut Columns<'a>,
        checker: &mut Checker<'a>,
    ) -> Result<()> {
        let Some(input) = checker.input() else { return Ok(()) };
        let mut names = Vec::new();
        for ast in except {
            if let Kind::Path(steps) = &ast.kind {
                input.resolve(steps, &ast.span).map_err(|error| error.within(text))?;
                names.push(spell(steps, false));
            }
        }
        if let Some((index, family)) = self.own_family(input, text)? {
            columns.spreads.push(self.of_a_family(index, family, &names, text)?);
            return Ok(());
        }
        let left_out: HashSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
        for (index, field) in input.fields.iter().enumerate() {
            if field.ty == Type::Members {
                columns.spreads.push(self.spread(SpreadOf::Members(index), &names));
            } else if field.starred && !left_out.contains(&field.name.to_lowercase()) {
                let value = checker.stored_field(index, field).map_err(|error| error.within(text))?;
                columns
                    .add(field.name.clone().into_bytes(), Mapped { by: self, family: None, computed: None, value })?;
            }
        }
        Ok(())
    }

    /// For the row of a table, `*` is the family of the same name, or the only one. Gives its field and its name.
    fn own_family<'f>(&self, input: Input<'f>, text: &Text) -> Result<Option<(usize, &'f str)>> {
        let of_members = input.fields.iter().enumerate().filter(|(_, field)| field.ty == Type::Members);
        let families: Vec<_> =
            of_members.filter_map(|(index, field)| Some((index, field.name.strip_suffix(":*")?))).collect();
        match (families.iter().find(|(_, name)| *name == self.family), &families[..]) {
            (_, []) => Ok(None),
            (Some(&own), _) | (None, &[own]) => Ok(Some(own)),
            (None, [(_, first), ..]) => {
                let message = format!("{} has several families, and none is named {}", input.file, self.family);
                let error = Error::at(&(0..text.text.len()), message);
                Err(error.help(format!("say which one, as in {}.*", quote_name(first))).within(text))
            }
        }
    }

    fn spread(&self, of: SpreadOf, except: &[String]) -> Spread {
        let except = except.iter().map(|name| name.to_lowercase()).collect();
        Spread { family: self.family.clone(), of, except, except_exactly: Vec::new(), taken: Vec::new() }
    }

    /// `except` has qualifiers, with or without the family before them.
    fn of_a_family(&self, field: usize, family: &str, except: &[String], text: &Text) -> Result<Spread> {
        if except.iter().any(|name| name.contains(r"\x")) {
            let error = Error::at(&(0..text.text.len()), r"EXCEPT takes no \xHH");
            return Err(error.help("with record = \"cell\", `where` can leave out any qualifier").within(text));
        }
        let prefix = format!("{family}:");
        let except_exactly = except.iter().map(|name| name.strip_prefix(&prefix).unwrap_or(name).into()).collect();
        Ok(Spread { except_exactly, ..self.spread(SpreadOf::Members(field), &[]) })
    }
}

/// The field and the name of the family of a table that `ast` names, if it does.
fn family_named<'f>(ast: &Ast, input: Input<'f>) -> Option<(usize, &'f str)> {
    let Kind::Path(steps) = &ast.kind else { return None };
    let (index, _) = input.resolve(steps, &ast.span).ok()?;
    Some((index, input.fields[index].name.as_str())).filter(|_| input.fields[index].ty == Type::Members)
}

#[derive(Default)]
pub(crate) struct Columns<'a> {
    /// By whether the qualifier is computed, the family, and the qualifier's bytes or else its spelling.
    mapped: BTreeMap<(bool, &'a str, Vec<u8>), Mapped<'a>>,
    spreads: Vec<Spread>,
}

struct Mapped<'a> {
    by: &'a CellMapping,
    /// Each if it is computed: the family and the qualifier.
    family: Option<Id>,
    computed: Option<Id>,
    value: Id,
}

impl<'a> Columns<'a> {
    fn add(&mut self, qualifier: Vec<u8>, mapped: Mapped<'a>) -> Result<()> {
        let by = mapped.by;
        let key = (mapped.computed.is_some(), by.family.as_str(), qualifier);
        let Some(earlier) = self.mapped.get(&key) else {
            self.mapped.insert(key, mapped);
            return Ok(());
        };
        let name = String::from_utf8_lossy(&key.2);
        let error = Error::at(&(0..by.column.text.len()), format!("the column {}:{name} is mapped twice", by.family));
        let by_star = [by, earlier.by].iter().any(|cell| matches!(cell.source, Source::Star { .. }));
        let error =
            if by_star { error.help(format!("leave it out of * with EXCEPT ({})", quote_name(&name))) } else { error };
        Err(error.within(&by.column))
    }

    pub(crate) fn take_spreads(&mut self) -> Vec<Spread> {
        for spread in &mut self.spreads {
            let fixed = self.mapped.keys().filter(|(is_computed, family, _)| !is_computed && *family == spread.family);
            spread.taken = fixed.map(|(.., qualifier)| qualifier.clone()).collect();
        }
        std::mem::take(&mut self.spreads)
    }

    pub(crate) fn into_cells(self) -> Vec<Cell> {
        let cell = |((_, family, qualifier), mapped): ((bool, &str, Vec<u8>), Mapped)| {
            let qualifier = match mapped.computed {
                Some(bytes) => Qualifier::Computed { bytes, written: String::from_utf8_lossy(&qualifier).into() },
                None => Qualifier::Fixed(qualifier),
            };
            Cell { family: family.into(), computed_family: mapped.family, qualifier, value: mapped.value }
        };
        self.mapped.into_iter().map(cell).collect()
    }
}
