//! One table of a job, with the outputs that fill it.

use std::collections::BTreeSet;

use hbulk_base::{Error, Result};
use hbulk_hbase::TableName;
use hbulk_sort::{Duplicates, Origin};
use hbulk_table::{Family, PhoenixMark};

use super::{Logic, OutputSpec, TableSpec};

pub(crate) struct Destination {
    pub(crate) name: TableName,
    /// With the settings of all its outputs.
    pub(crate) table: TableSpec,
    pub(crate) duplicates: Duplicates,
    pub(crate) outputs: Vec<(OutputSpec, Logic)>,
}

impl Destination {
    /// In the order in which the tables are first named.
    pub(crate) fn all_of(outputs: &[OutputSpec]) -> Result<Vec<Destination>> {
        let mut all: Vec<Destination> = Vec::new();
        for output in outputs {
            let name = output.table_name()?;
            let logic = Logic::of(&output.map, &output.spans)?;
            match all.iter_mut().find(|known| known.name == name) {
                Some(known) => known.join(output, logic)?,
                None => all.push(Destination {
                    name,
                    table: output.table.clone(),
                    duplicates: output.map.duplicates,
                    outputs: vec![(output.clone(), logic)],
                }),
            }
        }
        all.iter_mut().for_each(Destination::add_undeclared_families);
        Ok(all)
    }

    /// A setting of the table may stand in any of its outputs.
    fn join(&mut self, output: &OutputSpec, logic: Logic) -> Result<()> {
        let OutputSpec { table: later, map, spans, .. } = output;
        let name = &self.name;
        let differs = |path: &str| {
            let error = Error::job(format!("an earlier output for {name} has another value here"));
            spans.locate(path, error.help("a table's setting needs to stand in only one of its outputs"))
        };
        if self.outputs.len() == Origin::MAX_OUTPUTS {
            return Err(spans.error("table.name", format!("a table can have {} outputs", Origin::MAX_OUTPUTS)));
        }
        if map.phoenix().is_some() != self.outputs[0].0.map.phoenix().is_some() {
            let error = spans.error(
                "table.name",
                format!("{name} gets Phoenix's rows from one output, and plain cells from another"),
            );
            return Err(error.help("give each of its outputs phoenix = true; its indexes are filled along with it"));
        }
        let (own, usual) = (&mut self.table, TableSpec::named(""));
        own.create &= later.create;
        take_over(&mut own.splits, &later.splits, &usual.splits).ok_or_else(|| differs("table.splits"))?;
        take_over(&mut own.max_cell_size, &later.max_cell_size, &usual.max_cell_size)
            .ok_or_else(|| differs("table.max_cell_size"))?;
        take_over(&mut own.zstd_framing, &later.zstd_framing, &None).ok_or_else(|| differs("table.zstd_framing"))?;
        for family in &later.families {
            let Some(known) = own.families.iter_mut().find(|known| known.name == family.name) else {
                own.families.push(family.clone());
                continue;
            };
            for (key, value) in &family.attributes {
                if known.attributes.entry(key.clone()).or_insert_with(|| value.clone()) != value {
                    return Err(differs(&format!("table.families.{}", family.name)));
                }
            }
        }
        if map.duplicates != self.duplicates {
            let error = Error::job(format!("the outputs for {name} have different rules for duplicates"));
            return Err(
                spans.locate("map", error.help("their cells meet in one table, so give each the same `duplicates`"))
            );
        }
        self.outputs.push((output.clone(), logic));
        Ok(())
    }

    /// An output that declares no family gets those that it maps, whatever the others declare.
    fn add_undeclared_families(&mut self) {
        let families = &mut self.table.families;
        if families.is_empty() {
            return;
        }
        for (_, logic) in self.outputs.iter().filter(|(output, _)| output.table.families.is_empty()) {
            for (name, _) in logic.named_families() {
                if families.iter().all(|family| family.name != name) {
                    families.push(Family::with_defaults(&name));
                }
            }
        }
    }

    /// `None` unless it is a Phoenix table or index, and has been looked up.
    pub(crate) fn phoenix_mark(&self) -> Option<&PhoenixMark> {
        Some(&self.outputs[0].0.map.phoenix()?.row.as_ref()?.mark)
    }

    pub(crate) fn logics(&self) -> impl Iterator<Item = &Logic> {
        self.outputs.iter().map(|(_, logic)| logic)
    }

    /// The families that cells are known to go to.
    pub(crate) fn named_families(&self) -> BTreeSet<String> {
        self.logics().flat_map(Logic::named_families).map(|(name, _)| name).collect()
    }
}

/// `None` if both differ from what is `usual`, and from each other.
fn take_over<T: Clone + PartialEq>(own: &mut T, later: &T, usual: &T) -> Option<()> {
    if own == usual {
        own.clone_from(later);
    }
    (own == later || later == usual).then_some(())
}
