//! An export's `where` and its computed fields.
//!
//! They are worked out for each row, or for each cell if they name a part of one. They come from the person who runs the
//! export, so the evaluator of the built-in mapper runs here without its sandbox.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use hbulk_base::{Error, ErrorKind, KeyText, Result, now_ms};
use hbulk_expr::{Calculation, Field as InputField, Text, Type};
use hbulk_hfile::{Cell, ttl_of};
use hbulk_sdk::{Kind, Session, Setup};
use hbulk_source::{CellField, RowField};
use hbulk_sql::SqlMapper;
use hbulk_table::{Column, Selection};
use hbulk_wire::batch::Span;
use hbulk_wire::run;
use jiff::tz::TimeZone;

use super::spec::{Export, Shape};
use super::value::{Value, ValueType};
use crate::job::unplaced;

pub(super) struct Computed {
    inputs: Vec<Input>,
    config: String,
    /// Those of the export's fields.
    pub(super) types: Vec<ValueType>,
    now: i64,
}

struct Input {
    name: String,
    part: Part,
    /// Text in another encoding is UTF-8 by the time that an expression sees it.
    declared: Option<ValueType>,
    is_seen: AtomicBool,
}

enum Part {
    OfRow(RowField),
    OfCell(CellField),
}

impl Computed {
    /// `None` for an export with no expression.
    pub(super) fn of(export: &Export) -> Result<Option<Computed>> {
        if export.filter.is_none() && export.fields.is_empty() {
            return Ok(None);
        }
        let of_fields = export.fields.iter().map(|(name, text)| (name.as_str(), text));
        let texts: Vec<_> = of_fields.chain(export.filter.iter().map(|text| ("where", text))).collect();
        let locate = |id: usize, error: Error| {
            texts.get(id).into_iter().fold(error, |error, (name, text)| error.quote(format!("{name} = {text}")))
        };
        let placed = |fault: hbulk_expr::Error| locate(fault.id, unplaced(fault));
        let mut values: Vec<_> =
            texts.iter().enumerate().map(|(id, (_, text))| Text { id, text: text.to_string() }).collect();
        let filter = values.split_off(export.fields.len()).pop();
        let zone = export.timezone.clone().map(|text| Text { id: texts.len(), text });
        let calculation = Calculation::parse(filter, values, zone).map_err(placed)?;

        let mut inputs: Vec<Input> = Vec::new();
        for path in calculation.paths() {
            let input = Input::of(&path, export).map_err(|error| locate(path.id, error))?;
            if inputs.iter().all(|known| known.name != input.name) {
                inputs.push(input);
            }
        }
        let fields: Vec<_> = inputs.iter().map(Input::field).collect();
        let planned = calculation.plan(&fields, "the source").map_err(placed)?;
        let kind = |((name, _), planned): (&(String, String), &Type)| {
            type_of(*planned, export.types.get(name).copied(), export, name)
        };
        let types = export.fields.iter().zip(&planned.types).map(kind).collect::<Result<_>>()?;
        Ok(Some(Computed { inputs, config: planned.config, types, now: now_ms() }))
    }

    pub(super) fn is_for_each_cell(&self) -> bool {
        self.inputs.iter().any(|input| matches!(input.part, Part::OfCell(_)))
    }

    /// Whether it needs more of a row than its key.
    pub(super) fn needs_the_row(&self) -> bool {
        self.inputs.iter().any(|input| matches!(&input.part, Part::OfRow(field) if *field != RowField::Key))
    }

    fn columns(&self) -> impl Iterator<Item = (&Input, Column)> {
        self.inputs.iter().filter_map(|input| match &input.part {
            Part::OfRow(RowField::Column(family, qualifier)) => {
                Some((input, Column { family: family.clone(), qualifier: Some(qualifier.clone()) }))
            }
            _ => None,
        })
    }

    /// What must be read for an export of `selection`. Its limit counts the rows that pass.
    pub(super) fn to_read(&self, selection: &Selection) -> Selection {
        let mut read = selection.clone();
        read.max_rows = read.max_rows.map(|_| u64::MAX);
        if !read.columns.is_empty() {
            read.columns.extend(self.columns().map(|(_, column)| column));
        }
        read
    }

    pub(super) fn names(&self, column: &Column) -> bool {
        self.columns().any(|(_, named)| named == *column)
    }

    /// The columns that are named, and that no row had.
    pub(super) fn unseen(&self) -> impl Iterator<Item = Column> {
        self.columns().filter(|(input, _)| !input.is_seen.load(Ordering::Relaxed)).map(|(_, column)| column)
    }

    pub(super) fn calculator(&self) -> Result<Calculator<'_>> {
        let fields = self.inputs.iter().map(|input| (input.name.clone(), Kind::Binary)).collect();
        let setup = Setup::new(fields, vec![Calculation::FAMILY.into()], self.now, self.config.clone());
        let session = Session::open(setup).map_err(|why| Error::new(ErrorKind::Internal, why))?;
        Ok(Calculator {
            computed: self,
            session,
            spans: Vec::new(),
            data: Vec::new(),
            run: Vec::new(),
            values: Vec::new(),
        })
    }
}

impl Input {
    fn of(path: &hbulk_expr::Path, export: &Export) -> Result<Input> {
        let (name, part) = match CellField::of(path) {
            Some((name, _)) if export.shape == Shape::Rows => {
                return Err(Error::job(format!(
                    "`{name}` is a part of a cell, and the export has a line for each row"
                ))
                .help("name a column as `family:qualifier`, with the backticks"));
            }
            Some((name, field)) => (name, Part::OfCell(field)),
            None => RowField::of(path).map(|(name, field)| (name, Part::OfRow(field)))?,
        };
        let declared = match &part {
            Part::OfRow(RowField::Key) => export.types.get("row"),
            Part::OfRow(RowField::Timestamp) => None,
            Part::OfRow(column) => export
                .types
                .iter()
                .find(|(name, _)| RowField::named(name).as_ref() == Some(column))
                .map(|(_, kind)| kind),
            Part::OfCell(_) => export.types.get(&name.to_lowercase()),
        };
        let is_bytes = matches!(
            &part,
            Part::OfCell(CellField::Qualifier | CellField::Value) | Part::OfRow(RowField::Key | RowField::Column(..))
        );
        let declared = declared.copied().or(Some(export.bytes)).filter(|_| is_bytes);
        Ok(Input { name: name.into(), part, declared, is_seen: AtomicBool::new(false) })
    }

    /// With the type that its bytes are to be read as, if they are not to stay bytes.
    fn field(&self) -> (InputField, Option<String>) {
        let own = match &self.part {
            Part::OfRow(field) => field.ty(),
            Part::OfCell(field) => field.ty(),
        };
        let (ty, stored_as) = match self.declared {
            None | Some(ValueType::String | ValueType::Binary | ValueType::Base64 | ValueType::Hex) => (own, None),
            Some(ValueType::Encoded(_)) => (Type::Text, None),
            Some(other) => (own, Some(other.to_string())),
        };
        (InputField { name: self.name.clone(), ty, starred: false }, stored_as)
    }
}

/// Bytes are what the export says they are. All else has a type of its own.
fn type_of(planned: Type, declared: Option<ValueType>, export: &Export, name: &str) -> Result<ValueType> {
    let own = match planned {
        Type::Binary | Type::Members => return Ok(declared.unwrap_or(export.bytes)),
        Type::Text | Type::Json => ValueType::String,
        Type::Boolean => ValueType::Boolean,
        Type::Int8 => ValueType::TinyInt,
        Type::Int16 => ValueType::SmallInt,
        Type::Int32 => ValueType::Int,
        Type::Int64 => ValueType::BigInt,
        Type::Float32 => ValueType::Float,
        Type::Float64 => ValueType::Double,
        Type::Decimal { precision, scale } => ValueType::Decimal { precision, scale },
        Type::Date => ValueType::Date,
        Type::Timestamp => ValueType::Timestamp,
    };
    match declared.filter(|declared| *declared != own) {
        Some(other) => Err(Error::job(format!("the field {name} is computed as {own}, and declared as {other}"))
            .help("cast it in its expression")),
        None => Ok(own),
    }
}

/// One worker's evaluator.
pub(super) struct Calculator<'a> {
    computed: &'a Computed,
    session: Session<SqlMapper>,
    spans: Vec<u8>,
    data: Vec<u8>,
    run: Vec<u8>,
    /// Those of the last record that passed, within `run`.
    values: Vec<Span>,
}

impl Calculator<'_> {
    /// Whether `cell`, or its row, passes. `row` are the cells of that row, if they are needed.
    pub(super) fn passes<'c>(&mut self, cell: &Cell, row: impl Iterator<Item = Cell<'c>> + Clone) -> Result<bool> {
        self.spans.clear();
        self.data.clear();
        let bad = |why: &str| Error::new(ErrorKind::BadRecords, format!("{}: {why}", self.computed.place(cell)));
        for &read in self.session.reads() {
            let input = &self.computed.inputs[read as usize];
            let value = input.value(cell, row.clone()).map_err(|why| bad(&format!("`{}` {why}", input.name)))?;
            let span = value.map_or(Span::NULL, |value| {
                self.data.extend_from_slice(&value);
                Span::between(self.data.len() - value.len(), self.data.len())
            });
            self.spans.extend(span.to_bytes());
        }
        let mapped = self.session.map_batch(1, &self.spans, &self.data).map_err(|why| bad(&why))?;
        if let Some((_, why)) = mapped.rejects.first() {
            return Err(bad(Calculation::without_place(why)));
        }
        self.run = mapped.run;
        self.values.clear();
        self.values.resize(self.computed.types.len(), Span::NULL);
        let Some(mut found) = run::Row::read(&mut &self.run[..]) else { return Ok(false) };
        while let Some(cell) = run::Cell::read(&mut found.cells, 0) {
            let index =
                cell.column.resolve(self.session.columns()).and_then(|(_, qualifier)| Calculation::index_of(qualifier));
            if let Some(value) = index.and_then(|index| self.values.get_mut(index)) {
                let start = cell.value.as_ptr().addr() - self.run.as_ptr().addr();
                *value = Span::between(start, start + cell.value.len());
            }
        }
        Ok(true)
    }

    /// The bytes of the computed fields, as `to_bytes` gives them.
    pub(super) fn values(&self) -> impl Iterator<Item = Option<&[u8]>> {
        self.values.iter().map(|span| span.get(&self.run))
    }
}

impl Computed {
    fn place(&self, cell: &Cell) -> String {
        let [row, family, qualifier] = [cell.row, cell.family, cell.qualifier].map(KeyText);
        if self.is_for_each_cell() { format!("row {row}, column {family}:{qualifier}") } else { format!("row {row}") }
    }
}

impl Input {
    fn value<'v, 'c: 'v>(
        &self,
        cell: &Cell<'v>,
        mut row: impl Iterator<Item = Cell<'c>>,
    ) -> Result<Option<Cow<'v, [u8]>>, String> {
        let number = |number: Option<i64>| Ok(number.map(|number| number.to_le_bytes().to_vec().into()));
        let bytes = match &self.part {
            Part::OfRow(RowField::Timestamp) => return number(row.map(|cell| cell.timestamp).max()),
            Part::OfCell(CellField::Timestamp) => return number(Some(cell.timestamp)),
            Part::OfCell(CellField::Ttl) => return number(ttl_of(cell.tags)),
            Part::OfRow(RowField::Key) => cell.row,
            Part::OfCell(CellField::Family) => cell.family,
            Part::OfCell(CellField::Qualifier) => cell.qualifier,
            Part::OfCell(CellField::Value) => cell.value,
            Part::OfRow(RowField::Column(family, qualifier)) => {
                let Some(newest) = row.find(|cell| cell.qualifier == qualifier && cell.family == family) else {
                    return Ok(None);
                };
                if !self.is_seen.load(Ordering::Relaxed) {
                    self.is_seen.store(true, Ordering::Relaxed);
                }
                newest.value
            }
        };
        Ok(Some(match self.declared {
            Some(kind @ ValueType::Encoded(_)) if let Value::Text(text) = kind.decode(bytes, &TimeZone::UTC)? => {
                text.into_owned().into_bytes().into()
            }
            _ => bytes.into(),
        }))
    }
}
