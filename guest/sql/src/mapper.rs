//! From a record to its row, in the order that the manual gives: where, key, timestamp, delete, ttl, cells.

use hbulk_plan::{Id, Plan, Qualifier, Zone};
use hbulk_sdk::{Column, Family, Field, Mapper, Output, Record, Reject, Row, Setup};
use hbulk_wire::batch::Span;
use hbulk_wire::{append_start, is_same};

use crate::error::Result;
use crate::eval::Evaluator;
use crate::excerpt::quoted;
use crate::memory::Memory;
use crate::spread::Spread;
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
    buffers: Buffers,
    layout: Layout,
}

#[derive(Debug)]
struct Layout {
    filter: Option<Id>,
    key: Stored,
    timestamp: Option<Id>,
    delete: Option<Id>,
    ttl: Option<Id>,
    delete_nulls: bool,
    /// With their names.
    families: Vec<(Family, String)>,
    stretches: Vec<Stretch>,
    /// With the family and the qualifier.
    named: Vec<Computed<(Target, Stored)>>,
    spreads: Vec<Spread>,
}

#[derive(Debug)]
enum Target {
    Fixed(Family),
    Computed(Stored),
}

/// Plain copies, which need no evaluator, and the computed cells that follow them.
#[derive(Debug, Default)]
struct Stretch {
    copies: Vec<(Column, Field)>,
    computed: Vec<Computed<Column>>,
}

#[derive(Debug)]
struct Computed<T> {
    name: String,
    target: T,
    value: Stored,
}

/// They are kept only for their memory.
#[derive(Debug, Default)]
struct Buffers {
    /// A key, or values.
    bytes: Vec<u8>,
    qualifier: Vec<u8>,
    spans: Vec<(Column, Span)>,
}

impl Mapper for SqlMapper {
    fn open(setup: &mut Setup) -> std::result::Result<Self, String> {
        let plan: Plan = serde_json::from_str(setup.config()).map_err(|error| format!("unreadable plan: {error}"))?;
        let steps = Step::all(plan.nodes, &mut |index| setup.field_at(index))?;
        let (mut stretches, mut named) = (Vec::new(), Vec::new());
        for cell in plan.cells {
            let value = Stored::new(cell.value, &steps);
            match cell.qualifier {
                Qualifier::Fixed(bytes) => {
                    let name = format!("{}:{}", cell.family, String::from_utf8_lossy(&bytes));
                    let target = setup.column(setup.family(&cell.family)?, bytes);
                    add_fixed(
                        &mut stretches,
                        Computed { name, target, value },
                        steps[cell.value].plain_field().filter(|_| !plan.delete_nulls),
                    );
                }
                Qualifier::Computed { bytes, written } => {
                    let name = format!("{}:{written}", cell.family);
                    let family = match cell.computed_family {
                        Some(name) => Target::Computed(Stored::new(name, &steps)),
                        None => Target::Fixed(setup.family(&cell.family)?),
                    };
                    named.push(Computed { name, target: (family, Stored::new(bytes, &steps)), value });
                }
            }
        }
        let spreads = plan.spreads.into_iter().map(|spread| Spread::new(spread, setup));
        let spreads = spreads.collect::<std::result::Result<_, _>>()?;
        let families =
            setup.families().iter().flat_map(|name| setup.family(name).map(|family| (family, name.clone()))).collect();
        let Plan { filter, key, timestamp, delete, ttl, delete_nulls, zone, shared_values, .. } = plan;
        let key = Stored::new(key, &steps);
        let layout = Layout { filter, key, timestamp, delete, ttl, delete_nulls, families, stretches, named, spreads };
        Ok(SqlMapper {
            steps,
            shared_values,
            zone,
            now: setup.timestamp(),
            memory: Memory::default(),
            buffers: Default::default(),
            layout,
        })
    }

    #[inline]
    fn map(&mut self, record: &Record, out: &mut Output) -> Result<()> {
        self.memory.reset();
        let SqlMapper { steps, shared_values, zone, now, memory, buffers, layout } = self;
        let shared = memory.blanks(*shared_values);
        let evaluator = Evaluator { steps, zone, now: *now, memory, shared, record: Some(*record) };
        let value = |id, place| setting(&evaluator, id, place);
        if let Some(filter) = layout.filter
            && !value(filter, "where")?.is_true()
        {
            return Ok(());
        }
        let mut row =
            out.row(layout.key.bytes(&evaluator, &mut buffers.bytes).map_err(|reject| within("key", reject))?)?;
        if let Some(timestamp) = layout.timestamp {
            row.timestamp(value(timestamp, "timestamp")?.known().ok_or("the timestamp is NULL")?.int())?;
        }
        if let Some(delete) = layout.delete
            && value(delete, "delete")?.is_true()
        {
            layout.families.iter().for_each(|(family, _)| row.delete_family(*family));
            return Ok(());
        }
        if let Some(ttl) = layout.ttl
            && let Value::Int(milliseconds) = value(ttl, "ttl")?
        {
            row.ttl(milliseconds)?;
        }
        for stretch in &layout.stretches {
            row.copy(record, &stretch.copies);
            if !stretch.computed.is_empty() {
                write_computed(&stretch.computed, &evaluator, buffers, layout.delete_nulls, &mut row)?;
            }
        }
        for cell in &layout.named {
            write_named(cell, &evaluator, buffers, layout, &mut row).map_err(|reject| within(&cell.name, reject))?;
        }
        layout.spreads.iter().try_for_each(|spread| spread.write(record, &evaluator, layout.delete_nulls, &mut row))
    }
}

fn add_fixed(stretches: &mut Vec<Stretch>, cell: Computed<Column>, copied: Option<Field>) {
    let Some(last) = stretches.last_mut() else {
        stretches.push(Stretch::default());
        return add_fixed(stretches, cell, copied);
    };
    match copied {
        Some(field) if last.computed.is_empty() => last.copies.push((cell.target, field)),
        Some(field) => stretches.push(Stretch { copies: vec![(cell.target, field)], computed: Vec::new() }),
        None => last.computed.push(cell),
    }
}

#[inline(never)]
fn write_computed(
    cells: &[Computed<Column>],
    evaluator: &Evaluator,
    buffers: &mut Buffers,
    delete_nulls: bool,
    row: &mut Row,
) -> Result<()> {
    let Buffers { bytes, spans, .. } = buffers;
    bytes.clear();
    spans.clear();
    for cell in cells {
        let start = bytes.len();
        if cell.value.write(evaluator, bytes).map_err(|reject| within(&cell.name, reject))? {
            spans.push((cell.target, Span::between(start, bytes.len())));
        } else if delete_nulls {
            row.put_spans(bytes, spans);
            spans.clear();
            row.delete(cell.target);
        }
    }
    append_start(bytes, &[0; 32], 32);
    row.put_spans(bytes, spans);
    Ok(())
}

#[inline(never)]
fn write_named(
    cell: &Computed<(Target, Stored)>,
    evaluator: &Evaluator,
    buffers: &mut Buffers,
    layout: &Layout,
    row: &mut Row,
) -> Result<()> {
    let (family, qualifier) = &cell.target;
    let family = match family {
        Target::Fixed(family) => *family,
        Target::Computed(name) => {
            let name = name.bytes(evaluator, &mut buffers.qualifier)?.ok_or("the family is NULL")?;
            let found = layout.families.iter().find(|(_, known)| is_same(known.as_bytes(), name));
            found.ok_or_else(|| format!("the table has no family {}", quoted(name)))?.0
        }
    };
    let column = (family, qualifier.bytes(evaluator, &mut buffers.qualifier)?.ok_or("the qualifier is NULL")?);
    match cell.value.bytes(evaluator, &mut buffers.bytes)? {
        Some(value) => row.put(column, value),
        None if layout.delete_nulls => row.delete(column),
        None => {}
    }
    Ok(())
}

#[inline(never)]
fn setting<'a>(evaluator: &Evaluator<'a>, id: Id, place: &str) -> Result<Value<'a>> {
    evaluator.value(id).map_err(|reject| within(place, reject))
}

#[cold]
fn within(place: &str, reject: Reject) -> Reject {
    Reject(format!("{place} = {}", reject.0))
}
