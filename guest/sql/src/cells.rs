//! The cells of a row, as `[map.cells]` has them.

use hbulk_plan::{Qualifier, SpreadOf};
use hbulk_sdk::{Column, Family, Field, Record, Row, Setup};
use hbulk_wire::batch::Span;
use hbulk_wire::{append_start, is_same};

use crate::error::{Opened, Result, within};
use crate::eval::Evaluator;
use crate::excerpt::quoted;
use crate::spread::Spread;
use crate::step::Step;
use crate::stored::Stored;

#[derive(Debug)]
pub(crate) struct Cells {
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
pub(crate) struct Buffers {
    /// A key, or values.
    pub(crate) bytes: Vec<u8>,
    qualifier: Vec<u8>,
    spans: Vec<(Column, Span)>,
}

/// Whether it can differ between the items of one record.
pub(crate) fn is_of_item(cell: &hbulk_plan::Cell, steps: &[Step]) -> bool {
    let qualifier = match cell.qualifier {
        Qualifier::Computed { bytes, .. } => Some(bytes),
        Qualifier::Fixed(_) => None,
    };
    [cell.computed_family, qualifier, Some(cell.value)].into_iter().flatten().any(|id| steps[id].is_of_item)
}

pub(crate) fn spreads_an_item(spread: &hbulk_plan::Spread, steps: &[Step]) -> bool {
    matches!(spread.of, SpreadOf::Json { value, .. } if steps[value].is_of_item)
}

impl Cells {
    pub(crate) fn new(
        cells: Vec<hbulk_plan::Cell>,
        spreads: Vec<hbulk_plan::Spread>,
        delete_nulls: bool,
        steps: &[Step],
        setup: &mut Setup,
    ) -> Opened<Cells> {
        let (mut stretches, mut named) = (Vec::new(), Vec::new());
        for cell in cells {
            let value = Stored::new(cell.value, steps);
            match cell.qualifier {
                Qualifier::Fixed(bytes) => {
                    let name = format!("{}:{}", cell.family, String::from_utf8_lossy(&bytes));
                    let target = setup.column(setup.family(&cell.family)?, bytes);
                    add_fixed(
                        &mut stretches,
                        Computed { name, target, value },
                        steps[cell.value].plain_field().filter(|_| !delete_nulls),
                    );
                }
                Qualifier::Computed { bytes, written } => {
                    let name = format!("{}:{written}", cell.family);
                    let family = match cell.computed_family {
                        Some(name) => Target::Computed(Stored::new(name, steps)),
                        None => Target::Fixed(setup.family(&cell.family)?),
                    };
                    named.push(Computed { name, target: (family, Stored::new(bytes, steps)), value });
                }
            }
        }
        let spreads = spreads.into_iter().map(|spread| Spread::new(spread, setup)).collect::<Opened<_>>()?;
        let families =
            setup.families().iter().flat_map(|name| setup.family(name).map(|family| (family, name.clone()))).collect();
        Ok(Cells { delete_nulls, families, stretches, named, spreads })
    }

    #[inline(always)]
    pub(crate) fn write(
        &self,
        record: &Record,
        evaluator: &Evaluator,
        buffers: &mut Buffers,
        row: &mut Row,
    ) -> Result<()> {
        for stretch in &self.stretches {
            row.copy(record, &stretch.copies);
            if !stretch.computed.is_empty() {
                write_computed(&stretch.computed, evaluator, buffers, self.delete_nulls, row)?;
            }
        }
        for cell in &self.named {
            write_named(cell, evaluator, buffers, self, row).map_err(|reject| within(&cell.name, reject))?;
        }
        self.spreads.iter().try_for_each(|spread| spread.write(record, evaluator, self.delete_nulls, row))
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
    cells: &Cells,
    row: &mut Row,
) -> Result<()> {
    let (family, qualifier) = &cell.target;
    let family = match family {
        Target::Fixed(family) => *family,
        Target::Computed(name) => {
            let name = name.bytes(evaluator, &mut buffers.qualifier)?.ok_or("the family is NULL")?;
            let found = cells.families.iter().find(|(_, known)| is_same(known.as_bytes(), name));
            found.ok_or_else(|| format!("the table has no family {}", quoted(name)))?.0
        }
    };
    let column = (family, qualifier.bytes(evaluator, &mut buffers.qualifier)?.ok_or("the qualifier is NULL")?);
    match cell.value.bytes(evaluator, &mut buffers.bytes)? {
        Some(value) => row.put(column, value),
        None if cells.delete_nulls => row.delete(column),
        None => {}
    }
    Ok(())
}
