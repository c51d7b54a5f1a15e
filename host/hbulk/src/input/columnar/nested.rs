//! Structs, lists and maps as JSON text.
//!
//! Left to itself, Arrow's writer turns NaN into null, drops a map's NULL values, takes only text as a map's keys,
//! misses a dictionary's NULLs, and writes its error message in place of a date that it cannot spell.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, AsArray, MapArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use arrow::error::ArrowError;
use arrow::json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow::util::display::{ArrayFormatter, FormatOptions};

pub(super) const OUT_OF_RANGE: &str = "a date or time is out of range";
static PLAIN: LazyLock<EncoderOptions> = LazyLock::new(EncoderOptions::default);

/// Lends `fill` a function that writes one row, or says why it cannot.
pub(super) fn with_json_writer<T>(
    field: &Field,
    array: &dyn Array,
    fill: impl FnOnce(&mut dyn FnMut(usize, &mut Vec<u8>) -> Result<(), &'static str>) -> T,
) -> Result<T, ArrowError> {
    let is_out_of_range = Arc::new(AtomicBool::new(false));
    let factory = Arc::new(Faithful { is_out_of_range: is_out_of_range.clone() });
    let (field, options) = (Arc::new(field.clone()), EncoderOptions::default().with_encoder_factory(factory));
    let mut encoder = make_encoder(&field, array, &options)?;
    Ok(fill(&mut |row, out| {
        encoder.encode(row, out);
        if is_out_of_range.swap(false, Ordering::Relaxed) { Err(OUT_OF_RANGE) } else { Ok(()) }
    }))
}

#[derive(Debug)]
struct Faithful {
    is_out_of_range: Arc<AtomicBool>,
}

impl EncoderFactory for Faithful {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let encoder: Box<dyn Encoder> = match array.data_type() {
            DataType::Map(..) => Box::new(Map::new(field, array.as_map(), options)?),
            number if number.is_floating() => {
                Box::new(Float { finite: make_encoder(field, array, &PLAIN)?, speller: Speller::new(array)? })
            }
            time if time.is_temporal() => {
                Box::new(Time { speller: Speller::new(array)?, is_out_of_range: self.is_out_of_range.clone() })
            }
            DataType::Dictionary(..) if array.as_any_dictionary().values().null_count() > 0 => {
                Box::new(make_encoder(field, array, &PLAIN)?)
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.logical_nulls())))
    }
}

/// Values as text.
pub(super) struct Speller<'a>(ArrayFormatter<'a>);

impl<'a> Speller<'a> {
    pub(super) fn new(array: &'a dyn Array) -> Result<Speller<'a>, ArrowError> {
        ArrayFormatter::try_new(array, &FormatOptions::new()).map(Speller)
    }

    /// `None` if it is out of range.
    pub(super) fn text(&self, index: usize) -> Option<String> {
        self.0.value(index).try_to_string().ok().filter(|text| text != "<invalid>")
    }
}

struct Float<'a> {
    finite: NullableEncoder<'a>,
    speller: Speller<'a>,
}

impl Encoder for Float<'_> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        let start = out.len();
        self.finite.encode(index, out);
        if out[start..] == *b"null" {
            out.truncate(start);
            push_string(&self.speller.text(index).unwrap_or_default().replace("inf", "Infinity"), out);
        }
    }
}

struct Time<'a> {
    speller: Speller<'a>,
    is_out_of_range: Arc<AtomicBool>,
}

impl Encoder for Time<'_> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        match self.speller.text(index) {
            Some(text) => push_string(&text, out),
            None => self.is_out_of_range.store(true, Ordering::Relaxed),
        }
    }
}

struct Map<'a> {
    offsets: &'a [i32],
    keys: NullableEncoder<'a>,
    values: NullableEncoder<'a>,
}

impl<'a> Map<'a> {
    fn new(field: &'a FieldRef, map: &'a MapArray, options: &'a EncoderOptions) -> Result<Map<'a>, ArrowError> {
        let (keys, values) = (make_encoder(field, map.keys(), options)?, make_encoder(field, map.values(), options)?);
        if keys.has_nulls() {
            return Err(ArrowError::InvalidArgumentError(format!("a key in `{}` is NULL", field.name())));
        }
        Ok(Map { offsets: map.value_offsets(), keys, values })
    }
}

impl Encoder for Map<'_> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        let entries = self.offsets[index] as usize..self.offsets[index + 1] as usize;
        out.push(b'{');
        for entry in entries.clone() {
            if entry > entries.start {
                out.push(b',');
            }
            let start = out.len();
            self.keys.encode(entry, out);
            if out.get(start) != Some(&b'"') {
                let key = out.split_off(start);
                push_string(&String::from_utf8_lossy(&key), out);
            }
            out.push(b':');
            if self.values.is_null(entry) { out.extend_from_slice(b"null") } else { self.values.encode(entry, out) }
        }
        out.push(b'}');
    }
}

fn push_string(text: &str, out: &mut Vec<u8>) {
    // Writing text to a vector cannot fail.
    let _ = serde_json::to_writer(out, text);
}
