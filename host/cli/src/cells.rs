//! `scan`: cells as text.

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::Result;
use hbulk::{Cell, CellKind, Engine, Printable, ttl_of};
use hbulk_wire::is_same;
use serde::Serialize;

use crate::args::{CellFormat, ScanArgs};

const ROW_WIDTH: usize = 40;
const FLUSH_BYTES: usize = 64 << 10;

pub fn scan(engine: &Engine, args: &ScanArgs) -> Result<()> {
    let mut selection = args.selection.selection();
    selection.raw = args.raw;
    let mut cells = engine.scan(&args.source, &selection)?;
    let mut out = io::stdout().lock();
    let mut lines = Lines::new(args.format);
    if args.format == CellFormat::Shell {
        lines.add(format!("{:ROW_WIDTH$} COLUMN+CELL\n", "ROW").as_bytes());
    }
    let read = loop {
        match cells.next_cell() {
            Ok(Some(cell)) => lines.add_cell(&cell)?,
            over => break over.map(drop),
        }
        if lines.len >= FLUSH_BYTES {
            out.write_all(lines.take())?;
        }
    };
    out.write_all(lines.take())?;
    read?;
    if args.format == CellFormat::Shell {
        writeln!(out, "{} row(s)", cells.rows())?;
    }
    Ok(out.flush()?)
}

/// With its line end.
pub fn tsv_line(cell: &Cell) -> io::Result<Vec<u8>> {
    let mut lines = Lines::new(CellFormat::Tsv);
    lines.add_cell(cell)?;
    Ok(lines.take().into())
}

/// Most of a line is as in the one before, and is spelt only when it changes.
struct Lines {
    format: CellFormat,
    /// It only grows. The text is its first `len` bytes.
    buffer: Vec<u8>,
    len: usize,
    /// The last row and family, and the text up to the qualifier.
    row: Vec<u8>,
    family: Vec<u8>,
    start: Vec<u8>,
    /// The last timestamp and kind, and the text between the qualifier and the value.
    version: Option<(i64, CellKind)>,
    middle: Vec<u8>,
    json: Vec<u8>,
}

impl Lines {
    fn new(format: CellFormat) -> Lines {
        let [buffer, row, family, start, middle, json] = Default::default();
        Lines { format, buffer, len: 0, row, family, start, version: None, middle, json }
    }

    fn take(&mut self) -> &[u8] {
        &self.buffer[..std::mem::take(&mut self.len)]
    }

    #[inline(always)]
    fn make_room(&mut self, bytes: usize) {
        if self.buffer.len() < self.len + bytes {
            self.buffer.resize(self.len + bytes, 0);
        }
    }

    fn add(&mut self, text: &[u8]) {
        self.make_room(text.len());
        self.len += put(&mut self.buffer[self.len..], text);
    }

    #[inline(always)]
    fn add_cell(&mut self, cell: &Cell) -> io::Result<()> {
        if self.format == CellFormat::Jsonl {
            return self.add_json(cell);
        }
        if !is_same(cell.row, &self.row) || !is_same(cell.family, &self.family) || self.start.is_empty() {
            self.spell_start(cell);
        }
        if self.version != Some((cell.timestamp, cell.kind)) {
            self.spell_middle(cell)?;
        }
        let shows_value = self.format == CellFormat::Tsv || cell.kind == CellKind::Put;
        let value = if shows_value { cell.value } else { b"" };
        self.make_room(self.start.len() + self.middle.len() + 4 * (cell.qualifier.len() + value.len()) + 1);
        let room = &mut self.buffer[self.len..];
        let mut len = put(room, &self.start);
        len += Printable(cell.qualifier).write_to(&mut room[len..]);
        len += put(&mut room[len..], &self.middle);
        len += Printable(value).write_to(&mut room[len..]);
        room[len] = b'\n';
        self.len += len + 1;
        Ok(())
    }

    #[inline(never)]
    fn spell_start(&mut self, cell: &Cell) {
        cell.row.clone_into(&mut self.row);
        cell.family.clone_into(&mut self.family);
        let start = &mut self.start;
        start.clear();
        if self.format == CellFormat::Shell {
            start.push(b' ');
            Printable(cell.row).append_to(start);
            start.resize(start.len().max(ROW_WIDTH), b' ');
            start.extend_from_slice(b" column=");
        } else {
            Printable(cell.row).append_to(start);
            start.push(b'\t');
        }
        Printable(cell.family).append_to(start);
        start.push(b':');
    }

    #[inline(never)]
    fn spell_middle(&mut self, &Cell { timestamp, kind, .. }: &Cell) -> io::Result<()> {
        self.version = Some((timestamp, kind));
        self.middle.clear();
        match (self.format, kind) {
            (CellFormat::Shell, CellKind::Put) => write!(self.middle, ", timestamp={timestamp}, value="),
            (CellFormat::Shell, _) => write!(self.middle, ", timestamp={timestamp}, type={kind}"),
            _ => write!(self.middle, "\t{timestamp}\t{}\t", kind.name()),
        }
    }

    #[inline(never)]
    fn add_json(&mut self, cell: &Cell) -> io::Result<()> {
        let mut json = std::mem::take(&mut self.json);
        json.clear();
        serde_json::to_writer(&mut json, &JsonCell::new(cell))?;
        json.push(b'\n');
        self.add(&json);
        self.json = json;
        Ok(())
    }
}

#[inline(always)]
fn put(room: &mut [u8], text: &[u8]) -> usize {
    room[..text.len()].copy_from_slice(text);
    text.len()
}

#[derive(Serialize)]
struct JsonCell<'a> {
    row: Cow<'a, str>,
    family: Cow<'a, str>,
    qualifier: Cow<'a, str>,
    timestamp: i64,
    r#type: &'static str,
    value: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ttl: Option<i64>,
}

impl<'a> JsonCell<'a> {
    fn new(cell: &Cell<'a>) -> JsonCell<'a> {
        let [row, family, qualifier, value] = [cell.row, cell.family, cell.qualifier, cell.value].map(lossless_text);
        JsonCell {
            row,
            family,
            qualifier,
            timestamp: cell.timestamp,
            r#type: cell.kind.name(),
            value,
            ttl: ttl_of(cell.tags),
        }
    }
}

/// UTF-8 as it is, with `\xHH` for other bytes and for the backslash.
pub fn lossless_text(bytes: &[u8]) -> Cow<'_, str> {
    let escaped =
        |chunk: std::str::Utf8Chunk| format!("{}{}", chunk.valid().replace('\\', r"\x5C"), Printable(chunk.invalid()));
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\\') => text.into(),
        _ => bytes.utf8_chunks().map(escaped).collect::<String>().into(),
    }
}
