//! What to do about an error. Nothing here knows how a front spells a setting or a command.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::risk::Risk;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Remedy {
    /// It holds in every front.
    Advice(String),
    /// A sentence around a setting or a command.
    Use { before: String, term: Term, after: String },
    /// Let the run skip bad records, and keep them.
    SkipBadRecords,
    /// Give the job a rule that picks one of several values for a cell.
    PickDuplicate,
    /// Go on in spite of a check.
    Allow(Risk),
}

impl Remedy {
    pub fn using(sentence: &str, term: Term) -> Remedy {
        let (before, after) = sentence.rsplit_once("{}").unwrap_or((sentence, ""));
        Remedy::Use { before: before.into(), term, after: after.into() }
    }
}

/// Something that each front offers in its own way, or not at all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    /// With the value to give it, if that matters.
    Setting(Setting, Option<String>),
    /// With its arguments.
    Command(Command, Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Setting {
    Allow,
    Bytes,
    Columns,
    Dialect,
    Encoding,
    Escapes,
    Format,
    Formulas,
    Header,
    MaxErrors,
    Memory,
    Mode,
    Out,
    Overwrite,
    Quote,
    Rejects,
    Rename,
    Separator,
    /// Overrides of a job's keys.
    Settings,
    Shape,
    SkipLines,
    SpillDir,
    Staging,
    Table,
    Timestamp,
    Types,
    Variables,
    Zookeeper,
}

impl Setting {
    pub const ALL: [Setting; 28] = [
        Setting::Allow,
        Setting::Bytes,
        Setting::Columns,
        Setting::Dialect,
        Setting::Encoding,
        Setting::Escapes,
        Setting::Format,
        Setting::Formulas,
        Setting::Header,
        Setting::MaxErrors,
        Setting::Memory,
        Setting::Mode,
        Setting::Out,
        Setting::Overwrite,
        Setting::Quote,
        Setting::Rejects,
        Setting::Rename,
        Setting::Separator,
        Setting::Settings,
        Setting::Shape,
        Setting::SkipLines,
        Setting::SpillDir,
        Setting::Staging,
        Setting::Table,
        Setting::Timestamp,
        Setting::Types,
        Setting::Variables,
        Setting::Zookeeper,
    ];

    /// That of its field in the library.
    pub fn name(self) -> &'static str {
        match self {
            Setting::Allow => "allow",
            Setting::Bytes => "bytes",
            Setting::Columns => "columns",
            Setting::Dialect => "dialect",
            Setting::Encoding => "encoding",
            Setting::Escapes => "escapes",
            Setting::Format => "format",
            Setting::Formulas => "formulas",
            Setting::Header => "header",
            Setting::MaxErrors => "max_errors",
            Setting::Memory => "memory",
            Setting::Mode => "mode",
            Setting::Out => "out",
            Setting::Overwrite => "overwrite",
            Setting::Quote => "quote",
            Setting::Rejects => "rejects",
            Setting::Rename => "rename",
            Setting::Separator => "separator",
            Setting::Settings => "settings",
            Setting::Shape => "shape",
            Setting::SkipLines => "skip_lines",
            Setting::SpillDir => "spill_dir",
            Setting::Staging => "staging",
            Setting::Table => "table",
            Setting::Timestamp => "timestamp",
            Setting::Types => "types",
            Setting::Variables => "variables",
            Setting::Zookeeper => "zookeeper",
        }
    }

    pub fn to(self, value: impl fmt::Display) -> Term {
        Term::Setting(self, Some(value.to_string()))
    }
}

impl From<Setting> for Term {
    fn from(setting: Setting) -> Term {
        Term::Setting(setting, None)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    BuildMapper,
    Copy,
    Load,
    Scan,
    Status,
    Verify,
}

impl Command {
    pub fn with(self, arguments: &[&str]) -> Term {
        Term::Command(self, arguments.iter().map(|argument| argument.to_string()).collect())
    }
}

impl From<Command> for Term {
    fn from(command: Command) -> Term {
        command.with(&[])
    }
}
