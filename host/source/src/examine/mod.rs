//! Works out how some input is to be read, and which field could be its key.
//!
//! It acts on evidence. Where two readings are left, it fails with the setting that decides.

mod header;
mod layout;
mod rows;
mod sample;
mod separator;
mod survey;
mod writer;

use std::sync::Arc;

use encoding_rs::UTF_8;
use hbulk_base::{Error, Result, Watch};
use hbulk_fs::Storage;
use sample::Sample;
use serde::{Deserialize, Serialize};
use survey::Survey;

use crate::compression::Codec;
use crate::content::Content;
use crate::demand::EveryField;
use crate::format::Format;
use crate::input::Input;
use crate::listing::list;
use crate::source::Source;
use crate::spec::{Charset, InputSpec};
use crate::split::{InputFile, Split};
use crate::text::open_text;

/// What the caller knows of some input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Known {
    /// It has the paths. Any other key that is set is taken as it is.
    pub input: InputSpec,
    /// Whether the first line names the fields.
    pub header: Option<bool>,
    /// Whether a backslash escapes the next character.
    pub escapes: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Examined {
    /// It reads the input.
    pub spec: InputSpec,
    /// Whether delimited text starts with the names of its fields.
    pub has_header: bool,
    pub files: usize,
    /// Of files that are left out, and of lines that may be no records.
    pub notes: Vec<String>,
    /// How many were looked at, and whether they are the whole input.
    pub records: u64,
    pub is_complete: bool,
    /// One that is short, filled and different in each of them.
    pub key_field: Option<String>,
    /// Whether every record gives a cell without its key.
    pub always_has_two_values: bool,
}

pub fn examine(known: &Known, storage: &Arc<Storage>) -> Result<Examined> {
    let any_format = InputSpec { format: Some(Format::Csv), ..known.input.clone() };
    let mut listing = list(&any_format, storage)?;
    let mut notes = std::mem::take(&mut listing.notes);
    let splits = listing.into_splits()?;
    let first = InputFile::of(&splits[0], storage)?;
    if first.is_pipe() {
        return Err(
            Error::job(format!("{} can be read only once", splits[0])).help("save a sample to a file, and name that")
        );
    }

    let mut spec = known.input.clone();
    spec.format = spec.format.map_or_else(|| named_format(&splits), |given| Ok(Some(given)))?;
    look_inside(&mut spec, &first, known.input.format.is_some())?;
    let mut has_header = false;
    if matches!(spec.format, None | Some(Format::Csv | Format::Tsv)) {
        let sample = Sample::of(&spec, storage)?;
        has_header = layout::work_out(&mut spec, known, &sample)?;
        notes.extend(sample.notes_on_totals());
    }
    if let Some(format) = spec.format
        && let Some(key) = spec.key_unused_by(format)
    {
        return Err(Error::job(format!("`{key}` has no meaning in the format {}", format.name())));
    }

    let survey = Survey::of(&Source::Files(storage.clone()), &spec)?;
    let has_no_nulls =
        matches!(spec.format, Some(Format::Csv | Format::Tsv)) && spec.null.is_none() && spec.dialect.is_none();
    Ok(Examined {
        has_header,
        files: splits.len(),
        notes,
        records: survey.records,
        is_complete: survey.is_complete,
        key_field: survey.key_field().map(String::from),
        always_has_two_values: survey.always_has_two_values && (survey.is_complete || has_no_nulls),
        spec,
    })
}

/// One job reads all its files in one way.
fn named_format(splits: &[Split]) -> Result<Option<Format>> {
    let mut named = splits.iter().filter_map(|split| Some((split, Format::of_name(&split.file()?.entry.name)?)));
    let Some((first, format)) = named.next() else { return Ok(None) };
    match named.find(|(_, other)| *other != format && !(other.is_typed() && format.is_typed())) {
        Some((other, _)) => Err(Error::job(format!("{first} and {other} are in different formats"))
            .help(format!("name one kind with a glob in quotes, such as 'DIR/**/*.{}'", format.extension()))),
        None => Ok(Some(format)),
    }
}

/// Sets what the file's first bytes tell: its compression, a wide encoding, and a format other than delimited text.
fn look_inside(spec: &mut InputSpec, file: &InputFile, is_format_given: bool) -> Result<()> {
    let watch = Watch::default();
    let mut stored = file.stored.clone();
    let (content, is_json) = loop {
        let file = InputFile { split: file.split, stored: &stored, location: file.location.clone() };
        let input = Input::new(spec, 1, &EveryField, &watch)?;
        let opened = open_text(&input, &file)?;
        let start = opened.head.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&opened.head).trim_ascii_start();
        let is_json = start.strip_prefix(b"{").is_some_and(|rest| matches!(rest.trim_ascii_start(), [b'"' | b'}', ..]));
        let found = (opened.content, is_json, opened.codec);
        drop(opened);
        match found {
            (Content::Compressed(codec), _, Codec::None) if spec.compression.is_none() => {
                spec.compression = Some(codec);
                stored.codec = codec;
            }
            (content, is_json, _) => break (content, is_json),
        }
    };
    match content {
        Content::Records(format) if !is_format_given => spec.format = Some(format),
        Content::Utf16(name) if spec.encoding == Charset::Text(UTF_8) => spec.encoding = name.parse()?,
        Content::Text if spec.format == Some(Format::Lines) && !is_format_given && spec.field_separator().is_some() => {
            spec.format = None;
        }
        Content::Text if is_json && spec.field_separator().is_none() => _ = spec.format.get_or_insert(Format::Jsonl),
        _ => {}
    }
    Ok(())
}
