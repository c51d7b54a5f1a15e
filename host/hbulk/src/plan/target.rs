//! A table that is to be filled.

use hbulk_base::{Error, Result, Watch, did_you_mean};
use hbulk_fs::Site;
use hbulk_hbase::TableDescriptor;
use hbulk_hfile::{CellKind, WriterOptions};
use hbulk_sort::{Duplicates, Keys, auto_splits, even_splits};
use hbulk_table::{Family, Framing, Guards, Layout};
use serde::{Deserialize, Serialize};

use crate::job::{Destination, Logic, Splits, TableSpec};
use crate::options::Mode;

#[derive(Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) layout: Layout,
    /// The regions are still to be chosen, from the mapped keys.
    pub(crate) wants_regions: bool,
    /// How many, if that is not left to the size of the input.
    pub(crate) region_count: Option<u32>,
    mode: Mode,
    zstd_framing: Framing,
    pub(crate) max_cell_size: usize,
    pub(crate) duplicates: Duplicates,
    /// These say what its outputs may write.
    written_families: Vec<String>,
    pub(crate) computes_timestamps: bool,
    deletes_columns: bool,
    pub(crate) deletes_rows: bool,
}

impl Target {
    /// An `existing` table rules over the job's settings. Fails if the mapped families cannot be written.
    pub(super) fn new(
        destination: &Destination,
        existing: Option<&Layout>,
        site: Option<&Site>,
        mode: Mode,
        watch: &Watch,
    ) -> Result<Target> {
        let spec = &destination.table;
        let layout = match existing {
            Some(layout) => {
                note_unused_settings(spec, layout, watch);
                Layout { must_exist: !spec.create, phoenix: destination.phoenix_mark().cloned(), ..layout.clone() }
            }
            None => new_table(destination),
        };
        check_has_families(&layout, existing.is_some(), destination)?;
        let codec = site.and_then(|site| site.get(Framing::SETTING));
        let any = |holds: fn(&Logic) -> bool| destination.logics().any(holds);
        let named = destination.named_families();
        let may_write_any = any(Logic::computes_families) || any(Logic::may_delete_rows);
        let written: Vec<_> = layout.families.iter().filter(|it| may_write_any || named.contains(&it.name)).collect();
        let target = Target {
            layout: layout.clone(),
            wants_regions: existing.is_none() && !matches!(spec.splits, Splits::At(_)),
            region_count: match (existing, &spec.splits) {
                (None, Splits::Regions(count)) => Some(*count),
                _ => None,
            },
            mode,
            zstd_framing: spec.zstd_framing.unwrap_or(Framing::of_codec(codec.as_deref())),
            max_cell_size: spec.max_cell_size,
            duplicates: destination.duplicates,
            written_families: written.iter().map(|family| family.name.clone()).collect(),
            computes_timestamps: any(Logic::computes_timestamps),
            deletes_columns: any(Logic::may_delete_columns),
            deletes_rows: any(Logic::may_delete_rows),
        };
        for family in written {
            target.writer_options(family)?;
        }
        Ok(target)
    }

    /// Fails if the table should not get cells at all, which is known before any is mapped. `None` is one to be created.
    pub(crate) fn check(&self, table: Option<&TableDescriptor>, guards: &Guards) -> Result<()> {
        let guards = guards.for_cells_of(self.layout.phoenix.as_ref());
        match table {
            Some(table) => guards.check_table(table, self.written_families.iter().map(String::as_str)),
            None => self.layout.check_may_create(),
        }
    }

    /// Gives a new table its regions, where the job leaves that to the keys.
    pub(crate) fn choose_regions(&mut self, keys: &Keys) {
        if std::mem::take(&mut self.wants_regions) {
            self.layout.splits = match self.region_count {
                Some(count) => even_splits(keys, count as usize),
                None => auto_splits(keys),
            };
        }
    }

    /// The delete markers that another run of this job may have written.
    pub(crate) fn markers(&self) -> Vec<CellKind> {
        let of_columns = self.deletes_columns.then_some(CellKind::DeleteColumn);
        of_columns.into_iter().chain(self.deletes_rows.then_some(CellKind::DeleteFamily)).collect()
    }

    /// Fails if hbulk cannot write what the family asks for. With puts it is the servers that write the table's files.
    pub(crate) fn writer_options(&self, family: &Family) -> Result<WriterOptions> {
        Ok(match self.mode {
            Mode::Bulk => WriterOptions { zstd_framing: self.zstd_framing.into(), ..family.writer_options()? },
            Mode::Put => WriterOptions { compression: hbulk_hfile::Compression::Lz4, ..WriterOptions::default() },
        })
    }
}

fn new_table(destination: &Destination) -> Layout {
    let spec = &destination.table;
    let mut families = spec.families.clone();
    if families.is_empty() {
        families.extend(destination.named_families().iter().map(|name| Family::with_defaults(name)));
    }
    families.sort_by(|a, b| a.name.cmp(&b.name));
    let splits = if let Splits::At(keys) = &spec.splits { keys.clone() } else { Vec::new() };
    Layout { name: spec.name.clone(), families, splits, must_exist: !spec.create, ..Layout::default() }
}

fn check_has_families(layout: &Layout, exists: bool, destination: &Destination) -> Result<()> {
    let table = &layout.name;
    let known: Vec<&str> = layout.families.iter().map(|family| family.name.as_str()).collect();
    if known.is_empty() {
        let help = "add one to [table], such as families.cf = {}";
        return Err(Error::job(format!("table {table} has no family")).help(help));
    }
    for (output, logic) in &destination.outputs {
        let Some((name, path)) = logic.named_families().into_iter().find(|(name, _)| !known.contains(&name.as_str()))
        else {
            continue;
        };
        let error =
            output.spans.error(path, format!("table {table} has no family `{name}`; it has {}", known.join(", ")));
        let home = if exists { "the table" } else { "[table]" };
        let help = did_you_mean(&name, known)
            .unwrap_or_else(|| format!("add the family to {home}, or map to one that it has"));
        return Err(error.help(help));
    }
    Ok(())
}

fn note_unused_settings(spec: &TableSpec, table: &Layout, watch: &Watch) {
    let mut unused = Vec::new();
    if matches!(&spec.splits, Splits::At(keys) if *keys != table.splits) {
        unused.push("splits".to_owned());
    }
    for wanted in &spec.families {
        let Some(actual) = table.families.iter().find(|family| family.name == wanted.name) else {
            unused.push(format!("family {}", wanted.name));
            continue;
        };
        let differing = wanted.attributes.iter().filter(|(key, value)| !actual.get(key).eq_ignore_ascii_case(value));
        unused.extend(
            differing.map(|(key, value)| format!("{} {key} {value} (it has {})", wanted.name, actual.get(key))),
        );
    }
    if !unused.is_empty() {
        watch.note(format!(
            "table {} exists, so these [table] settings were not used: {}",
            table.name,
            unused.join(", ")
        ));
    }
}
