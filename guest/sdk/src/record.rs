//! One record of a batch.

use std::cell::RefCell;

use hbulk_wire::batch::Span;

use crate::setup::position_of;
use crate::{Field, FromField, Kind, Reject, Setup};

const MAX_MISSING: usize = 16;

/// The fields that a batch carries, in its order.
#[derive(Debug)]
pub(crate) struct Fields {
    read: Vec<(String, Kind)>,
    /// Whether each is the record's own, and not `_file` or `_line`.
    is_own: Vec<bool>,
    pub(crate) missing: RefCell<Vec<String>>,
}

impl Fields {
    pub(crate) fn new(setup: &Setup) -> Fields {
        let reads = setup.reads.iter().map(|&read| read as usize);
        Fields {
            read: reads.clone().map(|read| setup.fields[read].clone()).collect(),
            is_own: reads.map(|read| read < setup.own_fields).collect(),
            missing: setup.missing.clone().into(),
        }
    }

    #[cold]
    fn note_missing(&self, name: &str) -> Field {
        let mut missing = self.missing.borrow_mut();
        if missing.len() < MAX_MISSING && !missing.iter().any(|known| known == name) {
            missing.push(name.into());
        }
        Field::ABSENT
    }
}

/// A field's name in any letter case, or a [`Field`] from the setup.
pub trait FieldRef: Copy {
    #[doc(hidden)]
    fn resolve(self, record: &Record) -> Field;
}

impl FieldRef for Field {
    #[inline(always)]
    fn resolve(self, _: &Record) -> Field {
        self
    }
}

impl FieldRef for &str {
    #[inline]
    fn resolve(self, record: &Record) -> Field {
        position_of(self, &record.fields.read).map_or_else(|| record.fields.note_missing(self), Field)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub(crate) spans: &'a [[u8; Span::ENCODED_LEN]],
    pub(crate) data: &'a [u8],
    pub(crate) fields: &'a Fields,
}

impl<'a> Record<'a> {
    /// The field as a `T`, or `None` for NULL. Text is parsed, and a value that does not fit rejects the record.
    #[inline]
    pub fn get<T: FromField<'a>>(&self, field: impl FieldRef) -> Result<Option<T>, Reject> {
        let field = field.resolve(self);
        let Some(bytes) = self.bytes(field) else { return Ok(None) };
        let (name, kind) = &self.fields.read[field.0];
        let unfit = || match kind {
            Kind::Text => Reject(format!(
                "{name} is not {}: {:?}",
                T::NAME,
                String::from_utf8_lossy(&bytes[..bytes.len().min(80)])
            )),
            _ => Reject(format!("{name} is not {}: it is a {kind:?} field", T::NAME)),
        };
        T::from_field(bytes, *kind).map(Some).ok_or_else(unfit)
    }

    /// As [`Record::get`], and NULL rejects the record too.
    #[inline]
    pub fn require<T: FromField<'a>>(&self, field: impl FieldRef + std::fmt::Debug) -> Result<T, Reject> {
        let resolved = field.resolve(self);
        let name = || self.fields.read.get(resolved.0).map_or_else(|| format!("{field:?}"), |(name, _)| name.clone());
        self.get(resolved)?.ok_or_else(|| Reject(format!("{} is NULL", name())))
    }

    /// The field's bytes as they are, or `None` for NULL.
    #[inline]
    pub fn bytes(&self, field: impl FieldRef) -> Option<&'a [u8]> {
        Span::from_bytes(*self.spans.get(field.resolve(self).0)?).get(self.data)
    }

    /// The batch's data from the field's value on, and the length of that.
    #[inline(always)]
    pub(crate) fn onward(&self, field: Field) -> Option<(&'a [u8], usize)> {
        Span::from_bytes(*self.spans.get(field.0)?).onward(self.data)
    }

    /// Whether there is a value. Unlike the other methods, this lets the input lack the field altogether.
    pub fn has(&self, name: &str) -> bool {
        position_of(name, &self.fields.read).is_some_and(|index| self.bytes(Field(index)).is_some())
    }

    /// Each field's name and handle, without `_file` and `_line`.
    pub fn fields(&self) -> impl Iterator<Item = (&'a str, Field)> + use<'a> {
        let all = self.fields.read.iter().zip(&self.fields.is_own).enumerate();
        all.filter(|(_, (_, is_own))| **is_own).map(|(index, ((name, _), _))| (name.as_str(), Field(index)))
    }
}
