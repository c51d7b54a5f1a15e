//! What a run did, put together from the counts that its stages return.

use hbulk_base::{Log, RecordCounts, StageTime};
use hbulk_load::LoadCounts;
use hbulk_table::{Manifest, RegionBytes, region_bytes};
use serde::Serialize;

use crate::diff::Comparison;
use crate::job::Job;
use crate::map::{MapperUsage, Tally};
use crate::plan::{Output, Plan};
use crate::scan::TableScan;
use crate::write::{Verification, Written, is_crowded};

/// What a run did. It is also filled, as far as it got, when the run fails.
///
/// Always: `records` = `accepted` + `rejected` + `filtered`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Its file, as it was named.
    pub job: Option<String>,
    /// The paths that were to be read, or the name of the batches.
    pub input: Vec<String>,
    /// It had no record, which was allowed, and the table is as it was.
    pub empty_input: bool,
    pub table: String,
    /// Of cells for which the job computes none, in milliseconds.
    pub timestamp: Option<i64>,
    /// The lowest and the highest that the cells have. A delete marker counts only for the highest.
    pub timestamp_range: Option<[i64; 2]>,
    pub input_files: u64,
    /// As stored, so before decompression.
    pub input_bytes: u64,
    /// Spent on reading input and cutting it into batches, which for each file one thread does at a time.
    pub read_seconds: f64,
    pub records: u64,
    pub accepted: u64,
    pub rejected: u64,
    pub filtered: u64,
    pub rows: u64,
    /// Written to HFiles, sent or exported.
    pub cells: u64,
    /// Cells dropped because another has the same row, column and timestamp.
    pub duplicates: u64,
    /// Cells that have different values and no rule to pick one.
    pub conflicts: u64,
    /// Cells that no reader sees, because their family keeps fewer versions than were written.
    pub hidden_versions: u64,
    /// The old rows that a replacing import has deleted whole. Its markers count among `cells`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_rows: Option<u64>,
    pub files: u64,
    pub bytes: u64,
    pub regions: u64,
    /// What the files hold for each region.
    pub region_bytes: Vec<RegionBytes>,
    /// The same, if the keys crowd into a few of them.
    pub crowded_regions: Option<Vec<RegionBytes>>,
    pub spills: u64,
    pub spilled_bytes: u64,
    pub table_created: bool,
    pub loaded_files: u64,
    /// An earlier run loaded these very files, so this one did nothing.
    pub already_loaded: bool,
    /// Of the table as it was before.
    pub snapshot: Option<String>,
    pub verification: Option<Verification>,
    /// Of a diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    /// Makes Hive read an export.
    pub statement: Option<String>,
    /// Of a custom mapper.
    pub mapper: Option<MapperUsage>,
    /// How long each stage took, in order.
    pub stages: Vec<StageTime>,
    /// What the user should know, though it is no error.
    pub notes: Vec<String>,
}

impl Report {
    pub(crate) fn add_job(&mut self, job: &Job) {
        self.job.clone_from(&job.file);
        self.table = job.table();
        self.input = job.paths().into();
    }

    pub(crate) fn add_plan(&mut self, plan: &Plan, output: &Output) {
        self.table.clone_from(&output.layout.name);
        self.timestamp = Some(plan.timestamp);
        self.input_files = plan.splits.len() as u64;
        self.input_bytes = plan.input_bytes();
    }

    pub(crate) fn set_records(&mut self, counts: RecordCounts) {
        self.records = counts.total();
        self.accepted = counts.accepted;
        self.rejected = counts.rejected;
        self.filtered = counts.filtered;
    }

    pub(crate) fn add_tally(&mut self, tally: &Tally) {
        self.set_records(tally.records);
        self.input_files = tally.splits;
        self.input_bytes = tally.input_bytes;
        self.read_seconds = tally.read_seconds;
        self.mapper.clone_from(&tally.mapper);
        self.spills = tally.spills.files;
        self.spilled_bytes = tally.spills.bytes;
    }

    pub(crate) fn add_written(&mut self, written: &Written) {
        self.rows = written.settled.rows;
        self.duplicates = written.settled.duplicates;
        self.conflicts = written.settled.conflicts;
    }

    /// For files that this run has written from its input.
    pub(crate) fn add_new_files(&mut self, manifest: &Manifest) {
        self.add_files(manifest);
        self.regions = self.region_bytes.len() as u64;
        self.crowded_regions = is_crowded(manifest, self.rows).then(|| self.region_bytes.clone());
    }

    pub(crate) fn add_files(&mut self, manifest: &Manifest) {
        let Manifest { table, files, .. } = manifest;
        self.table.clone_from(&table.name);
        self.timestamp = manifest.timestamp;
        self.region_bytes = region_bytes(&table.splits, files.iter().map(|file| (&*file.first_cell.row, file.bytes)));
        self.files = files.len() as u64;
        self.bytes = files.iter().map(|file| file.bytes).sum();
        self.add_cells(manifest);
        if let Some(counts) = manifest.counts {
            self.set_records(counts.records);
            self.rows = counts.rows;
            self.duplicates = counts.duplicates;
        }
    }

    pub(crate) fn add_cells(&mut self, manifest: &Manifest) {
        self.cells = manifest.cells();
        self.empty_input = manifest.empty_input;
        self.timestamp_range = manifest.ages().map(|ages| [ages.oldest_put.unwrap_or(ages.newest), ages.newest]);
    }

    pub(crate) fn add_load(&mut self, counts: LoadCounts) {
        self.add_files(&counts.manifest);
        self.table_created = counts.table_created;
        self.hidden_versions = counts.hidden_versions;
        self.regions = counts.regions.unwrap_or(self.regions);
        self.loaded_files = counts.loaded_files;
        self.snapshot = counts.manifest.snapshot;
    }

    pub(crate) fn add_verification(&mut self, verification: &Verification) {
        self.hidden_versions = verification.hidden_versions;
        self.verification = Some(verification.clone());
    }

    pub(crate) fn add_scan(&mut self, scan: &TableScan) {
        let counts = scan.counts();
        self.table.clone_from(&scan.source.name);
        self.regions = counts.regions;
        self.rows = counts.rows;
        self.cells = counts.cells;
    }

    /// Adds what was written to the board beside the counts.
    pub(crate) fn with_log(mut self, mut log: Log) -> Report {
        if self.records == 0 {
            self.set_records(log.records);
        }
        if self.hidden_versions > 0 {
            log.notes
                .add("some columns have more versions than their family keeps; to see them all, raise its VERSIONS");
        }
        self.stages = log.stages;
        self.notes = log.notes.all().to_vec();
        self
    }
}
