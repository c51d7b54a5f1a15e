//! The first records of a file, as one grammar splits them.

use hbulk_base::{Error, excerpt};
use hbulk_split::{Dialect, RawField, Scanner, Value, count_line_ends};

use super::sample::Start;

const MAX_ROWS: usize = 1000;
const MAX_COLUMNS: usize = 100_000;
const MAX_VALUES: usize = 1 << 18;

pub(super) struct Row<'a> {
    file: &'a Start,
    pub(super) text: &'a [u8],
    pub(super) line: u64,
    /// With no spaces around them, and empty for NULL. There are none if the record does not parse.
    pub(super) values: Vec<String>,
    /// Whether a space stands between each separator and a value with no quotes, if there is such a value.
    pub(super) is_spaced: Option<bool>,
}

impl Row<'_> {
    pub(super) fn filled(&self) -> usize {
        self.values.iter().filter(|value| !value.is_empty()).count()
    }

    /// For a reading that the caller must decide.
    pub(super) fn doubt(&self, message: &str) -> Error {
        Error::job(message).at_line(&self.file.path, self.line).quote(excerpt(self.text))
    }
}

/// Empty ones are left out.
pub(super) fn first_rows<'a>(file: &'a Start, grammar: &Dialect) -> Vec<Row<'a>> {
    let text = &file.text;
    let mut scanner = Scanner::new(text, grammar, MAX_COLUMNS);
    let mut rows = Vec::new();
    let mut line = file.first_line;
    let mut start = 0;
    let mut values_seen = 0;
    while start < text.len() && rows.len() < MAX_ROWS && values_seen < MAX_VALUES {
        let record = scanner.record(start);
        if record.is_open && !file.is_whole {
            break;
        }
        if !scanner.is_blank(&record) {
            let value = |&field| {
                let mut unescaped = Vec::new();
                let bytes = match grammar.value(text, field, &mut unescaped) {
                    Value::Verbatim(range) => &text[range],
                    Value::Unescaped(_) | Value::Null => &unescaped,
                };
                String::from_utf8_lossy(bytes.trim_ascii()).into_owned()
            };
            let values: Vec<_> = scanner.fields.iter().filter(|_| record.fault.is_none()).map(value).collect();
            values_seen += values.len();
            let is_padded = |field: &RawField| match text[field.start as usize..field.end as usize] {
                [first, ..] if !field.quoted => Some(first == b' '),
                _ => None,
            };
            let is_spaced = scanner.fields.iter().skip(1).filter_map(is_padded).reduce(|all, one| all && one);
            rows.push(Row { file, text: &text[start..record.end], line, values, is_spaced });
        }
        line += count_line_ends(&text[start..record.next]);
        start = record.next;
    }
    rows
}
