//! HFiles in the layout that HBase's tools share: `<directory>/<family>/<file>`.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read};
use std::sync::Mutex;

use hbulk_base::{Result, Watch, lock, now_ms};
use hbulk_fs::{Access, Closing, Location, Sink};
use hbulk_hfile::{Cell, Experience, Writer, WriterOptions};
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
    closing: Mutex<VecDeque<(Location, Closing)>>,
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
        self.writer.append(cell).map_err(|error| self.location.failed("write", error))
    }
}

impl Directory {
    /// `location` is never created, so that a run which has lost its directory cannot bring it back.
    fn new(location: Location, access: Access, watch: Watch) -> Directory {
        Directory { location, access, watch, families: Mutex::default(), closing: Mutex::default() }
    }

    pub fn create(&self, family: &str, options: WriterOptions) -> Result<OpenFile> {
        let (location, sink) = self.create_raw(family, &self.location.fresh_name())?;
        let experience = lock(&self.families).get_mut(family).and_then(Vec::pop);
        let writer = Writer::with_experience(sink, WriterOptions { created_ms: now_ms(), ..options }, experience);
        let writer = writer.map_err(|error| location.failed("write", error))?;
        Ok(OpenFile { location, family: family.into(), writer, survey: Survey::default() })
    }

    fn create_raw(&self, family: &str, name: &str) -> Result<(Location, Box<dyn Sink>)> {
        let dir = self.location.join(family);
        if !lock(&self.families).contains_key(family) {
            dir.create_dir(self.access)?;
            lock(&self.families).entry(family.into()).or_default();
        }
        let location = dir.join(name);
        location.create(self.access).map(|sink| (location, Paced::around(sink, &self.watch)))
    }

    /// The file must have a cell.
    pub fn close(&self, OpenFile { location, family, writer, survey }: OpenFile) -> Result<BuiltFile> {
        let (sink, summary, experience) =
            writer.finish_with_experience().map_err(|error| location.failed("write", error))?;
        lock(&self.families).entry(family.clone()).or_default().push(experience);
        let built = BuiltFile::new(family, location.name().into(), summary.bytes, summary.last_row, survey);
        let built = built.ok_or_else(|| location.failed("write", "it has no cell"))?;
        self.close_raw(location, sink)?;
        Ok(built)
    }

    fn close_raw(&self, location: Location, sink: Box<dyn Sink>) -> Result<()> {
        let closing = location.attempt("write", sink.finish())?;
        let mut waiting = lock(&self.closing);
        waiting.push_back((location, closing));
        let oldest = if waiting.len() > MAX_CLOSING { waiting.pop_front() } else { None };
        drop(waiting);
        oldest.map_or(Ok(()), wait)
    }

    /// Copies an HFile of this many bytes, which count as progress.
    pub fn copy(&self, from: &Location, family: &str, name: &str, bytes: u64) -> Result<()> {
        let mut reader = io::BufReader::with_capacity(bytes.clamp(1, COPY_STEP) as usize, from.open()?);
        let (to, mut sink) = self.create_raw(family, name)?;
        let mut copied = 0;
        loop {
            self.watch.check_cancelled()?;
            let step = io::copy(&mut reader.by_ref().take(COPY_STEP), &mut sink);
            let step = from.attempt(&format!("write {to} from"), step)?;
            self.watch.advance(step);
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

    /// Has `write` make files in `location`, and returns once they are durable. It also waits for them after a failure.
    pub fn fill<T>(
        location: &Location,
        access: Access,
        watch: &Watch,
        write: impl FnOnce(&Directory) -> Result<T>,
    ) -> Result<T> {
        let directory = Directory::new(location.clone(), access, watch.clone());
        let written = write(&directory);
        let durable = directory.wait_until_durable();
        // A cancel that ends a wait for the rate shows as a failed write.
        let value = written.map_err(|error| watch.check_cancelled().err().unwrap_or(error))?;
        durable?;
        Ok(value)
    }

    /// Waits for all, even after one has failed.
    fn wait_until_durable(&self) -> Result<()> {
        std::mem::take(&mut *lock(&self.closing)).into_iter().map(wait).fold(Ok(()), Result::and)
    }
}

fn wait((location, closing): (Location, Closing)) -> Result<()> {
    location.attempt("write", closing())
}
