//! The first stage: fixes all that the others must agree on.

mod output;
mod put_target;

use hbulk_base::{Error, MaxErrors, Result, Risk, Watch, counted, now_ms};
use hbulk_fs::Site;
use hbulk_sort::{Keys, Sorter, auto_splits, even_splits};
use hbulk_source::{InputSpec, Listing, Source, Split};
use hbulk_table::{Layout, check_timestamp};
pub(crate) use output::Output;
pub(crate) use put_target::find_for_puts;
use serde::{Deserialize, Serialize};

use crate::document::Spans;
use crate::job::Job;
use crate::options::PlanOptions;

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
    pub(crate) outputs: Vec<Output>,
    /// Where the job's values were written, for errors.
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
    /// An `existing` table rules over the job's `[table]`. `site` is the cluster's configuration, if there is one.
    pub(crate) fn new(
        job: &Job,
        splits: Vec<Split>,
        existing: Option<&Layout>,
        site: Option<&Site>,
        options: &PlanOptions,
        watch: &Watch,
    ) -> Result<Plan> {
        let timestamp = options.timestamp.unwrap_or_else(now_ms);
        check_timestamp(timestamp, &options.allowed)?;
        Ok(Plan {
            input: job.input.clone(),
            splits,
            timestamp,
            own_timestamp: options.timestamp.is_none(),
            max_errors: options.max_errors.unwrap_or(job.input.max_errors),
            allowed: options.allowed.clone(),
            outputs: vec![Output::new(job, existing, site, options.mode, watch)?],
            spans: job.spans.clone(),
        })
    }

    /// A job has one table, so that is what the schedulers fill.
    pub(crate) fn output(&self) -> Result<&Output> {
        match &self.outputs[..] {
            [only] => Ok(only),
            outputs => Err(Error::job(format!("the plan has {} outputs, and an import fills one", outputs.len()))),
        }
    }

    pub(crate) fn input_bytes(&self) -> u64 {
        self.splits.iter().map(Split::bytes).sum()
    }

    /// A number of regions can be had from few records only if each is sampled.
    pub(crate) fn with_its_sample(&self, sorter: Sorter) -> Sorter {
        let counts_regions = |output: &Output| output.wants_regions && output.region_count.is_some();
        if self.outputs.iter().any(counts_regions) { sorter.sampling_every_row() } else { sorter }
    }

    /// Gives new tables their regions, where the job leaves that to the keys.
    pub(crate) fn choose_regions(&mut self, keys: &Keys) {
        for output in &mut self.outputs {
            if std::mem::take(&mut output.wants_regions) {
                output.layout.splits = match output.region_count {
                    Some(count) => even_splits(keys, count as usize),
                    None => auto_splits(keys),
                };
            }
        }
    }

    /// For an existing table whose boundaries were looked up only after planning.
    pub(crate) fn divide_at(&mut self, splits: &[Vec<u8>]) {
        for output in &mut self.outputs {
            output.layout.splits = splits.into();
        }
    }

    /// Tells of new tables that get fewer regions than the job asks for.
    pub(crate) fn note_missing_regions(&self, watch: &Watch) {
        for output in &self.outputs {
            let regions = output.layout.splits.len() + 1;
            if let Some(wanted) = output.region_count.filter(|&wanted| regions < wanted as usize) {
                watch.note(format!("the input has keys for only {}, not {wanted}", counted(regions, "region")));
            }
        }
    }
}
