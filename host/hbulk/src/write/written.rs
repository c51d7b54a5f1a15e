//! What the merge of some ranges gave, and whether the job may go on with that.

use hbulk_base::{Error, ErrorKind, KeyText, Remedy, Result, counted, excerpt};
use hbulk_sort::{Conflict, Settled};
use hbulk_table::{BuiltFile, Layout, Manifest, check_computed_timestamps};
use serde::{Deserialize, Serialize};

use super::index_rows::IndexRows;
use crate::plan::{Plan, Target};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Written {
    pub(crate) settled: Settled,
    /// After a conflict they are incomplete. Those of a survey have no name and no size.
    pub(crate) files: Vec<BuiltFile>,
}

impl FromIterator<Written> for Written {
    fn from_iter<I: IntoIterator<Item = Written>>(parts: I) -> Written {
        let mut all = Written::default();
        for part in parts {
            all.settled.add(part.settled);
            all.files.extend(part.files);
        }
        all
    }
}

impl Written {
    /// The verdict on all ranges together, which came of this many `records`. `name_of` names a split by its number.
    pub(crate) fn judge(
        mut self,
        plan: &Plan,
        target: &Target,
        records: u64,
        index_rows: &mut IndexRows,
        name_of: &dyn Fn(usize) -> String,
    ) -> Result<Manifest> {
        if self.settled.conflicts > 0 {
            return Err(conflict_error(&self.settled, &target.layout, name_of));
        }
        index_rows.check(&target.layout, self.settled, name_of)?;
        check_computed_timestamps(self.files.iter().map(|file| file.ages), &plan.allowed)?;
        self.files.sort_by(|a, b| (&a.first_cell.row, &a.family).cmp(&(&b.first_cell.row, &b.family)));
        let mut manifest = Manifest::new(target.layout.clone(), self.files, Some(plan.timestamp));
        manifest.empty_input = records == 0;
        Ok(manifest)
    }
}

fn conflict_error(settled: &Settled, layout: &Layout, name_of: &dyn Fn(usize) -> String) -> Error {
    let cells = counted(settled.conflicts, "cell");
    let message = format!("conflicting duplicates: records give different values to {cells} of {}", layout.name);
    let mut error = Error::new(ErrorKind::Conflicts, message);
    for Conflict { key, family, qualifier, rivals } in &settled.shown {
        let family = layout.families.get(*family as usize).map_or("", |family| &family.name);
        error = error.quote(format!("row {}, column {family}:{}", KeyText(key), KeyText(qualifier)));
        for (origin, value) in rivals {
            let what = match value {
                Some(value) => format!("has \"{}\"", excerpt(value)),
                None => "deletes it".into(),
            };
            error = error.quote(format!("  {}:{} {what}", name_of(origin.split()), origin.line()));
        }
    }
    error
        .help(
            "HBase keeps one value for a row, column and timestamp; to keep all, make the key tell these records apart",
        )
        .remedy(Remedy::PickDuplicate)
}
