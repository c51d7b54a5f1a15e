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
        let mut len = 0;
        for &byte in self.0 {
            let (text, text_len) = SPELLINGS[usize::from(byte)];
            room[len..len + 4].copy_from_slice(&text);
            len += text_len as usize;
        }
        len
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
