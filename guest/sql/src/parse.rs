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
    for digit in digits.iter().map(|byte| byte.wrapping_sub(b'0')) {
        if digit > 9 {
            return None;
        }
        number = number * 10 + i64::from(digit);
    }
    Some(if negative { -number } else { number })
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
