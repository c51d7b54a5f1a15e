//! From a record to its row, in the order that the manual gives: where, key, timestamp, delete, ttl, cells.

use hbulk_plan::{Id, Plan, Qualifier, Zone};
use hbulk_sdk::{Column, Family, Field, Mapper, Output, Record, Reject, Row, Setup};

use crate::error::Result;
use crate::eval::Evaluator;
use crate::memory::Memory;
use crate::spread::Spread;
use crate::step::Step;
use crate::value::Value;

#[derive(Debug)]
pub struct SqlMapper {
    steps: Vec<Step>,
    zone: Zone,
    now: i64,
    memory: Memory,
    layout: Layout,
}

#[derive(Debug)]
struct Layout {
    filter: Option<Id>,
    key: Id,
    timestamp: Option<Id>,
    delete: Option<Id>,
    ttl: Option<Id>,
    delete_nulls: bool,
    families: Vec<Family>,
    stretches: Vec<Stretch>,
    spreads: Vec<Spread>,
}

/// Plain copies, which need no evaluator, and the computed cell that follows them.
#[derive(Debug, Default)]
struct Stretch {
    copies: Vec<(Column, Field)>,
    computed: Option<Computed>,
}

#[derive(Debug)]
struct Computed {
    name: String,
    target: Target,
    value: Id,
}

#[derive(Debug)]
enum Target {
    Fixed(Column),
    Named(Family, Id),
}

impl Mapper for SqlMapper {
    fn open(setup: &mut Setup) -> std::result::Result<Self, String> {
        let plan: Plan = serde_json::from_str(setup.config()).map_err(|error| format!("unreadable plan: {error}"))?;
        let mut steps = Vec::with_capacity(plan.nodes.len());
        for node in plan.nodes {
            steps.push(Step::new(node, &mut |index| setup.field_at(index))?);
        }
        let (mut stretches, mut stretch) = (Vec::new(), Stretch::default());
        for cell in plan.cells {
            let family = setup.family(&cell.family)?;
            let (written, target) = match cell.qualifier {
                Qualifier::Fixed(bytes) => {
                    (String::from_utf8_lossy(&bytes).into_owned(), Target::Fixed(setup.column(family, bytes)))
                }
                Qualifier::Computed { bytes, written } => (written, Target::Named(family, bytes)),
            };
            match (target, steps[cell.value].plain_field()) {
                (Target::Fixed(column), Some(field)) => stretch.copies.push((column, field)),
                (target, _) => {
                    let name = format!("{}:{written}", cell.family);
                    stretch.computed = Some(Computed { name, target, value: cell.value });
                    stretches.push(std::mem::take(&mut stretch));
                }
            }
        }
        stretches.push(stretch);
        let spreads = plan.spreads.into_iter().map(|spread| Spread::new(spread, setup));
        let spreads = spreads.collect::<std::result::Result<_, _>>()?;
        let families = setup.families().iter().flat_map(|name| setup.family(name)).collect();
        let Plan { filter, key, timestamp, delete, ttl, delete_nulls, zone, .. } = plan;
        let layout = Layout { filter, key, timestamp, delete, ttl, delete_nulls, families, stretches, spreads };
        Ok(SqlMapper { steps, zone, now: setup.timestamp(), memory: Memory::default(), layout })
    }

    #[inline]
    fn map(&mut self, record: &Record, out: &mut Output) -> Result<()> {
        self.memory.reset();
        let SqlMapper { steps, zone, now, memory, layout } = &*self;
        let evaluator = Evaluator { steps, zone, now: *now, memory, record: Some(*record) };
        let value = |id, place: &str| evaluator.value(id).map_err(|reject| within(place, reject));
        if let Some(filter) = layout.filter
            && !value(filter, "where")?.is_true()
        {
            return Ok(());
        }
        let mut row = out.row(value(layout.key, "key")?.known().ok_or("the row key is NULL")?.bytes())?;
        if let Some(timestamp) = layout.timestamp {
            row.timestamp(value(timestamp, "timestamp")?.known().ok_or("the timestamp is NULL")?.int())?;
        }
        if let Some(delete) = layout.delete
            && value(delete, "delete")?.is_true()
        {
            layout.families.iter().for_each(|&family| row.delete_family(family));
            return Ok(());
        }
        if let Some(ttl) = layout.ttl
            && let Value::Int(milliseconds) = value(ttl, "ttl")?
        {
            row.ttl(milliseconds)?;
        }
        for stretch in &layout.stretches {
            for &(column, field) in &stretch.copies {
                match record.bytes(field) {
                    Some(bytes) => row.put(column, bytes),
                    None if layout.delete_nulls => row.delete(column),
                    None => {}
                }
            }
            if let Some(cell) = &stretch.computed {
                cell.write(&evaluator, layout.delete_nulls, &mut row).map_err(|reject| within(&cell.name, reject))?;
            }
        }
        layout.spreads.iter().try_for_each(|spread| spread.write(record, &evaluator, layout.delete_nulls, &mut row))
    }
}

impl Computed {
    fn write(&self, evaluator: &Evaluator, delete_nulls: bool, row: &mut Row) -> Result<()> {
        match self.target {
            Target::Fixed(column) => match evaluator.value(self.value)?.known() {
                Some(value) => row.put(column, value.bytes()),
                None if delete_nulls => row.delete(column),
                None => {}
            },
            Target::Named(family, qualifier) => {
                let qualifier = evaluator.value(qualifier)?.known().ok_or("the qualifier is NULL")?.bytes();
                match evaluator.value(self.value)?.known() {
                    Some(value) => row.put((family, qualifier), value.bytes()),
                    None if delete_nulls => row.delete((family, qualifier)),
                    None => {}
                }
            }
        }
        Ok(())
    }
}

#[cold]
fn within(place: &str, reject: Reject) -> Reject {
    Reject(format!("{place} = {}", reject.0))
}
