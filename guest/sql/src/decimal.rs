//! Exact numbers of up to 38 digits. Each operation gives `None` for a result with more.

use std::cmp::Ordering;

use ethnum::I256;
use hbulk_plan::{MAX_PRECISION, Rounding};
use hbulk_wire::batch::write_decimal;

/// `units / 10^scale`, with at most 38 digits and a scale of at most 38.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decimal {
    pub(crate) units: i128,
    pub(crate) scale: u8,
}

/// An exact result, before it is rounded to its type.
#[derive(Clone, Copy)]
pub(crate) struct Wide {
    units: I256,
    scale: u8,
}

const POWERS: [i128; MAX_PRECISION as usize + 1] = {
    let mut powers = [1; MAX_PRECISION as usize + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

fn power(exponent: u32) -> Option<I256> {
    match POWERS.get(exponent as usize) {
        Some(&small) => Some(small.into()),
        None => I256::new(10).checked_pow(exponent),
    }
}

fn shifted(units: I256, digits: u8) -> Option<I256> {
    if digits == 0 { Some(units) } else { units.checked_mul(power(digits.into())?) }
}

/// Whether rounding moves away from zero, given how the part that is dropped compares with a half.
fn rounds_away(mode: Rounding, dropped: Ordering, odd: bool, negative: bool) -> bool {
    match mode {
        Rounding::HalfUp => dropped.is_ge(),
        Rounding::HalfEven => dropped.is_gt() || dropped.is_eq() && odd,
        Rounding::Floor => negative,
        Rounding::Ceiling => !negative,
        Rounding::TowardZero => false,
    }
}

fn divide(dividend: I256, divisor: I256, mode: Rounding) -> Option<I256> {
    let quotient = dividend.checked_div(divisor)?;
    let rest = (dividend - quotient * divisor).abs();
    let negative = (dividend < 0) != (divisor < 0);
    let away = rest != 0 && rounds_away(mode, rest.cmp(&(divisor.abs() - rest)), quotient & 1 == 1, negative);
    Some(if away { quotient + if negative { -1 } else { 1 } } else { quotient })
}

/// A number as it is written: a sign, digits around an optional point, and an optional exponent.
pub(crate) struct Written<'a> {
    pub(crate) negative: bool,
    pub(crate) whole: &'a [u8],
    pub(crate) fraction: &'a [u8],
    pub(crate) exponent: i64,
}

impl<'a> Written<'a> {
    pub(crate) fn read(text: &'a [u8]) -> Option<Written<'a>> {
        let digits = |text: &'a [u8]| text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let negative = text.first() == Some(&b'-');
        let (whole, rest) = digits(&text[usize::from(negative || text.first() == Some(&b'+'))..]);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), digits);
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse::<i16>().ok()?.into(),
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Written { negative, whole, fraction, exponent })
    }

    /// The number times `10^scale`, rounded.
    pub(crate) fn units(&self, scale: i64, mode: Rounding) -> Option<i128> {
        let kept = self.whole.len() as i64 + self.exponent + scale;
        // Most numbers need no rounding and fit 64 bits, and wider arithmetic is slow in WebAssembly.
        if let (..=18, zeros @ 0..) = (kept, self.exponent + scale - self.fraction.len() as i64) {
            let add = |sum: i64, digit: &u8| sum * 10 + i64::from(digit - b'0');
            let units = self.fraction.iter().fold(self.whole.iter().fold(0, add), add) * POWERS[zeros as usize] as i64;
            return Some((if self.negative { -units } else { units }).into());
        }
        let mut digits = self.whole.iter().chain(self.fraction).map(|digit| digit - b'0');
        let mut units = 0;
        for _ in 0..kept {
            if units >= POWERS[usize::from(MAX_PRECISION) - 1] {
                return None;
            }
            units = units * 10 + i128::from(digits.next().unwrap_or(0));
        }
        let next = if kept < 0 { 0 } else { digits.next().unwrap_or(0) };
        let dropped = (next, digits.any(|digit| digit != 0));
        if dropped != (0, false) && rounds_away(mode, dropped.cmp(&(5, false)), units & 1 == 1, self.negative) {
            units += 1;
        }
        Some(if self.negative { -units } else { units })
    }
}

impl Decimal {
    /// With the scale that the text has.
    pub(crate) fn parse(text: &[u8]) -> Option<Decimal> {
        let written = Written::read(text)?;
        let scale = u8::try_from((written.fraction.len() as i64 - written.exponent).max(0)).ok()?;
        Decimal { units: written.units(scale.into(), Rounding::HalfUp)?, scale }.within(MAX_PRECISION)
    }

    pub(crate) fn parse_to(text: &[u8], scale: u8) -> Option<Decimal> {
        Decimal { units: Written::read(text)?.units(scale.into(), Rounding::HalfUp)?, scale }.within(MAX_PRECISION)
    }

    pub(crate) fn within(self, precision: u8) -> Option<Decimal> {
        let limit = POWERS[usize::from(precision.min(MAX_PRECISION))].unsigned_abs();
        (self.units.unsigned_abs() < limit && self.scale <= MAX_PRECISION).then_some(self)
    }

    pub(crate) fn wide(self) -> Wide {
        Wide { units: self.units.into(), scale: self.scale }
    }

    /// Both in the larger scale. 76 digits always fit.
    fn aligned(self, other: Decimal) -> (I256, I256, u8) {
        let scale = self.scale.max(other.scale);
        let units = |of: Decimal| I256::from(of.units) * POWERS[usize::from(scale - of.scale)];
        (units(self), units(other), scale)
    }

    pub(crate) fn compare(self, other: Decimal) -> Ordering {
        let (a, b, _) = self.aligned(other);
        a.cmp(&b)
    }

    pub(crate) fn negated(self) -> Decimal {
        Decimal { units: -self.units, ..self }
    }

    pub(crate) fn plus(self, other: Decimal) -> Wide {
        let (a, b, scale) = self.aligned(other);
        Wide { units: a + b, scale }
    }

    pub(crate) fn times(self, other: Decimal) -> Wide {
        Wide { units: I256::from(self.units) * other.units, scale: self.scale + other.scale }
    }

    pub(crate) fn over(self, other: Decimal, scale: u8, mode: Rounding) -> Option<Wide> {
        let up = scale + other.scale;
        let dividend = shifted(self.units.into(), up.saturating_sub(self.scale))?;
        let divisor = shifted(other.units.into(), self.scale.saturating_sub(up))?;
        Some(Wide { units: divide(dividend, divisor, mode)?, scale })
    }

    /// With the sign of `self`, or as `pmod` has it.
    pub(crate) fn remainder(self, other: Decimal, positive: bool) -> Option<Wide> {
        let (a, b, scale) = self.aligned(other);
        let rest = a.checked_rem(b)?;
        Some(Wide { units: if positive && rest < 0 { (rest + b) % b } else { rest }, scale })
    }

    /// Keeps at most `digits` decimals. A negative count clears digits before the point.
    pub(crate) fn round(self, digits: i64, mode: Rounding) -> Option<Wide> {
        let digits = digits.clamp(-i64::from(MAX_PRECISION) - 1, self.scale.into());
        let units = divide(self.units.into(), power((i64::from(self.scale) - digits) as u32)?, mode)?;
        Some(Wide { units: shifted(units, (-digits).max(0) as u8)?, scale: digits.max(0) as u8 })
    }

    pub(crate) fn write(self, out: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        let digits = match u64::try_from(self.units.unsigned_abs()) {
            Ok(narrow) => buffer.format(narrow),
            Err(_) => buffer.format(self.units.unsigned_abs()),
        };
        write_decimal(out, self.units < 0, digits.as_bytes(), self.scale.into());
    }

    /// What Java's `BigInteger.toByteArray` gives for the units: the end of `buffer`, with no needless sign byte.
    pub(crate) fn java_bytes(self, buffer: &mut [u8; 16]) -> &[u8] {
        *buffer = self.units.to_be_bytes();
        let sign_bits = (self.units ^ (self.units >> 127)).leading_zeros();
        &buffer[(sign_bits as usize - 1) / 8..]
    }
}

impl Wide {
    pub(crate) fn exact(self) -> Option<Decimal> {
        Decimal { units: self.units.try_into().ok()?, scale: self.scale }.within(MAX_PRECISION)
    }

    pub(crate) fn to_scale(self, scale: u8, mode: Rounding) -> Option<Decimal> {
        let units = match scale.checked_sub(self.scale) {
            Some(more) => shifted(self.units, more)?,
            None => divide(self.units, power((self.scale - scale).into())?, mode)?,
        };
        Wide { units, scale }.exact()
    }

    pub(crate) fn to_int(self) -> Option<i64> {
        self.to_scale(0, Rounding::TowardZero)?.units.try_into().ok()
    }
}
