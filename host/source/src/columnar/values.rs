//! Arrow's values, in the forms of the mapper interface.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field, Int64Type, TimeUnit};
use arrow::error::ArrowError;
use hbulk_base::Result;
use hbulk_expr::Type;
use hbulk_wire::batch::Span;
use jiff::tz::TimeZone;

use super::calendar::{MICROS_PER_SECOND, OUT_OF_RANGE, TOO_FINE, offset_when_showing};
use super::marks::{NOT_UTF8, is_text};
use super::nested;
use super::spelling::Speller;

pub(super) fn type_of(field: &Field) -> Type {
    if is_text(field) { Type::Text } else { type_of_data(field.data_type()) }
}

fn type_of_data(data_type: &DataType) -> Type {
    match *data_type {
        DataType::Boolean => Type::Boolean,
        DataType::Int8 => Type::Int8,
        DataType::Int16 | DataType::UInt8 => Type::Int16,
        DataType::Int32 | DataType::UInt16 => Type::Int32,
        DataType::Int64 | DataType::UInt32 => Type::Int64,
        DataType::UInt64 => Type::Decimal { precision: 20, scale: 0 },
        DataType::Float16 | DataType::Float32 => Type::Float32,
        DataType::Float64 => Type::Float64,
        DataType::Decimal32(precision, scale @ 0..)
        | DataType::Decimal64(precision, scale @ 0..)
        | DataType::Decimal128(precision, scale @ 0..) => Type::Decimal { precision, scale: scale as u8 },
        DataType::Date32 | DataType::Date64 => Type::Date,
        DataType::Timestamp(..) => Type::Timestamp,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => Type::Binary,
        DataType::Dictionary(_, ref values) => type_of_data(values),
        DataType::RunEndEncoded(_, ref values) => type_of(values),
        _ if data_type.is_nested() => Type::Json,
        _ => Type::Text,
    }
}

/// One column of a batch.
pub(super) struct Values {
    nulls: Option<NullBuffer>,
    bytes: Buffer,
    layout: Layout,
    /// Rows whose value has no faithful form, in order, and why.
    faults: Vec<(usize, &'static str)>,
}

enum Layout {
    Fixed(usize),
    Offsets(OffsetBuffer<i64>),
    /// It has the bytes itself.
    Views(BinaryViewArray),
}

impl Values {
    /// With `tells_nulls`, a struct's JSON has its NULL members.
    pub(super) fn new(
        field: &Field,
        array: &ArrayRef,
        zone: &TimeZone,
        tells_nulls: bool,
    ) -> Result<Values, ArrowError> {
        let cast = |to: &DataType| cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() });
        let fixed = |to: DataType| {
            let data = cast(&to)?.to_data();
            let width = to.primitive_width().unwrap_or(0);
            Ok(Values::of(array, data.buffers()[0].slice(data.offset() * width), Layout::Fixed(width)))
        };
        let decoded =
            |to: &DataType| Values::new(&field.clone().with_data_type(to.clone()), &cast(to)?, zone, tells_nulls);
        match (type_of_data(array.data_type()), array.data_type()) {
            (_, DataType::Dictionary(_, values)) => decoded(values),
            (_, DataType::RunEndEncoded(_, values)) => decoded(values.data_type()),
            (Type::Boolean | Type::Int8, _) => fixed(DataType::Int8),
            (Type::Int16, _) => fixed(DataType::Int16),
            (Type::Int32, _) => fixed(DataType::Int32),
            (Type::Int64, _) => fixed(DataType::Int64),
            (Type::Float32, _) => fixed(DataType::Float32),
            (Type::Float64, _) => fixed(DataType::Float64),
            (Type::Date, _) => fixed(DataType::Date32),
            (_, DataType::Timestamp(unit, own_zone)) => {
                Ok(instants(&cast(&DataType::Int64)?, *unit, own_zone.is_none().then_some(zone)))
            }
            (_, DataType::Utf8View | DataType::BinaryView) => {
                let views = cast(&DataType::BinaryView)?.as_binary_view().clone();
                let faults = if is_text(field) { invalid_views(&views) } else { Vec::new() };
                Ok(Values { faults, ..Values::of(array, Buffer::default(), Layout::Views(views)) })
            }
            (Type::Binary, _) | (_, DataType::Utf8 | DataType::LargeUtf8) => {
                let (offsets, bytes, _) = cast(&DataType::LargeBinary)?.as_binary::<i64>().clone().into_parts();
                let faults = if is_text(field) { invalid_between(&offsets, &bytes) } else { Vec::new() };
                Ok(Values { faults, ..Values::of(array, bytes, Layout::Offsets(offsets)) })
            }
            (Type::Json, _) => {
                nested::with_json_writer(field, array, tells_nulls, |write| Values::written(array, write))
            }
            _ => {
                let speller = Speller::new(array)?;
                Ok(Values::written(array, |row, out| speller.write(row, out)))
            }
        }
    }

    pub(super) fn nulls(rows: usize) -> Values {
        let nulls = Some(NullBuffer::new_null(rows));
        Values { nulls, bytes: Buffer::default(), layout: Layout::Fixed(0), faults: Vec::new() }
    }

    pub(super) fn with_faults(mut self, more: impl Iterator<Item = (usize, &'static str)>) -> Values {
        self.faults.extend(more);
        self.faults.sort_by_key(|(row, _)| *row);
        self
    }

    fn of(array: &ArrayRef, bytes: Buffer, layout: Layout) -> Values {
        Values { nulls: array.logical_nulls(), bytes, layout, faults: Vec::new() }
    }

    fn written(array: &ArrayRef, mut write: impl FnMut(usize, &mut Vec<u8>) -> Result<(), &'static str>) -> Values {
        let nulls = array.logical_nulls();
        let mut bytes = Vec::new();
        let mut offsets = vec![0];
        let mut faults = Vec::new();
        for row in 0..array.len() {
            if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
                && let Err(fault) = write(row, &mut bytes)
            {
                faults.push((row, fault));
            }
            offsets.push(bytes.len() as i64);
        }
        let layout = Layout::Offsets(OffsetBuffer::new(offsets.into()));
        Values { faults, ..Values::of(array, Buffer::from_vec(bytes), layout) }
    }

    /// Rows whose value has no faithful form, in order, and why.
    pub(super) fn faults(&self) -> impl Iterator<Item = (usize, &'static str)> {
        self.faults.iter().copied().filter(|&(row, _)| !self.is_null(row))
    }

    /// Adds the size of each value to that of its row.
    pub(super) fn add_sizes(&self, sizes: &mut [usize]) {
        // A NULL may hide any value.
        let add = |(row, (size, len)): (usize, (&mut usize, usize))| *size += if self.is_null(row) { 0 } else { len };
        match &self.layout {
            Layout::Fixed(width) => sizes.iter_mut().for_each(|size| *size += width),
            Layout::Offsets(offsets) => sizes.iter_mut().zip(offsets.lengths()).enumerate().for_each(add),
            Layout::Views(views) => {
                sizes.iter_mut().zip(views.lengths().map(|len| len as usize)).enumerate().for_each(add)
            }
        }
    }

    #[inline(always)]
    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Adds the values of these rows to `data`. Every `stride`th of `spans` gets the place of one.
    pub(super) fn append(&self, rows: Range<usize>, data: &mut Vec<u8>, spans: &mut [[u8; 8]], stride: usize) {
        let start = data.len();
        let places = spans.iter_mut().step_by(stride).zip(rows.clone());
        match &self.layout {
            &Layout::Fixed(width) => {
                data.extend_from_slice(&self.bytes[rows.start * width..rows.end * width]);
                for (span, row) in places {
                    let at = start + (row - rows.start) * width;
                    *span = Span::between(at, at + width).to_bytes();
                }
            }
            Layout::Offsets(offsets) => {
                let first = offsets[rows.start] as usize;
                data.extend_from_slice(&self.bytes[first..offsets[rows.end] as usize]);
                let at = |row: usize| start + (offsets[row] as usize - first);
                places.for_each(|(span, row)| *span = Span::between(at(row), at(row + 1)).to_bytes());
            }
            Layout::Views(views) => {
                for (span, row) in places.filter(|(_, row)| !self.is_null(*row)) {
                    let at = data.len();
                    append_viewed(views, row, data);
                    *span = Span::between(at, data.len()).to_bytes();
                }
            }
        }
        if let Some(nulls) = self.nulls.as_ref().filter(|nulls| nulls.null_count() > 0) {
            for row in (!&nulls.inner().slice(rows.start, rows.len())).set_indices() {
                spans[row * stride] = Span::NULL.to_bytes();
            }
        }
    }
}

/// A view of up to this many bytes holds them after its length.
const INLINE_BYTES: usize = 12;

#[inline(always)]
fn append_viewed(views: &BinaryViewArray, row: usize, data: &mut Vec<u8>) {
    let view = views.views()[row];
    let len = view as u32 as usize;
    if len > INLINE_BYTES {
        return hbulk_wire::append(data, views.value(row));
    }
    let end = data.len() + len;
    data.extend_from_slice(&(view >> 32).to_le_bytes());
    data.truncate(end);
}

fn invalid_views(views: &BinaryViewArray) -> Vec<(usize, &'static str)> {
    const HIGH_BITS: u128 = 0x8080_8080_8080_8080_8080_8080 << 32;
    let is_short_ascii = |view: u128| view as u32 as usize <= INLINE_BYTES && view & HIGH_BITS == 0;
    let mut faults = Vec::new();
    for (row, &view) in views.views().iter().enumerate() {
        if !is_short_ascii(view) && !is_utf8(views.value(row)) {
            faults.push((row, NOT_UTF8));
        }
    }
    faults
}

fn invalid_between(offsets: &OffsetBuffer<i64>, bytes: &[u8]) -> Vec<(usize, &'static str)> {
    let between = |first: usize, end: usize| &bytes[offsets[first] as usize..offsets[end] as usize];
    let rows = offsets.len() - 1;
    if between(0, rows).is_ascii() {
        return Vec::new();
    }
    (0..rows).filter(|&row| !is_utf8(between(row, row + 1))).map(|row| (row, NOT_UTF8)).collect()
}

#[inline]
fn is_utf8(bytes: &[u8]) -> bool {
    bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok()
}

/// Microseconds since 1970 UTC. With `local_zone`, the numbers are readings of a clock there.
fn instants(numbers: &ArrayRef, unit: TimeUnit, local_zone: Option<&TimeZone>) -> Values {
    let convert = |number: i64| {
        let micros = match unit {
            TimeUnit::Second => number.checked_mul(1_000_000).ok_or(OUT_OF_RANGE)?,
            TimeUnit::Millisecond => number.checked_mul(1000).ok_or(OUT_OF_RANGE)?,
            TimeUnit::Microsecond => number,
            TimeUnit::Nanosecond if number % 1000 == 0 => number / 1000,
            TimeUnit::Nanosecond => return Err(TOO_FINE),
        };
        let Some(zone) = local_zone.filter(|zone| **zone != TimeZone::UTC) else { return Ok(micros) };
        Ok(micros - offset_when_showing(zone, micros.div_euclid(MICROS_PER_SECOND), None)? * MICROS_PER_SECOND)
    };
    let mut faults = Vec::new();
    let converted = numbers.as_primitive::<Int64Type>().values().iter().enumerate();
    let micros =
        converted.map(|(row, &number)| convert(number).inspect_err(|reason| faults.push((row, *reason))).unwrap_or(0));
    let bytes = Buffer::from_vec(micros.collect::<Vec<i64>>());
    Values { faults, ..Values::of(numbers, bytes, Layout::Fixed(8)) }
}
