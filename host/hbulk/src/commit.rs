//! The last stage: makes cells that have been judged part of their table. Every scheduler ends here.

use hbulk_base::{ErrorKind, RecordCounts, Result, Setting, Watch, caught, now_ms};
use hbulk_load::{Loaded, Loader, Staged};
use hbulk_table::{InputCounts, Manifest, create_table, enabled_table, existing_table, hidden_versions, take_snapshot};

use crate::cluster::Cluster;
use crate::options::PutOptions;
use crate::plan::{Output, Plan};
use crate::report::Report;
use crate::resources::Resources;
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

    let existing = enabled_table(client, &name)?;
    let exists = existing.is_some();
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

/// Reads the cells back. It fails with [`ErrorKind::Mismatch`] if the table has neither them nor newer ones.
pub(crate) fn confirm(
    cells: &SortedCells,
    output: &Output,
    cluster: &Cluster,
    resources: &Resources,
    watch: &Watch,
    report: &mut Report,
) -> Result<()> {
    let table = existing_table(&cluster.client, &output.layout.table_name()?)?;
    let may_lose = MayLose::ToNewerCells { markers: output.markers() };
    let verification = verify(cells, &cluster.client, &table, &may_lose, resources, watch)?;
    report.add_verification(&verification);
    verification.outcome()
}
