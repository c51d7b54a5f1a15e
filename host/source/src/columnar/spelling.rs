//! Single values as text, unless Arrow's text would misstate them.

use arrow::array::{Array, AsArray, Decimal128Array};
use arrow::datatypes::{Decimal128Type, DecimalType};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use hbulk_base::Result;
use hbulk_wire::batch::write_decimal;

pub(super) struct Speller<'a> {
    formatter: ArrayFormatter<'a>,
    decimals: Option<&'a Decimal128Array>,
}

impl<'a> Speller<'a> {
    pub(super) fn new(array: &'a dyn Array) -> Result<Speller<'a>, ArrowError> {
        Ok(Speller {
            formatter: ArrayFormatter::try_new(array, &FormatOptions::new())?,
            decimals: array.as_primitive_opt(),
        })
    }

    pub(super) fn text(&self, index: usize) -> Result<String, &'static str> {
        // DuckDB declares 38 digits for numbers of 39, and Arrow would cut the last one off.
        if let Some(decimals) = self.decimals
            && !Decimal128Type::is_valid_decimal_precision(decimals.value(index), decimals.precision())
        {
            return Err("a decimal has more digits than its column declares");
        }
        let text = self.formatter.value(index).try_to_string().ok();
        text.filter(|text| text != "<invalid>").ok_or("a date or time is out of range")
    }

    /// Adds the same to `out`. Arrow makes two strings for each decimal, so the usual ones are written here.
    #[inline]
    pub(super) fn write(&self, index: usize, out: &mut Vec<u8>) -> Result<(), &'static str> {
        if let Some(decimals) = self.decimals
            && let Ok(scale) = usize::try_from(decimals.scale())
            && let Ok(units) = i64::try_from(decimals.value(index))
            && Decimal128Type::is_valid_decimal_precision(units.into(), decimals.precision())
        {
            write_decimal(out, units < 0, itoa::Buffer::new().format(units.unsigned_abs()).as_bytes(), scale);
            return Ok(());
        }
        self.text(index).map(|text| out.extend_from_slice(text.as_bytes()))
    }
}
