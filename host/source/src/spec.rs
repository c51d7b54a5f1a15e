//! How input is to be read: a job's `[input]`.

use std::ops::Range;
use std::str::FromStr;

use encoding_rs::{Encoding, UTF_8};
use hbulk_base::{Error, MaxErrors, Result};
use hbulk_expr::Type;
use hbulk_split::{Dialect, Escapes};
use hbulk_table::Selection;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::compression::Codec;
use crate::dialect::TextDialect;
use crate::format::Format;

/// The fields are the keys of `[input]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct InputSpec {
    pub paths: Vec<String>,
    /// `None` goes by each file's extension.
    pub format: Option<Format>,
    /// It serves for input whose name tells none, such as stdin.
    pub usual_format: Option<Format>,
    /// `None` goes by each file's extension.
    pub compression: Option<Codec>,
    /// It gives `separator`, `quote`, `escape` and `null` their defaults.
    pub dialect: Option<TextDialect>,
    pub fields: Option<Vec<String>>,
    pub min_fields: Option<usize>,
    pub separator: Option<String>,
    pub quote: Quote,
    pub escape: Option<u8>,
    pub encoding: Charset,
    /// `None` also looks for titles above the data.
    pub skip_lines: Option<u32>,
    pub trim: bool,
    pub null: Option<String>,
    pub pattern: Option<String>,
    pub unmatched: Unmatched,
    pub binary_as_string: bool,
    /// Both are for tables and snapshots. By default a record is a row.
    pub record: Option<Record>,
    pub selection: Selection,
    pub max_record_size: usize,
    pub max_errors: MaxErrors,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quote {
    /// The format's own.
    Usual,
    Off,
    Mark(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Charset {
    Text(&'static Encoding),
    /// Any bytes pass, and fields are binary.
    Binary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unmatched {
    Reject,
    Skip,
    Append,
}

/// What a record of a table is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    /// With the newest version of each column.
    #[default]
    Row,
    Cell,
}

impl Default for InputSpec {
    fn default() -> InputSpec {
        InputSpec {
            paths: Vec::new(),
            format: None,
            usual_format: None,
            compression: None,
            dialect: None,
            fields: None,
            min_fields: None,
            separator: None,
            quote: Quote::Usual,
            escape: None,
            encoding: Charset::Text(UTF_8),
            skip_lines: None,
            trim: false,
            null: None,
            pattern: None,
            unmatched: Unmatched::Reject,
            binary_as_string: false,
            record: None,
            selection: Selection::default(),
            max_record_size: 64 << 20,
            max_errors: MaxErrors::Count(0),
        }
    }
}

fn first_set(keys: &[(&'static str, bool)]) -> Option<&'static str> {
    keys.iter().find(|(_, is_set)| *is_set).map(|(name, _)| *name)
}

impl InputSpec {
    /// A shell or a TOML literal string leaves these unescaped, and no file is separated by them as they stand.
    pub fn unescape_separator(text: &str) -> &str {
        match text {
            r"\t" => "\t",
            r"\001" | r"\u0001" | r"\x01" => "\u{1}",
            other => other,
        }
    }

    /// The job's own, or else its dialect's.
    pub(crate) fn field_separator(&self) -> Option<&str> {
        self.separator.as_deref().or(self.dialect.map(TextDialect::separator))
    }

    /// How text in this format is split at `separator`.
    pub(crate) fn grammar(&self, separator: &str, format: Format) -> Dialect {
        // A .tsv file that turns out to hold commas was saved as CSV.
        let has_quotes = format == Format::Csv || (self.separator.is_none() && separator != "\t");
        let plain = || Dialect {
            separator: Vec::new(),
            quote: has_quotes.then_some(b'"'),
            escape: None,
            escapes: Escapes::Usual,
            trim: false,
            null: None,
        };
        let usual = self.dialect.map_or_else(plain, TextDialect::grammar);
        let quote = match self.quote {
            Quote::Usual => usual.quote,
            Quote::Off => None,
            Quote::Mark(mark) => Some(mark),
        };
        Dialect {
            separator: separator.into(),
            quote,
            escape: self.escape.or(usual.escape).filter(|&escape| Some(escape) != quote),
            escapes: usual.escapes,
            trim: self.trim,
            null: self.null.clone().map(Vec::from).or(usual.null),
        }
    }

    /// What the job says, else what the name says, else what the job's other keys imply.
    pub(crate) fn format_of(&self, name: &str) -> Option<Format> {
        let implied = match self.field_separator() {
            Some("\t" | "\u{1}") => Some(Format::Tsv),
            Some(_) => Some(Format::Csv),
            None => self.fields.as_ref().map(|_| Format::Csv),
        };
        // A .log file is lines only for want of anything better.
        let named = Format::of_name(name).filter(|&named| named != Format::Lines || implied.is_none());
        let usual = self.usual_format.filter(|&usual| usual != Format::Lines || implied.is_none());
        let by_pattern = self.pattern.as_ref().map(|_| Format::Lines);
        self.format.or(by_pattern).or(named).or(usual).or(implied)
    }

    /// A key that is set, and that this format would ignore.
    pub fn key_unused_by(&self, format: Format) -> Option<&'static str> {
        let is_delimited = matches!(format, Format::Csv | Format::Tsv);
        let is_lines = format == Format::Lines;
        let is_sequence = format == Format::Sequence;
        let is_text_file = !format.is_typed() && !is_sequence;
        let has_fields = is_delimited || (is_sequence && self.fields.is_some());
        let is_hives = self.dialect == Some(TextDialect::Hive);
        // Each with whether it is set, and whether it applies.
        let keys = [
            ("compression", self.compression.is_some(), is_text_file),
            ("dialect", self.dialect.is_some(), is_delimited || (has_fields && is_hives)),
            ("fields", self.fields.is_some(), has_fields || format.is_typed()),
            ("min_fields", self.min_fields.is_some(), has_fields),
            ("separator", self.separator.is_some(), has_fields),
            ("quote", self.quote != Quote::Usual, is_delimited),
            ("escape", self.escape.is_some(), is_delimited),
            ("encoding", self.encoding != Charset::Text(UTF_8), !format.is_typed()),
            ("skip_lines", self.skip_lines.is_some(), is_text_file),
            ("trim", self.trim, is_delimited || is_lines || is_sequence),
            ("null", self.null.is_some(), is_delimited || is_lines || is_sequence),
            ("binary_as_string", self.binary_as_string, format.is_typed()),
            ("pattern", self.pattern.is_some(), is_lines),
            ("unmatched", self.unmatched != Unmatched::Reject, is_lines),
        ];
        keys.into_iter().find(|&(_, is_set, applies)| is_set && !applies).map(|(name, ..)| name)
    }

    /// A key that is set, and that only files have a use for.
    pub fn key_for_files(&self) -> Option<&'static str> {
        let of_typed_files = [
            ("format", self.format.is_some()),
            ("fields", self.fields.is_some()),
            ("binary_as_string", self.binary_as_string),
        ];
        first_set(&of_typed_files).or(self.key_unused_by(Format::Parquet))
    }

    /// The same for tables and snapshots.
    pub fn key_for_tables(&self) -> Option<&'static str> {
        let selection = &self.selection;
        first_set(&[
            ("record", self.record.is_some()),
            ("start", !selection.start.is_empty()),
            ("stop", selection.stop.is_some()),
            ("prefix", !selection.prefix.is_empty()),
            ("columns", !selection.columns.is_empty()),
            ("limit", selection.max_rows.is_some()),
            ("from", selection.from.is_some()),
            ("to", selection.to.is_some()),
            ("versions", selection.versions.is_some()),
        ])
    }

    /// Where lines are joined, `.` takes in the line ends, or it would drop what was appended.
    pub fn compile_pattern(&self) -> Result<Option<Regex>> {
        let Some(text) = &self.pattern else { return Ok(None) };
        let built = RegexBuilder::new(text)
            .dot_matches_new_line(self.unmatched == Unmatched::Append)
            .unicode(self.encoding != Charset::Binary)
            .build();
        let pattern = built.map_err(|error| {
            let text = error.to_string();
            Error::job(format!("bad pattern: {}", text.rsplit("error: ").next().unwrap_or_default()))
        })?;
        if pattern.capture_names().flatten().next().is_none() {
            return Err(Error::job("the pattern names no field").help("write a field as (?<name>...)"));
        }
        Ok(Some(pattern))
    }

    /// What is left of a text value within `data` after `trim` and `null`.
    #[inline]
    pub(crate) fn tidied(&self, data: &[u8], Range { mut start, mut end }: Range<usize>) -> Option<Range<usize>> {
        if self.trim {
            start = end - data[start..end].trim_ascii_start().len();
            end = start + data[start..end].trim_ascii_end().len();
        }
        self.null.as_ref().is_none_or(|null| *null.as_bytes() != data[start..end]).then_some(start..end)
    }

    pub(crate) fn text_type(&self) -> Type {
        if self.encoding == Charset::Binary { Type::Binary } else { Type::Text }
    }
}

impl FromStr for Charset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Charset> {
        let label = name.to_ascii_lowercase().replace('_', "-");
        // Java and Python know these names, and the Encoding Standard does not.
        let standard = match &*label {
            "binary" => return Ok(Charset::Binary),
            "utf-8-sig" => "utf-8",
            "utf16" => "utf-16",
            "latin-1" => "latin1",
            "cp936" | "ms936" => "gbk",
            "cp932" => "shift-jis",
            "cp949" | "ms949" => "euc-kr",
            "cp950" | "ms950" => "big5",
            other => other,
        };
        Encoding::for_label_no_replacement(standard.as_bytes()).map(Charset::Text).ok_or_else(|| {
            Error::job("unknown encoding")
                .help("some known ones: utf-8, utf-16le, windows-1252, gbk, gb18030, big5, shift_jis, euc-kr, binary")
        })
    }
}

impl TryFrom<String> for Charset {
    type Error = Error;

    fn try_from(name: String) -> Result<Charset> {
        name.parse()
    }
}

impl From<Charset> for String {
    fn from(charset: Charset) -> String {
        match charset {
            Charset::Text(encoding) => encoding.name().into(),
            Charset::Binary => "binary".into(),
        }
    }
}
