//! From a record to its rows, in the order that the manual gives: explode, where, key, timestamp, delete, ttl, cells.

use hbulk_plan::{Id, Plan, Zone};
use hbulk_sdk::{Mapper, Output, Record, Row, Setup};

use crate::cells::{Buffers, Cells, is_of_item, spreads_an_item};
use crate::error::{Opened, Result, within};
use crate::eval::Evaluator;
use crate::explode::{Current, Explode};
use crate::memory::Memory;
use crate::step::Step;
use crate::stored::Stored;
use crate::value::Value;

#[derive(Debug)]
pub struct SqlMapper {
    steps: Vec<Step>,
    shared_values: usize,
    zone: Zone,
    now: i64,
    memory: Memory,
    /// It is used again for each item, while `memory` holds the list.
    item_memory: Memory,
    buffers: Buffers,
    /// `where`, as it applies to the record or to each item.
    filter: Option<Id>,
    item_filter: Option<Id>,
    explode: Option<Explode>,
    layout: Layout,
}

#[derive(Debug)]
struct Layout {
    key: Stored,
    timestamp: Option<Id>,
    delete: Option<Id>,
    ttl: Option<Id>,
    cells: Cells,
    /// Where all items go to one row, the cells that are the same for each. Only the first item writes them.
    common_cells: Option<Cells>,
}

impl Mapper for SqlMapper {
    fn open(setup: &mut Setup) -> Opened<Self> {
        let plan: Plan = serde_json::from_str(setup.config()).map_err(|error| format!("unreadable plan: {error}"))?;
        let Plan { nodes, explode, filter, key, timestamp, delete, ttl, delete_nulls, mut cells, mut spreads, .. } =
            plan;
        let steps = Step::all(nodes, &mut |index| setup.field_at(index))?;
        let has_one_row = [Some(key), timestamp, ttl].into_iter().flatten().all(|id| !steps[id].is_of_item);
        let mut common_cells = None;
        if explode.is_some() && has_one_row {
            let cells = cells.extract_if(.., |cell| !is_of_item(cell, &steps)).collect();
            let spreads = spreads.extract_if(.., |spread| !spreads_an_item(spread, &steps)).collect();
            common_cells = Some(Cells::new(cells, spreads, delete_nulls, &steps, setup)?);
        }
        let cells = Cells::new(cells, spreads, delete_nulls, &steps, setup)?;
        Ok(SqlMapper {
            shared_values: plan.shared_values,
            zone: plan.zone,
            now: setup.timestamp(),
            memory: Memory::default(),
            item_memory: Memory::default(),
            buffers: Buffers::default(),
            filter: filter.filter(|&id| !steps[id].is_of_item),
            item_filter: filter.filter(|&id| steps[id].is_of_item),
            explode: explode.map(|planned| Explode::new(planned, &steps)),
            layout: Layout { key: Stored::new(key, &steps), timestamp, delete, ttl, cells, common_cells },
            steps,
        })
    }

    #[inline]
    fn map(&mut self, record: &Record, out: &mut Output) -> Result<()> {
        self.memory.reset();
        let SqlMapper { steps, shared_values, zone, now, memory, buffers, layout, .. } = self;
        let shared = memory.blanks(*shared_values);
        let evaluator =
            Evaluator { steps, zone, now: *now, memory, shared, record: Some(*record), item: &Current::NONE };
        if !passes(self.filter, &evaluator)? {
            return Ok(());
        }
        let Some(explode) = &self.explode else {
            let Some(mut row) = layout.start_row(&evaluator, buffers, out)? else { return Ok(()) };
            return layout.cells.write(record, &evaluator, buffers, &mut row);
        };
        let mut common_cells = layout.common_cells.as_ref();
        explode.each_item(&evaluator, &mut self.item_memory, &mut |evaluator| {
            if !passes(self.item_filter, evaluator)? {
                return Ok(());
            }
            let Some(mut row) = layout.start_row(evaluator, buffers, out)? else { return Ok(()) };
            for cells in common_cells.take().into_iter().chain([&layout.cells]) {
                cells.write(record, evaluator, buffers, &mut row)?;
            }
            Ok(())
        })
    }
}

#[inline(always)]
fn passes(filter: Option<Id>, evaluator: &Evaluator) -> Result<bool> {
    filter.map_or(Ok(true), |filter| Ok(evaluator.setting(filter, "where")?.is_true()))
}

impl Layout {
    /// `None` if the row is deleted, and so gets no cells.
    #[inline(always)]
    fn start_row<'o>(
        &self,
        evaluator: &Evaluator,
        buffers: &mut Buffers,
        out: &'o mut Output,
    ) -> Result<Option<Row<'o>>> {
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
