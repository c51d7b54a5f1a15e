//! The last stage: makes cells that have been judged part of their table. Every scheduler ends here.

use std::collections::BTreeSet;

use hbulk_base::{ErrorKind, RecordCounts, Result, Setting, Watch, caught, now_ms};
use hbulk_hbase::{Column, Right};
use hbulk_hfile::CellKind;
use hbulk_load::{Loaded, Loader, Staged};
use hbulk_sort::KeyRange;
use hbulk_table::{BuiltFile, InputCounts, Manifest, create_table, existing_table, hidden_versions, take_snapshot};

use crate::cluster::Cluster;
use crate::options::PutOptions;
use crate::plan::{Output, Plan};
use crate::report::Report;
use crate::resources::Resources;
use crate::schema::Schema;
use crate::steady::Steady;
use crate::write::{MayLose, SortedCells, send_puts, verify};

/// It is called once every file is in the table, while the load is still on record.
pub(crate) type OnLoaded<'a> = &'a dyn Fn(&Report);

/// Adds what the run that finishes an import must know of it.
pub(crate) fn record_import(manifest: &mut Manifest, plan: &Plan, report: &Report) {
    let Report { accepted, rejected, filtered, rows, duplicates, .. } = *report;
    manifest.own_timestamp = plan.own_timestamp;
    manifest.counts = Some(InputCounts { records: RecordCounts { accepted, rejected, filtered }, rows, duplicates });
}

/// Hands the files to the region servers. The caller closes the load, after it has verified it if it wants to.
pub(crate) fn load(loader: &Loader, staged: Staged, on_loaded: OnLoaded, report: &mut Report) -> Result<Loaded> {
    let (counts, loaded) = loader.finish(staged);
    report.add_load(counts);
    let loaded = loaded?;
    let told = caught(|| {
        on_loaded(report);
        Ok(())
    });
    told.map_err(|error| error.with_kind(ErrorKind::PartlyLoaded).help("every file is loaded"))?;
    Ok(loaded)
}

/// Sends the cells that `manifest` describes as ordinary writes. They are all checked before the first is sent.
pub(crate) fn put(
    cells: &SortedCells,
    manifest: &Manifest,
    cluster: &Cluster,
    options: &PutOptions,
    resources: &Resources,
    watch: &Watch,
    report: &mut Report,
) -> Result<()> {
    let client = &cluster.client;
    let name = manifest.table.table_name()?;
    report.add_cells(manifest);
    report.regions = manifest.table.splits.len() as u64 + 1;
    if manifest.empty_input {
        return Ok(());
    }

    let families: Vec<_> = manifest.families().into_iter().map(str::as_bytes).collect();
    let existing = Schema::find(client, &name, &families)?;
    let exists = existing.is_some();
    if let Some(schema) = &existing {
        families.iter().try_for_each(|family| schema.check_has(family))?;
        schema.check_blind_puts(client, &options.guards, watch)?;
        client.require(&name, Right::Write, &first_columns(manifest))?;
    }
    let existing = existing.map(|schema| schema.descriptor);
    let mut table = options.guards.check_cells(existing, manifest, now_ms(), watch)?;
    if !exists {
        report.table_created = create_table(client, &manifest.table, watch)?;
        table = existing_table(client, &name)?;
        // Someone else may just have made it.
        options.guards.check_table(&table, manifest.families())?;
    }
    if options.snapshot && !report.table_created {
        report.snapshot = Some(take_snapshot(client, &name, watch)?);
    }
    report.hidden_versions = hidden_versions(&table, manifest)?;

    let steady = Steady::watch(client, &name, cells.rows()?)?;
    report.regions = steady.regions.len() as u64;
    match (send_puts(cells, &steady, options.durability, resources, watch), manifest.timestamp) {
        (Err(error), Some(timestamp)) if error.kind() == ErrorKind::PartlyLoaded => {
            let advice = "to write the rest without adding versions, run the same command with {}";
            Err(error.advise(advice, Setting::Timestamp.to(timestamp)))
        }
        (sent, _) => sent,
    }
}

/// Asking for them finds a lack of rights while the table is still untouched.
fn first_columns(manifest: &Manifest) -> Vec<Column> {
    let column = |file: &BuiltFile| (file.family.clone().into_bytes(), Some(file.first_cell.qualifier.clone()));
    manifest.files.iter().map(column).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A mapper deletes a row by deleting each family that it was told of. That is wrong if the table may have others.
pub(crate) fn check_row_deletes(cells: &SortedCells, output: &Output, cluster: &Cluster) -> Result<()> {
    if !output.markers().contains(&CellKind::DeleteFamily) {
        return Ok(());
    }
    match Schema::find(&cluster.client, &output.layout.table_name()?, &[])? {
        Some(schema) if schema.is_hidden() => cells.read(KeyRange::ALL, |cell| match cell.kind {
            CellKind::DeleteFamily => schema.require_every_family(),
            _ => Ok(()),
        }),
        _ => Ok(()),
    }
}

/// Reads the cells back. It fails with [`ErrorKind::Mismatch`] if the table has neither them nor newer ones.
pub(crate) fn confirm(
    cells: &SortedCells,
    output: &Output,
    cluster: &Cluster,
    resources: &Resources,
    watch: &Watch,
    report: &mut Report,
) -> Result<()> {
    let table = Schema::of(&cluster.client, &output.layout.table_name()?, &[])?;
    let may_lose = MayLose::ToNewerCells { markers: output.markers() };
    let verification = verify(cells, &cluster.client, &table, &may_lose, resources, watch)?;
    report.add_verification(&verification);
    verification.outcome()
}
