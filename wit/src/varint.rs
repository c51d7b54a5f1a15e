//! Unsigned LEB128: seven bits a byte, low bits first, the top bit set on all bytes but the last.

#[inline]
pub fn write(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline(always)]
pub(crate) fn read(bytes: &mut &[u8]) -> Option<u32> {
    let &first = bytes.split_off_first()?;
    if first < 0x80 {
        return Some(first.into());
    }
    let (value, len) = read_rest(first, bytes)?;
    *bytes = &bytes[len..];
    Some(value)
}

/// Also gives how many of `rest` it took. A reference to the caller's slice would keep that out of registers.
fn read_rest(first: u8, rest: &[u8]) -> Option<(u32, usize)> {
    let mut value = u64::from(first & 0x7F);
    for (len, &byte) in (1..=4).zip(rest) {
        value |= u64::from(byte & 0x7F) << (7 * len);
        if byte < 0x80 {
            return Some((value.try_into().ok()?, len));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values_have_known_bytes() {
        for (value, bytes) in [(0, &b"\0"[..]), (127, b"\x7F"), (300, b"\xAC\x02"), (u32::MAX, b"\xFF\xFF\xFF\xFF\x0F")]
        {
            let mut out = Vec::new();
            write(&mut out, value);
            assert_eq!(out, bytes);
            assert_eq!(read(&mut &*bytes), Some(value));
        }
    }

    #[test]
    fn cut_off_and_oversized_numbers_are_malformed() {
        for bytes in [&b""[..], b"\x80", b"\xFF\xFF\xFF\xFF\x10", b"\x80\x80\x80\x80\x80\x00"] {
            assert_eq!(read(&mut &*bytes), None);
        }
    }
}
