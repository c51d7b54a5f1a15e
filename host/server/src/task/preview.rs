//! A preview as the API shows it: as text, and of bounded size.

use hbulk::{KeyText, Outcome, OwnedCell, Preview, Report};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Problem;

const MAX_CELLS_SHOWN: usize = 100;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Previewed {
    records: Vec<Record>,
    /// How many records were tried, and whether they are the whole input.
    examined: u64,
    is_complete: bool,
    rejected: u64,
    filtered: u64,
    /// The first bad records and the conflicts, and whether they would stop an import.
    faults: Vec<Problem>,
    would_fail: bool,
    notes: Vec<String>,
    log: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct Record {
    file: String,
    line: u64,
    text: String,
    /// Why, if it is bad. A record with neither this nor cells is filtered.
    rejected: Option<String>,
    cells: Vec<Cell>,
    cells_left_out: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct Cell {
    /// If the job fills several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    table: Option<String>,
    row: String,
    column: String,
    content: String,
}

impl Previewed {
    pub(super) fn of(preview: Preview, report: Report) -> Previewed {
        let Preview { records, examined, is_complete, rejected, filtered, faults, would_fail, .. } = preview;
        let cell = |cell: &OwnedCell| Cell {
            table: (report.tables.len() > 1).then(|| cell.table.clone()),
            row: KeyText(&cell.row).to_string(),
            column: format!("{}:{}", cell.family, KeyText(&cell.qualifier)),
            content: cell.content(report.timestamp),
        };
        let records = records.into_iter().map(|record| {
            let (cells, rejected) = match record.outcome {
                Outcome::Cells(cells) => (cells, None),
                Outcome::Filtered => (Vec::new(), None),
                Outcome::Rejected(reason) => (Vec::new(), Some(reason)),
            };
            let cells_left_out = cells.len().saturating_sub(MAX_CELLS_SHOWN);
            let cells = cells.iter().take(MAX_CELLS_SHOWN).map(cell).collect();
            Record { file: record.file, line: record.line, text: record.text, rejected, cells, cells_left_out }
        });
        let records = records.collect();
        let faults = faults.into_iter().map(Problem::from).collect();
        let notes = report.notes;
        let log = report.mapper.map(|mapper| mapper.log).unwrap_or_default();
        Previewed { records, examined, is_complete, rejected, filtered, faults, would_fail, notes, log }
    }
}
