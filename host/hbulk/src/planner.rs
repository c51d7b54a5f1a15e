//! Gathers what a plan needs from the cluster and from the input, for every scheduler.

use std::sync::OnceLock;

use hbulk_base::{Error, ErrorKind, Result, Watch, once};
use hbulk_hbase::{TableDescriptor, TableName};
use hbulk_source::Split;
use hbulk_table::Family;

use crate::cluster::Existing;
use crate::connections::Connections;
use crate::job::{Destination, Job, Logic};
use crate::options::PlanOptions;
use crate::phoenix;
use crate::plan::Plan;
use crate::scan::input_families;

/// Also gives each target's table, if `find_table` has found one.
pub(crate) fn plan_job(
    job: &Job,
    splits: Vec<Split>,
    connections: &Connections,
    options: &PlanOptions,
    watch: &Watch,
    find_table: impl FnMut(&Destination) -> Result<Option<Existing>>,
) -> Result<(Plan, Vec<Option<TableDescriptor>>)> {
    let mut destinations = destinations_of(job, connections)?;
    let existing: Vec<_> = destinations.iter().map(find_table).collect::<Result<_>>()?;
    let of_the_input = OnceLock::new();
    for (destination, table) in destinations.iter_mut().zip(&existing) {
        if let (None, Some(mark)) = (table, destination.phoenix_mark()) {
            let message =
                format!("Phoenix keeps rows of {} in {}, and HBase has no such table", mark.table, destination.name);
            return Err(Error::new(ErrorKind::Cluster, message));
        }
        if table.is_none() && destination.table.families.is_empty() && job.batches.is_none() {
            let families = once(&of_the_input, || input_families(connections, &job.input))?;
            take_over_families(destination, families.clone());
        }
    }
    let layouts = existing.iter().map(|table| table.as_ref().map(|table| &table.layout));
    let site = connections.environment.site().ok();
    let plan = Plan::new(job, destinations.into_iter().zip(layouts).collect(), splits, site.as_ref(), options, watch)?;
    Ok((plan, existing.into_iter().map(|table| table.map(|table| table.descriptor)).collect()))
}

/// With the indexes of Phoenix's tables, and with HBase's names for these.
pub(crate) fn destinations_of(job: &Job, connections: &Connections) -> Result<Vec<Destination>> {
    if !job.is_for_phoenix() {
        return job.destinations();
    }
    Destination::all_of(&phoenix::with_rows(&job.outputs, &connections.cluster()?.client)?)
}

/// A new table whose job declares no family gets the settings of the `families` that its input has.
fn take_over_families(destination: &mut Destination, mut families: Vec<Family>) {
    let named = destination.named_families();
    if !destination.logics().any(Logic::computes_families) {
        families.retain(|family| named.contains(&family.name));
    }
    let others: Vec<_> = named.iter().filter(|name| families.iter().all(|family| family.name != **name)).collect();
    families.extend(others.into_iter().map(|name| Family::with_defaults(name)));
    destination.table.families = families;
}

/// One that exists lets the servers be asked with fewer rights.
pub(crate) fn any_existing(tables: &[Option<TableDescriptor>]) -> Option<&TableName> {
    tables.iter().flatten().map(|table| &table.name).next()
}
