//! Which character separates the fields.

use std::collections::HashMap;

use hbulk_base::{Error, Result, Setting};

use super::Known;
use super::header::{Verdict, judge};
use super::rows::{Row, first_rows};
use super::sample::Sample;
use super::writer::with_writer;
use crate::dialect::TextDialect;
use crate::format::Format;
use crate::spec::InputSpec;

const MAX_TITLES: usize = 5;
const USUAL: [&str; 4] = [",", ";", "\t", "|"];

/// The first file, split by one separator.
struct Table<'a> {
    separator: &'static str,
    rows: Vec<Row<'a>>,
}

/// The count of fields that most rows have, and how many have it. Of two, the one that occurs further down.
pub(super) fn usual_width(rows: &[Row]) -> (usize, usize) {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    for row in rows {
        *counts.entry(row.values.len()).or_default() += 1;
    }
    let widths = rows.iter().map(|row| (row.values.len(), counts[&row.values.len()]));
    widths.max_by_key(|(_, count)| *count).unwrap_or_default()
}

impl Table<'_> {
    fn fits(&self) -> bool {
        let titles = self.rows.iter().take_while(|row| row.values.len() == 1).count();
        let (width, count) = usual_width(&self.rows[titles..]);
        width > 1
            && 2 * count >= self.rows.len() - titles
            && (count > 1 || titles == 0)
            && titles <= count.max(MAX_TITLES)
    }

    /// Whether a header has as many fields as the rows, right at the top or below titles.
    fn has_header(&self) -> bool {
        let (width, _) = usual_width(&self.rows);
        let start = self.rows.iter().position(|row| row.filled() > 1).unwrap_or(0);
        self.rows[start].values.len() == width && judge(&self.rows[start..]) == Verdict::Header
    }
}

/// `None` if the lines are not split.
pub(super) fn find(spec: &InputSpec, known: &Known, sample: &Sample) -> Result<Option<&'static str>> {
    let first = &sample.files[0];
    let table = |separator: &'static str| {
        // A doubt about escapes is raised once the separator is known.
        let spec = with_writer(spec, separator, known, sample).unwrap_or_else(|_| spec.clone());
        let format = if USUAL.contains(&separator) && separator != "\t" { Format::Csv } else { Format::Tsv };
        Table { separator, rows: first_rows(first, &spec.grammar(separator, spec.format.unwrap_or(format))) }
    };
    // No other text has it.
    let hive = TextDialect::Hive.separator();
    if table(hive).fits() {
        return Ok(Some(hive));
    }
    let tables = USUAL.map(table);
    let fitting: Vec<&Table> = tables.iter().filter(|table| table.fits()).collect();
    let with_header: Vec<&Table> = fitting.iter().copied().filter(|table| table.has_header()).collect();
    match (&fitting[..], &with_header[..]) {
        ([only], _) | (_, [only]) => Ok(Some(only.separator)),
        ([], _) => {
            let splitting: Vec<&Table> =
                tables.iter().filter(|it| it.rows.iter().any(|row| row.values.len() > 1)).collect();
            if splitting.is_empty() || spec.format.is_none() {
                return Ok(None);
            }
            Err(choice("no separator gives most lines the same number of fields", &splitting))
        }
        _ if spec.format == Some(Format::Tsv) && fitting.iter().any(|it| it.separator == "\t") => Ok(Some("\t")),
        _ => Err(choice("more than one separator fits the lines", &fitting)),
    }
}

fn choice(message: &str, tables: &[&Table]) -> Error {
    let mut error = tables[0].rows[0].doubt(message);
    for Table { separator, .. } in tables {
        let (name, spelt) = match *separator {
            "," => ("commas", ","),
            ";" => ("semicolons", ";"),
            "|" => ("bars", "|"),
            _ => ("tabs", r"\t"),
        };
        error = error.advise(&format!("if {name} separate the fields, pass {{}}"), Setting::Separator.to(spelt));
    }
    error.advise("if each line is one value, pass {}", Setting::Format.to("lines"))
}
