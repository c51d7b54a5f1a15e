//! What a new table takes over from the tables that a job reads.

use std::borrow::Cow;

use hbulk_base::Result;
use hbulk_table::Family;

use crate::connections::Connections;
use crate::job::Job;
use crate::scan::input_families;

/// A new table whose job declares no family gets the settings of those that its input has.
pub(crate) fn with_input_families<'a>(
    job: &'a Job,
    table_exists: bool,
    connections: &Connections,
) -> Result<Cow<'a, Job>> {
    if table_exists || !job.table.families.is_empty() || job.batches.is_some() {
        return Ok(Cow::Borrowed(job));
    }
    let mut families = input_families(connections, &job.input)?;
    if families.is_empty() {
        return Ok(Cow::Borrowed(job));
    }
    let logic = job.check()?;
    let named: Vec<_> = logic.named_families().into_iter().map(|(name, _)| name).collect();
    if logic.mapping().is_some_and(|mapping| !mapping.computes_families()) {
        families.retain(|family| named.contains(&family.name));
    }
    let others: Vec<_> = named.iter().filter(|name| families.iter().all(|family| family.name != **name)).collect();
    families.extend(others.into_iter().map(|name| Family::with_defaults(name)));
    let mut job = job.clone();
    job.table.families = families;
    Ok(Cow::Owned(job))
}
