//! The library's one error type. It says where, what, and what to do.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The job file or an option is wrong.
    Job,
    /// The input is missing, damaged or empty.
    Input,
    /// More bad records than the job allows, or a cell that is not of its declared type.
    BadRecords,
    /// Different values for one cell, and no rule that picks one.
    Conflicts,
    /// A mapper passed one of its limits, or gave what no mapper may.
    Mapper,
    /// A file system failed or refused.
    Storage,
    /// An HFile or a manifest is damaged, or of a kind that cannot be handled.
    Format,
    /// HBase failed or refused.
    Cluster,
    /// Another run is working on the same load.
    Busy,
    /// The table does not hold what it should.
    Mismatch,
    /// Some files are in the table and some are not. Every other kind leaves the table's cells unchanged.
    PartlyLoaded,
    Cancelled,
}

/// It displays as where and what, then the offending text, then what to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    quotes: Vec<String>,
    help: Vec<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error(Box::new(Details { kind, message: message.to_string(), quotes: Vec::new(), help: Vec::new() }))
    }

    pub(crate) fn job(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Job, message)
    }

    /// Adds a line that shows the offending text.
    pub(crate) fn quote(mut self, line: impl fmt::Display) -> Error {
        self.0.quotes.push(line.to_string());
        self
    }

    /// Adds a line that says what to do.
    pub(crate) fn help(mut self, line: impl fmt::Display) -> Error {
        self.0.help.push(line.to_string());
        self
    }

    pub(crate) fn help_if(self, line: Option<impl fmt::Display>) -> Error {
        line.into_iter().fold(self, Error::help)
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Error {
        self.0.kind = kind;
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where and what, without the quoted text and the advice.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", Inert(&self.0.message))?;
        self.0.quotes.iter().try_for_each(|line| write!(f, "\n  | {}", Inert(line)))?;
        self.0.help.iter().try_for_each(|line| write!(f, "\n  = {}", Inert(line)))
    }
}

impl std::error::Error for Error {}

impl From<hbulk_hbase::Error> for Error {
    fn from(error: hbulk_hbase::Error) -> Error {
        let text = error.to_string();
        let mut parts = text.split("\n  = ");
        let message = parts.next().unwrap_or_default().replace('\n', " ");
        parts.fold(Error::new(ErrorKind::Cluster, message), Error::help)
    }
}

/// Displays text with its control characters spelt out, so that input cannot drive a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Inert<'a>(pub &'a str);

impl fmt::Display for Inert<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0
            .chars()
            .try_for_each(|c| if c.is_control() { write!(f, "{}", c.escape_debug()) } else { f.write_char(c) })
    }
}

/// The start of `bytes` as text for a message, with bytes that are not UTF-8 as `\xHH`.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const MAX_CHARS: usize = 160;
    let shown = &bytes[..bytes.len().min(MAX_CHARS * 5)];
    let text: String = shown
        .utf8_chunks()
        .map(|chunk| format!("{}{}", chunk.valid(), hbulk_hfile::Printable(chunk.invalid())))
        .collect();
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// Asks whether the nearest of `known` was meant, if one is near enough to be a slip.
pub(crate) fn did_you_mean<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let wrong = wrong.to_lowercase();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&wrong, &name.to_lowercase()), name));
    let (score, name) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= 0.75).then(|| format!("did you mean `{name}`?"))
}

/// The choice of this name, in any letter case.
pub(crate) fn by_name<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|(_, choice)| *choice).ok_or_else(|| format!("expected one of {}", names()))
}

/// `1 file`, `2 files`.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
