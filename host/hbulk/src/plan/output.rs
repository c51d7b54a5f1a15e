//! A table, and the mapper that fills it.

use std::collections::HashSet;
use std::sync::OnceLock;

use hbulk_base::{Error, Result, Watch, did_you_mean, once};
use hbulk_fs::Site;
use hbulk_hbase::TableDescriptor;
use hbulk_hfile::{CellKind, WriterOptions};
use hbulk_sandbox::Mapper;
use hbulk_table::{Family, Framing, Guards, Layout};
use serde::{Deserialize, Serialize};

use crate::document::Spans;
use crate::job::{Job, Logic, MapSpec, MapperSpec, Splits, TableSpec};
use crate::options::Mode;

#[derive(Serialize, Deserialize)]
pub(crate) struct Output {
    pub(crate) layout: Layout,
    /// The regions are still to be chosen, from the mapped keys.
    pub(crate) wants_regions: bool,
    /// How many, if that is not left to the size of the input.
    pub(crate) region_count: Option<u32>,
    pub(crate) mode: Mode,
    zstd_framing: Framing,
    pub(crate) max_cell_size: usize,
    pub(crate) map: MapSpec,
    /// A process makes each of these once, for all its tasks.
    #[serde(skip)]
    logic: OnceLock<Logic>,
    #[serde(skip)]
    pub(crate) wasm: OnceLock<Vec<u8>>,
    #[serde(skip)]
    pub(crate) mapper: OnceLock<Mapper>,
}

impl Output {
    /// Fails if the mapped families cannot be written.
    pub(super) fn new(
        job: &Job,
        existing: Option<&Layout>,
        site: Option<&Site>,
        mode: Mode,
        watch: &Watch,
    ) -> Result<Output> {
        let spec = &job.table;
        let logic = job.check()?;
        let layout = match existing {
            Some(layout) => {
                note_unused_settings(spec, layout, watch);
                Layout { must_exist: !spec.create, ..layout.clone() }
            }
            None => new_table(spec, &logic),
        };
        check_has_families(&layout, existing.is_some(), &logic, &job.spans)?;
        let codec = site.and_then(|site| site.get(Framing::SETTING));
        let output = Output {
            layout,
            wants_regions: existing.is_none() && !matches!(spec.splits, Splits::At(_)),
            region_count: match (existing, &spec.splits) {
                (None, Splits::Regions(count)) => Some(*count),
                _ => None,
            },
            mode,
            zstd_framing: spec.zstd_framing.unwrap_or(Framing::of_codec(codec.as_deref())),
            max_cell_size: spec.max_cell_size,
            map: job.map.clone(),
            logic: logic.into(),
            wasm: OnceLock::new(),
            mapper: OnceLock::new(),
        };
        for family in output.written_families(&job.spans)? {
            output.writer_options(family)?;
        }
        Ok(output)
    }

    pub(crate) fn logic(&self, spans: &Spans) -> Result<&Logic> {
        once(&self.logic, || Logic::of(&self.map, spans))
    }

    /// Those that may get cells.
    fn written_families(&self, spans: &Spans) -> Result<Vec<&Family>> {
        let logic = self.logic(spans)?;
        let named: HashSet<String> = logic.named_families().into_iter().map(|(name, _)| name).collect();
        let is_written = |family: &&Family| logic.may_write_any_family() || named.contains(&family.name);
        Ok(self.layout.families.iter().filter(is_written).collect())
    }

    /// Fails if the table should not get cells at all, which is known before any is mapped.
    pub(crate) fn check_table(&self, table: &TableDescriptor, guards: &Guards, spans: &Spans) -> Result<()> {
        guards.check_table(table, self.written_families(spans)?.into_iter().map(|family| family.name.as_str()))
    }

    pub(crate) fn computes_timestamps(&self) -> bool {
        !matches!(&self.map.mapper, MapperSpec::Expressions(expressions) if expressions.timestamp.is_none())
    }

    /// The delete markers that another run of this job may have written.
    pub(crate) fn markers(&self) -> Vec<CellKind> {
        let MapperSpec::Expressions(expressions) = &self.map.mapper else {
            return vec![CellKind::DeleteColumn, CellKind::DeleteFamily];
        };
        let of_nulls = expressions.deletes_nulls.then_some(CellKind::DeleteColumn);
        let of_rows = expressions.delete.is_some().then_some(CellKind::DeleteFamily);
        of_nulls.into_iter().chain(of_rows).collect()
    }

    /// Fails if hbulk cannot write what the family asks for. With puts it is the servers that write the table's files.
    pub(crate) fn writer_options(&self, family: &Family) -> Result<WriterOptions> {
        Ok(match self.mode {
            Mode::Bulk => WriterOptions { zstd_framing: self.zstd_framing.into(), ..family.writer_options()? },
            Mode::Put => WriterOptions { compression: hbulk_hfile::Compression::Lz4, ..WriterOptions::default() },
        })
    }
}

fn new_table(spec: &TableSpec, logic: &Logic) -> Layout {
    let mut families = spec.families.clone();
    if families.is_empty() {
        families.extend(logic.named_families().iter().map(|(name, _)| Family::with_defaults(name)));
    }
    families.sort_by(|a, b| a.name.cmp(&b.name));
    let mut splits = if let Splits::At(keys) = &spec.splits { keys.clone() } else { Vec::new() };
    splits.sort();
    Layout { name: spec.name.clone(), families, splits, must_exist: !spec.create, inherited: None }
}

fn check_has_families(layout: &Layout, exists: bool, logic: &Logic, spans: &Spans) -> Result<()> {
    let table = &layout.name;
    let known: Vec<&str> = layout.families.iter().map(|family| family.name.as_str()).collect();
    if known.is_empty() {
        let help = "add one to [table], such as families.cf = {}";
        return Err(Error::job(format!("table {table} has no family")).help(help));
    }
    let Some((name, path)) = logic.named_families().into_iter().find(|(name, _)| !known.contains(&name.as_str()))
    else {
        return Ok(());
    };
    let error = spans.error(path, format!("table {table} has no family `{name}`; it has {}", known.join(", ")));
    let home = if exists { "the table" } else { "[table]" };
    let help =
        did_you_mean(&name, known).unwrap_or_else(|| format!("add the family to {home}, or map to one that it has"));
    Err(error.help(help))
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
        watch.note(format!("the table exists, so these [table] settings were not used: {}", unused.join(", ")));
    }
}
