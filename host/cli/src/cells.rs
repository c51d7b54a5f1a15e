//! `scan`: cells as text.

use std::borrow::Cow;
use std::io::{self, Write};

use anyhow::Result;
use hbulk::{Cell, CellKind, Engine, Printable, ttl_of};
use serde::Serialize;

use crate::args::{CellFormat, ScanArgs};

const ROW_WIDTH: usize = 40;

pub fn scan(engine: &Engine, args: &ScanArgs) -> Result<()> {
    let mut selection = args.selection.selection();
    selection.raw = args.raw;
    let mut cells = engine.scan(&args.source, &selection)?;
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let mut line = Vec::new();
    if args.format == CellFormat::Shell {
        writeln!(out, "{:ROW_WIDTH$} COLUMN+CELL", "ROW")?;
    }
    while let Some(cell) = cells.next_cell()? {
        line.clear();
        match args.format {
            CellFormat::Shell => shell_line(&cell, &mut line)?,
            CellFormat::Tsv => tsv_line(&cell, &mut line)?,
            CellFormat::Jsonl => serde_json::to_writer(&mut line, &JsonCell::new(&cell))?,
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    if args.format == CellFormat::Shell {
        writeln!(out, "{} row(s)", cells.rows())?;
    }
    Ok(out.flush()?)
}

fn shell_line(cell: &Cell, line: &mut Vec<u8>) -> io::Result<()> {
    line.push(b' ');
    Printable(cell.row).append_to(line);
    line.resize(line.len().max(ROW_WIDTH), b' ');
    line.extend_from_slice(b" column=");
    column(cell, line);
    write!(line, ", timestamp={}, ", cell.timestamp)?;
    if cell.kind != CellKind::Put {
        return write!(line, "type={}", cell.kind);
    }
    line.extend_from_slice(b"value=");
    Printable(cell.value).append_to(line);
    Ok(())
}

pub fn tsv_line(cell: &Cell, line: &mut Vec<u8>) -> io::Result<()> {
    Printable(cell.row).append_to(line);
    line.push(b'\t');
    column(cell, line);
    write!(line, "\t{}\t{}\t", cell.timestamp, cell.kind.name())?;
    Printable(cell.value).append_to(line);
    Ok(())
}

fn column(cell: &Cell, line: &mut Vec<u8>) {
    Printable(cell.family).append_to(line);
    line.push(b':');
    Printable(cell.qualifier).append_to(line);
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
