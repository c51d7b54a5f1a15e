//! The check that the records give each row of a Phoenix table only one row in each index.

use std::collections::BTreeMap;

use hbulk_base::{Error, ErrorKind, KeyText, Result, counted};
use hbulk_sort::Settled;
use hbulk_table::Layout;

/// What the merge found in each table, by Phoenix's name for it.
#[derive(Default)]
pub(crate) struct IndexRows(BTreeMap<String, Settled>);

impl IndexRows {
    /// A table comes before its indexes. The key of an index holds that of its table, so it never has fewer rows.
    pub(super) fn check(&mut self, layout: &Layout, settled: Settled, name_of: &dyn Fn(usize) -> String) -> Result<()> {
        let Some(mark) = &layout.phoenix else { return Ok(()) };
        if !mark.is_index {
            self.0.insert(mark.table.clone(), settled);
            return Ok(());
        }
        let Some(of_table) = self.0.get(&mark.table).filter(|of_table| of_table.rows < settled.rows) else {
            return Ok(());
        };
        let message = format!(
            "records with one key differ in a column of the index {}, which would get {}",
            layout.name,
            counted(settled.rows - of_table.rows, "stale row")
        );
        let mut error = Error::new(ErrorKind::Conflicts, message);
        if let Some((key, origins)) = &of_table.repeated {
            let [one, other] = origins.map(|origin| format!("{}:{}", name_of(origin.split()), origin.line()));
            error = error.quote(format!("the first key that comes twice is {}, in {one} and {other}", KeyText(key)));
        }
        Err(error.help("keep one record for each key").help("or drop the index, and create it again after the load"))
    }
}
