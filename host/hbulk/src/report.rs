//! What a run did, put together from the counts that its stages return.

use hbulk_base::{Log, RecordCounts, StageTime};
use hbulk_load::LoadCounts;
use hbulk_table::{Manifest, RegionBytes, region_bytes};
use serde::Serialize;

use crate::diff::Comparison;
use crate::job::Job;
use crate::map::{MapperUsage, Tally};
use crate::plan::Plan;
use crate::scan::TableScan;
use crate::write::{Verification, Written, is_crowded};

/// What a run did. It is also filled, as far as it got, when the run fails.
///
/// Always: `records` = `accepted` + `rejected` + `filtered`. Where several tables are filled, the counts are those of
/// all together, and `table`, `region_bytes`, `crowded_regions` and `snapshot` are the first one's.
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
    /// Those that cells were meant for.
    pub tables: Vec<TableReport>,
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

/// What a run did for one table. The fields mean what those of [`Report`] do.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TableReport {
    pub table: String,
    /// The records that have cells in it.
    pub accepted: u64,
    pub timestamp_range: Option<[i64; 2]>,
    pub rows: u64,
    pub cells: u64,
    pub duplicates: u64,
    pub conflicts: u64,
    pub hidden_versions: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_rows: Option<u64>,
    pub files: u64,
    pub bytes: u64,
    pub regions: u64,
    pub region_bytes: Vec<RegionBytes>,
    pub crowded_regions: Option<Vec<RegionBytes>>,
    pub table_created: bool,
    pub loaded_files: u64,
    pub snapshot: Option<String>,
    pub verification: Option<Verification>,
}

impl Report {
    pub(crate) fn of_table(&mut self, table: &str) -> &mut TableReport {
        let known = self.tables.iter().position(|known| known.table == table);
        let index = known.unwrap_or_else(|| {
            self.tables.push(TableReport { table: table.into(), ..TableReport::default() });
            self.tables.len() - 1
        });
        &mut self.tables[index]
    }

    pub(crate) fn add_job(&mut self, job: &Job) {
        self.job.clone_from(&job.file);
        self.table = job.table();
        self.input = job.paths().into();
    }

    pub(crate) fn add_plan(&mut self, plan: &Plan) {
        for target in &plan.targets {
            self.of_table(&target.layout.name);
        }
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

    /// It comes after the plan.
    pub(crate) fn add_tally(&mut self, tally: &Tally) {
        self.set_records(tally.records);
        for (own, &accepted) in self.tables.iter_mut().zip(&tally.accepted_by_target) {
            own.accepted = accepted;
        }
        self.input_files = tally.splits;
        self.input_bytes = tally.input_bytes;
        self.read_seconds = tally.read_seconds;
        self.mapper.clone_from(&tally.mapper);
        self.spills = tally.spills.files;
        self.spilled_bytes = tally.spills.bytes;
    }

    pub(crate) fn add_written(&mut self, table: &str, written: &Written) {
        let own = self.of_table(table);
        own.rows = written.settled.rows;
        own.duplicates = written.settled.duplicates;
        own.conflicts = written.settled.conflicts;
    }

    /// For files that this run has written from its input.
    pub(crate) fn add_new_files(&mut self, manifest: &Manifest) {
        self.add_files(manifest);
        let own = self.of_table(&manifest.table.name);
        own.regions = own.region_bytes.len() as u64;
        own.crowded_regions = is_crowded(manifest, own.rows).then(|| own.region_bytes.clone());
    }

    pub(crate) fn add_files(&mut self, manifest: &Manifest) {
        let Manifest { table, files, .. } = manifest;
        self.timestamp = manifest.timestamp;
        self.add_cells(manifest);
        let own = self.of_table(&table.name);
        own.region_bytes = region_bytes(&table.splits, files.iter().map(|file| (&*file.first_cell.row, file.bytes)));
        own.files = files.len() as u64;
        own.bytes = files.iter().map(|file| file.bytes).sum();
        if let Some(counts) = manifest.counts {
            own.accepted = counts.records.accepted.saturating_sub(counts.elsewhere.unwrap_or(0));
            own.rows = counts.rows;
            own.duplicates = counts.duplicates;
            self.set_records(counts.records);
        }
    }

    pub(crate) fn add_cells(&mut self, manifest: &Manifest) {
        self.empty_input = manifest.empty_input;
        let own = self.of_table(&manifest.table.name);
        own.cells = manifest.cells();
        own.timestamp_range = manifest.ages().map(|ages| [ages.oldest_put.unwrap_or(ages.newest), ages.newest]);
    }

    pub(crate) fn add_load(&mut self, counts: LoadCounts) {
        self.add_files(&counts.manifest);
        let own = self.of_table(&counts.manifest.table.name);
        own.table_created = counts.table_created;
        own.hidden_versions = counts.hidden_versions;
        own.regions = counts.regions.unwrap_or(own.regions);
        own.loaded_files = counts.loaded_files;
        own.snapshot = counts.manifest.snapshot;
    }

    pub(crate) fn add_verification(&mut self, table: &str, verification: Verification) {
        let own = self.of_table(table);
        own.hidden_versions = verification.hidden_versions;
        own.verification = Some(verification);
    }

    /// That of all tables together. Where there are several, each fault names its own.
    pub(crate) fn whole_verification(&self) -> Option<Verification> {
        let mut all: Option<Verification> = None;
        for own in &self.tables {
            let Some(mut found) = own.verification.clone() else { continue };
            for fault in found.shown.iter_mut().filter(|_| self.tables.len() > 1) {
                *fault = format!("in {}, {fault}", own.table);
            }
            all.get_or_insert_default().add(found);
        }
        all
    }

    fn sum_up(&mut self) {
        let Some(first) = self.tables.first() else { return };
        let sum = |count: fn(&TableReport) -> u64| self.tables.iter().map(count).sum();
        let ranges = self.tables.iter().filter_map(|own| own.timestamp_range);
        self.table.clone_from(&first.table);
        self.region_bytes.clone_from(&first.region_bytes);
        self.crowded_regions.clone_from(&first.crowded_regions);
        self.snapshot.clone_from(&first.snapshot);
        self.timestamp_range = ranges.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        self.rows = sum(|own| own.rows);
        self.cells = sum(|own| own.cells);
        self.duplicates = sum(|own| own.duplicates);
        self.conflicts = sum(|own| own.conflicts);
        self.hidden_versions = sum(|own| own.hidden_versions);
        self.files = sum(|own| own.files);
        self.bytes = sum(|own| own.bytes);
        self.regions = sum(|own| own.regions);
        self.loaded_files = sum(|own| own.loaded_files);
        self.removed_rows = self.tables.iter().filter_map(|own| own.removed_rows).reduce(|a, b| a + b);
        self.table_created = self.tables.iter().any(|own| own.table_created);
        self.verification = self.whole_verification();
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
        self.sum_up();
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
