//! Unsigned LEB128: seven bits a byte, low bits first, the top bit set on all bytes but the last.

#[inline]
pub fn write(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub(crate) fn read(bytes: &mut &[u8]) -> Option<u32> {
    let &first = bytes.split_off_first()?;
    if first < 0x80 { Some(first.into()) } else { read_rest(first, bytes) }
}

fn read_rest(first: u8, bytes: &mut &[u8]) -> Option<u32> {
    let mut value = u64::from(first & 0x7F);
    for shift in [7, 14, 21, 28] {
        let &byte = bytes.split_off_first()?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return value.try_into().ok();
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
