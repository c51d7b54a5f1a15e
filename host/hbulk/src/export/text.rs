//! Lines as Hive text, CSV or JSON Lines.

use std::io::{self, Write};

use super::formulas::needs_guard;
use super::value::base64;
use super::{Export, ExportFormat, Field, Formulas, Value};

const BUFFER_BYTES: usize = 128 << 10;
const HIVE_SEPARATOR: u8 = 1;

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
        for (index, value) in line.iter().enumerate() {
            match (self.format, index) {
                (ExportFormat::Jsonl, _) => {
                    let parts = [if index == 0 { "{\"" } else { ",\"" }, &self.fields[index].name, "\":"];
                    parts.iter().for_each(|part| self.buffer.extend_from_slice(part.as_bytes()));
                }
                (_, 0) => {}
                (ExportFormat::Csv, _) => self.buffer.push(b','),
                _ => self.buffer.push(HIVE_SEPARATOR),
            }
            self.value(value)?;
        }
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
            Value::Timestamp(time) => self.text(&time.strftime("%Y-%m-%d %H:%M:%S%.3f").to_string()),
            Value::Date(date) => self.text(&date.to_string()),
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

    #[inline]
    fn hive_text(&mut self, text: &str) {
        // Hadoop drops a byte order mark from the start of a file.
        if text.starts_with('\u{FEFF}') {
            self.buffer.push(b'\\');
        }
        if !has_any(text, [b'\\', HIVE_SEPARATOR, b'\n', b'\r']) {
            return self.buffer.extend_from_slice(text.as_bytes());
        }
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
        if !text.is_empty() && guard.is_empty() && !has_any(text, *b",\"\n\r\t;") {
            return self.buffer.extend_from_slice(text.as_bytes());
        }
        self.has_line_end |= has_any(text, *b"\n\r");
        ["\"", guard, &text.replace('"', "\"\""), "\""]
            .iter()
            .for_each(|part| self.buffer.extend_from_slice(part.as_bytes()));
    }
}

/// It looks at every byte, which lets it use vector instructions.
#[inline]
fn has_any<const N: usize>(text: &str, wanted: [u8; N]) -> bool {
    text.bytes().fold(false, |found, byte| wanted.iter().fold(found, |found, &one| found | (one == byte)))
}
