//! What became of some records, and whether the job may go on with that.

use hbulk_base::{Error, ErrorKind, MaxErrors, Notes, RecordCounts, Remedy, Result, Risk, Setting, Watch, counted};
use hbulk_expr::Path;
use hbulk_sort::SpillCounts;
use hbulk_source::{Sightings, empty_input};
use serde::{Deserialize, Serialize};

use super::bindings::TypesMet;
use crate::plan::Plan;

const MAX_BAD_KEPT: usize = 5;

/// What the map stage returns, also when it fails.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) splits: u64,
    pub(crate) input_bytes: u64,
    pub(crate) read_seconds: f64,
    pub(crate) records: RecordCounts,
    /// How many have cells in each table. It is empty if no record reached a mapper.
    pub(crate) accepted_by_target: Vec<u64>,
    /// The first few bad records.
    pub(crate) bad: Vec<Error>,
    pub(crate) sightings: Sightings,
    /// By output.
    pub(crate) types: Vec<TypesMet>,
    pub(crate) mapper: Option<MapperUsage>,
    pub(crate) spills: SpillCounts,
    pub(crate) notes: Notes,
    /// An onlooker had seen enough before the input ended.
    pub(crate) is_cut_short: bool,
    pub(crate) failure: Option<Error>,
}

impl Tally {
    pub(super) fn keep_bad(&mut self, error: impl FnOnce() -> Error) {
        if self.bad.len() < MAX_BAD_KEPT {
            self.bad.push(error());
        }
    }

    /// `later` comes after these in the input.
    pub(crate) fn add(&mut self, later: &Tally) {
        self.splits += later.splits;
        self.input_bytes += later.input_bytes;
        self.read_seconds += later.read_seconds;
        self.records += later.records;
        add_each(&mut self.accepted_by_target, &later.accepted_by_target);
        for bad in &later.bad {
            self.keep_bad(|| bad.clone());
        }
        self.sightings.merge(&later.sightings);
        self.types.resize_with(self.types.len().max(later.types.len()), TypesMet::default);
        self.types.iter_mut().zip(&later.types).for_each(|(own, later)| own.merge(later));
        if let Some(usage) = &later.mapper {
            self.mapper.get_or_insert_default().add(usage);
        }
        self.spills.files += later.spills.files;
        self.spills.bytes += later.spills.bytes;
        for note in later.notes.all() {
            self.notes.add(note);
        }
        self.is_cut_short |= later.is_cut_short;
        self.failure = self.failure.take().or_else(|| later.failure.clone());
    }

    /// The verdict on the whole `input`, whose tallies have all been added to this one.
    pub(crate) fn judge(&self, plan: &Plan, input: &str, watch: &Watch) -> Result<()> {
        for note in self.notes.all() {
            watch.note(note);
        }
        let RecordCounts { accepted, rejected, .. } = self.records;
        let records = self.records.total();
        let has_all_names = match &self.failure {
            // A misspelt key in JSON shows first as records that are all bad.
            Some(failure) => failure.kind() == ErrorKind::BadRecords && accepted == 0,
            None => !self.is_cut_short || rejected == records,
        };
        if has_all_names {
            self.check_names(plan)?;
        }
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        // Each task has checked its own files.
        for (types, output) in self.types.iter().zip(&plan.outputs) {
            types.check(output.logic()?, &output.spec.spans)?;
        }
        if records == 0 {
            return empty_input(input).unless_allowed(Risk::Empty, &plan.allowed);
        }
        let Some(first) = self.bad.first() else { return Ok(()) };
        if !plan.max_errors.allows(self.records) {
            return Err(too_many_bad(
                first.clone(),
                &format!("{rejected} of {records} records are bad"),
                plan.max_errors,
            ));
        }
        if rejected == records {
            return Err(first.clone().help("every record is bad, so there is nothing to write"));
        }
        Ok(())
    }

    /// Fails if a field that a mapper names is in no record.
    pub(crate) fn check_names(&self, plan: &Plan) -> Result<()> {
        let Some((name, error)) = self.sightings.misspelt() else { return Ok(()) };
        for output in &plan.outputs {
            let logic = output.logic()?;
            let paths = logic.mapping().map(|mapping| mapping.paths()).unwrap_or_default();
            if let Some(path) = paths.iter().flat_map(Path::with_those_in_items).find(|path| path.name == name) {
                return Err(logic.locate(path.id, path.span.clone(), error, &output.spec.spans));
            }
        }
        Err(error.help("the mapper asks for this field"))
    }

    /// For a run that goes on without its bad records.
    pub(crate) fn note_skipped(&self, watch: &Watch) {
        if let Some(first) = self.bad.first() {
            let skipped = counted(self.records.rejected, "bad record");
            watch.note(format!("skipped {skipped}; the first is {}", first.message()));
        }
    }
}

pub(super) fn add_each(sums: &mut Vec<u64>, counts: &[u64]) {
    sums.resize(sums.len().max(counts.len()), 0);
    sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
}

/// `found` says how many there are.
pub(super) fn too_many_bad(bad: Error, found: &str, allowed: MaxErrors) -> Error {
    match allowed {
        MaxErrors::Count(0) => bad.remedy(Remedy::SkipBadRecords),
        _ => bad.advise(&format!("{found}, and {{}} allows {allowed}"), Setting::MaxErrors),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MapperUsage {
    /// The most for any one batch.
    pub seconds: f64,
    pub memory_bytes: u64,
    /// The start of what it logged and printed. It may hold control characters.
    pub log: String,
    pub log_is_cut: bool,
}

impl MapperUsage {
    pub(crate) fn of(usage: hbulk_sandbox::Usage) -> MapperUsage {
        MapperUsage {
            seconds: usage.longest_call.as_secs_f64(),
            memory_bytes: usage.memory_bytes as u64,
            log: usage.log,
            log_is_cut: false,
        }
    }

    pub(crate) fn add(&mut self, usage: &MapperUsage) {
        const MAX_LOG_BYTES: usize = 32 << 10;
        self.seconds = self.seconds.max(usage.seconds);
        self.memory_bytes = self.memory_bytes.max(usage.memory_bytes);
        let room = if self.log_is_cut { 0 } else { MAX_LOG_BYTES.saturating_sub(self.log.len()) };
        self.log += &usage.log[..usage.log.floor_char_boundary(room)];
        self.log_is_cut |= usage.log_is_cut || usage.log.len() > room;
    }
}
