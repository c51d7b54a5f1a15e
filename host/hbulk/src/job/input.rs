//! `[input]`.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use hbulk_expr::Type;
use regex::bytes::{Regex, RegexBuilder};

use super::document::{Node, Place};
use crate::input::Codec;
use crate::storage::split_scheme;
use crate::{Batches, MaxErrors, Result};

const DELIMITED: &[Format] = &[Format::Csv, Format::Tsv];
const FIELDED: &[Format] = &[Format::Csv, Format::Tsv, Format::Lines];
const TEXT: &[Format] = &[Format::Csv, Format::Tsv, Format::Lines, Format::Jsonl];

/// Each with the formats that it applies to, if not to all.
const KEYS: &[(&str, Option<&[Format]>)] = &[
    ("paths", None),
    ("format", None),
    ("fields", Some(&[Format::Csv, Format::Tsv, Format::Parquet, Format::Orc])),
    ("min_fields", Some(DELIMITED)),
    ("separator", Some(DELIMITED)),
    ("quote", Some(DELIMITED)),
    ("escape", Some(DELIMITED)),
    ("encoding", Some(TEXT)),
    ("skip_lines", Some(TEXT)),
    ("trim", Some(FIELDED)),
    ("null", Some(FIELDED)),
    ("pattern", Some(&[Format::Lines])),
    ("unmatched", Some(&[Format::Lines])),
    ("max_record_size", None),
    ("max_errors", None),
];

/// A batch and its run must fit a 32-bit guest several times over.
const LARGEST_RECORD: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Csv,
    Tsv,
    Jsonl,
    Lines,
    Parquet,
    Orc,
}

impl Format {
    const NAMES: [(&str, Format); 6] = [
        ("csv", Format::Csv),
        ("tsv", Format::Tsv),
        ("jsonl", Format::Jsonl),
        ("lines", Format::Lines),
        ("parquet", Format::Parquet),
        ("orc", Format::Orc),
    ];

    pub(crate) fn name(self) -> &'static str {
        Format::NAMES[self as usize].0
    }

    /// By the extension before that of any compression.
    pub(crate) fn of_name(name: &str) -> Option<Format> {
        match &*Codec::of(name).1.rsplit_once('.')?.1.to_ascii_lowercase() {
            "csv" => Some(Format::Csv),
            "tsv" | "tab" => Some(Format::Tsv),
            "jsonl" | "ndjson" | "json" => Some(Format::Jsonl),
            "log" => Some(Format::Lines),
            "parquet" | "parq" => Some(Format::Parquet),
            "orc" => Some(Format::Orc),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Charset {
    Text(&'static Encoding),
    /// Any bytes pass, and fields are binary.
    Binary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unmatched {
    Reject,
    Skip,
    Append,
}

#[derive(Clone, Debug)]
pub(crate) struct InputSpec {
    pub(crate) paths: Vec<String>,
    /// They replace the paths.
    pub(crate) batches: Option<Batches>,
    /// `None` goes by each file's extension.
    pub(crate) format: Option<Format>,
    /// That of the job's own paths. It serves for other input whose name tells none, such as stdin.
    pub(crate) usual_format: Option<Format>,
    pub(crate) fields: Option<Vec<String>>,
    pub(crate) min_fields: Option<usize>,
    pub(crate) separator: Option<String>,
    /// `None` is the format's own, and `Some(None)` turns quoting off.
    pub(crate) quote: Option<Option<u8>>,
    pub(crate) escape: Option<u8>,
    pub(crate) charset: Charset,
    pub(crate) skip_lines: u64,
    pub(crate) trim: bool,
    pub(crate) null: Option<String>,
    pub(crate) pattern: Option<Regex>,
    pub(crate) unmatched: Unmatched,
    pub(crate) max_record_size: usize,
    pub(crate) max_errors: MaxErrors,
    /// The keys that are set and apply to some formats only.
    pub(crate) limited_keys: Vec<(&'static str, &'static [Format], Place)>,
}

impl Default for InputSpec {
    fn default() -> InputSpec {
        InputSpec {
            paths: Vec::new(),
            batches: None,
            format: None,
            usual_format: None,
            fields: None,
            min_fields: None,
            separator: None,
            quote: None,
            escape: None,
            charset: Charset::Text(UTF_8),
            skip_lines: 0,
            trim: false,
            null: None,
            pattern: None,
            unmatched: Unmatched::Reject,
            max_record_size: 64 << 20,
            max_errors: MaxErrors::Count(0),
            limited_keys: Vec::new(),
        }
    }
}

impl InputSpec {
    pub(super) fn read(node: Option<&Node>, base: &str, given: &[String]) -> Result<InputSpec> {
        let mut spec = node.map(|node| InputSpec::read_section(node, base)).transpose()?.unwrap_or_default();
        spec.usual_format = spec.paths.iter().find_map(|path| Format::of_name(path));
        if !given.is_empty() {
            spec.paths = given.to_vec();
        }
        Ok(spec)
    }

    fn read_section(node: &Node, base: &str) -> Result<InputSpec> {
        let section = node.section("[input]", &KEYS.iter().map(|(name, _)| *name).collect::<Vec<_>>())?;
        let paths = |node: &Node| node.items().iter().map(|path| Ok(relative_to(base, path.string()?))).collect();
        let policies = [("reject", Unmatched::Reject), ("skip", Unmatched::Skip), ("append", Unmatched::Append)];
        let defaults = InputSpec::default();
        let unmatched = section.optional("unmatched", |node| node.choice(&policies))?.unwrap_or(defaults.unmatched);
        let charset = section.optional("encoding", charset)?.unwrap_or(defaults.charset);
        let spec = InputSpec {
            paths: section.optional("paths", paths)?.unwrap_or_default(),
            batches: None,
            format: section.optional("format", |node| node.choice(&Format::NAMES))?,
            usual_format: None,
            fields: section.optional("fields", field_names)?,
            min_fields: section
                .optional("min_fields", |node| node.integer(1..=i32::MAX.into()))?
                .map(|count| count as usize),
            separator: section.optional("separator", separator)?,
            quote: section.optional("quote", mark)?,
            escape: section.optional("escape", mark)?.flatten(),
            charset,
            skip_lines: section.optional("skip_lines", |node| node.integer(0..=i32::MAX.into()))?.unwrap_or(0) as u64,
            trim: section.optional("trim", Node::boolean)?.unwrap_or(false),
            null: section.optional("null", Node::string)?.map(String::from),
            pattern: section.optional("pattern", |node| pattern(node, unmatched, charset))?,
            unmatched,
            max_record_size: section
                .optional("max_record_size", |node| node.size(LARGEST_RECORD))?
                .unwrap_or(defaults.max_record_size),
            max_errors: section
                .optional("max_errors", |node| node.expression()?.parse().map_err(|error| node.place.error(error)))?
                .unwrap_or(defaults.max_errors),
            limited_keys: KEYS
                .iter()
                .filter_map(|(name, formats)| Some((*name, (*formats)?, section.get(name)?.place.clone())))
                .collect(),
        };
        if let (Some(node), Some(separator)) = (section.get("separator"), &spec.separator)
            && [spec.quote.flatten(), spec.escape].iter().flatten().any(|mark| separator.as_bytes().contains(mark))
        {
            return Err(node.place.error("the separator holds the quote or the escape character"));
        }
        Ok(spec)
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
        self.format.or(self.pattern.as_ref().map(|_| Format::Lines)).or(named).or(usual).or(implied)
    }

    /// A setting that would be ignored is an error.
    pub(crate) fn check_applies_to(&self, format: Format) -> Result<()> {
        match self.limited_keys.iter().find(|(_, formats, _)| !formats.contains(&format)) {
            Some((name, _, place)) => Err(place
                .error(format!("`{name}` has no meaning in the format {}", format.name()))
                .help("remove it, or set format")),
            None => Ok(()),
        }
    }

    /// Whether the job has this key, which is one that only some formats take.
    pub(crate) fn sets(&self, key: &str) -> bool {
        self.limited_keys.iter().any(|(name, ..)| *name == key)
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
        if self.charset == Charset::Binary { Type::Binary } else { Type::Text }
    }
}

fn charset(node: &Node) -> Result<Charset> {
    let label = node.string()?.to_ascii_lowercase().replace('_', "-");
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
        node.place
            .error("unknown encoding")
            .help("some known ones: utf-8, utf-16le, windows-1252, gbk, gb18030, big5, shift_jis, euc-kr, binary")
    })
}

/// Where lines are joined, `.` takes in the line ends, or it would drop what was appended.
fn pattern(node: &Node, unmatched: Unmatched, charset: Charset) -> Result<Regex> {
    let mut builder = RegexBuilder::new(node.string()?);
    let built =
        builder.dot_matches_new_line(unmatched == Unmatched::Append).unicode(charset != Charset::Binary).build();
    let pattern = built.map_err(|error| {
        let text = error.to_string();
        node.place.error(format!("bad pattern: {}", text.rsplit("error: ").next().unwrap_or_default()))
    })?;
    if pattern.capture_names().flatten().next().is_none() {
        return Err(node.place.error("the pattern names no field").help("write a field as (?<name>...)"));
    }
    Ok(pattern)
}

pub(crate) fn relative_to(base: &str, path: &str) -> String {
    let stands_alone = base.is_empty() || path == "-" || path.starts_with('/') || split_scheme(path).is_some();
    if stands_alone { path.to_owned() } else { format!("{base}/{path}") }
}

fn field_names(node: &Node) -> Result<Vec<String>> {
    if !node.is_list() || node.items().is_empty() {
        return Err(node.place.error("expected a list of names, such as [\"id\", \"price\"]"));
    }
    let mut seen = std::collections::HashSet::new();
    let name = |item: &Node| match item.string()?.trim() {
        "" => Err(item.place.error("a field needs a name")),
        name if !seen.insert(name.to_lowercase()) => Err(item.place.error(format!("two fields are named `{name}`"))),
        name => Ok(name.to_owned()),
    };
    node.items().iter().map(name).collect()
}

fn separator(node: &Node) -> Result<String> {
    match node.string()? {
        // A shell or a TOML literal string leaves these unescaped, and no file is separated by them as they stand.
        r"\t" => Ok("\t".into()),
        r"\001" | r"\u0001" | r"\x01" => Ok("\u{1}".into()),
        text if text.is_empty() || text.contains(['\r', '\n']) => {
            Err(node.place.error("a separator cannot be empty or hold a line end"))
        }
        text => Ok(text.into()),
    }
}

/// One punctuation character, or none for the empty string.
fn mark(node: &Node) -> Result<Option<u8>> {
    match node.string()?.as_bytes() {
        [] => Ok(None),
        [byte] if byte.is_ascii_punctuation() => Ok(Some(*byte)),
        _ => Err(node.place.error("expected one ASCII punctuation character, or \"\" for none")),
    }
}
