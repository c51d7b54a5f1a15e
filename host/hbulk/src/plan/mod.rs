//! The first stage: fixes all that the others must agree on.

mod output;
mod put_target;
mod target;

use hbulk_base::{MaxErrors, Result, Risk, Watch, counted, now_ms};
use hbulk_fs::{Location, Site};
use hbulk_hbase::TableName;
use hbulk_source::{InputSpec, Listing, Source, Split};
use hbulk_table::{Layout, check_timestamp, table_dir};
pub(crate) use output::Output;
pub(crate) use put_target::find_for_puts;
use serde::{Deserialize, Serialize};
pub(crate) use target::Target;

use crate::document::Spans;
use crate::job::{Destination, Job};
use crate::options::{Mode, PlanOptions};

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) input: InputSpec,
    /// Empty where a scheduler brings its own.
    pub(crate) splits: Vec<Split>,
    /// Of cells for which the job computes none.
    pub(crate) timestamp: i64,
    /// Whether that is this import's own reading of the clock.
    pub(crate) own_timestamp: bool,
    pub(crate) max_errors: MaxErrors,
    pub(crate) allowed: Vec<Risk>,
    pub(crate) mode: Mode,
    /// There is at least one of each.
    pub(crate) outputs: Vec<Output>,
    pub(crate) targets: Vec<Target>,
    /// Where the values of `input` were written, for errors.
    pub(crate) spans: Spans,
}

/// The splits of a job's source. A key of `[input]` that would be ignored for one of them is an error.
pub(crate) fn list_splits(
    source: &Source,
    input: &InputSpec,
    spans: &Spans,
    allowed: &[Risk],
    watch: &Watch,
) -> Result<Vec<Split>> {
    let misplaced = match source {
        Source::Tables(_) => input.key_for_files().map(|key| (key, "a table or a snapshot")),
        Source::Files(_) => input.key_for_tables().map(|key| (key, "files")),
        Source::Stream(_) => input.key_for_tables().map(|key| (key, "record batches")),
    };
    if let Some((key, what)) = misplaced {
        return Err(spans
            .error(&format!("input.{key}"), format!("`{key}` has no meaning for {what}"))
            .help("remove it"));
    }
    let Listing { splits, notes, unmatched } = source.list(input)?;
    for note in notes {
        watch.note(note);
    }
    for error in unmatched {
        let note = error.message().to_owned();
        error.unless_allowed(Risk::Empty, allowed)?;
        watch.note(note);
    }
    for format in splits.iter().filter_map(Split::format) {
        if let Some(key) = input.key_unused_by(format) {
            let message = format!("`{key}` has no meaning in the format {}", format.name());
            return Err(spans.error(&format!("input.{key}"), message).help("remove it, or set format"));
        }
    }
    Ok(splits)
}

impl Plan {
    /// Each destination comes with its table, if that exists. `site` is the cluster's configuration, if there is one.
    pub(crate) fn new(
        job: &Job,
        destinations: Vec<(Destination, Option<&Layout>)>,
        splits: Vec<Split>,
        site: Option<&Site>,
        options: &PlanOptions,
        watch: &Watch,
    ) -> Result<Plan> {
        let timestamp = options.timestamp.unwrap_or_else(now_ms);
        check_timestamp(timestamp, &options.allowed)?;
        let mut targets = Vec::new();
        let mut outputs = Vec::new();
        for (number, (destination, existing)) in destinations.into_iter().enumerate() {
            targets.push(Target::new(&destination, existing, site, options.mode, watch)?);
            let ranked = destination.outputs.into_iter().zip(0..);
            outputs.extend(ranked.map(|((spec, logic), rank)| Output::new(spec, logic, number, rank)));
        }
        Ok(Plan {
            input: job.input.clone(),
            splits,
            timestamp,
            own_timestamp: options.timestamp.is_none(),
            max_errors: options.max_errors.unwrap_or(job.input.max_errors),
            allowed: options.allowed.clone(),
            mode: options.mode,
            outputs,
            targets,
            spans: job.spans.clone(),
        })
    }

    pub(crate) fn input_bytes(&self) -> u64 {
        self.splits.iter().map(Split::bytes).sum()
    }

    pub(crate) fn tables(&self) -> Result<Vec<TableName>> {
        self.targets.iter().map(|target| target.layout.table_name()).collect()
    }

    /// Where the files of a target go, within the directory of the whole job.
    pub(crate) fn dir_of(&self, target: &Target, dir: &Location) -> Location {
        table_dir(dir, &target.layout.name, self.targets.len())
    }

    /// Tells of new tables that get fewer regions than the job asks for.
    pub(crate) fn note_missing_regions(&self, watch: &Watch) {
        for Target { layout, region_count, .. } in &self.targets {
            let regions = layout.splits.len() + 1;
            if let Some(wanted) = region_count.filter(|&wanted| regions < wanted as usize) {
                let regions = counted(regions, "region");
                watch.note(format!("the input has keys for only {regions}, not {wanted}, of {}", layout.name));
            }
        }
    }
}
