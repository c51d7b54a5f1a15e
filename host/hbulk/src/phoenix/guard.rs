//! The last check before cells go into a Phoenix table: that they leave every index right.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use hbulk_base::{Error, ErrorKind, Result, Watch};
use hbulk_hbase::Client;
use hbulk_load::Staged;
use hbulk_phoenix::Table;
use hbulk_table::{Manifest, PhoenixMark};

use super::stored::Stored;
use crate::resources::Resources;
use crate::write::SortedCells;

pub(crate) struct Guard<'a> {
    pub(crate) client: &'a Client,
    pub(crate) resources: &'a Resources,
    pub(crate) watch: &'a Watch,
}

impl Guard<'_> {
    /// Once a table has some of the files, only the rest can make its indexes right. Its rows are then not looked at.
    pub(crate) fn pass_files(&self, staged: Staged) -> Result<Staged> {
        let manifests = staged.manifests();
        if manifests.0.iter().all(|manifest| manifest.table.phoenix.is_none()) {
            return Ok(staged);
        }
        let cells: Vec<_> = manifests.within(staged.dir()).map(|(own, dir)| SortedCells::of_files(own, &dir)).collect();
        let parts: Vec<_> = cells.iter().zip(&manifests.0).collect();
        match staged.is_untouched().and_then(|is_untouched| self.check(&parts, is_untouched)) {
            Ok(()) => Ok(staged),
            Err(error) if error.kind() == ErrorKind::Conflicts => Err(staged.refuse(error)),
            Err(error) => Err(staged.stop(error)),
        }
    }

    pub(crate) fn pass_puts(&self, parts: &[(&SortedCells, &Manifest)]) -> Result<()> {
        self.check(parts, true)
    }

    /// A refusal is of the kind [`ErrorKind::Conflicts`].
    fn check(&self, parts: &[(&SortedCells, &Manifest)], reads_rows: bool) -> Result<()> {
        let mut tables = HashMap::new();
        for &(cells, manifest) in parts {
            let Some(mark) = &manifest.table.phoenix else { continue };
            let table = match tables.entry(&mark.table) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Table::to_write(self.client, &mark.table)?),
            };
            check_is_whole(table, mark, parts)?;
            if table.indexes.is_empty() || !reads_rows {
                continue;
            }
            let stored = Stored { client: self.client, resources: self.resources, watch: self.watch, cells, manifest };
            if !mark.is_index {
                stored.check_rows(table)?;
            }
            stored.check_markers()?;
        }
        Ok(())
    }
}

fn check_is_whole(table: &Table, mark: &PhoenixMark, parts: &[(&SortedCells, &Manifest)]) -> Result<()> {
    let refusal = |message: String| Error::new(ErrorKind::Conflicts, message);
    if table.fingerprint() != mark.schema {
        return Err(refusal(format!(
            "the columns or indexes of {} have changed since these cells were made",
            table.name
        ))
        .help("make them anew from the input"));
    }
    let all = [&table.physical].into_iter().chain(table.indexes.iter().map(|index| &index.physical));
    match all.map(ToString::to_string).find(|name| parts.iter().all(|(_, manifest)| manifest.table.name != *name)) {
        Some(name) => Err(refusal(format!(
            "{} is loaded together with its indexes, and there are no files for {name}",
            table.name
        ))
        .help("name the directory of the whole build")),
        None => Ok(()),
    }
}
