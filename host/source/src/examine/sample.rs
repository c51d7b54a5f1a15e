//! The start of the first files, decoded and not yet split.

use hbulk_base::{Result, Watch};
use hbulk_fs::Storage;
use hbulk_split::count_line_ends;

use crate::demand::EveryField;
use crate::format::Format;
use crate::input::Input;
use crate::listing::list;
use crate::spec::InputSpec;
use crate::split::{InputFile, describe, empty_input};
use crate::text::{Cutter, is_blank, open_text};

const MAX_FILES: usize = 32;
/// For all of them.
const MAX_BYTES: usize = 64 << 20;

/// It has at least one file.
pub(super) struct Sample {
    pub(super) files: Vec<Start>,
}

pub(super) struct Start {
    pub(super) path: String,
    pub(super) first_line: u64,
    /// Whole lines.
    pub(super) text: Vec<u8>,
    pub(super) is_whole: bool,
}

impl Sample {
    pub(super) fn of(spec: &InputSpec, storage: &Storage) -> Result<Sample> {
        let splits = list(&InputSpec { format: Some(Format::Lines), ..spec.clone() }, storage)?.into_splits()?;
        let watch = Watch::default();
        let share = MAX_BYTES / splits.len().min(MAX_FILES);
        let input = Input::new(spec, share, &EveryField, &watch)?;
        let mut files = Vec::new();
        for split in &splits {
            let file = InputFile::of(split, storage)?;
            let mut cutter = Cutter::new(&input, split, open_text(&input, &file)?)?;
            let (text, is_whole) = cutter.look(|ahead| {
                Ok((ahead.is_last || !ahead.text.is_empty()).then(|| (ahead.text.to_vec(), ahead.is_last)))
            })?;
            if !is_blank(&text) {
                files.push(Start { path: split.to_string(), first_line: cutter.line(), text, is_whole });
            }
            if files.len() == MAX_FILES {
                break;
            }
        }
        if files.is_empty() { Err(empty_input(&describe(&splits))) } else { Ok(Sample { files }) }
    }

    /// A spreadsheet's last row may sum the others up.
    pub(super) fn notes_on_totals(&self) -> impl Iterator<Item = String> {
        const WORDS: [&str; 5] = ["total", "totals", "grand total", "sum", "subtotal"];
        self.files.iter().filter(|file| file.is_whole).filter_map(|file| {
            let text = file.text.trim_ascii_end();
            let start = memchr::memrchr2(b'\n', b'\r', text)? + 1;
            let last = String::from_utf8_lossy(&text[start..]).to_lowercase();
            let first = last.split([',', ';', '\t', '|', '"', ':']).map(str::trim).find(|cell| !cell.is_empty())?;
            let line = file.first_line + count_line_ends(&text[..start]);
            let advice = "it is loaded as a record, unless where in [map] leaves it out";
            WORDS.contains(&first).then(|| format!("{}:{line} looks like a row of totals; {advice}", file.path))
        })
    }

    /// That of the first file.
    pub(super) fn name(&self) -> &str {
        self.files[0].path.rsplit('/').next().unwrap_or_default()
    }
}
