//! Bytes as HBase prints them.

use std::fmt;

/// Displays bytes as Java's `Bytes.toStringBinary`: printable ASCII as it is, the rest and the backslash as `\xHH`.
///
/// ```
/// assert_eq!(hbulk_hfile::Printable(b"a b\\\xFF\n").to_string(), r"a b\x5C\xFF\x0A");
/// ```
#[derive(Clone, Copy)]
pub struct Printable<'a>(pub &'a [u8]);

impl Printable<'_> {
    /// Appends the text that `Display` gives, without the cost of formatting.
    pub fn append_to(&self, out: &mut Vec<u8>) {
        let mut text = [0; 4 * STEP];
        for part in self.0.chunks(STEP) {
            let len = Printable(part).write_to(&mut text);
            out.extend_from_slice(&text[..len]);
        }
    }

    /// Writes the same at the start of `room`, which must have four bytes for each, and gives its length.
    #[inline(always)]
    pub fn write_to(&self, room: &mut [u8]) -> usize {
        let copied = match self.0.len() {
            ..4 => false,
            4..8 => copy_if_plain::<4>(self.0, room),
            _ => copy_if_plain::<8>(self.0, room),
        };
        if copied {
            return self.0.len();
        }
        let mut len = 0;
        for &byte in self.0 {
            let (text, text_len) = SPELLINGS[usize::from(byte)];
            room[len..len + 4].copy_from_slice(&text);
            len += text_len as usize;
        }
        len
    }
}

/// Returns whether every byte stands for itself. There are at least `N`, and they go by in words of that many.
#[inline(always)]
fn copy_if_plain<const N: usize>(bytes: &[u8], room: &mut [u8]) -> bool {
    const ONES: u64 = u64::MAX / 255;
    let last = bytes.len() - N;
    let mut start = 0;
    loop {
        let mut word = [b' '; 8];
        word[..N].copy_from_slice(&bytes[start..start + N]);
        let number = u64::from_le_bytes(word);
        // Each sets the high bit of the bytes that it names. Only such a byte carries into its neighbour.
        let controls = number.wrapping_sub(ONES * u64::from(b' '));
        let past_tilde = number.wrapping_add(ONES) | number;
        let backslashes = (number ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        if (controls | past_tilde | backslashes) & (ONES << 7) != 0 {
            return false;
        }
        room[start..start + N].copy_from_slice(&word[..N]);
        if start == last {
            return true;
        }
        start = last.min(start + N);
    }
}

const STEP: usize = 64;

/// For each byte, its text and the length of that.
static SPELLINGS: [([u8; 4], u32); 256] = {
    const HEX: &[u8; 16] = b"0123456789ABCDEF";
    let mut spellings = [([0; 4], 0); 256];
    let mut byte = 0;
    while byte < spellings.len() {
        spellings[byte] = match byte as u8 {
            plain @ (b' '..=b'[' | b']'..=b'~') => ([plain; 4], 1),
            _ => ([b'\\', b'x', HEX[byte >> 4], HEX[byte & 15]], 4),
        };
        byte += 1;
    }
    spellings
};

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::with_capacity(self.0.len());
        self.append_to(&mut text);
        f.pad(&String::from_utf8_lossy(&text))
    }
}

impl fmt::Debug for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_byte_is_spelt_alike_at_any_place() {
        for (len, byte) in (1..20).flat_map(|len| (0..=255).map(move |byte| (len, byte))) {
            let is_plain = (b' '..=b'~').contains(&byte) && byte != b'\\';
            let spelt = if is_plain { char::from(byte).to_string() } else { format!("\\x{byte:02X}") };
            for at in 0..len {
                let mut bytes = vec![b'~'; len];
                bytes[at] = byte;
                assert_eq!(Printable(&bytes).to_string(), ["~".repeat(at), "~".repeat(len - at - 1)].join(&spelt));
            }
        }
    }
}
