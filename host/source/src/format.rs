//! The formats of input files, and the extensions that tell them.

use hbulk_base::by_name;
use serde::{Deserialize, Serialize};

use crate::compression::Codec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    Csv,
    Tsv,
    Jsonl,
    Lines,
    Parquet,
    Orc,
    Avro,
    /// Hadoop's SequenceFile, with values of text.
    Sequence,
}

/// A format's first extension is the one that hbulk writes.
const EXTENSIONS: [(&str, Format); 12] = [
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
    ("tab", Format::Tsv),
    ("jsonl", Format::Jsonl),
    ("ndjson", Format::Jsonl),
    ("json", Format::Jsonl),
    ("log", Format::Lines),
    ("parquet", Format::Parquet),
    ("parq", Format::Parquet),
    ("orc", Format::Orc),
    ("avro", Format::Avro),
    ("seq", Format::Sequence),
];

impl Format {
    pub const NAMES: [(&str, Format); 8] = [
        ("csv", Format::Csv),
        ("tsv", Format::Tsv),
        ("jsonl", Format::Jsonl),
        ("lines", Format::Lines),
        ("parquet", Format::Parquet),
        ("orc", Format::Orc),
        ("avro", Format::Avro),
        ("sequence", Format::Sequence),
    ];

    pub fn name(self) -> &'static str {
        Format::NAMES[self as usize].0
    }

    /// By the extension before that of any compression.
    pub fn of_name(name: &str) -> Option<Format> {
        let (_, plain) = Codec::of(name);
        let (_, extension) = plain.rsplit_once('.')?;
        by_name(extension, &EXTENSIONS).ok()
    }

    /// Without its dot.
    pub fn extension(self) -> &'static str {
        EXTENSIONS.iter().find(|(_, format)| *format == self).map_or(self.name(), |(extension, _)| extension)
    }

    /// Whether its files have a schema, with names and types.
    pub(crate) fn is_typed(self) -> bool {
        matches!(self, Format::Parquet | Format::Orc | Format::Avro)
    }

    /// That in which its bad records are kept.
    pub fn of_rejects(self) -> Format {
        if self.is_typed() { Format::Parquet } else { self }
    }
}
