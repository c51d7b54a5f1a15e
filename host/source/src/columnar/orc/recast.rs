//! Gives the columns of a stripe types under which orc-rust decodes their streams faithfully.
//!
//! | Column | orc-rust would | So it becomes |
//! |---|---|---|
//! | A timestamp | apply other zone rules than its writer, and fail the file for one fine or negative fraction | its seconds, paired with an instant in nanoseconds |
//! | A string | fail the file for one that is not UTF-8 | bytes, or a pair of ASCII strings if it has such a dictionary |
//! | A decimal of Hive 0.11, with no precision | fail | `decimal(38,10)` as in Hive, paired with each value's scale |

use std::collections::HashMap;
use std::io;

use arrow::datatypes::DataType;
use bytes::Bytes;
use jiff::tz::TimeZone;
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{ColumnEncoding, Type, column_encoding};

use super::made_up::{Column, framed};
use super::tail::{Tail, damaged, decompressed};
use crate::columnar::calendar::Offsets;
use crate::columnar::clock::{Clock, ClockKind};
use crate::columnar::meaning::Meaning;
use crate::columnar::writers::{SPARK_TYPE, meaning_in_spark};
use crate::reading::Reading;

const MAX_DEPTH: usize = 64;

/// What has been fetched of one stripe. The default one has no rows.
#[derive(Default)]
pub(super) struct Stripe {
    pub(super) encodings: Vec<ColumnEncoding>,
    pub(super) streams: HashMap<u32, Vec<(StreamKind, Bytes)>>,
    pub(super) zone: Option<TimeZone>,
}

pub(super) struct Recaster<'a> {
    pub(super) tail: &'a Tail,
    pub(super) reading: &'a Reading,
    pub(super) stripe: &'a Stripe,
    /// For a second try: orc-rust has refused a dictionary.
    pub(super) checks_dictionaries: bool,
}

impl Recaster<'_> {
    /// All columns of a file whose top-level ones are these, by name and id, and what each of these then means.
    pub(super) fn recast(&self, roots: &[(String, u32)]) -> io::Result<(Vec<Column>, Vec<Meaning>)> {
        let mut columns = vec![Column::default()];
        let mut root = of_kind(Kind::Struct);
        let mut meanings = Vec::new();
        for (name, id) in roots {
            root.field_names.push(name.clone());
            root.subtypes.push(columns.len() as u32);
            meanings.push(self.add(*id, true, &mut columns)?);
        }
        columns[0].of = root;
        Ok((columns, meanings))
    }

    /// Appends the column, and then those within it.
    fn add(&self, id: u32, is_root: bool, columns: &mut Vec<Column>) -> io::Result<Meaning> {
        let of = &self.tail.footer.types[id as usize];
        let place = columns.len();
        let own = Column {
            of: Type { subtypes: Vec::new(), ..of.clone() },
            encoding: self.stripe.encodings.get(id as usize).cloned().unwrap_or_default(),
            streams: self.stripe.streams.get(&id).cloned().unwrap_or_default(),
        };
        if !of.subtypes.is_empty() {
            columns.push(own);
            let mut meanings = Vec::new();
            for &child in &of.subtypes {
                let child_place = columns.len() as u32;
                columns[place].of.subtypes.push(child_place);
                meanings.push(self.add(child, false, columns)?);
            }
            return Ok(Meaning::Nested(if of.kind() == Kind::Map {
                vec![Meaning::Nested(meanings)]
            } else {
                meanings
            }));
        }
        let (meaning, recast) = self.leaf(own, is_root, place as u32)?;
        columns.extend(recast);
        Ok(meaning)
    }

    fn leaf(&self, own: Column, is_root: bool, place: u32) -> io::Result<(Meaning, Vec<Column>)> {
        use column_encoding::Kind::{Direct, DirectV2};
        let in_spark = |stored| {
            let named = own.of.attributes.iter().find(|pair| pair.key() == SPARK_TYPE)?;
            meaning_in_spark(named.value(), &stored)
        };
        let meaning = match own.of.kind() {
            Kind::Timestamp | Kind::TimestampInstant => {
                let seconds = view(&own, of_kind(Kind::Long), &[StreamKind::Data]);
                let summed = view(&own, of_kind(Kind::TimestampInstant), &[StreamKind::Data, StreamKind::Secondary]);
                return Ok((Meaning::Clock(self.clock(own.of.kind(), is_root)), paired(&own, place, seconds, summed)));
            }
            Kind::Decimal if own.of.precision() == 0 => {
                let widest = Type { precision: Some(38), scale: Some(10), ..of_kind(Kind::Decimal) };
                let value = view(&own, widest, &[StreamKind::Data, StreamKind::Secondary]);
                let mut scale = view(&own, of_kind(Kind::Int), &[StreamKind::Secondary]);
                scale.streams.iter_mut().for_each(|(kind, _)| *kind = StreamKind::Data);
                return Ok((Meaning::CutDecimal, paired(&own, place, value, scale)));
            }
            Kind::String | Kind::Varchar | Kind::Char if matches!(own.encoding.kind(), Direct | DirectV2) => {
                return Ok((Meaning::Text, vec![Column { of: of_kind(Kind::Binary), ..own }]));
            }
            Kind::String | Kind::Varchar | Kind::Char => match self.halves(&own)? {
                Some([low, high]) => return Ok((Meaning::TextInHalves, paired(&own, place, low, high))),
                None => Some(Meaning::Text),
            },
            Kind::Binary => self.reading.binary_as_string.then_some(Meaning::Text),
            Kind::Date => self.tail.is_julian().then_some(Meaning::JulianDays),
            Kind::Int => in_spark(DataType::Int32),
            Kind::Long => in_spark(DataType::Int64),
            _ => None,
        };
        Ok((meaning.unwrap_or(Meaning::AsStored), vec![own]))
    }

    /// Old files name no zone. Java then takes the reader's.
    fn clock(&self, kind: Kind, is_root: bool) -> Clock {
        let zone = self.stripe.zone.as_ref().unwrap_or(&self.reading.zone).clone();
        let (writer, kind) = match kind {
            Kind::TimestampInstant => (TimeZone::UTC, ClockKind::Instant),
            _ if is_root => (zone, ClockKind::LocalIn(self.reading.zone.clone())),
            _ => (zone, ClockKind::Local),
        };
        let offsets = if self.tail.is_javas() { Offsets::of_old_java(writer) } else { Offsets::exact(writer) };
        Clock::new(offsets, self.tail.is_julian(), kind)
    }

    /// `None` if orc-rust can take the column's dictionary as it is.
    fn halves(&self, own: &Column) -> io::Result<Option<[Column; 2]>> {
        let dictionary = own.streams.iter().find(|(kind, _)| *kind == StreamKind::DictionaryData);
        let Some((_, stored)) = dictionary.filter(|_| self.checks_dictionaries) else { return Ok(None) };
        let bytes = decompressed(stored.clone(), self.tail.compression)?;
        let half = |of_byte: fn(&u8) -> u8| {
            let mut half = view(own, of_kind(Kind::String), &[StreamKind::Data, StreamKind::Length]);
            let ascii: Vec<u8> = bytes.iter().map(of_byte).collect();
            half.streams.push((StreamKind::DictionaryData, framed(&ascii, &self.tail.postscript)));
            half
        };
        Ok((!bytes.is_ascii()).then(|| [half(|byte| byte & 0x7F), half(|byte| byte >> 7)]))
    }
}

fn of_kind(kind: Kind) -> Type {
    Type { kind: Some(kind.into()), ..Type::default() }
}

/// A column of another type, with some streams of `own`.
fn view(own: &Column, of: Type, kinds: &[StreamKind]) -> Column {
    let streams = own.streams.iter().filter(|(kind, _)| kinds.contains(kind)).cloned().collect();
    Column { of, encoding: own.encoding.clone(), streams }
}

/// A struct at `place` that is NULL where `own` is, and its two members.
fn paired(own: &Column, place: u32, first: Column, second: Column) -> Vec<Column> {
    let pair = Type {
        subtypes: vec![place + 1, place + 2],
        field_names: vec!["first".into(), "second".into()],
        ..of_kind(Kind::Struct)
    };
    vec![view(own, pair, &[StreamKind::Present]), first, second]
}

/// The ids of a column and of all within it. They rise by one, which rules out a cycle.
pub(super) fn ids_within(types: &[Type], id: u32, depth: usize) -> io::Result<std::ops::Range<u32>> {
    let of = types.get(id as usize).ok_or_else(damaged)?;
    if depth > MAX_DEPTH {
        return Err(io::Error::other(format!("its types are nested more than {MAX_DEPTH} levels deep")));
    }
    let mut next = id + 1;
    for &child in &of.subtypes {
        if child != next {
            return Err(damaged());
        }
        next = ids_within(types, child, depth + 1)?.end;
    }
    Ok(id..next)
}
