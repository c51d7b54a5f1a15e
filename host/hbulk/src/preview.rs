//! A trial of a job on the start of its input.

use hbulk_hfile::CellKind;
use hbulk_sandbox::Mapper;
use hbulk_wire::run::{Cell, Row};

use crate::build::Build;
use crate::error::excerpt;
use crate::input::{Input, InputFile, Records, describe};
use crate::map::{MappedBatch, Part, Worker, bad_record_error, empty_input, push_run};
use crate::sort::{KeyRange, Sorter};
use crate::survey::Ages;
use crate::table::Layout;
use crate::timestamps::check_computed_timestamps;
use crate::write::{conflict_error, kind_of, sink_of};
use crate::{Error, Result};

/// The trial ends at the first batch past either of these, once the records to show are there.
const EXAMINED_RECORDS: u64 = 100_000;
const EXAMINED_BYTES: usize = 32 << 20;
const MAX_BAD_SHOWN: usize = 5;

#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Preview {
    pub records: Vec<PreviewedRecord>,
    /// How many records were tried, and whether they are the whole input.
    pub examined: u64,
    pub is_complete: bool,
    pub rejected: u64,
    pub filtered: u64,
    /// The first bad records, and then the conflicts.
    pub faults: Vec<Error>,
    /// Whether these faults would stop the job.
    pub would_fail: bool,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct PreviewedRecord {
    pub file: String,
    pub line: u64,
    /// Its start. Empty for Parquet and ORC.
    pub text: String,
    pub outcome: Outcome,
}

#[derive(Debug)]
pub enum Outcome {
    Cells(Vec<OwnedCell>),
    Filtered,
    Rejected(String),
}

#[derive(Debug)]
#[non_exhaustive]
pub struct OwnedCell {
    pub row: Vec<u8>,
    pub family: String,
    pub qualifier: Vec<u8>,
    pub timestamp: i64,
    pub kind: CellKind,
    pub ttl: Option<i64>,
    pub value: Vec<u8>,
}

pub(crate) fn preview(build: &Build, mapper: Mapper, layout: &Layout, count: usize) -> Result<Preview> {
    let Build { job, options, monitor, files, timestamp } = build;
    let (bindings, sorter) = (build.bindings(mapper, layout), Sorter::new(options, *timestamp, monitor));
    let input = Input::new(&job.input, options.batch_bytes, &bindings, monitor);
    let mut trial = Trial { preview: Preview::default(), layout, timestamp: *timestamp, count, bytes: 0 };
    let mut worker = Worker::new(&bindings, u64::MAX);
    trial.preview.is_complete = input.read_in_order(files, &mut |index, mut records| {
        let room = count - trial.preview.records.len();
        let mut cells: Vec<_> = records.sources.iter().take(room).map(|_| Vec::new()).collect();
        let mapped = worker.map(&mut records, &files[index], &mut |part, records| {
            trial.collect_cells(&part, &mut cells);
            push_run(part, records, &files[index], &sorter)
        })?;
        trial.add(&files[index], &records, &mapped, cells);
        Ok(trial.preview.records.len() < count
            || (trial.preview.examined < EXAMINED_RECORDS && trial.bytes < EXAMINED_BYTES))
    })?;

    let mut preview = trial.preview;
    if preview.is_complete || preview.rejected == preview.examined {
        input.check_paths_were_seen().and_then(|()| bindings.missing.check())?;
    }
    let mut ages = Ages::default();
    let note = |cell: &hbulk_hfile::Cell| {
        ages.add(cell);
        Ok(())
    };
    let settled = sorter.finish().read(KeyRange::ALL, job.map.duplicates, &mut sink_of(layout, note))?;
    check_computed_timestamps([ages], &options.allow)?;
    if settled.conflicts > 0 {
        preview.faults.push(
            conflict_error(settled.conflicts, settled.shown, layout, &|file| files[file].to_string())
                .help(job.advice.conflicts),
        );
    }
    let too_many_bad = !build.max_errors().allows(preview.rejected, preview.examined);
    preview.would_fail = too_many_bad || settled.conflicts > 0;
    if preview.examined == 0 { Err(empty_input(&describe(files))) } else { Ok(preview) }
}

struct Trial<'a> {
    preview: Preview,
    layout: &'a Layout,
    timestamp: i64,
    count: usize,
    bytes: usize,
}

impl Trial<'_> {
    /// `cells` are those of each of the first records.
    fn add(&mut self, file: &InputFile, records: &Records, mapped: &MappedBatch, cells: Vec<Vec<OwnedCell>>) {
        let bad = &mapped.bad;
        let room = self.count - self.preview.records.len();
        let shown =
            |line, text: &[u8], outcome| PreviewedRecord { file: file.to_string(), line, text: excerpt(text), outcome };
        let mut first: Vec<_> = bad
            .iter()
            .take(room)
            .map(|bad| shown(bad.line, &bad.text, Outcome::Rejected(bad.reason.clone())))
            .collect();
        for (index, cells) in (0..).zip(cells) {
            if bad.binary_search_by_key(&records.sources[index as usize].0, |bad| bad.line).is_err() {
                let outcome = if cells.is_empty() { Outcome::Filtered } else { Outcome::Cells(cells) };
                first.push(shown(records.sources[index as usize].0, records.text(index), outcome));
            }
        }
        first.sort_by_key(|record| record.line);

        let preview = &mut self.preview;
        preview.records.extend(first.into_iter().take(room));
        preview
            .faults
            .extend(bad.iter().take(MAX_BAD_SHOWN - preview.faults.len()).map(|bad| bad_record_error(file, bad)));
        preview.examined += mapped.accepted + mapped.filtered + bad.len() as u64;
        preview.rejected += bad.len() as u64;
        preview.filtered += mapped.filtered;
        self.bytes += records.batch.data.len();
    }

    /// Adds the cells of the records that `by_record` has a place for.
    fn collect_cells(&self, Part { first, run, columns }: &Part, by_record: &mut [Vec<OwnedCell>]) {
        let mut rest = &run.bytes[..];
        while let Some(mut row) = Row::read(&mut rest) {
            let (Some(cells), mut timestamp) = (by_record.get_mut((first + row.record) as usize), self.timestamp)
            else {
                continue;
            };
            while let Some(cell) = Cell::read(&mut row.cells, timestamp) {
                timestamp = cell.timestamp;
                cells.extend(cell.column.resolve(columns).map(|(family, qualifier)| OwnedCell {
                    row: row.key.into(),
                    family: self.layout.families[family as usize].name.clone(),
                    qualifier: qualifier.into(),
                    timestamp,
                    kind: kind_of(cell.op),
                    ttl: cell.ttl,
                    value: cell.value.into(),
                }));
            }
        }
    }
}
