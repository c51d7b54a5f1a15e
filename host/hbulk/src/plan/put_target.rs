//! The table that puts go to, found with no more than the right to write.

use hbulk_base::{Result, Watch};
use hbulk_expr::Mapping;
use hbulk_hbase::Rows;
use hbulk_table::{Family, Guards, Layout, splits_of, unsplit_layout_of};

use crate::cluster::{Cluster, Existing};
use crate::job::{Destination, Logic, Splits};
use crate::schema::Schema;

/// `None` if there is no such table. Its boundaries are left out, as a few puts need none, unless they are wanted or the
/// job names its own.
pub(crate) fn find_for_puts(
    cluster: &Cluster,
    destination: &Destination,
    wants_splits: bool,
    guards: &Guards,
    watch: &Watch,
) -> Result<Option<Existing>> {
    let Destination { name, table: spec, .. } = destination;
    let mapped = destination.named_families();
    let declared = spec.families.iter().map(|family| family.name.as_bytes());
    let families: Vec<&[u8]> = declared.chain(mapped.iter().map(String::as_bytes)).collect();
    let Some(schema) = Schema::find(&cluster.client, name, &families)? else { return Ok(None) };

    let mut layout = unsplit_layout_of(&schema.descriptor)?;
    if schema.is_hidden() {
        if destination.logics().filter_map(Logic::mapping).any(Mapping::deletes_rows) {
            schema.require_every_family()?;
        }
        if spec.families.is_empty() && destination.logics().any(Logic::computes_families) {
            schema.require_for("list its families, as the job's [table] names none")?;
        }
        // A mapper may write any family that is declared.
        let written = if mapped.is_empty() { 0 } else { spec.families.len() };
        families[written..].iter().try_for_each(|family| schema.check_has(family))?;
        schema.check_blind_puts(&cluster.client, &guards.for_cells_of(destination.phoenix_mark()), watch)?;
        take_settings_on_trust(&mut layout, &spec.families);
    }
    if wants_splits || matches!(spec.splits, Splits::At(_)) {
        layout.splits = splits_of(&cluster.client.regions(name, &Rows::ALL)?);
    }
    Ok(Some(Existing { layout, descriptor: schema.descriptor }))
}

/// So that none is reported as differing from what nobody has seen.
fn take_settings_on_trust(layout: &mut Layout, declared: &[Family]) {
    for family in &mut layout.families {
        if let Some(same) = declared.iter().find(|other| other.name == family.name) {
            family.clone_from(same);
        }
    }
}
