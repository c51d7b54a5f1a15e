//! The sink that writes nothing, and finds all that writing files would.

use hbulk_base::{Result, Stage, Watch, try_map};
use hbulk_hfile::Cell;
use hbulk_sort::{KeyRange, Sorted};
use hbulk_table::{BuiltFile, LoneSurvey};

use super::Written;
use super::cells::{ranges_of, sink_of};
use crate::plan::Target;
use crate::resources::Resources;

pub(crate) fn survey(sorted: &Sorted, target: &Target, resources: &Resources, watch: &Watch) -> Result<Written> {
    let ranges = ranges_of(sorted, target, resources.workers, resources);
    let parts = watch.stage(Stage::Check, 0, || {
        try_map(resources.workers, &ranges, |&range, _| survey_range(sorted, target, range, watch))
    })?;
    Ok(parts.into_iter().collect())
}

fn survey_range(sorted: &Sorted, target: &Target, range: KeyRange, watch: &Watch) -> Result<Written> {
    let families = &target.layout.families;
    let mut surveys = vec![LoneSurvey::default(); families.len()];
    let note = |cell: &Cell| {
        surveys[families.partition_point(|family| family.name.as_bytes() < cell.family)].add(cell);
        watch.check_cancelled()
    };
    let settled = sorted.read(range, target.duplicates, &mut sink_of(&target.layout, note))?;
    let mut files = Vec::new();
    for (family, lone) in families.iter().zip(surveys) {
        let last_row = lone.last_row().to_vec();
        files.extend(BuiltFile::new(family.name.clone(), String::new(), 0, last_row, lone.survey));
    }
    Ok(Written { settled, files })
}
