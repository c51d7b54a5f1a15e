//! Text as a cast reads it, for the functions that read it the same way.

/// Without the spaces and control characters around it.
#[inline]
pub(crate) fn trimmed(mut text: &[u8]) -> &[u8] {
    while let [..=b' ' | 0x7F, rest @ ..] | [rest @ .., ..=b' ' | 0x7F] = text {
        text = rest;
    }
    text
}

#[inline]
pub(crate) fn parse_int(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        [b'+', digits @ ..] | digits => (false, digits),
    };
    // Eighteen digits cannot overflow, and checked multiplication is slow in WebAssembly.
    if !(1..=18).contains(&digits.len()) {
        return str::from_utf8(text).ok()?.parse().ok();
    }
    let mut number = 0;
    let (words, rest) = digits.as_chunks();
    for word in words {
        number = number * 100_000_000 + eight_digits(*word)?;
    }
    for digit in rest.iter().map(|byte| byte.wrapping_sub(b'0')) {
        if digit > 9 {
            return None;
        }
        number = number * 10 + i64::from(digit);
    }
    Some(if negative { -number } else { number })
}

/// All at once: neighbours become pairs, those become fours, and those the number.
#[inline(always)]
fn eight_digits(text: [u8; 8]) -> Option<i64> {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(text) ^ (ONES * u64::from(b'0'));
    if (digits | digits.wrapping_add(ONES * 6)) & (ONES * 0xF0) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some(((fours * 10_000 + (fours >> 32)) & 0xFFFF_FFFF) as i64)
}

/// With `is_single`, it is rounded to a float.
pub(crate) fn parse_float(text: &[u8], is_single: bool) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    let number = if is_single { text.parse::<f32>().ok()?.into() } else { text.parse::<f64>().ok()? };
    let overflowed = number.is_infinite() && text.ends_with(|c: char| c.is_ascii_digit() || c == '.');
    (!overflowed).then_some(number)
}

pub(crate) fn parse_bool(text: &[u8]) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    let is_true = among(["true", "t", "yes", "y", "1"]);
    (is_true || among(["false", "f", "no", "n", "0"])).then_some(is_true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_is_read_as_the_standard_library_reads_it() {
        for sound in ["99999999", "-0012345678901234", "+987654321098765432"] {
            for (place, byte) in (0..sound.len()).flat_map(|place| (0..=255).map(move |byte| (place, byte))) {
                let mut text = Vec::from(sound);
                text[place] = byte;
                assert_eq!(parse_int(&text), str::from_utf8(&text).ok().and_then(|text| text.parse().ok()), "{text:?}");
            }
        }
    }
}
