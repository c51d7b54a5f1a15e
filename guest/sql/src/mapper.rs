//! From a record to its rows: `explode` gives the items, and each that passes `where` is written.

use hbulk_plan::{Id, Plan, Zone};
use hbulk_sdk::{Mapper, Output, Record, Setup};

use crate::cells::Buffers;
use crate::current::Current;
use crate::error::{Opened, Result};
use crate::eval::Evaluator;
use crate::explode::Explode;
use crate::memory::Memory;
use crate::phoenix::PhoenixRow;
use crate::plain::PlainRow;
use crate::step::Step;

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
    row: Row,
}

#[derive(Debug)]
enum Row {
    Plain(PlainRow),
    Phoenix(PhoenixRow),
}

impl Mapper for SqlMapper {
    fn open(setup: &mut Setup) -> Opened<Self> {
        let plan: Plan = serde_json::from_str(setup.config()).map_err(|error| format!("unreadable plan: {error}"))?;
        let Plan { nodes, shared_values, zone, explode, filter, row } = plan;
        let steps = Step::all(nodes, &mut |index| setup.field_at(index))?;
        let row = match row {
            hbulk_plan::Row::Plain(planned) => Row::Plain(PlainRow::new(planned, explode.is_some(), &steps, setup)?),
            hbulk_plan::Row::Phoenix(planned) => Row::Phoenix(PhoenixRow::new(planned, &steps, setup)?),
        };
        Ok(SqlMapper {
            shared_values,
            zone,
            now: setup.timestamp(),
            memory: Memory::default(),
            item_memory: Memory::default(),
            buffers: Buffers::default(),
            filter: filter.filter(|&id| !steps[id].is_of_item),
            item_filter: filter.filter(|&id| steps[id].is_of_item),
            explode: explode.map(|planned| Explode::new(planned, &steps)),
            row,
            steps,
        })
    }

    #[inline]
    fn map(&mut self, record: &Record, out: &mut Output) -> Result<()> {
        self.memory.reset();
        let SqlMapper { steps, shared_values, zone, now, memory, buffers, row, .. } = self;
        let shared = memory.blanks(*shared_values);
        let evaluator =
            Evaluator { steps, zone, now: *now, memory, shared, record: Some(*record), item: &Current::NONE };
        if !passes(self.filter, &evaluator)? {
            return Ok(());
        }
        let Some(explode) = &self.explode else {
            return match row {
                Row::Plain(row) => row.write(record, &evaluator, buffers, out),
                Row::Phoenix(row) => row.write(&evaluator, out),
            };
        };
        let mut is_first = true;
        explode.each_item(&evaluator, &mut self.item_memory, &mut |evaluator| match row {
            _ if !passes(self.item_filter, evaluator)? => Ok(()),
            Row::Plain(row) => row.write_item(&mut is_first, record, evaluator, buffers, out),
            Row::Phoenix(row) => row.write(evaluator, out),
        })
    }
}

#[inline(always)]
fn passes(filter: Option<Id>, evaluator: &Evaluator) -> Result<bool> {
    filter.map_or(Ok(true), |filter| Ok(evaluator.setting(filter, "where")?.is_true()))
}
