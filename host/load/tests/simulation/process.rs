//! The world as one run sees it: its file system, its servers and its host.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hbulk_fs::memory::{Fate, Memory};
use hbulk_hbase::{Cell, Error, Exception, ListedRegion, Region, Rows, Scan, Server, TableDescriptor, TableName};
use hbulk_load::{Heartbeat, Host, Process};
use hbulk_table::{Answer, Servers, TableCells, Token};

use crate::hbase::{Call, HBase};
use crate::history::{CallFault, Table};
use crate::world::{State, World};

pub const STAGING: &str = "/staging";

pub struct View {
    pub world: Arc<World>,
    pub run: usize,
}

impl View {
    pub fn files(&self) -> Memory {
        let View { world, run } = self;
        let (world, run) = (world.clone(), *run);
        self.world.files.behind(Arc::new(move |call, path| match call {
            // The world itself makes the hearts beat. What is read from or written to an open file concerns no other run.
            "touch" | "read" | "write" | "flush" | "finish" => Fate::Pass,
            _ => {
                let fate = world.step(run, call, path);
                if call == "list" && path.rsplit_once('/').is_some_and(|(parent, _)| parent == STAGING) {
                    let is_fresh = world.files.at(path).list().unwrap().is_empty();
                    world.state().runs[run].starts_afresh.get_or_insert(is_fresh);
                }
                fate
            }
        }))
    }

    fn call<T>(&self, method: &'static str, answer: impl FnOnce(&mut State) -> Answer<T>) -> Answer<T> {
        match self.world.step(self.run, method, "") {
            Fate::Pass => answer(&mut self.world.state()),
            // An error that a dead run took for a passing one would have it wait.
            Fate::Fail if self.world.state().runs[self.run].has_crashed => Err(thrown("DoNotRetryIOException")),
            Fate::Fail => Err(timeout(method)),
            Fate::LoseAnswer => answer(&mut self.world.state()).and(Err(timeout(method))),
        }
    }

    fn call_table<T>(&self, method: &'static str, table: &TableName, answer: impl FnOnce(&HBase) -> T) -> Answer<T> {
        self.call(method, |state| match state.hbase.descriptor {
            Some(_) => Ok(answer(&state.hbase)),
            None => Err(Error::TableNotFound(table.clone())),
        })
    }

    /// As the client does, it waits two minutes for the regions that it needs.
    fn scan_when_open(&self, table: &TableName, scan: &Scan) -> Answer<Vec<Cell>> {
        let rows = Rows { start: scan.start.clone(), stop: scan.stop.clone() };
        let started = self.uptime();
        loop {
            let closed = |hbase: &HBase| hbase.listed(&rows).into_iter().find(|region| region.open.is_none());
            let (closed, cells) = self.call_table("scan", table, |hbase| (closed(hbase), hbase.scan(scan)))?;
            let Some(closed) = closed else { return Ok(cells) };
            if self.uptime() - started > Duration::from_secs(120) {
                return Err(Error::RegionClosed { table: table.clone(), start: closed.rows.start });
            }
            self.sleep(Duration::from_secs(1));
        }
    }

    fn hand_over(&self, state: &mut State, wanted: &Region, paths: Vec<String>) -> Answer<bool> {
        let files = &self.world.files;
        let region = state.hbase.serving(wanted).ok_or_else(|| thrown("NotServingRegionException"))?;
        if paths.iter().any(|path| files.at(path).status().unwrap().is_none()) {
            return Err(thrown("FileNotFoundException"));
        }
        let fault = state.call_faults.pop_front().unwrap_or(CallFault::None);
        state.say(|| format!("     {} files, and the fault {fault:?}", paths.len()));
        if fault == CallFault::Refuse || !paths.iter().all(|path| HBase::fits(&region, files, path)) {
            return Ok(false);
        }
        let mut call = Call { run: self.run, region, paths: paths.into(), copies: self.world.history.servers.copy };
        let in_time = match fault {
            CallFault::Stall { after, .. } | CallFault::ServerDies { after } => after,
            _ => call.paths.len() as u64,
        };
        for _ in 0..in_time {
            state.take_file(&mut call, files);
        }
        match fault {
            CallFault::Stall { steps, .. } => state.late_calls.push((state.steps + steps, call)),
            CallFault::ServerDies { .. } => {
                if self.world.history.table != Table::ListsItsFiles || state.events.contains("drop") {
                    state.take_file(&mut call, files);
                } else if state.hbase.take_file(&mut call, files, false) {
                    state.events.insert("file lost from the list");
                }
                state.hbase.reopen(&call.region.name);
            }
            _ => return Ok(true),
        }
        Err(timeout("BulkLoadHFile"))
    }
}

fn server() -> Server {
    Server { host: "server".into(), port: 1 }
}

fn timeout(method: &'static str) -> Error {
    Error::Timeout { server: server(), method, timeout: Duration::from_secs(60) }
}

fn thrown(class: &str) -> Error {
    Error::Remote {
        server: server(),
        method: "a call",
        exception: Exception { class: class.into(), message: String::new() },
    }
}

impl Servers for View {
    fn describe(&self, _: &TableName) -> Answer<Option<TableDescriptor>> {
        self.call("describe", |state| Ok(state.hbase.descriptor.clone()))
    }

    fn is_enabled(&self, table: &TableName) -> Answer<bool> {
        self.call_table("is_enabled", table, |_| true)
    }

    fn create_table(&self, table: &TableDescriptor, splits: &[Vec<u8>]) -> Answer<bool> {
        self.call("create_table", |state| {
            let is_new = state.hbase.descriptor.is_none();
            if is_new {
                state.hbase.create(table.clone(), splits);
            }
            Ok(is_new)
        })
    }

    fn snapshot(&self, table: &TableName, _: &str) -> Answer<()> {
        self.call_table("snapshot", table, |_| ())
    }

    fn regions(&self, table: &TableName, rows: &Rows) -> Answer<Vec<ListedRegion>> {
        self.call_table("regions", table, |hbase| hbase.listed(rows))
    }

    fn epoch(&self, _: &TableName) -> Answer<String> {
        self.call("epoch", |state| Ok(state.hbase.epoch.to_string()))
    }

    fn scan(&self, table: &TableName, _: &[Region], scan: Scan) -> TableCells<'_> {
        match self.scan_when_open(table, &scan) {
            Ok(cells) => Box::new(cells.into_iter().map(Ok)),
            Err(error) => Box::new([Err(error)].into_iter()),
        }
    }

    fn bulk_load(&self, region: &Region, files: &[(Vec<u8>, String)], token: Option<Token>) -> Answer<bool> {
        if self.world.history.servers.demand_a_token && token.is_none() {
            return self.call("bulk_load", |_| Ok(false));
        }
        let paths = files.iter().map(|(_, uri)| uri.trim_start_matches("file://").to_owned()).collect();
        self.call("bulk_load", |state| self.hand_over(state, region, paths))
    }
}

struct Beating(View);

impl Drop for Beating {
    fn drop(&mut self) {
        self.0.world.state().runs[self.0.run].heartbeat = None;
    }
}

impl Host for View {
    fn now_ms(&self) -> i64 {
        self.world.state().now_ms
    }

    fn uptime(&self) -> Duration {
        Duration::from_millis(self.now_ms() as u64)
    }

    fn sleep(&self, duration: Duration) {
        self.world.sleep(self.run, duration.as_millis() as u64);
    }

    fn every(&self, _: Duration, beat: Box<dyn Fn() + Send + Sync>) -> io::Result<Heartbeat> {
        self.world.state().runs[self.run].heartbeat = Some(beat);
        Ok(Box::new(Beating(View { world: self.world.clone(), run: self.run })))
    }

    fn process(&self) -> Process {
        Process { id: self.run.to_string(), host: self.world.state().runs[self.run].host.to_string() }
    }

    fn has_ended(&self, process: &Process) -> bool {
        let is_here = process.host == self.process().host;
        let state = self.world.state();
        let other = &state.runs[process.id.parse::<usize>().unwrap()];
        is_here && (other.has_crashed || other.exit.is_some())
    }
}
