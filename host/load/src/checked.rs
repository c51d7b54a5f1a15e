//! Reads an HFile in full, since HBase would load damaged or unsorted cells without a word.

use hbulk_base::{Command, Error, ErrorKind, Result};
use hbulk_fs::{Entry, Location};
use hbulk_hfile::{CellKind, Description, Printable, is_mob_pointer};
use hbulk_store::FileCells;
use hbulk_table::{BuiltFile, LoneSurvey, check_family_name};

/// A file that has been read in full, and has cells.
#[derive(Clone)]
pub(crate) struct Checked {
    pub(crate) location: Location,
    pub(crate) entry: Entry,
    pub(crate) description: Description,
    pub(crate) file: BuiltFile,
    pub(crate) deletes_family: bool,
}

/// `None` if it has no cell.
pub(crate) fn check_file(dir: &Location, location: &Location) -> Result<Option<Checked>> {
    let wrong = |why: &str| Error::new(ErrorKind::Format, format!("{location}: {why}"));
    let within = location.path()[dir.path().len()..].trim_start_matches('/');
    let (family, _) = within
        .split_once('/')
        .filter(|(_, name)| !name.contains('/'))
        .ok_or_else(|| wrong("expected files at DIR/<family>/<file>"))?;
    check_family_name(family).map_err(wrong)?;
    let entry = location.status()?.unwrap_or_default();
    let mut cells = FileCells::open(location)?;
    let mut lone = LoneSurvey::default();
    let mut has_negative_timestamp = false;
    let mut has_mob_pointer = false;
    let mut deletes_family = false;
    cells.verify(|cell| {
        lone.add(cell);
        has_negative_timestamp |= cell.timestamp < 0;
        deletes_family |= cell.kind == CellKind::DeleteFamily;
        has_mob_pointer |= is_mob_pointer(cell.tags);
    })?;
    let description = cells.description();
    let Some(last) = &description.last_key else { return Ok(None) };
    if last.family != family.as_bytes() {
        return Err(wrong(&format!("its cells are of family {}, not of its directory's", Printable(&last.family))));
    }
    if has_negative_timestamp {
        return Err(wrong("it has a negative timestamp, which would make scans of the table throw"));
    }
    if has_mob_pointer {
        return Err(wrong("it is of a MOB family, and holds pointers to other files in place of its values")
            .advise("take a snapshot of its table, and run {}", Command::Copy.with(&["snapshot:NAME", "TABLE"])));
    }
    let file = BuiltFile::new(family.into(), String::new(), description.bytes, last.row.clone(), lone.survey);
    Ok(file.map(|file| Checked { location: location.clone(), entry, description, file, deletes_family }))
}
