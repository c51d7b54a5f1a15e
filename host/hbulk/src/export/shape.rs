//! Cells as lines of typed values.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};

use hbulk_base::{Error, ErrorKind, KeyText, Remedy, Result, Setting, Stage, excerpt};
use hbulk_hbase::Cell;
use hbulk_wire::is_same;
use jiff::tz::TimeZone;

use super::formulas::is_formula;
use super::{Export, ExportFormat, Field, Formulas, Shape, Value, ValueType};
use crate::scan::{Column, RegionCells, TableScan};

const MAX_COLUMNS: usize = 2000;

/// A family and a qualifier.
type Name = (Vec<u8>, Vec<u8>);

pub(super) struct Lines<'a> {
    export: &'a Export,
    pub(super) fields: Vec<Field>,
    /// In [`Shape::Rows`], sorted.
    columns: Vec<Placed>,
    zone: TimeZone,
}

struct Placed {
    name: Name,
    field: usize,
    is_seen: AtomicBool,
}

impl<'a> Lines<'a> {
    /// In [`Shape::Rows`] this reads the keys of every family that is wanted whole, to learn its columns.
    pub(super) fn new(export: &'a Export, scan: &TableScan) -> Result<Lines<'a>> {
        let zone = export.timezone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get);
        let zone = zone.map_err(|error| Error::job(error).help("name a zone such as Asia/Shanghai"))?;
        let field = |name: &str, kind| Field { name: name.into(), kind };
        let declared = |name| field(name, export.types.get(name).copied().unwrap_or(export.bytes));
        let mut fields = vec![declared("row")];
        let mut columns = Vec::new();
        if export.shape == Shape::Cells {
            fields.extend([
                field("family", ValueType::String),
                declared("qualifier"),
                declared("value"),
                field("timestamp", ValueType::BigInt),
            ]);
            return Ok(Lines { export, fields, columns, zone });
        }
        let wanted = wanted_columns(export, scan)?;
        let mut taken = HashSet::from(["row".to_owned()]);
        for (name, kind) in &wanted {
            let is_shared = wanted.iter().any(|(other, _)| other.1 == name.1 && other.0 != name.0);
            let title =
                if is_shared || name.1.is_empty() { [&name.0[..], b"_", &name.1].concat() } else { name.1.clone() };
            let title = unused_name(&identifier(&title), &mut taken);
            columns.push(Placed { name: name.clone(), field: fields.len(), is_seen: AtomicBool::new(false) });
            fields.push(field(&title, *kind));
            fields.extend(export.timestamps.then(|| field(&format!("{title}_ts"), ValueType::BigInt)));
        }
        // A column keeps its own name before a timestamp does.
        if export.timestamps {
            for placed in &columns {
                fields[placed.field + 1].name = unused_name(&fields[placed.field + 1].name, &mut taken);
            }
        }
        columns.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Lines { export, fields, columns, zone })
    }

    pub(super) fn read(&self, cells: &mut RegionCells, mut write: impl FnMut(&[Value]) -> Result<()>) -> Result<()> {
        if self.export.shape == Shape::Cells {
            while let Some(cell) = cells.next()? {
                let part = |field, bytes| self.decode(&cell, field, bytes);
                write(&[
                    part(0, cell.row())?,
                    part(1, cell.family())?,
                    part(2, cell.qualifier())?,
                    part(3, cell.value())?,
                    Value::Integer(cell.timestamp),
                ])?;
            }
            return Ok(());
        }
        let mut row = Vec::new();
        let mut number = 1;
        while let Some(cell) = cells.next()? {
            if std::mem::replace(&mut number, cells.rows()) != number {
                write(&self.line_of(&row)?)?;
                row.clear();
            }
            row.push(cell);
        }
        if row.is_empty() { Ok(()) } else { write(&self.line_of(&row)?) }
    }

    fn line_of<'c>(&self, row: &'c [Cell]) -> Result<Vec<Value<'c>>> {
        let mut line = vec![Value::Null; self.fields.len()];
        line[0] = self.decode(&row[0], 0, row[0].row())?;
        let mut ahead = self.columns.iter();
        for cell in row {
            let placed = ahead
                .find(|placed| is_same(&placed.name.1, cell.qualifier()) && is_same(&placed.name.0, cell.family()))
                .ok_or_else(|| {
                    Error::new(ErrorKind::Cluster, format!("{}: this column was added during the export", place(cell)))
                        .advise("export again, or name the columns with {}", Setting::Columns)
                })?;
            if !placed.is_seen.load(Ordering::Relaxed) {
                placed.is_seen.store(true, Ordering::Relaxed);
            }
            line[placed.field] = self.decode(cell, placed.field, cell.value())?;
            if self.export.timestamps {
                line[placed.field + 1] = Value::Integer(cell.timestamp);
            }
        }
        Ok(line)
    }

    #[inline(always)]
    fn decode<'c>(&self, cell: &Cell, field: usize, bytes: &'c [u8]) -> Result<Value<'c>> {
        let kind = self.fields[field].kind;
        let value = kind.decode(bytes, &self.zone).map_err(|why| self.unfit(cell, field, bytes, &why))?;
        let stops_at_formulas = self.export.format == ExportFormat::Csv && self.export.formulas == Formulas::Stop;
        match &value {
            Value::Text(text) if stops_at_formulas && is_formula(text) => Err(self
                .refusal(cell, field, bytes, "is a formula, which a spreadsheet would run")
                .advise("for a spreadsheet, pass {}, which puts ' before such text", Setting::Formulas.to("guard"))
                .advise("for any other reader, pass {}", Setting::Formulas.to("keep"))),
            _ => Ok(value),
        }
    }

    #[cold]
    fn refusal(&self, cell: &Cell, field: usize, bytes: &[u8], why: &str) -> Error {
        let part = if self.is_column(field) { "value" } else { &self.fields[field].name };
        let shown = if field == 0 { KeyText(bytes).to_string() } else { excerpt(bytes) };
        Error::new(ErrorKind::BadRecords, format!("{}: the {part} {why}", place(cell))).quote(shown)
    }

    fn is_column(&self, field: usize) -> bool {
        self.export.shape == Shape::Rows && field > 0
    }

    #[cold]
    fn unfit(&self, cell: &Cell, field: usize, bytes: &[u8], why: &str) -> Error {
        let setting = match self.is_column(field) {
            true => format!("{}:{}", KeyText(cell.family()), KeyText(cell.qualifier())),
            false => self.fields[field].name.clone(),
        };
        let error = self.refusal(cell, field, bytes, why);
        match self.fields[field].kind {
            ValueType::String => error
                .advise(
                    "declare what it holds, as in {}, or =binary, =hex or =gbk",
                    Setting::Types.to(format!("{setting}=bigint")),
                )
                .advise("or have every key and value encoded, with {}", Setting::Bytes.to("base64")),
            _ => error.advise(
                "declare another type; a number that is stored as text is {}",
                Setting::Types.to(format!("{setting}=string")),
            ),
        }
    }

    /// The columns that were asked for, and that no row had.
    pub(super) fn unseen(&self) -> impl Iterator<Item = Column> {
        let unseen = self.columns.iter().filter(|placed| !placed.is_seen.load(Ordering::Relaxed));
        unseen.map(|Placed { name, .. }| Column { family: name.0.clone(), qualifier: Some(name.1.clone()) })
    }
}

fn place(cell: &Cell) -> String {
    let [row, family, qualifier] = [cell.row(), cell.family(), cell.qualifier()].map(KeyText);
    format!("row {row}, column {family}:{qualifier}, timestamp {}", cell.timestamp)
}

/// Those that are named come first, in that order.
fn wanted_columns(export: &Export, scan: &TableScan) -> Result<Vec<(Name, ValueType)>> {
    let selected = &scan.selection.columns;
    let name_of = |column: &Column| Some((column.family.clone(), column.qualifier.clone()?));
    let mut others = BTreeMap::new();
    if selected.is_empty() || selected.iter().any(|column| column.qualifier.is_none()) {
        let advice = [
            Remedy::using("name the ones you want with {}", Setting::Columns.into()),
            Remedy::using("or use {}", Setting::Shape.to("cells")),
        ];
        let found = scan.columns(Stage::Check, MAX_COLUMNS, &advice)?;
        others.extend(found.into_iter().map(|column| ((column.family, column.qualifier), export.bytes)));
    }
    others.extend(selected.iter().filter_map(name_of).map(|name| (name, export.bytes)));
    for (text, kind) in &export.types {
        let Some(name) = name_of(&Column::parse(text)) else { continue };
        let covers =
            |column: &Column| column.family == name.0 && column.qualifier.as_ref().is_none_or(|own| *own == name.1);
        if !selected.is_empty() && !selected.iter().any(covers) {
            return Err(Error::job(format!("{text} has a type, but is not among the columns"))
                .help("add it to them, or mend its name"));
        }
        others.insert(name, *kind);
    }
    let named: Vec<_> = selected.iter().filter_map(|column| others.remove_entry(&name_of(column)?)).collect();
    Ok(named.into_iter().chain(others).collect())
}

/// Letters and digits, with `_` for all else. Hive takes no more, and no reader can mistake it for code.
pub(super) fn identifier(bytes: &[u8]) -> String {
    let spelt = |chunk: std::str::Utf8Chunk| {
        let invalid = chunk.invalid().iter().map(|byte| format!("x{byte:02X}"));
        chunk.valid().replace(|c: char| !c.is_alphanumeric(), "_") + &invalid.collect::<String>()
    };
    bytes.utf8_chunks().map(spelt).collect()
}

/// Hive ignores letter case.
fn unused_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let numbered = (2_u32..).map(|number| format!("{wanted}_{number}"));
    [wanted.to_owned()].into_iter().chain(numbered).find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
}
