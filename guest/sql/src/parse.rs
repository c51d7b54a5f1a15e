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
