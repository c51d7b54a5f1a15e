//! The splitter's plain twin: one byte at a time, with no chunks and no shortcuts. The fuzz target uses it too.
//!
//! It expects three fields, and knows no other quote than `"` and no escape.

use hbulk_split::Dialect;

/// A record's line, and its values or else its bytes.
pub type Record = (u64, Result<Vec<Option<Vec<u8>>>, Vec<u8>>);

pub struct Twin<'a> {
    rest: &'a [u8],
    dialect: &'a Dialect,
}

struct TwinField {
    raw: Vec<u8>,
    quoted: bool,
}

impl Twin<'_> {
    fn eat(&mut self, bytes: &[u8]) -> bool {
        self.rest.strip_prefix(bytes).map(|rest| self.rest = rest).is_some()
    }

    fn at_line_end(&self) -> bool {
        matches!(self.rest.first(), None | Some(b'\r' | b'\n'))
    }

    fn at_field_end(&self) -> bool {
        self.at_line_end() || self.rest.starts_with(&self.dialect.separator)
    }

    fn skip_padding(&mut self) {
        while self.dialect.trim && !self.at_field_end() && (self.eat(b" ") || self.eat(b"\t")) {}
    }

    fn field(&mut self) -> Option<TwinField> {
        self.skip_padding();
        let quoted = self.dialect.quote.is_some() && self.eat(b"\"");
        let mut raw = Vec::new();
        loop {
            if quoted && self.eat(b"\"\"") {
                raw.push(b'"');
            } else if quoted && self.eat(b"\"") {
                self.skip_padding();
                return self.at_field_end().then_some(TwinField { raw, quoted });
            } else if !quoted && self.at_field_end() {
                while self.dialect.trim && raw.pop_if(|byte| b" \t".contains(byte)).is_some() {}
                return Some(TwinField { raw, quoted });
            } else {
                raw.push(*self.rest.split_off_first()?);
            }
        }
    }

    fn record(&mut self) -> Option<Vec<TwinField>> {
        let mut fields = vec![self.field()?];
        while self.eat(&self.dialect.separator) {
            fields.push(self.field()?);
        }
        Some(fields)
    }

    pub fn records(text: &[u8], dialect: &Dialect) -> Vec<Record> {
        let mut twin = Twin { rest: text, dialect };
        let mut found = Vec::new();
        while !twin.rest.is_empty() {
            let start = twin.rest;
            let before = String::from_utf8_lossy(&text[..text.len() - start.len()]).replace("\r\n", "\n");
            let line = 1 + before.matches(['\r', '\n']).count() as u64;
            let fields = twin.record();
            if fields.is_none() {
                twin.rest = &start[start.iter().take_while(|byte| !b"\r\n".contains(byte)).count()..];
            }
            let bytes = &start[..start.len() - twin.rest.len()];
            let _ = twin.eat(b"\r\n") || twin.eat(b"\n") || twin.eat(b"\r");
            let is_blank = |fields: &[TwinField]| {
                let quotes = fields.iter().any(|field| field.quoted);
                fields.iter().all(|field| field.raw.iter().all(|byte| b" \t".contains(byte)))
                    && !(quotes && fields.len() == 1)
            };
            match fields {
                Some(fields) if is_blank(&fields) => {}
                Some(fields) if fields.len() == 3 && str::from_utf8(bytes).is_ok() => {
                    let value = |field: TwinField| {
                        Some(field.raw).filter(|raw| field.quoted || Some(raw) != dialect.null.as_ref())
                    };
                    found.push((line, Ok(fields.into_iter().map(value).collect())));
                }
                _ => found.push((line, Err(bytes.to_vec()))),
            }
        }
        found
    }
}
