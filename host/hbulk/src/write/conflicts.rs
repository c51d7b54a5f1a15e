//! The error for different values of one cell.

use crate::error::{counted, excerpt};
use crate::sort::{Conflict, MAX_CONFLICTS_SHOWN, Origin, Settled};
use crate::table::Layout;
use crate::{Error, ErrorKind, Job, Monitor, Result};

/// Adds up what the merges of all ranges found, and fails if that is a conflict.
pub(crate) fn count_settled(
    parts: Vec<Settled>,
    layout: &Layout,
    job: &Job,
    name_of: &dyn Fn(usize) -> String,
    monitor: &Monitor,
) -> Result<()> {
    let conflicts = parts.iter().map(|part| part.conflicts).sum();
    monitor.update(|report| {
        report.conflicts = conflicts;
        report.rows = parts.iter().map(|part| part.rows).sum();
        report.duplicates = parts.iter().map(|part| part.duplicates).sum();
    });
    let shown = parts.into_iter().flat_map(|part| part.shown).collect();
    if conflicts == 0 {
        Ok(())
    } else {
        Err(conflict_error(conflicts, shown, layout, name_of).help(job.advice.conflicts))
    }
}

pub(crate) fn conflict_error(
    count: u64,
    mut shown: Vec<Conflict>,
    layout: &Layout,
    name_of: &dyn Fn(usize) -> String,
) -> Error {
    shown.sort_by(|a, b| a.key.cmp(&b.key));
    let rival = |(origin, value): &(Origin, Option<Vec<u8>>)| {
        let what = value.as_ref().map_or_else(|| "deletes it".into(), |value| format!("has \"{}\"", excerpt(value)));
        format!("  {}:{} {what}", name_of(origin.file()), origin.line())
    };
    let message = format!("conflicting duplicates: records give different values to {}", counted(count, "cell"));
    let mut error = Error::new(ErrorKind::Conflicts, message);
    for Conflict { key, family, qualifier, rivals } in shown.iter().take(MAX_CONFLICTS_SHOWN) {
        let family = &layout.families[*family as usize].name;
        error = error.quote(format!("row {}, column {family}:{}", excerpt(key), excerpt(qualifier)));
        error = rivals.iter().map(rival).fold(error, Error::quote);
    }
    error.help(
        "HBase keeps one value for a row, column and timestamp; to keep all, make the key tell these records apart",
    )
}
