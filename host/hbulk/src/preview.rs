//! A trial of a job on the start of its input.

use hbulk_hfile::CellKind;
use hbulk_sandbox::Mapper;
use hbulk_wire::run::{Cell, Row};

use crate::build::Build;
use crate::error::excerpt;
use crate::input::{Input, InputFile, Records, describe};
use crate::map::{MappedBatch, Part, Worker, bad_record_error, empty_input, push_runs};
use crate::sort::{KeyRange, Sorter};
use crate::table::Layout;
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
        let mapped = worker.map(&mut records, &files[index])?;
        trial.add(&files[index], &records, &mapped);
        push_runs(mapped.runs, &records, &files[index], &sorter)?;
        Ok(trial.preview.records.len() < count
            || (trial.preview.examined < EXAMINED_RECORDS && trial.bytes < EXAMINED_BYTES))
    })?;

    let mut preview = trial.preview;
    if preview.is_complete || preview.rejected == preview.examined {
        input.check_paths_were_seen().and_then(|()| bindings.missing.check())?;
    }
    let settled = sorter.finish().read(KeyRange::ALL, job.map.duplicates, &mut sink_of(layout, |_| Ok(())))?;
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
    fn add(&mut self, file: &InputFile, records: &Records, mapped: &MappedBatch) {
        let bad = &mapped.bad;
        let room = self.count - self.preview.records.len();
        let shown =
            |line, text: &[u8], outcome| PreviewedRecord { file: file.to_string(), line, text: excerpt(text), outcome };
        let mut first: Vec<_> = bad
            .iter()
            .take(room)
            .map(|bad| shown(bad.line, &bad.text, Outcome::Rejected(bad.reason.clone())))
            .collect();
        for (index, cells) in (0..).zip(self.cells_by_record(&mapped.runs, room.min(records.sources.len()))) {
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

    /// Of the first `count` records.
    fn cells_by_record(&self, runs: &[Part], count: usize) -> Vec<Vec<OwnedCell>> {
        let mut by_record: Vec<Vec<_>> = (0..count).map(|_| Vec::new()).collect();
        let rows = runs.iter().flat_map(|part| {
            let mut rest = &part.run.bytes[..];
            std::iter::from_fn(move || Some((part, Row::read(&mut rest)?)))
        });
        for (Part { first, columns, .. }, mut row) in rows {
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
        by_record
    }
}
