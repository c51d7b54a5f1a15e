//! The one error type. It says where, what, and what to do, each as a value.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::remedy::{Remedy, Setting, Term};
use crate::risk::Risk;
use crate::terms::{RustTerms, Terms};
use crate::text::Inert;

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
    /// hbulk itself, or a callback, panicked.
    Internal,
}

/// Where the fault is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Place {
    /// Of input or of a job file. In columnar input it is the row's number.
    Line {
        file: String,
        line: u64,
    },
    Setting(Setting),
    /// Of a job that a program has constructed, such as `input.separator`.
    Key(String),
}

/// It displays as where and what, then the offending text, then what to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    place: Option<Place>,
    what: String,
    /// The place and `what` together.
    message: String,
    quotes: Vec<String>,
    remedies: Vec<Remedy>,
    #[serde(skip)]
    is_passing: bool,
}

impl Error {
    pub fn new(kind: ErrorKind, what: impl fmt::Display) -> Error {
        let what = what.to_string();
        let message = what.clone();
        Error(Box::new(Details {
            kind,
            place: None,
            what,
            message,
            quotes: Vec::new(),
            remedies: Vec::new(),
            is_passing: false,
        }))
    }

    pub fn job(what: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Job, what)
    }

    pub fn at(mut self, place: Place) -> Error {
        self.0.place = Some(place);
        self.0.message = self.headline(&RustTerms);
        self
    }

    pub fn at_line(self, file: impl fmt::Display, line: u64) -> Error {
        self.at(Place::Line { file: file.to_string(), line })
    }

    /// Adds a line that shows the offending text.
    pub fn quote(mut self, line: impl fmt::Display) -> Error {
        self.0.quotes.push(line.to_string());
        self
    }

    pub fn remedy(mut self, remedy: Remedy) -> Error {
        self.0.remedies.push(remedy);
        self
    }

    /// Adds advice that holds in every front.
    pub fn help(self, line: impl fmt::Display) -> Error {
        self.remedy(Remedy::Advice(line.to_string()))
    }

    pub fn help_if(self, line: Option<impl fmt::Display>) -> Error {
        line.into_iter().fold(self, Error::help)
    }

    /// Adds advice in which the last `{}` stands for `term`.
    pub fn advise(self, sentence: &str, term: impl Into<Term>) -> Error {
        self.remedy(Remedy::using(sentence, term.into()))
    }

    /// Adds why cleaning up after this error failed, if it did.
    pub fn after_cleanup(self, cleanup: Result<()>) -> Error {
        self.help_if(cleanup.err().map(|left| left.0.message))
    }

    pub fn with_kind(mut self, kind: ErrorKind) -> Error {
        self.0.kind = kind;
        self
    }

    /// Marks a fault of a file system that writing the file again may outlast.
    #[doc(hidden)]
    pub fn passing(mut self) -> Error {
        self.0.is_passing = true;
        self
    }

    #[doc(hidden)]
    pub fn is_passing(&self) -> bool {
        self.0.is_passing
    }

    /// Fails with this error, unless `risk` is among the `allowed` ones.
    pub fn unless_allowed(self, risk: Risk, allowed: &[Risk]) -> Result<()> {
        if allowed.contains(&risk) { Ok(()) } else { Err(self.remedy(Remedy::Allow(risk))) }
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// Where and what, without the quoted text and the advice.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn remedies(&self) -> &[Remedy] {
        &self.0.remedies
    }

    /// The whole text, as a front shows it. Remedies that its users cannot apply are left out.
    pub fn worded(&self, terms: &dyn Terms) -> String {
        let mut lines = vec![Inert(&self.headline(terms)).to_string()];
        for quote in &self.0.quotes {
            lines.push(format!("  | {}", Inert(quote)));
        }
        for advice in self.0.remedies.iter().filter_map(|remedy| terms.remedy(remedy)) {
            lines.push(format!("  = {}", Inert(&advice)));
        }
        lines.join("\n")
    }

    fn headline(&self, terms: &dyn Terms) -> String {
        let what = &self.0.what;
        match &self.0.place {
            None => what.clone(),
            Some(Place::Line { file, line }) => format!("{file}:{line}: {what}"),
            Some(Place::Key(key)) => format!("{key}: {what}"),
            Some(Place::Setting(setting)) => {
                let name = terms.setting(*setting, None).unwrap_or_else(|| setting.name().into());
                format!("{name}: {what}")
            }
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.worded(&RustTerms))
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
