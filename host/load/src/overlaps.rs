//! Files of one family whose rows overlap, as those of a region's store do.
//!
//! Of equal keys, a reader of the store sees the one with the highest sequence id. Loaded files get new ids, and those of
//! one call the same. So files that disagree about a cell are merged into one first.

use hbulk_base::{Error, ErrorKind, KeyText, Result, Watch, excerpt};
use hbulk_hbase::Rows;
use hbulk_hfile::WriterOptions;
use hbulk_store::FileCells;
use hbulk_store::{Merged, Piece};
use hbulk_table::{BuiltFile, Depths, LastKey, LoneSurvey, Step};

use crate::checked::Checked;

/// Each file overlaps an earlier one of its group, and none of another group.
pub(crate) fn groups(mut files: Vec<Checked>) -> Vec<Vec<Checked>> {
    files.sort_by_cached_key(|found| (found.file.family.clone(), found.file.first_cell.row.clone()));
    let mut groups: Vec<Vec<Checked>> = Vec::new();
    let mut last_row = Vec::new();
    for found in files {
        let BuiltFile { family, first_cell, .. } = &found.file;
        match groups.last_mut().filter(|group| group[0].file.family == *family && first_cell.row <= last_row) {
            Some(group) => {
                last_row = last_row.max(found.file.last_row.clone());
                group.push(found);
            }
            None => {
                last_row.clone_from(&found.file.last_row);
                groups.push(vec![found]);
            }
        }
    }
    groups
}

/// The files to load for a group, each with those that it is made from.
pub(crate) fn resolve(group: &[Checked], watch: &Watch) -> Result<Vec<(BuiltFile, Vec<Checked>)>> {
    let mut apart: Vec<_> = group.iter().map(|found| (found.file.clone(), vec![found.clone()])).collect();
    if group.len() == 1 {
        return Ok(apart);
    }
    let (lone, has_rivals) = survey(group, watch)?;
    let bytes = group.iter().map(|found| found.file.bytes).sum();
    let whole = BuiltFile::new(group[0].file.family.clone(), String::new(), bytes, lone.last_row().into(), lone.survey);
    let whole = whole.ok_or_else(|| group[0].location.failed("read", "it has changed since it was checked"))?;
    if has_rivals {
        return Ok(vec![(whole, group.to_vec())]);
    }
    // A column's versions may lie in several files, so the first file stands for all.
    apart.iter_mut().for_each(|(file, _)| file.depths = Depths::default());
    apart[0].0.depths = whole.depths;
    Ok(apart)
}

/// Also tells whether two files disagree about a cell. It fails if nothing says which of them is right.
fn survey(group: &[Checked], watch: &Watch) -> Result<(LoneSurvey, bool)> {
    let mut merged = merged(group)?;
    let mut lone = LoneSurvey::default();
    let mut has_rivals = false;
    // The value, the tags and the file of the first cell with the current key.
    let mut value = Vec::new();
    let mut tags = Vec::new();
    let mut winner = (0, false);
    while let Some((cell, from)) = merged.next_cell()? {
        watch.check_cancelled()?;
        if lone.add(&cell) != Step::SameKey {
            cell.value.clone_into(&mut value);
            cell.tags.clone_into(&mut tags);
            winner = (from.position, from.has_sequence_id);
        } else if from.position != winner.0 && (cell.value, cell.tags) != (&value, &tags) {
            if !from.has_sequence_id || !winner.1 {
                let [row, qualifier] = [cell.row, cell.qualifier].map(KeyText);
                let family = &group[0].file.family;
                let message = format!("two files give different values to row {row}, column {family}:{qualifier}");
                return Err(Error::new(ErrorKind::Conflicts, message)
                    .quote(format!("{} has \"{}\"", group[winner.0].location, excerpt(&value)))
                    .quote(format!("{} has \"{}\"", group[from.position].location, excerpt(cell.value)))
                    .help("the timestamps are equal, and no sequence id tells which is the later")
                    .help("load them from two directories, the one that should win last"));
            }
            has_rivals = true;
        }
    }
    Ok((lone, has_rivals))
}

/// Writes one file, with the first of all cells that have one key.
pub(crate) fn merge(group: &[Checked], target: &Piece) -> Result<BuiltFile> {
    let tags = group.iter().any(|found| found.description.has_tags);
    let options = WriterOptions { tags, ..FileCells::open(&group[0].location)?.writer_options() };
    let mut file = target.create(&group[0].file.family, options)?;
    let mut merged = merged(group)?;
    let mut last = LastKey::default();
    while let Some((cell, _)) = merged.next_cell()? {
        target.check()?;
        if last.move_to(&cell) != Step::SameKey {
            file.append(&cell)?;
        }
    }
    target.close(file)
}

fn merged(group: &[Checked]) -> Result<Merged> {
    let files: Vec<_> = group.iter().map(|found| found.location.clone()).collect();
    Merged::of_files(&files, &Rows::ALL, &|_| true)
}
