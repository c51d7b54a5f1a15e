//! Tables and snapshots as the input of a job.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use hbulk_base::{Error, Result, Watch, lock};
use hbulk_fs::split_scheme;
use hbulk_hbase::{Detail, FamilyDescriptor, Rows, TableDescriptor};
use hbulk_source::{Batches, CellChunk, CellFeed, InputSpec, Record, Source, TablePart, Tables};
use hbulk_table::{Family, Versions, likeness};

use super::find::is_table;
use super::source::CellSource;
use super::stream::{Sight, Starts, Stream};
use crate::connections::Connections;
use crate::source_name::SourceName;

/// The parts do not depend on the threads, so that neither does the order of the records.
const WORKERS: usize = 8;

/// `batches` replace the paths.
pub(crate) fn source_of<'a>(connections: &'a Connections, spec: &InputSpec, batches: Option<&Batches>) -> Source<'a> {
    match batches {
        Some(batches) => Source::Stream(batches.clone()),
        None if names_tables(spec) => Source::Tables(Arc::new(TableInput { connections, opened: Mutex::default() })),
        None => Source::Files(connections.storage.clone()),
    }
}

fn names_tables(spec: &InputSpec) -> bool {
    spec.paths.iter().any(|path| SourceName::parse(path).is_some())
}

/// Adds the right spelling to the error for a path that gives no file, if that is a table's name.
pub(crate) fn with_table_hint(error: Error, connections: &Connections, spec: &InputSpec) -> Error {
    let names = spec
        .paths
        .iter()
        .filter(|path| split_scheme(path).is_none() && error.message().contains(*path))
        .filter_map(|path| path.rsplit('/').next());
    let is_one = |name: &&str| name.parse().is_ok_and(|table| is_table(connections, &table).unwrap_or(false));
    let table = names.filter(|_| connections.environment.names_a_cluster()).find(is_one);
    error.help_if(table.map(|name| format!("for the table of that name, write table:{name}")))
}

/// The selected families of the input's tables, with their settings, as far as the user may see them.
pub(crate) fn input_families(connections: &Connections, spec: &InputSpec) -> Result<Vec<Family>> {
    let mut families: Vec<Family> = Vec::new();
    for path in spec.paths.iter().filter(|path| SourceName::parse(path).is_some()) {
        let source = CellSource::open(connections, path, &spec.selection, &[])?;
        let Some(table) = source.descriptor() else { continue };
        let named: Vec<_> =
            selected(table, spec).map(|family| (family, String::from_utf8_lossy(&family.name).into())).collect();
        for family in likeness(table, &named).families {
            if families.iter().all(|known| known.name != family.name) {
                families.push(family);
            }
        }
    }
    Ok(families)
}

fn selected<'a>(table: &'a TableDescriptor, spec: &InputSpec) -> impl Iterator<Item = &'a FamilyDescriptor> {
    table.families.iter().filter(|family| spec.selection.takes_family(&family.name))
}

struct TableInput<'a> {
    connections: &'a Connections,
    opened: Mutex<HashMap<String, Arc<CellSource<'a>>>>,
}

impl<'a> TableInput<'a> {
    fn source(&self, name: &str, spec: &InputSpec) -> Result<Arc<CellSource<'a>>> {
        let mut opened = lock(&self.opened);
        if let Some(source) = opened.get(name) {
            return Ok(source.clone());
        }
        let mut selection = spec.selection.clone();
        if spec.record == Some(Record::Cell) {
            selection.versions.get_or_insert(Versions::ALL);
        }
        let source = Arc::new(CellSource::open(self.connections, name, &selection, &[])?.moved());
        opened.insert(name.into(), source.clone());
        Ok(source)
    }
}

impl Tables for TableInput<'_> {
    fn parts(&self, spec: &InputSpec) -> Result<Vec<TablePart>> {
        if let Some(file) = spec.paths.iter().find(|path| SourceName::parse(path).is_none()) {
            return Err(Error::job(format!(
                "a job reads tables and snapshots, or files, and {file} would be a file among them"
            ))
            .help("write table: or snapshot: before each name, or run a job for each kind"));
        }
        let mut parts = Vec::new();
        for (index, name) in spec.paths.iter().enumerate() {
            if spec.paths[..index].contains(name) {
                continue;
            }
            let source = self.source(name, spec)?;
            let ranges = source.parts(&source.splits(), WORKERS, u64::MAX)?;
            let record = spec.record.unwrap_or_default();
            let identity = &source.identity;
            let part = |Rows { start, stop }| TablePart {
                source: name.clone(),
                start,
                stop,
                record,
                identity: identity.clone(),
            };
            parts.extend(ranges.into_iter().map(part));
        }
        Ok(parts)
    }

    fn families(&self, part: &TablePart, spec: &InputSpec) -> Result<Vec<String>> {
        let source = self.source(&part.source, spec)?;
        if let Some(schema) = source.schema().filter(|_| spec.selection.columns.is_empty()) {
            schema
                .require_for("list its families")
                .map_err(|error| error.help("or name them, with columns in [input]"))?;
        }
        let table = source.schema().map(|schema| &schema.descriptor).or(source.descriptor());
        let families = table.into_iter().flat_map(|table| selected(table, spec));
        let mut names: Vec<_> = families.map(|family| String::from_utf8_lossy(&family.name).into_owned()).collect();
        names.sort();
        Ok(names)
    }

    fn open<'s>(&'s self, part: &TablePart, spec: &InputSpec, watch: &Watch) -> Result<Box<dyn CellFeed + 's>> {
        let source = self.source(&part.source, spec)?;
        let rows = Rows { start: part.start.clone(), stop: part.stop.clone() };
        // The rate spares the servers.
        let watch = if source.schema().is_some() { watch.clone() } else { watch.at_rate(None) };
        let stream = source.stream(&rows, &source.selection, Sight::Reader(Detail::Values), WORKERS, &watch);
        let rows_left = source.selection.max_rows.unwrap_or(u64::MAX);
        Ok(Box::new(Feed { stream, watch, is_over: false, starts_row: true, rows_left }))
    }

    fn check_read(&self) -> Result<()> {
        lock(&self.opened).values().try_for_each(|source| source.check_read())
    }
}

struct Feed<'a> {
    stream: Stream<'a>,
    watch: Watch,
    /// If not, the stream is before its first cell, or on one that the last chunk had no room for.
    is_over: bool,
    starts_row: bool,
    rows_left: u64,
}

impl CellFeed for Feed<'_> {
    fn fill(&mut self, chunk: &mut CellChunk) -> Result<()> {
        if self.is_over {
            return Ok(());
        }
        if let Some(cell) = self.stream.current() {
            chunk.add(&cell, self.starts_row)?;
        }
        self.is_over = true;
        self.stream.each(|cell, _, starts| {
            self.starts_row = starts == Starts::Row;
            if self.starts_row && self.rows_left == 0 {
                return Ok(false);
            }
            self.rows_left -= u64::from(self.starts_row);
            self.is_over = chunk.add(cell, self.starts_row)?;
            Ok(self.is_over)
        })?;
        self.watch.pay(chunk.bytes() as u64, || Ok(()))
    }
}
