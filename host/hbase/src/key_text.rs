//! Keys as messages spell them.

use std::fmt::{self, Write};

/// Displays a row key or a qualifier so that it can be pasted, in single quotes, where a key is asked for.
///
/// Text stays text. `\xHH` stands for what cannot be seen or would end the quotes, and for all but ASCII in a binary
/// key. The precision limits the bytes that are shown, and what comes before the `...` is then a prefix of the key.
///
/// ```
/// use hbulk_hbase::KeyText;
/// assert_eq!(KeyText("北京 it's\\ ".as_bytes()).to_string(), r"北京 it\x27s\x5C\x20");
/// assert_eq!(format!("{:.4}", KeyText(b"\0\n\xC3\xA9a")), r"\x00\x0A\xC3\xA9...");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct KeyText<'a>(pub &'a [u8]);

const USUAL_BYTES: usize = 200;

impl fmt::Display for KeyText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let limit = f.precision().unwrap_or(USUAL_BYTES).min(self.0.len());
        match str::from_utf8(self.0).ok().filter(|text| !text.contains(char::is_control)) {
            Some(text) => write_text(&text[..text.floor_char_boundary(limit)], f)?,
            None => write_binary(&self.0[..limit], f)?,
        }
        if limit < self.0.len() { f.write_str("...") } else { Ok(()) }
    }
}

fn write_text(text: &str, f: &mut fmt::Formatter) -> fmt::Result {
    for (index, c) in text.char_indices() {
        if c.is_alphanumeric() || is_plain(text.as_bytes(), index) {
            f.write_char(c)?;
        } else {
            c.encode_utf8(&mut [0; 4]).bytes().try_for_each(|byte| write!(f, "\\x{byte:02X}"))?;
        }
    }
    Ok(())
}

fn write_binary(key: &[u8], f: &mut fmt::Formatter) -> fmt::Result {
    for (index, &byte) in key.iter().enumerate() {
        if is_plain(key, index) { f.write_char(byte.into())? } else { write!(f, "\\x{byte:02X}")? }
    }
    Ok(())
}

fn is_plain(key: &[u8], index: usize) -> bool {
    match key[index] {
        b' ' => index > 0 && index + 1 < key.len(),
        b'\\' | b'\'' | b'"' => false,
        byte => byte.is_ascii_graphic(),
    }
}
