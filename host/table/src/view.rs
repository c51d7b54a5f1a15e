//! What a region server would make of a table's stored cells, for one selection.

use std::ops::Range;

use hbulk_base::{Error, ErrorKind, KeyText, Result};
use hbulk_hbase::{FamilyDescriptor, TableDescriptor};
use hbulk_hfile::{Cell, CellKind};
use hbulk_wire::is_same;

use crate::retention::{Fate, Retention, Shadow, has_outlived_its_own_ttl};
use crate::selection::Selection;

/// It is shown cells in HBase's order, and of equal keys the winning one first.
pub struct View {
    selection: Selection,
    times: Range<i64>,
    now: i64,
    families: Vec<Rules>,
    /// That of the current cell.
    family: usize,
    shadow: Shadow,
}

struct Rules {
    family: Vec<u8>,
    retention: Retention,
    /// Cells before this are gone, whatever else their column has.
    oldest: i64,
    /// With it, a marker hides nothing from a reader whose time range ends before the marker.
    keeps_deleted_cells: bool,
    /// Sorted. `None` means all.
    qualifiers: Option<Vec<Vec<u8>>>,
}

impl View {
    /// Families that the table does not describe keep every cell. The selection's rows and limit are not applied.
    pub fn new(table: Option<&TableDescriptor>, selection: &Selection, now: i64) -> View {
        let described = table.iter().flat_map(|table| &table.families);
        let mut view = View {
            selection: selection.clone(),
            times: selection.time_range().unwrap_or(0..i64::MAX),
            now,
            families: Vec::new(),
            family: 0,
            shadow: Shadow::default(),
        };
        for family in described {
            view.add_family(&family.name, Retention::of(family), keeps_deleted_cells(family));
        }
        view
    }

    fn add_family(&mut self, family: &[u8], mut retention: Retention, keeps_deleted_cells: bool) {
        let qualifiers = self.selection.qualifiers_of(family);
        if let Some(versions) = self.selection.versions {
            retention.versions = retention.versions.min(versions.0.get().into());
        }
        retention.shows_one_expired = qualifiers.is_some();
        let oldest = retention.oldest_kept(self.now);
        self.families.push(Rules { family: family.into(), retention, oldest, keeps_deleted_cells, qualifiers });
    }

    /// Call it for the first cell of each row and family, before that is judged.
    #[inline]
    pub fn start_family(&mut self, family: &[u8]) {
        self.shadow.clear();
        let known = self.families.iter().position(|rules| is_same(&rules.family, family));
        self.family = known.unwrap_or(self.families.len());
        if known.is_none() {
            self.add_family(family, Retention::EVERYTHING, false);
        }
    }

    #[inline(always)]
    pub fn judge(&mut self, cell: &Cell) -> Fate {
        let rules = &self.families[self.family];
        if cell.timestamp < rules.oldest || !rules.takes(cell) {
            return Fate::Gone;
        }
        if self.times.contains(&cell.timestamp) {
            return self.shadow.judge(cell, rules.retention, self.now);
        }
        self.judge_beyond_times(cell)
    }

    #[inline(never)]
    fn judge_beyond_times(&mut self, cell: &Cell) -> Fate {
        let rules = &self.families[self.family];
        // To HBase, this range holds every timestamp.
        if self.times == (0..i64::MAX) {
            return self.shadow.judge(cell, rules.retention, self.now);
        }
        let hides_earlier_cells = cell.kind != CellKind::Put && cell.timestamp >= self.times.end;
        if hides_earlier_cells && !rules.keeps_deleted_cells && !has_outlived_its_own_ttl(cell, self.now) {
            self.shadow.judge(cell, rules.retention, self.now);
        }
        Fate::Gone
    }
}

impl Rules {
    /// A family's markers bear on each of its columns.
    #[inline(always)]
    fn takes(&self, cell: &Cell) -> bool {
        let Some(named) = &self.qualifiers else { return true };
        let is_named = || named.binary_search_by(|name| hbulk_wire::compare(name, cell.qualifier)).is_ok();
        if cell.kind.deletes_in_family() { !named.is_empty() } else { is_named() }
    }
}

pub fn keeps_deleted_cells(family: &FamilyDescriptor) -> bool {
    family.get("KEEP_DELETED_CELLS").is_some_and(|value| !value.trim().eq_ignore_ascii_case("false"))
}

/// Refuses a family in which sequence ids decide what a marker hides, which a [`View`] does not follow.
pub fn check_version_behavior(table: &TableDescriptor, family: &FamilyDescriptor) -> Result<()> {
    if !family.get("NEW_VERSION_BEHAVIOR").is_some_and(|value| value.trim().eq_ignore_ascii_case("true")) {
        return Ok(());
    }
    let (name, table) = (KeyText(&family.name), &table.name);
    let message = format!("family {name} of {table} has NEW_VERSION_BEHAVIOR, whose rules hbulk does not follow");
    Err(Error::new(ErrorKind::Format, message))
}
