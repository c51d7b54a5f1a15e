//! How input is to be read: a job's `[input]`.

use std::ops::Range;
use std::str::FromStr;

use encoding_rs::{Encoding, UTF_8};
use hbulk_base::{Error, MaxErrors, Result};
use hbulk_expr::Type;
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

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

impl Default for InputSpec {
    fn default() -> InputSpec {
        InputSpec {
            paths: Vec::new(),
            format: None,
            usual_format: None,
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
            max_record_size: 64 << 20,
            max_errors: MaxErrors::Count(0),
        }
    }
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

    /// What the job says, else what the name says, else what the job's other keys imply.
    pub(crate) fn format_of(&self, name: &str) -> Option<Format> {
        let implied = match self.separator.as_deref() {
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
        let is_columnar = matches!(format, Format::Parquet | Format::Orc);
        let is_lines = format == Format::Lines;
        // Each with whether it is set, and whether it applies.
        let keys = [
            ("fields", self.fields.is_some(), is_delimited || is_columnar),
            ("min_fields", self.min_fields.is_some(), is_delimited),
            ("separator", self.separator.is_some(), is_delimited),
            ("quote", self.quote != Quote::Usual, is_delimited),
            ("escape", self.escape.is_some(), is_delimited),
            ("encoding", self.encoding != Charset::Text(UTF_8), !is_columnar),
            ("skip_lines", self.skip_lines.is_some(), !is_columnar),
            ("trim", self.trim, is_delimited || is_lines),
            ("null", self.null.is_some(), is_delimited || is_lines),
            ("pattern", self.pattern.is_some(), is_lines),
            ("unmatched", self.unmatched != Unmatched::Reject, is_lines),
        ];
        keys.into_iter().find(|&(_, is_set, applies)| is_set && !applies).map(|(name, ..)| name)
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
