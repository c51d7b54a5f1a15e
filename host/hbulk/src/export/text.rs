//! Lines as Hive text, CSV or JSON Lines.

use std::io::{self, Write};

use hbulk_wire::append;

use super::formulas::needs_guard;
use super::value::{base64, time_text};
use super::{Export, ExportFormat, Field, Formulas, Value};

const BUFFER_BYTES: usize = 128 << 10;
const HIVE_SEPARATOR: u8 = 1;
const HIVE_ESCAPED: [u8; 4] = [b'\\', HIVE_SEPARATOR, b'\n', b'\r'];

pub(super) struct TextWriter<'a> {
    format: ExportFormat,
    guards_formulas: bool,
    fields: &'a [Field],
    buffer: Vec<u8>,
    /// Whether the CSV so far has one within a value, which some readers get wrong.
    has_line_end: bool,
}

impl<'a> TextWriter<'a> {
    pub(super) fn new(export: &Export, fields: &'a [Field]) -> TextWriter<'a> {
        let header = || fields.iter().map(|field| &*field.name).collect::<Vec<_>>().join(",") + "\n";
        let buffer = if export.format == ExportFormat::Csv { header().into_bytes() } else { Vec::new() };
        TextWriter {
            format: export.format,
            guards_formulas: export.formulas == Formulas::Guard,
            fields,
            buffer,
            has_line_end: false,
        }
    }

    #[inline]
    pub(super) fn write(&mut self, line: &[Value], out: &mut dyn Write) -> io::Result<()> {
        line.iter().enumerate().for_each(|(index, value)| self.field(index, value));
        self.end_line(out)
    }

    /// With what comes before it in its line.
    #[inline(always)]
    pub(super) fn field(&mut self, index: usize, value: &Value) {
        match (self.format, index) {
            (ExportFormat::Jsonl, _) => {
                let parts = [if index == 0 { "{\"" } else { ",\"" }, &self.fields[index].name, "\":"];
                parts.iter().for_each(|part| append(&mut self.buffer, part.as_bytes()));
            }
            (_, 0) => {}
            (ExportFormat::Csv, _) => self.buffer.push(b','),
            _ => self.buffer.push(HIVE_SEPARATOR),
        }
        match value {
            Value::Text(text) if self.format == ExportFormat::Hive => self.hive_text(text),
            other => self.value(other).expect("a vector takes all that is written"),
        }
    }

    /// Writes the fields from `first` on, and leaves their text in `kept`.
    pub(super) fn fields_kept(&mut self, first: usize, values: &[Value], kept: &mut Vec<u8>) {
        let start = self.buffer.len();
        (first..).zip(values).for_each(|(index, value)| self.field(index, value));
        kept.clear();
        append(kept, &self.buffer[start..]);
    }

    /// Repeats what was kept.
    #[inline(always)]
    pub(super) fn spelt(&mut self, kept: &[u8]) {
        append(&mut self.buffer, kept);
    }

    #[inline(always)]
    pub(super) fn end_line(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.format == ExportFormat::Jsonl {
            self.buffer.push(b'}');
        }
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFER_BYTES {
            out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    pub(super) fn has_line_end(&self) -> bool {
        self.has_line_end
    }

    pub(super) fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.buffer)
    }

    #[inline]
    fn value(&mut self, value: &Value) -> io::Result<()> {
        match *value {
            Value::Null => self.buffer.write_all(match self.format {
                ExportFormat::Csv => b"",
                ExportFormat::Jsonl => b"null",
                _ => br"\N",
            }),
            Value::Text(ref text) => self.text(text),
            Value::Bytes(bytes) => self.text(&base64(bytes)),
            Value::Boolean(flag) => write!(self.buffer, "{flag}"),
            Value::Integer(number) => self.buffer.write_all(itoa::Buffer::new().format(number).as_bytes()),
            Value::Float(number) if number.is_finite() => write!(self.buffer, "{number:?}"),
            Value::Float(number) => self.value(&Value::Double(number.into())),
            Value::Double(number) if number.is_finite() => write!(self.buffer, "{number:?}"),
            Value::Double(number) => self.text(&number.to_string().replace("inf", "Infinity")),
            Value::Decimal(digits, scale) => {
                let sign = if digits < 0 { "-" } else { "" };
                let scale = usize::from(scale);
                let digits = format!("{:0>1$}", digits.unsigned_abs(), scale + 1);
                let (whole, fraction) = digits.split_at(digits.len() - scale);
                write!(self.buffer, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
            }
            Value::Timestamp(time) => self.text(&time_text(time)),
            Value::Date(date) => self.text(&date.to_string()),
            Value::List(ref items) => self.list(items),
        }
    }

    /// As JSON, which is text in the other formats.
    fn list(&mut self, items: &[Value]) -> io::Result<()> {
        let mut json = TextWriter { format: ExportFormat::Jsonl, buffer: vec![b'['], ..*self };
        for (index, item) in items.iter().enumerate() {
            json.buffer.extend((index > 0).then_some(b','));
            json.value(item)?;
        }
        json.buffer.push(b']');
        match self.format {
            ExportFormat::Jsonl => self.buffer.write_all(&json.buffer),
            _ => self.text(&String::from_utf8_lossy(&json.buffer)),
        }
    }

    #[inline]
    fn text(&mut self, text: &str) -> io::Result<()> {
        match self.format {
            ExportFormat::Jsonl => serde_json::to_writer(&mut self.buffer, text)?,
            ExportFormat::Csv => self.csv_text(text),
            _ => self.hive_text(text),
        }
        Ok(())
    }

    #[inline(always)]
    fn hive_text(&mut self, text: &str) {
        // Hadoop drops a byte order mark from the start of a file.
        if text.starts_with('\u{FEFF}') {
            self.buffer.push(b'\\');
        }
        if !has_any(text.as_bytes(), HIVE_ESCAPED) {
            return append(&mut self.buffer, text.as_bytes());
        }
        self.escaped_hive_text(text);
    }

    #[cold]
    fn escaped_hive_text(&mut self, text: &str) {
        for byte in text.bytes() {
            match byte {
                b'\\' | HIVE_SEPARATOR => self.buffer.extend([b'\\', byte]),
                b'\n' => self.buffer.extend(br"\n"),
                b'\r' => self.buffer.extend(br"\r"),
                _ => self.buffer.push(byte),
            }
        }
    }

    /// An empty string is quoted, and NULL is not.
    fn csv_text(&mut self, text: &str) {
        let guard = if self.guards_formulas && needs_guard(text) { "'" } else { "" };
        // Some spreadsheets split at tabs and semicolons too.
        if !text.is_empty() && guard.is_empty() && !has_any(text.as_bytes(), *b",\"\n\r\t;") {
            return append(&mut self.buffer, text.as_bytes());
        }
        self.has_line_end |= has_any(text.as_bytes(), *b"\n\r");
        ["\"", guard, &text.replace('"', "\"\""), "\""]
            .iter()
            .for_each(|part| self.buffer.extend_from_slice(part.as_bytes()));
    }
}

/// It looks at eight bytes at a time, as most text is too short for more.
#[inline(always)]
fn has_any<const N: usize>(text: &[u8], wanted: [u8; N]) -> bool {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let has_zero = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    let hits = |word: &[u8; 8]| {
        wanted.iter().fold(0, |hits, &one| hits | has_zero(u64::from_ne_bytes(*word) ^ (ONES * u64::from(one))))
    };
    match text.last_chunk() {
        Some(last) => text.as_chunks().0.iter().fold(hits(last), |all, word| all | hits(word)) != 0,
        None => text.iter().any(|byte| wanted.contains(byte)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_is_found_in_any_place() {
        for len in 0..30 {
            let plain = "\u{2}é\0".chars().cycle().take(len);
            assert!(!has_any(String::from_iter(plain.clone()).as_bytes(), [1, b'\n']));
            for place in 0..len {
                let text = plain.clone().enumerate().map(|(index, c)| if index == place { '\u{1}' } else { c });
                assert!(has_any(String::from_iter(text).as_bytes(), [1, b'\n']), "{place} of {len}");
            }
        }
    }
}
