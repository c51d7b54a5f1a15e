//! The decimal that stands for a double in an index's key.
//!
//! Phoenix takes the digits of Java's `Double.toString`, and must find the same key again to change the row. Before
//! Java 19, which no release of HBase 2 runs on, those are not always the fewest that would do.

use std::cmp::Ordering;

use crate::decimal::Decimal;

const FRACTION_BITS: i32 = 52;
/// Beyond these, no decimal of Phoenix's holds the number.
const EXPONENTS: std::ops::RangeInclusive<i32> = -430..=420;

/// `None` if there is none.
pub(crate) fn as_decimal(number: f64) -> Option<Decimal> {
    let bits = number.abs().to_bits();
    let exponent = (bits >> FRACTION_BITS) as i32 - 1023;
    let significand = bits & ((1 << FRACTION_BITS) - 1) | 1 << FRACTION_BITS;
    match exponent {
        _ if number == 0.0 => Some(Decimal::of_integer(0)),
        _ if !EXPONENTS.contains(&exponent) => None,
        0..63 if number.fract() == 0.0 => Some(of_whole(number as i64, exponent)),
        ..63 if !significand.is_power_of_two() => Some(shortest(number)),
        _ => Some(digit_by_digit(number < 0.0, significand, exponent)),
    }
}

/// Java rounds away as many digits as surely lie within a quarter of the gap to the next double.
fn of_whole(number: i64, exponent: i32) -> Decimal {
    let quarter_gap = 1_i64 << (exponent - FRACTION_BITS - 2).max(0);
    let unit = 10_i64.pow(quarter_gap.ilog10());
    Decimal::of_integer(number.signum() * ((number.abs() + unit / 2) / unit * unit))
}

fn shortest(number: f64) -> Decimal {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(number.abs());
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    Decimal::new(number < 0.0, whole.as_bytes(), fraction.as_bytes(), exponent.parse().unwrap_or(0))
}

/// Takes the exact digits until the rest, or what the rest lacks of a unit, is below half the gap to the next double.
fn digit_by_digit(is_negative: bool, significand: u64, exponent: i32) -> Decimal {
    // At a power of two the gap below is the smaller, and Java takes that for both sides.
    let shift = if significand.is_power_of_two() { 2 } else { 1 };
    let power = exponent - FRACTION_BITS - shift;
    let exact = Exact::scaled(significand << shift, power);
    let margin = Exact::scaled(1, power);
    let point = exact.0.len() as i32 + power.min(0);
    let may_touch = !is_counted_in_longs(significand, exponent, point - 1);
    for kept in 1..exact.0.len() {
        let rest = Exact(exact.0[..exact.0.len() - kept].into());
        let lack = rest.complement();
        let is_low = rest.compare(&margin).is_lt();
        let is_high = lack.compare(&margin).is_lt() || may_touch && lack.compare(&margin).is_eq();
        if !is_low && !is_high {
            continue;
        }
        let is_odd = exact.0[rest.0.len()] % 2 == 1;
        let is_nearer_above = rest.compare(&lack).then(if is_odd { Ordering::Greater } else { Ordering::Less }).is_gt();
        let mut digits = Exact(exact.0[rest.0.len()..].into());
        digits.multiply_add(1, u64::from(is_high && (!is_low || is_nearer_above)));
        return digits.decimal(is_negative, point + (digits.0.len() - kept) as i32);
    }
    exact.decimal(is_negative, point)
}

/// Where Java's numerator and denominator fit 63 bits, it does not take digits that lie just on the upper margin.
fn is_counted_in_longs(significand: u64, exponent: i32, magnitude: i32) -> bool {
    let Some(fives) = u32::try_from(magnitude + 1).ok().and_then(|power| 5_u64.checked_pow(power)) else {
        return false;
    };
    let low_zeros = significand.trailing_zeros() as i32;
    let twos = exponent - FRACTION_BITS + low_zeros;
    let margin_twos = exponent - FRACTION_BITS - 1 - i32::from(significand.is_power_of_two());
    let common = twos.min(magnitude).min(margin_twos);
    exponent + 1 - common < 64 && magnitude - common + 1 + fives.ilog2() as i32 + 1 < 64
}

/// A whole number as its decimal digits, the lowest first.
struct Exact(Vec<u8>);

impl Exact {
    /// The digits of `number * 2^power`.
    fn scaled(number: u64, power: i32) -> Exact {
        let mut exact = Exact(Vec::new());
        exact.multiply_add(1, number);
        let mut left = power.unsigned_abs();
        while left > 0 {
            let step = left.min(20);
            exact.multiply_add(if power < 0 { 5_u64 } else { 2 }.pow(step), 0);
            left -= step;
        }
        exact
    }

    fn multiply_add(&mut self, factor: u64, mut carry: u64) {
        for digit in &mut self.0 {
            carry += u64::from(*digit) * factor;
            *digit = (carry % 10) as u8;
            carry /= 10;
        }
        while carry > 0 {
            self.0.push((carry % 10) as u8);
            carry /= 10;
        }
    }

    /// What it lacks of the next power of ten, with its leading zeros counted as digits.
    fn complement(&self) -> Exact {
        let mut lack = Exact(self.0.iter().map(|digit| 9 - digit).collect());
        lack.multiply_add(1, 1);
        lack
    }

    fn compare(&self, other: &Exact) -> Ordering {
        let digit = |of: &Exact, place: usize| of.0.get(place).copied().unwrap_or(0);
        let places = (0..self.0.len().max(other.0.len())).rev();
        places.clone().map(|place| digit(self, place)).cmp(places.map(|place| digit(other, place)))
    }

    fn decimal(&self, is_negative: bool, point: i32) -> Decimal {
        Decimal::of_digits(is_negative, self.0.iter().rev().copied(), point)
    }
}
