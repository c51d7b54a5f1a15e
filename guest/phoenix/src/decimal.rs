//! Decimals, which Phoenix stores in base 100 so that they sort as bytes.
//!
//! For `0.d1 d2 ... * 100^e`, the layout is `192 + e` and then each `d + 1`. A negative number has `63 - e`, then each
//! `101 - d`, and then 102 unless it has 20 digits. Zero is 128 alone.

use std::fmt;

use hbulk_wire::append_start;

const MAX_DIGITS: usize = 38;
/// Either end of a wider range would give a byte that stands for NULL in a key.
const EXPONENTS: std::ops::RangeInclusive<i32> = -63..=62;
const MAX_PAIRS: usize = 20;
const ZERO: u8 = 128;
const NEGATIVE_END: u8 = 102;

/// `0.digits * 10^point`. Its digits neither start nor end with 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    is_negative: bool,
    digits: [u8; 2 * MAX_PAIRS],
    len: usize,
    point: i32,
}

impl Decimal {
    const ZERO: Decimal = Decimal { is_negative: false, digits: [0; 2 * MAX_PAIRS], len: 0, point: 0 };

    /// From the ASCII digits of `whole.fraction * 10^exponent`. It rounds to 38 digits, as Phoenix does.
    #[inline]
    pub fn new(is_negative: bool, whole: &[u8], fraction: &[u8], exponent: i32) -> Decimal {
        let point = (whole.len() as i32).saturating_add(exponent);
        let len = whole.len() + fraction.len();
        if len > MAX_DIGITS || whole.first().is_none_or(|&first| first == b'0') {
            return Decimal::of_digits(is_negative, whole.iter().chain(fraction).map(|digit| digit - b'0'), point);
        }
        let mut number = Decimal { is_negative, len, point, ..Decimal::ZERO };
        for (part, start) in [(whole, 0), (fraction, whole.len())] {
            number.digits[start..].iter_mut().zip(part).for_each(|(digit, written)| *digit = written - b'0');
        }
        number.cut_to(len)
    }

    pub fn of_integer(number: i64) -> Decimal {
        let mut rest = number.unsigned_abs();
        let len = rest.checked_ilog10().map_or(0, |power| power as usize + 1);
        let mut whole = Decimal { is_negative: number < 0, len, point: len as i32, ..Decimal::ZERO };
        for digit in whole.digits[..len].iter_mut().rev() {
            *digit = (rest % 10) as u8;
            rest /= 10;
        }
        whole.cut_to(len)
    }

    #[inline]
    pub(crate) fn of_digits(is_negative: bool, digits: impl Iterator<Item = u8>, point: i32) -> Decimal {
        let mut number = Decimal { is_negative, point, ..Decimal::ZERO };
        for digit in digits {
            if number.len == MAX_DIGITS {
                return if digit >= 5 { number.one_more() } else { number.cut_to(MAX_DIGITS) };
            }
            if number.len == 0 && digit == 0 {
                number.point = number.point.saturating_sub(1);
            } else {
                number.digits[number.len] = digit;
                number.len += 1;
            }
        }
        number.cut_to(number.len)
    }

    /// In its last place.
    fn one_more(mut self) -> Decimal {
        let Some(place) = self.digits[..self.len].iter().rposition(|&digit| digit < 9) else {
            return Decimal::of_digits(self.is_negative, [1].into_iter(), self.point.saturating_add(1));
        };
        self.digits[place] += 1;
        self.cut_to(place + 1)
    }

    #[inline]
    fn cut_to(mut self, len: usize) -> Decimal {
        let kept = self.digits[..len.min(self.len)].iter().rposition(|&digit| digit != 0).map_or(0, |last| last + 1);
        if len < self.len {
            self.digits[len..].fill(0);
        }
        self.len = kept;
        if kept == 0 { Decimal::ZERO } else { self }
    }

    /// Drops the digits beyond this many after the point.
    pub fn truncated(self, scale: u32) -> Decimal {
        self.cut_to(self.point.saturating_add_unsigned(scale).max(0) as usize)
    }

    /// How many digits it has before the point.
    pub fn whole_digits(&self) -> u32 {
        self.point.max(0) as u32
    }

    /// The number times `10^scale`, if that is whole and has at most 38 digits.
    pub fn units(&self, scale: u32) -> Option<i128> {
        let zeros = u32::try_from(self.point.saturating_add_unsigned(scale)).ok()?.checked_sub(self.len as u32)?;
        if self.len as u32 + zeros > MAX_DIGITS as u32 {
            return None;
        }
        let units =
            self.digits[..self.len].iter().fold(0, |sum, &digit| sum * 10 + i128::from(digit)) * 10_i128.pow(zeros);
        Some(if self.is_negative { -units } else { units })
    }

    /// `None` if it is too large or too small.
    pub(crate) fn write(&self, out: &mut Vec<u8>) -> Option<()> {
        if self.len == 0 {
            out.push(ZERO);
            return Some(());
        }
        // With an odd number of digits before the point, the first pair starts with a 0.
        let lead = (self.point & 1) as usize;
        let exponent =
            Some(self.point.checked_add(lead as i32)? / 2).filter(|exponent| EXPONENTS.contains(exponent))?;
        let pairs = (self.len + lead).div_ceil(2);
        let mut bytes = [NEGATIVE_END; 24];
        bytes[0] = if self.is_negative { 63 - exponent } else { 192 + exponent } as u8;
        let stored = |pair: u8| if self.is_negative { 101 - pair } else { pair + 1 };
        bytes[1] = stored(self.digits[0]);
        for (byte, [tens, ones]) in bytes[1 + lead..=pairs].iter_mut().zip(self.digits[lead..].as_chunks().0) {
            *byte = stored(10 * tens + ones);
        }
        append_start(out, &bytes, 1 + pairs + usize::from(self.is_negative && pairs < MAX_PAIRS));
        Some(())
    }

    pub(crate) fn read(bytes: &[u8]) -> Option<Decimal> {
        let (&head, mut pairs) = bytes.split_first()?;
        let is_negative = head < ZERO;
        let exponent = if is_negative { 63 - i32::from(head) } else { i32::from(head) - 192 };
        if is_negative {
            pairs = pairs.strip_suffix(&[NEGATIVE_END]).unwrap_or(pairs);
        }
        let pair = |&byte: &u8| if is_negative { 101_u8.wrapping_sub(byte) } else { byte.wrapping_sub(1) };
        let is_sound = pairs.len() <= MAX_PAIRS && pairs.iter().all(|byte| pair(byte) < 100);
        let digits = pairs.iter().map(pair).flat_map(|pair| [pair / 10, pair % 10]);
        (is_sound && (head == ZERO || !pairs.is_empty())).then(|| Decimal::of_digits(is_negative, digits, 2 * exponent))
    }
}

/// With no exponent.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.is_negative { "-" } else { "" })?;
        for place in (self.point - 1).min(0)..self.point.max(self.len as i32) {
            let digit = usize::try_from(place).ok().and_then(|place| self.digits.get(place)).unwrap_or(&0);
            write!(f, "{}{digit}", if place == self.point { "." } else { "" })?;
        }
        Ok(())
    }
}
