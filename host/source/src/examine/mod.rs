//! Works out how some input is to be read, and which field could be its key.

mod survey;

use hbulk_base::Error;
use std::io::Read;
use std::sync::Arc;

use hbulk_base::{Result, Watch};
use hbulk_fs::Storage;
use serde::{Deserialize, Serialize};
use survey::Survey;

use crate::delimited::{Sniffed, sniff};
use crate::demand::EveryField;
use crate::format::Format;
use crate::input::Input;
use crate::listing::list;
use crate::source::Source;
use crate::spec::{InputSpec, Quote};
use crate::split::{InputFile, StoredFile};

const HIVE_SEPARATOR: &str = "\u{1}";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Examined {
    /// It reads the input.
    pub spec: InputSpec,
    pub files: usize,
    /// How many were looked at, and whether they are the whole input.
    pub records: u64,
    pub is_complete: bool,
    /// One that is short, filled and different in each of them.
    pub key_field: Option<String>,
    pub always_has_two_values: bool,
}

/// `known` has the paths, and the format and the encoding if the caller knows them.
pub fn examine(known: &InputSpec, storage: &Arc<Storage>) -> Result<Examined> {
    let mut spec = known.clone();
    let any_format = InputSpec { format: known.format.or(Some(Format::Csv)), ..known.clone() };
    let splits = list(&any_format, storage)?.into_splits()?;
    let first = splits.iter().find(|split| split.bytes() > 0).unwrap_or(&splits[0]);
    guess_layout(&mut spec, &InputFile::of(first, storage)?)?;

    if let Some(format) = spec.format
        && let Some(key) = spec.key_unused_by(format)
    {
        return Err(Error::job(format!("`{key}` has no meaning in the format {}", format.name())));
    }

    let source = Source::Files(storage.clone());
    let survey = Survey::of(&source, &spec)?;
    if survey.has_null_marks && matches!(spec.format, Some(Format::Csv | Format::Tsv)) {
        spec.null = Some("\\N".into());
    }
    Ok(Examined {
        spec,
        files: splits.len(),
        records: survey.records,
        is_complete: survey.is_complete,
        key_field: survey.key_field().map(String::from),
        always_has_two_values: survey.always_has_two_values,
    })
}

fn guess_layout(spec: &mut InputSpec, file: &InputFile) -> Result<()> {
    let known = match spec.format.or_else(|| Format::of_name(file.location.name())) {
        None => by_first_bytes(file)?,
        known => known,
    };
    let sniffed = match known {
        None | Some(Format::Csv | Format::Tsv) => sniff_as(known.unwrap_or(Format::Csv), spec, file)?,
        Some(_) => None,
    };
    let Some(Sniffed { separator, first_line, rows }) = sniffed else {
        spec.format = known.or(Some(Format::Lines));
        return Ok(());
    };
    spec.format = Some(match &*separator {
        "\t" => known.unwrap_or(Format::Tsv),
        HIVE_SEPARATOR => Format::Tsv,
        _ => Format::Csv,
    });
    spec.skip_lines = u32::try_from(first_line - 1).ok().filter(|&titles| titles > 0);
    if separator == HIVE_SEPARATOR || !starts_with_header(&rows) {
        spec.fields = Some((1..=rows[0].len()).map(|number| format!("c{number}")).collect());
    }
    spec.separator = Some(separator);
    Ok(())
}

/// Hive's separator goes first, as no other text has it.
fn sniff_as(format: Format, spec: &InputSpec, file: &InputFile) -> Result<Option<Sniffed>> {
    let stored = StoredFile { format, ..file.stored.clone() };
    let file = InputFile { split: file.split, stored: &stored, location: file.location.clone() };
    let hive = InputSpec { separator: Some(HIVE_SEPARATOR.into()), quote: Quote::Off, ..spec.clone() };
    for spec in [&hive, spec] {
        if let Some(found) = sniff(&Input::new(spec, 1 << 16, &EveryField, &Watch::default())?, &file)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn by_first_bytes(file: &InputFile) -> Result<Option<Format>> {
    let stored = file.location.open()?;
    let plain = match file.stored.codec {
        Some(codec) => file.location.attempt("read", codec.decompress(stored))?,
        None => Box::new(stored),
    };
    let mut start = Vec::new();
    file.location.attempt("read", plain.take(16).read_to_end(&mut start))?;
    Ok(match start.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&start) {
        [b'P', b'A', b'R', b'1', ..] => Some(Format::Parquet),
        [b'O', b'R', b'C', next, ..] if !next.is_ascii_graphic() && *next != b' ' => Some(Format::Orc),
        [b'{', ..] => Some(Format::Jsonl),
        _ => None,
    })
}

/// Names differ from each other and from their column's values, and are mostly words.
fn starts_with_header(rows: &[Vec<String>]) -> bool {
    let names: Vec<_> = rows[0].iter().enumerate().filter(|(_, name)| !name.is_empty()).collect();
    let is_word = |name: &str| {
        let digits = name.chars().filter(char::is_ascii_digit).count();
        name.chars().any(char::is_alphabetic)
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && digits <= 4
            && !name.contains('@')
    };
    let is_repeated =
        |column: usize, name: &String| rows[1..].iter().any(|row| row != &rows[0] && row.get(column) == Some(name));
    names.iter().all(|&(column, name)| is_word(name) && !is_repeated(column, name))
}
