//! A row of a plain table, in the order that the manual gives: key, timestamp, delete, ttl, cells.

use hbulk_plan::Id;
use hbulk_sdk::{Output, Record, Row, Setup};

use crate::cells::{Buffers, Cells, is_of_item, spreads_an_item};
use crate::error::{Opened, Result, within};
use crate::eval::Evaluator;
use crate::step::Step;
use crate::stored::Stored;
use crate::value::Value;

#[derive(Debug)]
pub(crate) struct PlainRow {
    key: Stored,
    timestamp: Option<Id>,
    delete: Option<Id>,
    ttl: Option<Id>,
    cells: Cells,
    /// Where all items go to one row, the cells that are the same for each. Only the first item writes them.
    common_cells: Option<Cells>,
}

impl PlainRow {
    pub(crate) fn new(
        planned: hbulk_plan::PlainRow,
        explodes: bool,
        steps: &[Step],
        setup: &mut Setup,
    ) -> Opened<PlainRow> {
        let hbulk_plan::PlainRow { key, timestamp, delete, ttl, delete_nulls, mut cells, mut spreads } = planned;
        let has_one_row = [Some(key), timestamp, ttl].into_iter().flatten().all(|id| !steps[id].is_of_item);
        let mut common_cells = None;
        if explodes && has_one_row {
            let cells = cells.extract_if(.., |cell| !is_of_item(cell, steps)).collect();
            let spreads = spreads.extract_if(.., |spread| !spreads_an_item(spread, steps)).collect();
            common_cells = Some(Cells::new(cells, spreads, delete_nulls, steps, setup)?);
        }
        let cells = Cells::new(cells, spreads, delete_nulls, steps, setup)?;
        Ok(PlainRow { key: Stored::new(key, steps), timestamp, delete, ttl, cells, common_cells })
    }

    #[inline(always)]
    pub(crate) fn write(
        &self,
        record: &Record,
        evaluator: &Evaluator,
        buffers: &mut Buffers,
        out: &mut Output,
    ) -> Result<()> {
        let Some(mut row) = self.start(evaluator, buffers, out)? else { return Ok(()) };
        self.cells.write(record, evaluator, buffers, &mut row)
    }

    /// `is_first` stays true until an item of the record has written cells.
    pub(crate) fn write_item(
        &self,
        is_first: &mut bool,
        record: &Record,
        evaluator: &Evaluator,
        buffers: &mut Buffers,
        out: &mut Output,
    ) -> Result<()> {
        let Some(mut row) = self.start(evaluator, buffers, out)? else { return Ok(()) };
        let common_cells = self.common_cells.as_ref().filter(|_| std::mem::take(is_first));
        for cells in common_cells.into_iter().chain([&self.cells]) {
            cells.write(record, evaluator, buffers, &mut row)?;
        }
        Ok(())
    }

    /// `None` if the row is deleted, and so gets no cells.
    #[inline(always)]
    fn start<'o>(&self, evaluator: &Evaluator, buffers: &mut Buffers, out: &'o mut Output) -> Result<Option<Row<'o>>> {
        let key = self.key.bytes(evaluator, &mut buffers.bytes).map_err(|reject| within("key", reject))?;
        let mut row = out.row(key)?;
        if let Some(timestamp) = self.timestamp {
            row.timestamp(evaluator.setting(timestamp, "timestamp")?.known().ok_or("the timestamp is NULL")?.int())?;
        }
        if let Some(delete) = self.delete
            && evaluator.setting(delete, "delete")?.is_true()
        {
            row.delete_row();
            return Ok(None);
        }
        if let Some(ttl) = self.ttl
            && let Value::Int(milliseconds) = evaluator.setting(ttl, "ttl")?
        {
            row.ttl(milliseconds)?;
        }
        Ok(Some(row))
    }
}
