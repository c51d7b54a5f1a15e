//! Reads the start of some input, to find a field that can be the row key.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use hbulk_expr::Type;
use hbulk_wire::batch::Span;

use crate::input::{Demand, Input, InputFile, Records, Schema};
use crate::job::InputSpec;
use crate::map::{bad_record_error, empty_input};
use crate::{Error, Monitor, Result};

const MAX_RECORDS: u64 = 200_000;
const MAX_BYTES: usize = 128 << 20;
const MAX_CANDIDATES: usize = 32;
const MAX_KEY_LEN: usize = 128;

pub(super) struct EveryField;

impl Demand for EveryField {
    fn reads(&self, schema: &Arc<Schema>, _: &InputFile) -> Result<Arc<[u32]>> {
        Ok((0..).zip(&schema.fields).filter(|(_, field)| field.starred).map(|(index, _)| index).collect())
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub(super) records: u64,
    pub(super) is_complete: bool,
    pub(super) has_null_marks: bool,
    pub(super) always_has_two_values: bool,
    /// Fields that have been short, filled and different in every record, with the hashes of their values.
    candidates: Vec<(String, HashSet<u64>)>,
    hasher: RandomState,
    bytes: usize,
}

impl Survey {
    /// It fails if most records are bad, since the format was then misjudged.
    pub(super) fn of(spec: &InputSpec, files: &[InputFile]) -> Result<Survey> {
        let (monitor, mut survey) = (Monitor::new(), Survey { always_has_two_values: true, ..Survey::default() });
        let (mut bad, mut first_bad) = (0, None::<Error>);
        let input = Input::new(spec, 1 << 20, &EveryField, &monitor);
        let is_complete = input.read_in_order(files, &mut |index, records| {
            survey.add(&records);
            bad += records.bad.len() as u64;
            first_bad = first_bad.take().or_else(|| Some(bad_record_error(&files[index], records.bad.first()?)));
            Ok(survey.records + bad < MAX_RECORDS && survey.bytes < MAX_BYTES)
        })?;
        match first_bad {
            Some(error) if bad >= survey.records => Err(error.help("init takes --format and --encoding")),
            _ if survey.records == 0 => Err(empty_input(&crate::input::describe(files))),
            _ => Ok(Survey { is_complete, ..survey }),
        }
    }

    fn add(&mut self, records: &Records) {
        let fields: Vec<_> = records.schema.fields.iter().filter(|field| field.starred).collect();
        let spans = records.batch.spans.as_chunks().0;
        let value = |record: usize, column: usize| {
            Span::from_bytes(spans[record * fields.len() + column]).get(&records.batch.data)
        };
        let count = records.sources.len();
        if self.records == 0 {
            let usable = fields
                .iter()
                .filter(|field| !matches!(field.ty, Type::Json | Type::Float32 | Type::Float64 | Type::Boolean));
            self.candidates = usable.take(MAX_CANDIDATES).map(|field| (field.name.clone(), HashSet::new())).collect();
        }
        self.candidates.retain_mut(|(name, seen)| {
            let column = fields.iter().position(|field| field.name == *name);
            let is_key = |value: &&[u8]| (1..=MAX_KEY_LEN).contains(&value.len()) && *value != b"\\N";
            (0..count).all(|record| {
                column
                    .and_then(|column| value(record, column))
                    .filter(is_key)
                    .is_some_and(|key| seen.insert(self.hasher.hash_one(key)))
            })
        });
        for record in 0..count {
            let values = (0..fields.len()).filter_map(|column| value(record, column));
            self.has_null_marks |= values.clone().any(|value| value == b"\\N");
            self.always_has_two_values &= values.filter(|value| *value != b"\\N").count() > 1;
        }
        self.records += count as u64;
        self.bytes += records.batch.data.len();
    }

    /// One that is named like a key, or else the first. A whole line of text is none.
    pub(super) fn key_field(&self) -> Option<&str> {
        let names = self.candidates.iter().map(|(name, _)| name.as_str()).filter(|name| *name != "line");
        let rank = |name: &&str| match name.to_lowercase() {
            lower if matches!(&*lower, "id" | "key" | "rowkey" | "row_key") => 0,
            lower if lower.ends_with("id") || lower.ends_with("key") => 1,
            _ => 2,
        };
        names.min_by_key(rank)
    }
}
