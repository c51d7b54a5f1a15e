//! Makes a batch of a chunk's cells.

use std::collections::HashMap;
use std::sync::Arc;

use hbulk_base::{Error, Result, did_you_mean, lock};
use hbulk_expr::{Field, Path, Type, members};
use hbulk_hfile::Printable;
use hbulk_wire::batch::Span;

use super::chunk::{CellChunk, keep, rows_of};
use super::fields::{CellField, RowField, root_of};
use crate::demand::Spreading;
use crate::input::Input;
use crate::projection::{Projection, is_added};
use crate::records::{Preamble, Records};
use crate::spec::Record;
use crate::split::Split;

/// What a field of a row's record holds.
#[derive(Clone, PartialEq, Eq)]
enum Slot {
    One(RowField),
    /// All columns of this family.
    Family(Vec<u8>),
}

pub(super) struct Shape<'a> {
    pub(super) input: &'a Input<'a>,
    split: &'a Split,
    /// Of a row: those that are asked for, or that `*` stands for.
    named: Vec<(Field, Slot)>,
    /// A custom mapper gets a field for each column that its batch has.
    takes_each_column: bool,
}

fn field(name: &str, ty: Type, starred: bool) -> Field {
    Field { name: name.into(), ty, starred }
}

impl<'a> Shape<'a> {
    pub(super) fn new(
        input: &'a Input,
        split: &'a Split,
        families: impl Fn() -> Result<Vec<String>>,
    ) -> Result<Shape<'a>> {
        let takes_each_column = input.demand.takes_all() && input.demand.spreading() == Spreading::Never;
        let mut shape = Shape { input, split, named: Vec::new(), takes_each_column };
        if input.spec.record == Some(Record::Cell) {
            return Ok(shape);
        }
        for (name, own) in [(RowField::KEY, RowField::Key), (RowField::TIMESTAMP, RowField::Timestamp)] {
            shape.named.push((field(name, own.ty(), false), Slot::One(own)));
        }
        for path in input.demand.paths().iter().filter(|path| !is_added(&path.name, split)) {
            let named = shape.slot_of(path, &families).map_err(|error| input.demand.locate(path, error))?;
            if !shape.named.contains(&named) {
                shape.named.push(named);
            }
        }
        if input.demand.takes_all() && !takes_each_column {
            for family in families()? {
                shape.named.push((field(&format!("{family}:*"), Type::Members, true), Slot::Family(family.into())));
            }
        }
        Ok(shape)
    }

    fn slot_of(&self, path: &Path, families: impl Fn() -> Result<Vec<String>>) -> Result<(Field, Slot)> {
        let check_family = |name: &[u8], known: Vec<String>| {
            let name = String::from_utf8_lossy(name);
            if known.iter().any(|family| *family == name) {
                return Ok(());
            }
            let message =
                format!("the input has no family `{name}`; from {} it reads {}", self.split, known.join(", "));
            Err(Error::job(message).help_if(did_you_mean(&name, known.iter().map(String::as_str))))
        };
        let root = root_of(path);
        if path.is_spread && path.steps.len() == 1 && !root.contains(':') {
            check_family(root.as_bytes(), families()?)?;
            return Ok((field(root, Type::Members, false), Slot::Family(root.into())));
        }
        let is_a_cells =
            CellField::of(path).map(|_| "with record = \"cell\" in [input], each cell is a record with this field");
        let (name, own) = RowField::of(path).map_err(|error| error.help_if(is_a_cells))?;
        // Where the families cannot be listed, a wrong one shows as a field that no row has.
        if let (RowField::Column(family, _), Ok(known)) = (&own, families()) {
            check_family(family, known)?;
        }
        if !own.is_in(&self.input.spec.selection) {
            return Err(Error::job(format!("`{name}` is not among the columns of [input]")).help("add it to them"));
        }
        Ok((field(name, own.ty(), false), Slot::One(own)))
    }

    /// `first` is the number of its first record.
    pub(super) fn records(&self, chunk: CellChunk, first: u64) -> Result<Records> {
        match self.input.spec.record.unwrap_or_default() {
            Record::Row => self.of_rows(chunk, first),
            Record::Cell => self.of_cells(chunk, first),
        }
    }

    fn of_cells(&self, CellChunk { mut data, rows, cells, columns, .. }: CellChunk, first: u64) -> Result<Records> {
        let mut fields = vec![field(RowField::KEY, Type::Binary, true)];
        fields.extend(CellField::NAMES.map(|(name, own)| field(name, own.ty(), true)));
        fields.push(field("row", Type::Binary, false));
        let projection = Projection::new(self.input, self.split, fields)?;
        let own = |&read: &u32| CellField::NAMES.get((read as usize).wrapping_sub(1)).map(|(_, own)| *own);
        let reads: Vec<Option<CellField>> = projection.own_reads.iter().map(own).collect();
        if !reads.contains(&Some(CellField::Ttl)) && cells.iter().any(|cell| cell.ttl.is_some()) {
            self.input.note(format!(
                "cells of {} have a TTL of their own, which the job does not read; ttl = \"ttl\" keeps it",
                self.split
            ));
        }

        let names: Vec<_> = columns
            .names()
            .iter()
            .map(|(family, qualifier)| (keep(&mut data, family), keep(&mut data, qualifier)))
            .collect();
        let mut records = new_records(&projection);
        let mut line = first;
        for (row, cells) in rows_of(&rows, &cells) {
            for cell in cells {
                let value = |read: &Option<CellField>| match read {
                    None => row.key,
                    Some(CellField::Family) => names[cell.column].0,
                    Some(CellField::Qualifier) => names[cell.column].1,
                    Some(CellField::Value) => cell.value,
                    Some(CellField::Timestamp) => keep(&mut data, &cell.timestamp.to_le_bytes()),
                    Some(CellField::Ttl) => cell.ttl.map_or(Span::NULL, |ttl| keep(&mut data, &ttl.to_le_bytes())),
                };
                records.push(line, row.text, reads.iter().map(value));
                line += 1;
            }
        }
        Ok(projection.complete(records, data))
    }

    fn of_rows(&self, CellChunk { mut data, rows, cells, columns, .. }: CellChunk, first: u64) -> Result<Records> {
        let columns = columns.names();
        self.tell_of_sightings(rows.len(), columns);
        let (fields, slots): (Vec<_>, Vec<_>) = self.fields_for(columns).into_iter().unzip();
        let projection = Projection::new(self.input, self.split, fields)?;
        let reads: Vec<&Slot> = projection.own_reads.iter().map(|&read| &slots[read as usize]).collect();
        if cells.iter().any(|cell| cell.ttl.is_some()) {
            self.input.note(format!(
                "cells of {} have a TTL of their own, which only a job with record = \"cell\" can keep",
                self.split
            ));
        }

        // A row's values are by column, and after those come its key, its timestamp, a NULL and its families.
        let (key, timestamp, null) = (columns.len(), columns.len() + 1, columns.len() + 2);
        let numbers: HashMap<_, _> = columns.iter().map(|(family, name)| (family, name)).zip(0..).collect();
        let mut families: Vec<&[u8]> = Vec::new();
        let places: Vec<usize> = Vec::from_iter(reads.iter().map(|slot| match slot {
            Slot::One(RowField::Key) => key,
            Slot::One(RowField::Timestamp) => timestamp,
            Slot::One(RowField::Column(family, qualifier)) => {
                numbers.get(&(family, qualifier)).copied().unwrap_or(null)
            }
            Slot::Family(family) => {
                families.push(family);
                null + families.len()
            }
        }));

        let mut records = new_records(&projection);
        let mut values = vec![Span::NULL; null + 1 + families.len()];
        let mut spread = Vec::new();
        for (line, (row, cells)) in (first..).zip(rows_of(&rows, &cells)) {
            cells.iter().for_each(|cell| values[cell.column] = cell.value);
            values[key] = row.key;
            let newest = cells.iter().map(|cell| cell.timestamp).max().unwrap_or_default();
            values[timestamp] = keep(&mut data, &newest.to_le_bytes());
            for (value, family) in values[null + 1..].iter_mut().zip(&families) {
                spread.clear();
                for cell in cells.iter().filter(|cell| hbulk_wire::is_same(&columns[cell.column].0, family)) {
                    members::push(&mut spread, &columns[cell.column].1, cell.value.get(&data));
                }
                *value = keep(&mut data, &spread);
            }
            records.push(line, row.text, places.iter().map(|&place| values[place]));
            cells.iter().for_each(|cell| values[cell.column] = Span::NULL);
        }
        Ok(projection.complete(records, data))
    }

    fn fields_for(&self, columns: &[(Vec<u8>, Vec<u8>)]) -> Vec<(Field, Slot)> {
        let mut each: Vec<_> = columns.iter().filter(|_| self.takes_each_column).collect();
        each.sort();
        let of_column = |name: &(Vec<u8>, Vec<u8>)| {
            (field(&spelt(name), Type::Binary, true), Slot::One(RowField::Column(name.0.clone(), name.1.clone())))
        };
        each.into_iter().map(of_column).chain(self.named.iter().cloned()).collect()
    }

    fn tell_of_sightings(&self, rows: usize, columns: &[(Vec<u8>, Vec<u8>)]) {
        const MAX_SUGGESTED: usize = 200;
        let names: Vec<_> = columns.iter().take(MAX_SUGGESTED).map(spelt).collect();
        let mut sightings = lock(&self.input.sightings);
        sightings.add_records(rows as u64, names.iter().map(String::as_str));
        for (field, slot) in &self.named {
            let Slot::One(RowField::Column(family, qualifier)) = slot else { continue };
            sightings.look_for(&field.name);
            if columns.iter().any(|name| (&name.0, &name.1) == (family, qualifier)) {
                sightings.find(&field.name);
            }
        }
    }
}

/// As [`RowField::named`] reads it.
fn spelt((family, qualifier): &(Vec<u8>, Vec<u8>)) -> String {
    let name = [family, &b":"[..], qualifier].concat();
    match str::from_utf8(&name) {
        Ok(text) if !text.contains('\\') && !text.contains(char::is_control) => text.into(),
        _ => Printable(&name).to_string(),
    }
}

fn new_records(projection: &Projection) -> Records {
    Records::new(projection.schema.clone(), Preamble::Text { start: Arc::new([]), line_end: b"\n" }, None)
}
