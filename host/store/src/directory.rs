//! HFiles in the layout that HBase's tools share: `<directory>/<family>/<file>`.
//!
//! They are written in pieces of work. If the file system fails a file in a way that may pass, as when a DataNode dies,
//! all files of its piece are removed, and the piece is done again.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use hbulk_base::{Error, Result, Watch, lock, now_ms, try_map};
use hbulk_fs::{Access, Closing, Location, Rewrites, Sink};
use hbulk_hfile::{Added, Cell, Column, Experience, Writer, WriterOptions};
use hbulk_table::{BuiltFile, Survey};

use crate::paced::Paced;

/// Each holds a descriptor or a connection.
const MAX_CLOSING: usize = 64;
const COPY_STEP: u64 = 1 << 20;

pub struct Directory {
    location: Location,
    access: Access,
    watch: Watch,
    /// Those that have a directory, each with what its closed files left to the next ones.
    families: Mutex<HashMap<String, Vec<Experience>>>,
    closing: Mutex<VecDeque<ClosingFile>>,
}

/// Makes the files of one piece of work.
pub struct Piece<'a> {
    directory: &'a Directory,
    record: &'a Arc<Record>,
    /// The progress of this attempt.
    done: AtomicU64,
    go_on: &'a dyn Fn() -> Result<()>,
}

/// What the attempts at a piece have come to.
#[derive(Default)]
struct Record {
    files: Mutex<Vec<Location>>,
    /// A file closes in the background, so it may fail after its piece has ended.
    passing_fault: Mutex<Option<Error>>,
    reported: AtomicU64,
}

struct ClosingFile {
    location: Location,
    closing: Closing,
    record: Arc<Record>,
}

pub struct OpenFile {
    location: Location,
    family: String,
    writer: Writer<Box<dyn Sink>>,
    survey: Survey,
}

impl OpenFile {
    #[inline(always)]
    pub fn append(&mut self, cell: &Cell) -> Result<()> {
        self.survey.add(cell, || self.writer.is_in_column_of(cell));
        self.writer.append(cell).map_err(|error| not_written(&self.location, error))
    }

    /// As [`Survey::add_hidden`].
    pub fn append_hidden(&mut self, cell: &Cell) -> Result<()> {
        self.survey.add_hidden(cell, self.writer.is_in_column_of(cell));
        self.writer.append(cell).map_err(|error| not_written(&self.location, error))
    }

    /// As [`Writer::append_columns`]. There are no more than `at_most`.
    #[inline(always)]
    pub fn append_columns<'q, 'v>(
        &mut self,
        columns: impl Iterator<Item = Column<'q, 'v>>,
        at_most: usize,
    ) -> Option<Added<'v>> {
        if self.survey.room_for_columns() < at_most as u64 {
            return None;
        }
        self.writer.append_columns(columns).inspect(|added| self.survey.cells += added.cells as u64)
    }
}

#[cold]
fn not_written(location: &Location, error: hbulk_hfile::Error) -> Error {
    match error.io_error() {
        Some(cause) => location.failed_by("write", cause),
        None => location.failed("write", error),
    }
}

impl Directory {
    /// `location` is never created, so that a run which has lost its directory cannot bring it back.
    pub fn new(location: &Location, access: Access, watch: &Watch) -> Directory {
        let (location, watch) = (location.clone(), watch.clone());
        Directory { location, access, watch, families: Mutex::default(), closing: Mutex::default() }
    }

    /// Has `write` make the files of each item, and returns once they are durable. It also waits for them after a
    /// failure. `write` may be called again for an item, and only its last value counts.
    pub fn fill<I: Sync, T: Send>(
        self,
        workers: usize,
        items: &[I],
        write: impl Fn(&I, &Piece) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut pending: Vec<(usize, Arc<Record>)> = (0..items.len()).map(|index| (index, Arc::default())).collect();
        let mut values: Vec<Option<T>> = items.iter().map(|_| None).collect();
        let mut rewrites = Rewrites::default();
        while !pending.is_empty() {
            let written = try_map(workers, &pending, |(index, record), go_on| {
                let piece = Piece { directory: &self, record, done: AtomicU64::new(0), go_on };
                piece.check()?;
                record.unless_passing(write(&items[*index], &piece))
            });
            let durable = self.wait_until_durable();
            // A cancel that ends a wait for the rate shows as a failed write.
            let written = written.map_err(|error| self.watch.check_cancelled().err().unwrap_or(error))?;
            durable?;

            let mut last_fault = None;
            for ((index, record), value) in std::mem::take(&mut pending).into_iter().zip(written) {
                let fault = lock(&record.passing_fault).take();
                if fault.is_none() {
                    values[index] = value;
                    rewrites = Rewrites::default();
                    continue;
                }
                last_fault = fault;
                lock(&record.files).drain(..).try_for_each(|file| file.remove())?;
                pending.push((index, record));
            }
            if let Some(fault) = last_fault {
                rewrites.allow(fault, &self.watch)?;
            }
        }
        Ok(values.into_iter().flatten().collect())
    }

    /// Waits for all, even after one has failed.
    fn wait_until_durable(&self) -> Result<()> {
        std::mem::take(&mut *lock(&self.closing)).into_iter().map(ClosingFile::wait).fold(Ok(()), Result::and)
    }
}

impl Record {
    fn unless_passing<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(fault) if fault.is_passing() => {
                *lock(&self.passing_fault) = Some(fault);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

impl ClosingFile {
    fn wait(self) -> Result<()> {
        self.record.unless_passing(self.location.attempt("write", (self.closing)())).map(drop)
    }
}

impl Piece<'_> {
    /// Fails once the run is cancelled, or another piece has failed for good.
    pub fn check(&self) -> Result<()> {
        self.directory.watch.check_cancelled()?;
        (self.go_on)()
    }

    /// What an earlier attempt had done does not count again.
    pub fn advance(&self, amount: u64) {
        let done = self.done.fetch_add(amount, Ordering::Relaxed) + amount;
        let reported = self.record.reported.fetch_max(done, Ordering::Relaxed);
        self.directory.watch.advance(done.saturating_sub(reported));
    }

    pub fn create(&self, family: &str, options: WriterOptions) -> Result<OpenFile> {
        let (location, sink) = self.create_raw(family, &self.directory.location.fresh_name())?;
        let experience = lock(&self.directory.families).get_mut(family).and_then(Vec::pop);
        let writer = Writer::with_experience(sink, WriterOptions { created_ms: now_ms(), ..options }, experience);
        let writer = writer.map_err(|error| not_written(&location, error))?;
        Ok(OpenFile { location, family: family.into(), writer, survey: Survey::default() })
    }

    fn create_raw(&self, family: &str, name: &str) -> Result<(Location, Box<dyn Sink>)> {
        let Directory { location, access, watch, families, .. } = self.directory;
        let dir = location.join(family);
        if !lock(families).contains_key(family) {
            dir.create_dir(*access)?;
            lock(families).entry(family.into()).or_default();
        }
        let location = dir.join(name);
        lock(&self.record.files).push(location.clone());
        location.create(*access).map(|sink| (location, Paced::around(sink, watch)))
    }

    /// The file must have a cell.
    pub fn close(&self, OpenFile { location, family, writer, survey }: OpenFile) -> Result<BuiltFile> {
        let (sink, summary, experience) =
            writer.finish_with_experience().map_err(|error| not_written(&location, error))?;
        lock(&self.directory.families).entry(family.clone()).or_default().push(experience);
        let built = BuiltFile::new(family, location.name().into(), summary.bytes, summary.last_row, survey);
        let built = built.ok_or_else(|| location.failed("write", "it has no cell"))?;
        self.close_raw(location, sink)?;
        Ok(built)
    }

    fn close_raw(&self, location: Location, sink: Box<dyn Sink>) -> Result<()> {
        let closing = location.attempt("write", sink.finish())?;
        let mut waiting = lock(&self.directory.closing);
        waiting.push_back(ClosingFile { location, closing, record: self.record.clone() });
        let oldest = if waiting.len() > MAX_CLOSING { waiting.pop_front() } else { None };
        drop(waiting);
        oldest.map_or(Ok(()), ClosingFile::wait)
    }

    /// Copies an HFile of this many bytes, which count as progress.
    pub fn copy(&self, from: &Location, family: &str, name: &str, bytes: u64) -> Result<()> {
        let mut reader = io::BufReader::with_capacity(bytes.clamp(1, COPY_STEP) as usize, from.open()?);
        let (to, mut sink) = self.create_raw(family, name)?;
        let mut copied = 0;
        loop {
            self.check()?;
            let step = io::copy(&mut reader.by_ref().take(COPY_STEP), &mut sink);
            let step = from.attempt(&format!("write {to} from"), step)?;
            self.advance(step);
            copied += step;
            if step < COPY_STEP {
                break;
            }
        }
        if copied != bytes {
            return Err(from.failed("copy", "it has changed since it was checked"));
        }
        self.close_raw(to, sink)
    }
}
