//! The start of any bytes, for the reason of a reject.

pub(crate) const MAX_SHOWN_CHARS: usize = 60;

#[cold]
pub(crate) fn quoted(bytes: &[u8]) -> String {
    format!("'{}'", excerpt(bytes, MAX_SHOWN_CHARS))
}

/// One short line that is safe to print.
#[cold]
pub(crate) fn excerpt(bytes: &[u8], max_chars: usize) -> String {
    let mut shown = String::new();
    let chars = bytes[..bytes.len().min(4 * max_chars + 4)].utf8_chunks().flat_map(|chunk| {
        let valid = chunk.valid().chars().map(|c| if c.is_control() { Err(c as u8) } else { Ok(c) });
        valid.chain(chunk.invalid().iter().map(|&byte| Err(byte)))
    });
    for (count, c) in chars.enumerate() {
        match c {
            _ if count == max_chars => return shown + "...",
            Ok(c) => shown.push(c),
            Err(byte) => shown += &format!("\\x{byte:02X}"),
        }
    }
    shown
}
