//! The strict grammar of delimited text: RFC 4180, with any separator, and a quote that opens only a field.
//!
//! [`Scanner::record`] is the grammar. The quicker ways take only records on which they agree with it.

use std::ops::ControlFlow::{Break, Continue};

use memchr::{memchr2, memrchr2};

use crate::dialect::{Dialect, RawField, is_space};
use crate::lines::after_line_end;
use crate::marks::Marks;
use crate::regular::regular_len;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    UnclosedQuote,
    TextAfterQuote,
}

#[derive(Clone, Copy, Debug)]
pub struct Scanned {
    /// Where the line end is, and where the next record starts.
    pub end: usize,
    pub next: usize,
    /// How many fields there are. With a fault, how many come before it.
    pub count: usize,
    /// A field past the most that are kept holds something.
    pub has_excess: bool,
    pub spans_lines: bool,
    /// More text could still continue it.
    pub is_open: bool,
    /// A record with a fault is its first line alone, so that a stray quote costs no other line.
    pub fault: Option<Fault>,
}

pub struct Scanner<'a> {
    text: &'a [u8],
    dialect: &'a Dialect,
    marks: Marks<'a>,
    /// The last record's fields, up to `max_fields` of them.
    pub fields: Vec<RawField>,
    max_fields: usize,
    /// A quote that was open at every line end before here led to a fault. Any other that is open at one of them
    /// would go the same way, and following each there would take quadratic time.
    doomed_until: usize,
}

impl<'a> Scanner<'a> {
    /// `text` holds whole lines.
    pub fn new(text: &'a [u8], dialect: &'a Dialect, max_fields: usize) -> Scanner<'a> {
        let or_unused = |mark: Option<u8>| mark.unwrap_or(b'\n');
        let needles = [
            dialect.separator[0],
            b'\n',
            dialect.other_line_end(),
            or_unused(dialect.quote),
            or_unused(dialect.escape),
        ];
        Scanner { text, dialect, marks: Marks::new(text, needles), fields: Vec::new(), max_fields, doomed_until: 0 }
    }

    /// How many bytes are whole records, if more text may follow. Lines with no quote or escape are passed over.
    pub fn whole_len(&mut self) -> usize {
        let other_end = self.dialect.other_line_end();
        let after_last_end = |text: &[u8]| memrchr2(b'\n', other_end, text).map_or(0, |end| end + 1);
        let len = after_last_end(self.text);
        let Some(first) = self.dialect.quote.or(self.dialect.escape) else { return len };
        let second = self.dialect.escape.unwrap_or(first);
        let mut start = regular_len(&self.text[..len], self.dialect);
        while let Some(distance) = memchr2(first, second, &self.text[start..len]) {
            start += after_last_end(&self.text[start..start + distance]);
            let record = self.record(start);
            if record.is_open || record.next > len {
                return start;
            }
            start = record.next;
        }
        len
    }

    /// The same as [`Scanner::record`] for most records: those of one line and `fields.len()` fields, with no escape, no
    /// doubled quote and no fault. Gives where the line end is, and where the next record starts.
    #[inline(always)]
    pub fn usual_record(&mut self, start: usize, fields: &mut [RawField]) -> Option<(usize, usize)> {
        let (text, dialect) = (self.text, self.dialect);
        let &[separator] = &dialect.separator[..] else { return None };
        let mut unfilled = fields.iter_mut();
        let mut field_start = start;
        // Of the field, once they are met.
        let (mut is_quoted, mut closing) = (false, usize::MAX);
        self.marks.seek(start);
        let end = self.marks.walk(
            #[inline(always)]
            |at| {
                let byte = text[at];
                let ends_line = byte == b'\n' || byte == b'\r';
                if byte != separator && !ends_line {
                    match (Some(byte) == dialect.quote && Some(byte) != dialect.escape, is_quoted) {
                        (true, false) if at == field_start => is_quoted = true,
                        (true, true) if closing == usize::MAX => closing = at,
                        _ => return Break(None),
                    }
                    return Continue(());
                }
                let mut field =
                    RawField { start: field_start as u32, end: at as u32, quoted: is_quoted, escaped: false };
                if is_quoted {
                    if closing != at - 1 {
                        return if closing == usize::MAX && !ends_line { Continue(()) } else { Break(None) };
                    }
                    (field.start, field.end) = (field.start + 1, closing as u32);
                    (is_quoted, closing) = (false, usize::MAX);
                }
                let Some(place) = unfilled.next() else { return Break(None) };
                *place = field;
                field_start = at + 1;
                if ends_line { Break(Some(at)) } else { Continue(()) }
            },
        )??;
        (unfilled.len() == 0).then(|| (end, after_line_end(text, end)))
    }

    #[inline]
    pub fn record(&mut self, start: usize) -> Scanned {
        let (text, separator) = (self.text, &self.dialect.separator[..]);
        let mut record = Scanned {
            end: text.len(),
            next: text.len(),
            count: 0,
            has_excess: false,
            spans_lines: false,
            is_open: false,
            fault: None,
        };
        let unquoted_from = |start: usize| RawField { start: start as u32, end: 0, quoted: false, escaped: false };
        let mut field = unquoted_from(start);
        // Past the escaped line ends of the first line.
        let mut first_line_from = start;
        self.fields.clear();
        self.marks.seek(start);
        while let Some(at) = self.marks.next() {
            let byte = text[at];
            if byte == separator[0] && (separator.len() == 1 || text[at..].starts_with(separator)) {
                self.end_field(field, at, &mut record);
                field = unquoted_from(at + separator.len());
                if separator.len() > 1 {
                    self.marks.seek(at + separator.len());
                }
            } else if byte == b'\n' || byte == b'\r' {
                (record.end, record.next) = (at, after_line_end(text, at));
                break;
            } else if Some(byte) == self.dialect.unquoted_escape() {
                field.escaped = true;
                if let Some(next_line) = self.skip_escaped(at, &mut record)
                    && self.line_end_from(first_line_from) > at
                {
                    first_line_from = next_line;
                }
            } else if Some(byte) == self.dialect.quote && self.is_padding(field.start as usize, at) {
                match self.quoted_field(at, &mut record) {
                    Ok(quoted) => field = quoted,
                    Err(fault) => return self.faulty(record, fault, start, first_line_from),
                }
            }
        }
        // The text can end here only because a quote further on has made this record faulty.
        if record.is_open && self.line_end_from(first_line_from) < text.len() {
            return self.faulty(record, Fault::UnclosedQuote, start, first_line_from);
        }
        self.end_field(field, record.end, &mut record);
        record
    }

    #[cold]
    fn faulty(&self, record: Scanned, fault: Fault, start: usize, first_line_from: usize) -> Scanned {
        let end = self.line_end_from(first_line_from);
        let next = after_line_end(self.text, end);
        Scanned { end, next, spans_lines: first_line_from > start, fault: Some(fault), ..record }
    }

    #[inline(always)]
    fn end_field(&mut self, field: RawField, end: usize, record: &mut Scanned) {
        let field = RawField { end: if field.quoted { field.end } else { end as u32 }, ..field };
        if record.count < self.max_fields {
            self.fields.push(field);
        } else {
            record.has_excess = record.has_excess || !self.is_empty(&field);
        }
        record.count += 1;
    }

    fn is_padding(&self, start: usize, end: usize) -> bool {
        start == end || (self.dialect.trim && self.text[start..end].iter().rev().all(|&byte| is_space(byte)))
    }

    fn line_end_from(&self, start: usize) -> usize {
        memchr2(b'\n', self.dialect.other_line_end(), &self.text[start..]).map_or(self.text.len(), |len| start + len)
    }

    /// If it is a line end that is escaped, gives where the next line starts.
    fn skip_escaped(&mut self, escape: usize, record: &mut Scanned) -> Option<usize> {
        let escaped = escape + 1;
        if !self.text.get(escaped).is_some_and(|&byte| byte == b'\n' || byte == self.dialect.other_line_end()) {
            self.marks.seek(self.text.len().min(escaped + 1));
            return None;
        }
        let next_line = after_line_end(self.text, escaped);
        record.spans_lines = true;
        record.is_open = next_line == self.text.len();
        self.marks.seek(next_line);
        Some(next_line)
    }

    /// Leaves the marks at the separator or line end that follows the closing quote.
    fn quoted_field(&mut self, opening: usize, record: &mut Scanned) -> Result<RawField, Fault> {
        let (text, quote) = (self.text, self.text[opening]);
        let mut escaped = false;
        while let Some(at) = self.marks.next() {
            match text[at] {
                b'\n' | b'\r' if at < self.doomed_until => return Err(Fault::UnclosedQuote),
                b'\n' | b'\r' => record.spans_lines = true,
                byte if byte == quote && text.get(at + 1) == Some(&quote) => {
                    escaped = true;
                    self.marks.next();
                }
                byte if byte == quote && self.ends_field(at + 1) => {
                    return Ok(RawField { start: opening as u32 + 1, end: at as u32, quoted: true, escaped });
                }
                byte if byte == quote => {
                    self.doomed_until = self.doomed_until.max(at);
                    return Err(if record.spans_lines { Fault::UnclosedQuote } else { Fault::TextAfterQuote });
                }
                byte if Some(byte) == self.dialect.escape => {
                    escaped = true;
                    if !matches!(text.get(at + 1), Some(b'\n' | b'\r')) {
                        self.marks.seek(text.len().min(at + 2));
                    }
                }
                _ => {}
            }
        }
        (self.doomed_until, record.is_open) = (text.len(), true);
        Err(Fault::UnclosedQuote)
    }

    fn ends_field(&self, mut at: usize) -> bool {
        loop {
            match self.text.get(at) {
                None | Some(b'\n') => return true,
                Some(b'\r') => return self.dialect.other_line_end() == b'\r' || self.text.get(at + 1) == Some(&b'\n'),
                Some(_) if self.text[at..].starts_with(&self.dialect.separator) => return true,
                Some(&byte) if self.dialect.trim && is_space(byte) => at += 1,
                Some(_) => return false,
            }
        }
    }

    /// Whether the record just scanned is an empty row, however a spreadsheet writes one.
    #[inline]
    pub fn is_blank(&self, record: &Scanned) -> bool {
        record.fault.is_none()
            && self.fields.iter().all(|field| self.is_empty(field))
            && !record.has_excess
            && (record.count > 1 || self.fields.iter().all(|field| !field.quoted))
    }

    #[inline]
    fn is_empty(&self, field: &RawField) -> bool {
        self.text[field.start as usize..field.end as usize].iter().all(|&byte| is_space(byte))
    }
}
