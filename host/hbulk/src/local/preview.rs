//! A preview: an import of the start of the input, with a sink that writes nothing and no commit.

use std::collections::BTreeMap;
use std::sync::Mutex;

use hbulk_base::{Error, ErrorKind, MaxErrors, Result, excerpt, lock, now_ms};
use hbulk_hfile::CellKind;
use hbulk_source::{Records, Split};
use hbulk_table::Layout;
use hbulk_wire::run::{Cell, Row};
use serde::Serialize;

use super::pipeline::Pipeline;
use super::{Reach, Scheduler};
use crate::job::Job;
use crate::map::{MappedBatch, MappedRun, Onlooker};
use crate::plan::Plan;
use crate::write::kind_of;

/// The trial ends at the first batch past either of these, once the records to show are there.
const EXAMINED_RECORDS: u64 = 100_000;
const EXAMINED_BYTES: usize = 32 << 20;

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Preview {
    pub records: Vec<PreviewedRecord>,
    /// How many records were tried, and whether they are the whole input.
    pub examined: u64,
    pub is_complete: bool,
    pub rejected: u64,
    pub filtered: u64,
    /// The first bad records, and then what else an import would meet.
    pub faults: Vec<Error>,
    /// Whether these faults would stop the job.
    pub would_fail: bool,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct PreviewedRecord {
    pub file: String,
    pub line: u64,
    /// Its start. Empty for Parquet and ORC.
    pub text: String,
    pub outcome: Outcome,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Cells(Vec<OwnedCell>),
    Filtered,
    Rejected(String),
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct OwnedCell {
    pub table: String,
    #[serde(with = "hbulk_base::printable")]
    pub row: Vec<u8>,
    pub family: String,
    #[serde(with = "hbulk_base::printable")]
    pub qualifier: Vec<u8>,
    pub timestamp: i64,
    #[serde(serialize_with = "kind_by_name")]
    pub kind: CellKind,
    pub ttl: Option<i64>,
    #[serde(with = "hbulk_base::printable")]
    pub value: Vec<u8>,
}

fn kind_by_name<S: serde::Serializer>(kind: &CellKind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(kind.name())
}

impl Preview {
    /// Keeps a verdict that would stop an import. Any other error stops the preview.
    fn add_verdict<T>(&mut self, verdict: Result<T>) -> Result<Option<T>> {
        let error = match verdict {
            Ok(value) => return Ok(Some(value)),
            Err(error) => error,
        };
        match error.kind() {
            // It is the first bad record, with what to do about it.
            ErrorKind::BadRecords => drop(self.faults.splice(..self.faults.len().min(1), [error])),
            ErrorKind::Conflicts | ErrorKind::Cluster | ErrorKind::Storage => self.faults.push(error),
            _ => return Err(error),
        }
        self.would_fail = true;
        Ok(None)
    }
}

impl Scheduler<'_> {
    /// Shows the first `count` records.
    pub(crate) fn preview(&mut self, job: &Job, count: usize) -> Result<Preview> {
        let mut reach = Reach::default();
        let (mut pipeline, existing) =
            Pipeline::plan(self, job, &self.options.for_plan(), |scheduler, destination| {
                scheduler.table_if_in_reach(destination, scheduler.options.mode, &mut reach)
            })?;
        // So that the records come in order.
        pipeline.resources.workers = 1;
        let trial = Trial::new(&pipeline.plan, count);
        let tally = pipeline.map(MaxErrors::Percent(100.0), None, Some(&trial))?;
        self.report.add_tally(&tally);
        let mut preview = Preview {
            records: std::mem::take(&mut lock(&trial.seen).records),
            examined: tally.records.total(),
            is_complete: !tally.is_cut_short,
            rejected: tally.records.rejected,
            filtered: tally.records.filtered,
            faults: tally.bad.clone(),
            would_fail: false,
        };

        match pipeline.judge(&tally) {
            Err(error) if tally.failure.is_some() => return Err(error),
            verdict => preview.add_verdict(verdict)?,
        };
        if let Err(unseen) = tally.check_names(&pipeline.plan) {
            preview.faults.push(unseen.help("an import fails unless a later record has it"));
        }
        let site = self.connections.environment.site().unwrap_or_default();
        let guards = self.options.guards(self.options.mode, &site);
        preview.add_verdict(pipeline.check_spill_dir())?;
        for (target, table) in existing.into_iter().enumerate() {
            let is_fit = !reach.has_answered
                || preview.add_verdict(pipeline.plan.targets[target].check(table.as_ref(), &guards))?.is_some();
            if let Some(manifest) = preview.add_verdict(pipeline.survey(target, self.report))?
                && is_fit
            {
                preview.add_verdict(guards.check_cells(table, &manifest, now_ms(), self.watch))?;
            }
        }
        Ok(preview)
    }
}

/// Keeps the first records beside their cells.
struct Trial {
    /// By target.
    tables: Vec<Layout>,
    timestamp: i64,
    count: usize,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    records: Vec<PreviewedRecord>,
    /// Of the batch that is being mapped, by the index of their record.
    cells: BTreeMap<u32, Vec<OwnedCell>>,
    examined: u64,
    bytes: usize,
}

impl Trial {
    fn new(plan: &Plan, count: usize) -> Trial {
        let tables = plan.targets.iter().map(|target| target.layout.clone()).collect();
        Trial { tables, timestamp: plan.timestamp, count, seen: Mutex::default() }
    }
}

impl Onlooker for Trial {
    fn see_run(&self, MappedRun { target, first, run, columns, .. }: &MappedRun) {
        let table = &self.tables[*target];
        let mut seen = lock(&self.seen);
        let room = self.count - seen.records.len();
        let mut rest = &run.bytes[..];
        while let Some(mut row) = Row::read(&mut rest) {
            let index = first + row.record;
            let mut timestamp = self.timestamp;
            while (index as usize) < room
                && let Some(cell) = Cell::read(&mut row.cells, timestamp)
                && let Some((family, qualifier)) = cell.column.resolve(columns)
            {
                timestamp = cell.timestamp;
                seen.cells.entry(index).or_default().push(OwnedCell {
                    table: table.name.clone(),
                    row: row.key.into(),
                    family: table.families[family as usize].name.clone(),
                    qualifier: qualifier.into(),
                    timestamp,
                    kind: kind_of(cell.op),
                    ttl: cell.ttl,
                    value: cell.value.into(),
                });
            }
        }
    }

    fn see_batch(&self, split: &Split, records: &Records, mapped: &MappedBatch) {
        let mut seen = lock(&self.seen);
        let room = self.count - seen.records.len();
        let mut cells = std::mem::take(&mut seen.cells);
        let shown = |line, text: &[u8], outcome| PreviewedRecord {
            file: split.to_string(),
            line,
            text: excerpt(text),
            outcome,
        };
        let mut first = Vec::new();
        for bad in mapped.bad.iter().take(room) {
            first.push(shown(bad.line, &bad.text, Outcome::Rejected(bad.reason.clone())));
        }
        for (index, &(line, _)) in (0..).zip(&records.sources).take(room) {
            if mapped.bad.binary_search_by_key(&line, |bad| bad.line).is_err() {
                let outcome = cells.remove(&index).map_or(Outcome::Filtered, Outcome::Cells);
                first.push(shown(line, records.text(index), outcome));
            }
        }
        first.sort_by_key(|record| record.line);
        seen.records.extend(first.into_iter().take(room));
        seen.examined += mapped.counts.total();
        seen.bytes += records.batch.data.len();
    }

    fn has_seen_enough(&self) -> bool {
        let seen = lock(&self.seen);
        seen.records.len() == self.count && (seen.examined >= EXAMINED_RECORDS || seen.bytes >= EXAMINED_BYTES)
    }
}
