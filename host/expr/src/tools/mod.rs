//! Constant arguments that are checked and taken apart on the host, once.

mod date_pattern;
mod printf;
mod regex;
mod zone;

use std::collections::HashMap;

use hbulk_plan::{Charset, JsonStep, Tool, UrlPart};
pub(crate) use printf::{FormatItem, format_items};
pub use zone::zone_named;
pub(crate) use zone::zone_rules;

use crate::error::{Error, Result};
use crate::syntax::unit_named;

/// What each constant became. One that is only checked has no tool.
pub(crate) type Tools = HashMap<(ToolKind, String), Option<Tool>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ToolKind {
    Regex,
    /// A regular expression to split at.
    Separator,
    /// A date pattern to write with.
    Format,
    /// A date pattern to read with.
    Pattern,
    Zone,
    JsonPath,
    Unit,
    Charset,
    UrlPart,
    Printf,
}

const CHARSETS: [(&str, Charset); 11] = [
    ("UTF-8", Charset::Utf8),
    ("US-ASCII", Charset::Ascii),
    ("ISO-8859-1", Charset::Latin1),
    ("UTF-16", Charset::Utf16),
    ("UTF-16BE", Charset::Utf16Be),
    ("UTF-16LE", Charset::Utf16Le),
    ("UTF-32", Charset::Utf32),
    ("UTF8", Charset::Utf8),
    ("ASCII", Charset::Ascii),
    ("LATIN1", Charset::Latin1),
    ("UTF16", Charset::Utf16),
];

const URL_PARTS: [(&str, UrlPart); 8] = [
    ("PROTOCOL", UrlPart::Protocol),
    ("AUTHORITY", UrlPart::Authority),
    ("USERINFO", UrlPart::UserInfo),
    ("HOST", UrlPart::Host),
    ("FILE", UrlPart::File),
    ("PATH", UrlPart::Path),
    ("QUERY", UrlPart::Query),
    ("REF", UrlPart::Ref),
];

impl ToolKind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            ToolKind::Regex | ToolKind::Separator => "a regular expression",
            ToolKind::Format | ToolKind::Pattern => "a date pattern",
            ToolKind::Zone => "a time zone",
            ToolKind::JsonPath => "a JSON path",
            ToolKind::Unit => "a unit",
            ToolKind::Charset => "a character set",
            ToolKind::UrlPart => "a part of a URL",
            ToolKind::Printf => "a format",
        }
    }

    pub(crate) fn prepare(self, text: &str) -> Result<Option<Tool>> {
        Ok(Some(match self {
            ToolKind::Separator if text == "|" || text == "." => {
                let error = Error::new(format!("as a regular expression, {text} matches at every character"));
                return Err(error.help(format!("write '[{text}]' for the sign itself")));
            }
            ToolKind::Regex | ToolKind::Separator => regex::prepare(text)?,
            ToolKind::Format | ToolKind::Pattern => {
                Tool::Pattern(date_pattern::parse(text, self == ToolKind::Pattern)?)
            }
            ToolKind::Zone => Tool::Zone(zone_rules(&zone_named(text)?)),
            ToolKind::JsonPath => Tool::JsonPath(json_path(text).ok_or_else(|| {
                Error::new("this is no JSON path")
                    .help("one looks like $.items[0].name or $['a key'], with at most one [*]")
            })?),
            ToolKind::Unit => Tool::Unit(unit_named(text).ok_or_else(|| {
                Error::new("expected year, quarter, month, week, day, hour, minute, second, millisecond or microsecond")
            })?),
            ToolKind::Charset => Tool::Charset(one_of(text, &CHARSETS, 7)?),
            ToolKind::UrlPart => Tool::UrlPart(one_of(text, &URL_PARTS, URL_PARTS.len())?),
            ToolKind::Printf => return format_items(text).map(|_| None),
        }))
    }
}

/// The error shows the first `shown` choices. The rest are other spellings.
fn one_of<T: Copy>(text: &str, choices: &[(&str, T)], shown: usize) -> Result<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|found| found.1).ok_or_else(|| {
        let names: Vec<&str> = choices[..shown].iter().map(|(name, _)| *name).collect();
        Error::new(format!("expected one of {}", names.join(", ")))
    })
}

fn json_path(text: &str) -> Option<Vec<JsonStep>> {
    let (mut rest, mut steps) = (text.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() {
        let step;
        (step, rest) = if let Some(rest) = rest.strip_prefix('.') {
            let (key, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
            (Some(key).filter(|key| !matches!(*key, "" | "*")).map(|key| JsonStep::Key(key.into()))?, rest)
        } else if let Some(rest) = rest.strip_prefix("['") {
            rest.split_once("']").map(|(key, rest)| (JsonStep::Key(key.into()), rest))?
        } else {
            match rest.strip_prefix('[')?.split_once(']')? {
                ("*", rest) if !steps.contains(&JsonStep::All) => (JsonStep::All, rest),
                (index, rest) => (JsonStep::Index(index.parse().ok()?), rest),
            }
        };
        steps.push(step);
    }
    Some(steps)
}
