//! Structs, lists and maps as JSON text.
//!
//! Left to itself, Arrow's writer turns NaN into null, drops a map's NULL values, takes only text as a map's keys,
//! misses a dictionary's NULLs, and writes even what [`Speller`] refuses.

use std::sync::{Arc, LazyLock, Mutex};

use arrow::array::{Array, AsArray, MapArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use arrow::error::ArrowError;
use arrow::json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use hbulk_base::{Result, lock};

use super::marks::{NOT_UTF8, is_text};
use super::spelling::Speller;

/// Arrow's encoders cannot fail, so ours leave the reason here.
type Fault = Arc<Mutex<Option<&'static str>>>;

static PLAIN: LazyLock<EncoderOptions> = LazyLock::new(EncoderOptions::default);

/// Lends `fill` a function that writes one row, or says why it cannot.
pub(super) fn with_json_writer<T>(
    field: &Field,
    array: &dyn Array,
    tells_nulls: bool,
    fill: impl FnOnce(&mut dyn FnMut(usize, &mut Vec<u8>) -> Result<(), &'static str>) -> T,
) -> Result<T, ArrowError> {
    let fault = Fault::default();
    let factory = Arc::new(Faithful { fault: fault.clone() });
    let field = Arc::new(field.clone());
    let options = EncoderOptions::default().with_encoder_factory(factory).with_explicit_nulls(tells_nulls);
    let mut encoder = make_encoder(&field, array, &options)?;
    Ok(fill(&mut |row, out| {
        encoder.encode(row, out);
        lock(&fault).take().map_or(Ok(()), Err)
    }))
}

#[derive(Debug)]
struct Faithful {
    fault: Fault,
}

impl EncoderFactory for Faithful {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let spelt =
            |is_string| Speller::new(array).map(|speller| Spelt { speller, is_string, fault: self.fault.clone() });
        let encoder: Box<dyn Encoder> = match array.data_type() {
            DataType::Binary if is_text(innermost(field)) => {
                let texts = array.as_binary::<i32>();
                Box::new(Text { bytes: |index| texts.value(index), fault: self.fault.clone() })
            }
            DataType::BinaryView if is_text(innermost(field)) => {
                let texts = array.as_binary_view();
                Box::new(Text { bytes: |index| texts.value(index), fault: self.fault.clone() })
            }
            DataType::Map(..) => Box::new(Map::new(field, array.as_map(), options)?),
            number if number.is_floating() => {
                Box::new(Float { finite: make_encoder(field, array, &PLAIN)?, speller: Speller::new(array)? })
            }
            DataType::Decimal128(..) => Box::new(spelt(false)?),
            time if time.is_temporal() => Box::new(spelt(true)?),
            DataType::Dictionary(..) if array.as_any_dictionary().values().null_count() > 0 => {
                let dictionary = array.as_any_dictionary();
                let values = make_encoder(field, dictionary.values(), options)?;
                Box::new(Dictionary { keys: dictionary.normalized_keys(), values })
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.logical_nulls())))
    }
}

/// For the items of a list, Arrow passes on the list's own field.
fn innermost(field: &Field) -> &Field {
    if let DataType::List(item) = field.data_type() { innermost(item) } else { field }
}

struct Text<F> {
    bytes: F,
    fault: Fault,
}

impl<'a, F: Fn(usize) -> &'a [u8]> Encoder for Text<F> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        match simdutf8::basic::from_utf8((self.bytes)(index)) {
            Ok(text) => push_string(text, out),
            Err(_) => *lock(&self.fault) = Some(NOT_UTF8),
        }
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

struct Spelt<'a> {
    speller: Speller<'a>,
    is_string: bool,
    fault: Fault,
}

impl Encoder for Spelt<'_> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        match self.speller.text(index) {
            Ok(text) if self.is_string => push_string(&text, out),
            Ok(text) => out.extend_from_slice(text.as_bytes()),
            Err(fault) => *lock(&self.fault) = Some(fault),
        }
    }
}

struct Dictionary<'a> {
    keys: Vec<usize>,
    values: NullableEncoder<'a>,
}

impl Encoder for Dictionary<'_> {
    fn encode(&mut self, index: usize, out: &mut Vec<u8>) {
        self.values.encode(self.keys[index], out);
    }
}

struct Map<'a> {
    offsets: &'a [i32],
    keys: NullableEncoder<'a>,
    values: NullableEncoder<'a>,
}

impl<'a> Map<'a> {
    fn new(field: &'a FieldRef, map: &'a MapArray, options: &'a EncoderOptions) -> Result<Map<'a>, ArrowError> {
        let parts = map.entries().fields();
        let keys = make_encoder(&parts[0], map.keys(), options)?;
        let values = make_encoder(&parts[1], map.values(), options)?;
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
