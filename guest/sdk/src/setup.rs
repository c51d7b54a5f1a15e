//! What a mapper learns and declares before it sees a record.

use hbulk_wire::is_same;
use hbulk_wire::run::PlannedColumn;
use serde::de::DeserializeOwned;

/// How a field's bytes are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Binary,
    Boolean,
    Int8,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    Decimal,
    Date,
    Timestamp,
    Json,
}

/// A field that the mapper reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field(pub(crate) usize);

impl Field {
    /// It is NULL in every record.
    pub(crate) const ABSENT: Field = Field(usize::MAX);
}

/// A family of the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Family(pub(crate) u32);

/// A column whose name is known in advance. It is cheaper to write than one named per record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column(pub(crate) usize);

#[derive(Debug)]
pub struct Setup {
    pub(crate) fields: Vec<(String, Kind)>,
    /// `_file` and `_line` follow these.
    pub(crate) own_fields: usize,
    pub(crate) missing: Vec<String>,
    pub(crate) families: Vec<String>,
    config: String,
    pub(crate) timestamp: i64,
    pub(crate) reads: Vec<u32>,
    pub(crate) columns: Vec<PlannedColumn>,
}

impl Setup {
    /// `families` are in byte order.
    pub fn new(fields: Vec<(String, Kind)>, families: Vec<String>, timestamp: i64, config: String) -> Setup {
        Setup {
            own_fields: fields.len(),
            missing: Vec::new(),
            fields,
            families,
            config,
            timestamp,
            reads: Vec::new(),
            columns: Vec::new(),
        }
    }

    pub fn fields(&self) -> &[(String, Kind)] {
        &self.fields
    }

    pub fn families(&self) -> &[String] {
        &self.families
    }

    /// The job's `config`, as JSON.
    pub fn config(&self) -> &str {
        &self.config
    }

    /// The job's `config`, as any type that serde can read.
    pub fn config_as<C: DeserializeOwned>(&self) -> Result<C, String> {
        serde_json::from_str(&self.config).map_err(|error| {
            let text = error.to_string();
            format!("the job's config does not fit the mapper: {}", text.split(" at line ").next().unwrap_or_default())
        })
    }

    /// The timestamp of cells that are given none, in milliseconds.
    pub fn timestamp(&self) -> i64 {
        self.timestamp
    }

    /// Asks for a field by name, in any letter case. The job fails if the input has none.
    pub fn field(&mut self, name: &str) -> Field {
        self.optional_field(name).unwrap_or_else(|| {
            self.missing.push(name.into());
            Field::ABSENT
        })
    }

    pub fn optional_field(&mut self, name: &str) -> Option<Field> {
        self.field_at(position_of(name, &self.fields)?).ok()
    }

    /// Asks for all fields, so that [`Record`](crate::Record) finds any of them by name.
    pub fn read_every_field(&mut self) {
        let read: Vec<u32> = self.reads.clone();
        self.reads.extend((0..self.fields.len() as u32).filter(|index| !read.contains(index)));
    }

    /// Asks for a field by its place in [`Setup::fields`].
    pub fn field_at(&mut self, index: usize) -> Result<Field, String> {
        if index >= self.fields.len() {
            return Err(format!("the input has no field number {index}"));
        }
        let known = self.reads.iter().position(|&read| read as usize == index);
        Ok(Field(known.unwrap_or_else(|| {
            self.reads.push(index as u32);
            self.reads.len() - 1
        })))
    }

    pub fn family(&self, name: &str) -> Result<Family, String> {
        find_family(name, &self.families)
    }

    pub fn column(&mut self, family: Family, qualifier: impl Into<Vec<u8>>) -> Column {
        self.columns.push(PlannedColumn { family: family.0, qualifier: qualifier.into() });
        Column(self.columns.len() - 1)
    }
}

/// The field that is spelt so, or else one in any letter case.
pub(crate) fn position_of(name: &str, fields: &[(String, Kind)]) -> Option<usize> {
    let is_alike =
        |known: &str| known.chars().flat_map(char::to_lowercase).eq(name.chars().flat_map(char::to_lowercase));
    fields
        .iter()
        .position(|(known, _)| is_same(known.as_bytes(), name.as_bytes()))
        .or_else(|| fields.iter().position(|(known, _)| is_alike(known)))
}

#[inline]
pub(crate) fn find_family(name: &str, families: &[String]) -> Result<Family, String> {
    let missing = || format!("the table has no family `{name}`; it has {}", families.join(", "));
    families
        .iter()
        .position(|known| is_same(known.as_bytes(), name.as_bytes()))
        .map(|index| Family(index as u32))
        .ok_or_else(missing)
}
