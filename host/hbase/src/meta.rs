//! A table's regions, read from `hbase:meta`.
//!
//! Meta has a row per region, keyed by the region's name. In family `info`, `regioninfo` is `PBUF` and a `RegionInfo`
//! message, `server` is `host:port` and is written whenever the region opens, and `state` is a word such as `OPEN`.
//! Replicas use other, suffixed columns.
//!
//! A name is `<table>,<start key>,<id>`, and meta sorts by those three in turn.

use prost::Message;

use crate::connection::Service;
use crate::key_text::KeyText;
use crate::master::TableState;
use crate::region_scan::RegionScan;
use crate::{Cell, Client, Error, ListedRegion, Region, Rows, Scan, Server, TableName, proto};

const COLUMNS: [&str; 3] = ["regioninfo", "server", "state"];
const SERVING_STATES: [&[u8]; 3] = [b"OPEN", b"SPLITTING", b"MERGING"];
/// A longer row key would not fit in a region's name.
const MAX_KEY_IN_NAME: usize = 30_000;
/// The nearest row may be the parent of a split, which stays for a while.
const ROWS_LOOKED_BACK: u32 = 3;

impl Client {
    /// The regions that hold these rows, in key order and with no gap. It does not wait for those that are closed.
    ///
    /// During a split or merge, meta may show a hole or an overlap, and is then read again.
    pub fn regions(&self, table: &TableName, rows: &Rows) -> Result<Vec<ListedRegion>, Error> {
        self.retry(|| self.read_regions(table, rows))
    }

    /// The region that holds this row. If it has been looked up before, the answer may be stale.
    pub fn region_at(&self, table: &TableName, row: &[u8]) -> Result<ListedRegion, Error> {
        match self.known_regions.holding(table, row) {
            Some(known) => Ok(ListedRegion { rows: known.rows(), open: Some(Region::clone(&known)) }),
            None => self.retry(|| self.read_region_at(table, row)),
        }
    }

    /// One attempt.
    pub(crate) fn read_regions(&self, table: &TableName, rows: &Rows) -> Result<Vec<ListedRegion>, Error> {
        let rows = if rows.is_empty() { &Rows::only(&rows.start) } else { rows };
        let mut regions = self.read_listed(table, rows)?;
        regions.retain(|region| region.rows.overlaps(rows));
        let checked = check_chain(&regions, rows);
        if checked.is_err() || regions.iter().any(|region| region.open.is_none()) {
            self.rule_out_a_missing_table(table)?;
        }
        checked.map_err(|reason| Error::RegionsNotReady { table: table.clone(), reason })?;
        self.known_regions.learn(table, &regions);
        Ok(regions)
    }

    /// One attempt. There is exactly one region, as no key falls between a row and the next.
    pub(crate) fn read_region_at(&self, table: &TableName, row: &[u8]) -> Result<ListedRegion, Error> {
        Ok(self.read_regions(table, &Rows::only(row))?.swap_remove(0))
    }

    /// One attempt.
    pub(crate) fn read_open_region_at(&self, table: &TableName, row: &[u8]) -> Result<Region, Error> {
        let ListedRegion { rows, open } = self.read_region_at(table, row)?;
        open.ok_or_else(|| Error::RegionClosed { table: table.clone(), start: rows.start })
    }

    /// One attempt, for a question that each of the table's regions can answer.
    pub(crate) fn read_any_open_region(&self, table: &TableName) -> Result<Region, Error> {
        if let Some(first) = self.read_region_at(table, b"")?.open {
            return Ok(first);
        }
        let open = self.read_regions(table, &Rows::ALL)?.into_iter().find_map(|region| region.open);
        open.ok_or_else(|| Error::RegionClosed { table: table.clone(), start: Vec::new() })
    }

    /// No wait would bring back the regions of a table that is disabled or dropped.
    fn rule_out_a_missing_table(&self, table: &TableName) -> Result<(), Error> {
        match self.table_state(table) {
            Ok(TableState::Disabled) => Err(Error::TableDisabled(table.clone())),
            Err(error) if !error.is_transient() => Err(error),
            _ => Ok(()),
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

    /// It may give some more than hold `rows`.
    fn read_listed(&self, table: &TableName, rows: &Rows) -> Result<Vec<ListedRegion>, Error> {
        if *table == TableName::meta() {
            return Err(Error::InvalidRequest("hbase:meta is HBase's own catalog, not a table of data".into()));
        }
        let meta = self.meta_region()?;
        let name = |key: &[u8], id: &str| [table.to_string().as_bytes(), b",", key, b",", id.as_bytes()].concat();
        let between = |start, stop| Scan {
            start,
            stop,
            columns: COLUMNS.map(|column| (b"info".into(), Some(column.into()))).into(),
            max_versions: Some(1),
            ..Scan::default()
        };

        let mut first_key = Vec::new();
        if !rows.start.is_empty() {
            // An id is a number, and a colon sorts after every digit.
            let key = &rows.start[..rows.start.len().min(MAX_KEY_IN_NAME)];
            let backwards = between(name(key, ":"), name(b"", ""));
            let cells = self.read_backwards(&meta, &backwards, ROWS_LOOKED_BACK)?;
            if let Some(first) = self.decode(&meta, table, &cells)?.into_iter().next() {
                if first.rows.stop.is_empty() || !rows.reaches(&first.rows.stop) {
                    return Ok(vec![first]);
                }
                first_key = first.rows.start;
            }
        }
        let stop = match rows.stop.len() {
            // No table's name falls between `T` and `T` followed by a space.
            0 | MAX_KEY_IN_NAME.. => format!("{table} ,,").into(),
            _ => name(&rows.stop, ""),
        };
        let cells = self.read_meta(&meta, &between(name(&first_key, ""), stop))?;
        self.decode(&meta, table, &cells)
    }

    fn decode(&self, meta: &Region, table: &TableName, cells: &[Cell]) -> Result<Vec<ListedRegion>, Error> {
        // HBase 1 has no such column, and there a disabled table looks like any other.
        let lacks_states = !cells.is_empty() && cells.iter().all(|cell| cell.qualifier() != b"state");
        if lacks_states && self.registered_state(table)? == TableState::Disabled {
            return Err(Error::TableDisabled(table.clone()));
        }
        let rows = cells.chunk_by(|a, b| a.row() == b.row());
        rows.filter_map(|row| decode_row(row, table).transpose())
            .collect::<Result<_, _>>()
            .map_err(|reason| self.ordinary_call(&meta.server, Service::Region, "Scan").malformed(reason))
    }
}

/// `None` for a row that is no live region of the table, such as the parent of a split.
fn decode_row(row: &[Cell], table: &TableName) -> Result<Option<ListedRegion>, String> {
    let [info, server, state] = COLUMNS.map(|column| row.iter().find(|cell| cell.qualifier() == column.as_bytes()));
    let Some((name, value)) = info.map(|cell| (cell.row(), cell.value())) else { return Ok(None) };
    let unreadable = |column| format!("row {} of hbase:meta has an unreadable info:{column}", KeyText(name));
    let info = value.strip_prefix(b"PBUF").and_then(|message| proto::RegionInfo::decode(message).ok());
    let info = info.ok_or_else(|| unreadable("regioninfo"))?;
    if info.split() || info.offline() || info.table != table.to_proto() {
        return Ok(None);
    }
    // A closed region still names its last server.
    let serving = state.is_none_or(|state| SERVING_STATES.contains(&state.value()));
    let opened_ms = server.map_or(0, |server| server.timestamp);
    let server = server.filter(|server| serving && !server.value().is_empty());
    let server = server.map(|server| parse_server(server.value()).ok_or_else(|| unreadable("server"))).transpose()?;
    let (start, end) = (info.start(), info.end());
    let open =
        server.map(|server| Region { name: name.to_vec(), start: start.into(), end: end.into(), server, opened_ms });
    Ok(Some(ListedRegion { rows: Rows { start: start.into(), stop: end.into() }, open }))
}

fn parse_server(text: &[u8]) -> Option<Server> {
    Server::parse(str::from_utf8(text).ok()?)
}

/// Checks that the regions, in meta's order, hold each of `wanted` exactly once.
fn check_chain(regions: &[ListedRegion], wanted: &Rows) -> Result<(), String> {
    let mut last: Option<&Rows> = None;
    for ListedRegion { rows, .. } in regions {
        let follows = last.map_or(rows.start <= wanted.start, |last| !last.stop.is_empty() && last.stop == rows.start);
        if !follows || rows.is_empty() {
            return Err(format!("its regions have a hole or an overlap at \"{}\"", KeyText(&rows.start)));
        }
        last = Some(rows);
    }
    match last {
        Some(last) if last.stop.is_empty() || !wanted.reaches(&last.stop) => Ok(()),
        Some(last) => Err(format!("no region starts at \"{}\"", KeyText(&last.stop))),
        None => Err(format!("no region holds row \"{}\"", KeyText(&wanted.start))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(ranges: &[(&str, &str)], wanted: (&str, &str)) -> bool {
        let rows = |&(start, stop): &(&str, &str)| Rows { start: start.into(), stop: stop.into() };
        let regions: Vec<_> = ranges.iter().map(|range| ListedRegion { rows: rows(range), open: None }).collect();
        check_chain(&regions, &rows(&wanted)).is_ok()
    }

    #[test]
    fn a_chain_must_reach_both_ends_of_the_rows() {
        let middle = [("b", "d"), ("d", "f")];
        assert!(covers(&middle, ("b", "f")) && covers(&middle, ("c", "e")));
        assert!(!covers(&middle, ("a", "e")) && !covers(&middle, ("c", "g")) && !covers(&middle, ("c", "")));
    }

    #[test]
    fn only_a_gapless_chain_passes() {
        assert!(covers(&[("", "")], ("", "")));
        assert!(covers(&[("", "a"), ("a", "b"), ("b", "")], ("", "")));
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
            assert!(!covers(broken, ("", "")), "{broken:?}");
        }
    }
}
