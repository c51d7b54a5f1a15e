//! HFiles in the layout that HBase's tools share: `<directory>/<family>/<file>`.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;

use hbulk_hfile::{Cell, Experience, Writer, WriterOptions};

use crate::manifest::BuiltFile;
use crate::storage::{Access, Closing, Location, Sink};
use crate::survey::Survey;
use crate::threads::lock;
use crate::{Result, now_ms, random_name};

/// Each holds a descriptor or a connection.
const MAX_CLOSING: usize = 64;

pub(crate) struct Directory {
    location: Location,
    access: Access,
    /// Those that have a directory, each with what its closed files left to the next ones.
    families: Mutex<HashMap<String, Vec<Experience>>>,
    closing: Mutex<VecDeque<(Location, Closing)>>,
}

pub(crate) struct OpenFile {
    location: Location,
    family: String,
    writer: Writer<Box<dyn Sink>>,
    survey: Survey,
}

impl OpenFile {
    #[inline(always)]
    pub(crate) fn append(&mut self, cell: &Cell) -> Result<()> {
        self.survey.add(cell, || self.writer.is_in_column_of(cell));
        self.writer.append(cell).map_err(|error| self.location.failed("write", error))
    }
}

impl Directory {
    /// `location` is never created, so that a run which has lost its directory cannot bring it back.
    pub(crate) fn new(location: Location, access: Access) -> Directory {
        Directory { location, access, families: Mutex::default(), closing: Mutex::default() }
    }

    pub(crate) fn create(&self, family: &str, options: WriterOptions) -> Result<OpenFile> {
        let (location, sink) = self.create_raw(family, &random_name())?;
        let experience = lock(&self.families).get_mut(family).and_then(Vec::pop);
        let writer = Writer::with_experience(sink, WriterOptions { created_ms: now_ms(), ..options }, experience);
        let writer = writer.map_err(|error| location.failed("write", error))?;
        Ok(OpenFile { location, family: family.into(), writer, survey: Survey::default() })
    }

    pub(crate) fn create_raw(&self, family: &str, name: &str) -> Result<(Location, Box<dyn Sink>)> {
        let dir = self.location.join(family);
        if !lock(&self.families).contains_key(family) {
            dir.create_dir(self.access)?;
            lock(&self.families).entry(family.into()).or_default();
        }
        let location = dir.join(name);
        location.create(self.access).map(|sink| (location, sink))
    }

    /// The file must have a cell. It is complete only after [`Directory::wait_until_durable`].
    pub(crate) fn close(&self, OpenFile { location, family, writer, survey }: OpenFile) -> Result<BuiltFile> {
        let (sink, summary, experience) =
            writer.finish_with_experience().map_err(|error| location.failed("write", error))?;
        lock(&self.families).entry(family.clone()).or_default().push(experience);
        let built = BuiltFile::new(family, location.name().into(), summary.bytes, summary.last_row, survey);
        let built = built.ok_or_else(|| location.failed("write", "it has no cell"))?;
        self.close_raw(location, sink)?;
        Ok(built)
    }

    pub(crate) fn close_raw(&self, location: Location, sink: Box<dyn Sink>) -> Result<()> {
        let closing = location.attempt("write", sink.finish())?;
        let mut waiting = lock(&self.closing);
        waiting.push_back((location, closing));
        let oldest = if waiting.len() > MAX_CLOSING { waiting.pop_front() } else { None };
        drop(waiting);
        oldest.map_or(Ok(()), wait)
    }

    /// Waits for all, even after one has failed.
    pub(crate) fn wait_until_durable(&self) -> Result<()> {
        std::mem::take(&mut *lock(&self.closing)).into_iter().map(wait).fold(Ok(()), Result::and)
    }
}

fn wait((location, closing): (Location, Closing)) -> Result<()> {
    location.attempt("write", closing())
}
