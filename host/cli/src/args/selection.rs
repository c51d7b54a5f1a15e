//! The options that choose cells.

use clap::Args;
use hbulk::{Column, Selection, Versions, parse_key, parse_time};

#[derive(Args)]
#[command(next_help_heading = "Selection (keys may hold \\xHH)")]
pub struct SelectionArgs {
    /// The first row
    #[arg(long, visible_alias = "start-row", value_name = "KEY", allow_hyphen_values = true)]
    start: Option<String>,
    /// The row to stop before
    #[arg(long, visible_alias = "stop-row", value_name = "KEY", allow_hyphen_values = true)]
    stop: Option<String>,
    /// Only rows that start with this
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    prefix: Option<String>,
    /// Only these families and columns
    #[arg(long, visible_alias = "column", value_name = "FAMILY[:QUALIFIER],...", value_delimiter = ',')]
    columns: Vec<String>,
    /// At most this many rows
    #[arg(long, value_name = "ROWS")]
    limit: Option<u64>,
    /// Only cells from this time on: milliseconds, or such as 2024-01-31 or 2024-01-31T18:00+08:00 (UTC by default)
    #[arg(long, visible_alias = "start-time", value_name = "TIME", value_parser = parse_time)]
    from: Option<i64>,
    /// Only cells from before this time
    #[arg(long, visible_alias = "end-time", value_name = "TIME", value_parser = parse_time)]
    to: Option<i64>,
    /// Of each column [default: 1 for export and count, else all]
    #[arg(long, value_name = "N|all")]
    versions: Option<Versions>,
}

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        let mut selection = Selection::default();
        self.apply(&mut selection);
        selection
    }

    /// An empty stop row means none, as in HBase.
    pub fn apply(&self, selection: &mut Selection) {
        if let Some(start) = &self.start {
            selection.start = parse_key(start);
        }
        if let Some(stop) = &self.stop {
            selection.stop = Some(parse_key(stop)).filter(|stop| !stop.is_empty());
        }
        if let Some(prefix) = &self.prefix {
            selection.prefix = parse_key(prefix);
        }
        if !self.columns.is_empty() {
            selection.columns = self.columns.iter().map(|column| Column::parse(column)).collect();
        }
        selection.max_rows = self.limit.or(selection.max_rows);
        selection.from = self.from.or(selection.from);
        selection.to = self.to.or(selection.to);
        selection.versions = self.versions.or(selection.versions);
    }
}
