//! A table's regions, read from `hbase:meta`.
//!
//! Meta has a row per region, keyed by the region's name. In family `info`, `regioninfo` is `PBUF` and a `RegionInfo`
//! message, `server` is `host:port` and is written whenever the region opens, and `state` is a word such as `OPEN`.
//! Replicas use other, suffixed columns.

use prost::Message;

use crate::connection::Service;
use crate::key_text::KeyText;
use crate::master::TableState;
use crate::region_scan::RegionScan;
use crate::{Cell, Client, Error, Region, Scan, Server, TableName, proto};

const COLUMNS: [&str; 3] = ["regioninfo", "server", "state"];
const SERVING_STATES: [&[u8]; 3] = [b"OPEN", b"SPLITTING", b"MERGING"];

/// A region as meta lists it, which may be with no server.
struct Entry {
    name: Vec<u8>,
    start: Vec<u8>,
    end: Vec<u8>,
    server: Option<Server>,
    opened_ms: i64,
}

impl Client {
    /// The table's regions in key order, each on a server, together covering every key exactly once.
    ///
    /// During a split, merge or move, meta shows something else, and is read again until it settles.
    pub fn regions(&self, table: &TableName) -> Result<Vec<Region>, Error> {
        self.retry(|| self.read_regions(table))
    }

    /// One attempt.
    pub(crate) fn read_regions(&self, table: &TableName) -> Result<Vec<Region>, Error> {
        chain(self.read_entries(table)?).map_err(|reason| self.why_not_ready(table, reason))
    }

    /// One attempt. Those in transition are left out, so that they hold up no write to the others.
    pub(crate) fn read_online_regions(&self, table: &TableName) -> Result<Vec<Region>, Error> {
        let online = |Entry { name, start, end, server, opened_ms }| {
            Some(Region { name, start, end, server: server?, opened_ms })
        };
        Ok(self.read_entries(table)?.into_iter().filter_map(online).collect())
    }

    pub(crate) fn why_not_ready(&self, table: &TableName, reason: String) -> Error {
        match self.table_state(table) {
            Ok(TableState::Disabled) => Error::TableDisabled(table.clone()),
            Err(error) if !error.is_transient() => error,
            _ => Error::RegionsNotReady { table: table.clone(), reason },
        }
    }

    pub(crate) fn meta_region(&self) -> Result<Region, Error> {
        Ok(Region {
            name: b"hbase:meta,,1".into(),
            start: Vec::new(),
            end: Vec::new(),
            server: self.meta_server()?,
            opened_ms: 0,
        })
    }

    /// One attempt.
    pub(crate) fn read_meta(&self, meta: &Region, scan: &Scan) -> Result<Vec<Cell>, Error> {
        let mut scanner = RegionScan::new(self, meta.clone(), scan.to_proto(&scan.start));
        let mut cells = Vec::new();
        while !scanner.is_finished() {
            cells.extend(scanner.next_batch()?);
        }
        Ok(cells)
    }

    fn read_entries(&self, table: &TableName) -> Result<Vec<Entry>, Error> {
        if *table == TableName::meta() {
            return Err(Error::InvalidRequest("hbase:meta is HBase's own catalog, not a table of data".into()));
        }
        let meta = self.meta_region()?;
        // Meta sorts by table name first, and no name falls between `T` and `T` followed by a space.
        let scan = Scan {
            start: format!("{table},,").into(),
            stop: format!("{table} ,,").into(),
            columns: COLUMNS.map(|column| (b"info".into(), Some(column.into()))).into(),
            max_versions: Some(1),
            ..Scan::default()
        };
        let cells = self.read_meta(&meta, &scan)?;
        // HBase 1 has no such column, and there a disabled table looks like any other.
        let lacks_states = !cells.is_empty() && cells.iter().all(|cell| cell.qualifier != "state");
        if lacks_states && self.registered_state(table)? == TableState::Disabled {
            return Err(Error::TableDisabled(table.clone()));
        }
        let rows = cells.chunk_by(|a, b| a.row == b.row);
        rows.filter_map(|row| decode_entry(row, table).transpose())
            .collect::<Result<_, _>>()
            .map_err(|reason| self.ordinary_call(&meta.server, Service::Region, "Scan").malformed(reason))
    }
}

/// `None` for a row that is no live region of the table, such as the parent of a split.
fn decode_entry(row: &[Cell], table: &TableName) -> Result<Option<Entry>, String> {
    let [info, server, state] = COLUMNS.map(|column| row.iter().find(|cell| cell.qualifier == column));
    let Some(Cell { row: name, value, .. }) = info else { return Ok(None) };
    let unreadable = |column| format!("row {} of hbase:meta has an unreadable info:{column}", KeyText(name));
    let info = value.strip_prefix(b"PBUF").and_then(|message| proto::RegionInfo::decode(message).ok());
    let info = info.ok_or_else(|| unreadable("regioninfo"))?;
    if info.split() || info.offline() || info.table != table.to_proto() {
        return Ok(None);
    }
    // A closed region still names its last server.
    let serving = state.is_none_or(|state| SERVING_STATES.contains(&&state.value[..]));
    let opened_ms = server.map_or(0, |server| server.timestamp);
    let server = server.filter(|server| serving && !server.value.is_empty());
    let server = server.map(|server| parse_server(&server.value).ok_or_else(|| unreadable("server"))).transpose()?;
    Ok(Some(Entry { name: name.to_vec(), start: info.start().into(), end: info.end().into(), server, opened_ms }))
}

fn parse_server(text: &[u8]) -> Option<Server> {
    Server::parse(str::from_utf8(text).ok()?)
}

/// Checks that the entries, in meta's order, are all assigned and run from the empty key to the empty key.
fn chain(entries: Vec<Entry>) -> Result<Vec<Region>, String> {
    let mut regions: Vec<Region> = Vec::new();
    for Entry { name, start, end, server, opened_ms } in entries {
        let follows = regions.last().map_or(start.is_empty(), |last| !last.end.is_empty() && last.end == start);
        if !follows || (!end.is_empty() && end <= start) {
            return Err(format!("its regions have a hole or an overlap at \"{}\"", KeyText(&start)));
        }
        let server = server.ok_or_else(|| format!("region {} is on no server", KeyText(&name)))?;
        regions.push(Region { name, start, end, server, opened_ms });
    }
    match regions.last() {
        Some(last) if last.end.is_empty() => Ok(regions),
        Some(last) => Err(format!("no region starts at \"{}\"", KeyText(&last.end))),
        None => Err("it has no regions".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain_of(ranges: &[(&str, &str)]) -> Result<usize, String> {
        let server = Server { host: "rs".into(), port: 1 };
        let entry = |&(start, end): &(&str, &str)| Entry {
            name: Vec::new(),
            start: start.into(),
            end: end.into(),
            server: Some(server.clone()),
            opened_ms: 0,
        };
        chain(ranges.iter().map(entry).collect()).map(|regions| regions.len())
    }

    #[test]
    fn only_a_gapless_chain_passes() {
        assert_eq!(chain_of(&[("", "")]), Ok(1));
        assert_eq!(chain_of(&[("", "a"), ("a", "b"), ("b", "")]), Ok(3));
        for broken in [
            &[][..],
            &[("a", "")],
            &[("", "a")],
            &[("", "a"), ("b", "")],
            &[("", "b"), ("a", "")],
            &[("", ""), ("", "")],
            &[("", ""), ("", "a"), ("a", "")],
            &[("", "b"), ("b", "a"), ("a", "")],
        ] {
            assert!(chain_of(broken).is_err(), "{broken:?}");
        }
    }
}
