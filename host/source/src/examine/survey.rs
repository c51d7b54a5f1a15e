//! Reads the start of some input, to find a field that can be the row key.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use hbulk_base::{Error, Result, Setting, Watch};
use hbulk_expr::Type;
use hbulk_wire::batch::Span;

use crate::demand::EveryField;
use crate::input::Input;
use crate::records::Records;
use crate::source::Source;
use crate::spec::InputSpec;
use crate::split::{Split, describe, empty_input};

const MAX_RECORDS: u64 = 200_000;
const MAX_BYTES: usize = 128 << 20;
const MAX_CANDIDATES: usize = 32;
const MAX_KEY_LEN: usize = 128;

#[derive(Default)]
pub(super) struct Survey {
    pub(super) records: u64,
    pub(super) is_complete: bool,
    pub(super) always_has_two_values: bool,
    /// Fields that have been short, filled and different in every record, with the hashes of their values.
    candidates: Vec<(String, HashSet<u64>)>,
    hasher: RandomState,
    bytes: usize,
    bad: u64,
    first_bad: Option<Error>,
}

impl Survey {
    /// It fails if most records are bad, since the format was then misjudged.
    pub(super) fn of(source: &Source, spec: &InputSpec) -> Result<Survey> {
        let splits = source.splits(spec)?;
        let mut survey = Survey { always_has_two_values: true, ..Survey::default() };
        survey.is_complete = survey.read(source, spec, &splits)?;
        match survey.first_bad.take() {
            Some(error) if survey.bad >= survey.records && error.message().ends_with("not valid UTF-8") => {
                Err(error.advise("if the text is not UTF-8, name its {}", Setting::Encoding))
            }
            Some(error) if survey.bad >= survey.records => {
                Err(error.advise("if the format was misjudged, name it with {}", Setting::Format))
            }
            _ if survey.records == 0 => Err(empty_input(&describe(&splits))),
            _ => Ok(survey),
        }
    }

    /// Returns whether all was read.
    fn read(&mut self, source: &Source, spec: &InputSpec, splits: &[Split]) -> Result<bool> {
        let watch = Watch::default();
        let input = Input::new(spec, 1 << 20, &EveryField, &watch)?;
        for split in splits {
            let mut reader = source.open(&input, split)?;
            while let Some(chunk) = reader.next()? {
                if self.records + self.bad >= MAX_RECORDS || self.bytes >= MAX_BYTES {
                    return Ok(false);
                }
                chunk.split(&mut |records| {
                    self.add(&records);
                    self.bad += records.bad.len() as u64;
                    if self.first_bad.is_none() {
                        self.first_bad = records.bad.first().map(|bad| bad.error(split));
                    }
                    Ok(())
                })?;
            }
        }
        Ok(true)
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
            let is_key = |value: &&[u8]| (1..=MAX_KEY_LEN).contains(&value.len());
            (0..count).all(|record| {
                column
                    .and_then(|column| value(record, column))
                    .filter(is_key)
                    .is_some_and(|key| seen.insert(self.hasher.hash_one(key)))
            })
        });
        for record in 0..count {
            let values = (0..fields.len()).filter_map(|column| value(record, column));
            self.always_has_two_values &= values.count() > 1;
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
