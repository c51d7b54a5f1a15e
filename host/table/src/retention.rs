//! Which cells a reader of a table sees, by HBase's rules.

use std::collections::HashSet;

use hbulk_hbase::FamilyDescriptor;
use hbulk_hfile::{Cell, CellKind, ttl_of};
use hbulk_wire::{append, is_same};

/// Which cells a family keeps.
#[derive(Clone, Copy)]
pub struct Retention {
    pub versions: u64,
    min_versions: u64,
    pub ttl_ms: i64,
}

impl Retention {
    pub const EVERYTHING: Retention = Retention { versions: u64::MAX, min_versions: 0, ttl_ms: i64::MAX };

    pub fn of(family: &FamilyDescriptor) -> Retention {
        let number = |key| family.get(key).and_then(|value| value.parse::<u32>().ok());
        let ttl_ms = number("TTL")
            .filter(|&seconds| seconds < i32::MAX as u32)
            .map_or(i64::MAX, |seconds| i64::from(seconds) * 1000);
        Retention {
            versions: number("VERSIONS").unwrap_or(1).into(),
            min_versions: number("MIN_VERSIONS").unwrap_or(0).into(),
            ttl_ms,
        }
    }

    /// Whether a column's newest version would be hidden.
    pub fn has_expired(self, timestamp: i64, now: i64) -> bool {
        !self.keeps(0, timestamp, now)
    }

    /// `newer` counts the column's visible versions above this one.
    pub fn keeps(self, newer: u64, timestamp: i64, now: i64) -> bool {
        newer < self.versions && (newer < self.min_versions || timestamp.saturating_add(self.ttl_ms) >= now)
    }
}

/// It is shown one family's cells of one row in HBase's order, in which a marker comes before all that it hides.
#[derive(Default)]
pub struct Shadow {
    family_deleted_until: Option<i64>,
    family_versions_deleted: HashSet<i64>,
    qualifier: Vec<u8>,
    column_deleted_until: Option<i64>,
    version_deleted: Option<i64>,
    /// The column's puts so far that are visible, and the timestamp of the last put.
    visible: u64,
    last_put: Option<i64>,
    is_surplus: bool,
}

impl Shadow {
    /// Gives whether the cell is a put that can be read.
    #[inline]
    pub fn add(&mut self, cell: &Cell, retention: Retention, now: i64) -> bool {
        if !is_same(cell.qualifier, &self.qualifier) {
            self.qualifier.clear();
            append(&mut self.qualifier, cell.qualifier);
            self.column_deleted_until = None;
            self.version_deleted = None;
            self.visible = 0;
            self.last_put = None;
        }
        let timestamp = Some(cell.timestamp);
        self.is_surplus = false;
        match cell.kind {
            CellKind::DeleteFamily => self.family_deleted_until = self.family_deleted_until.max(timestamp),
            CellKind::DeleteFamilyVersion => drop(self.family_versions_deleted.insert(cell.timestamp)),
            CellKind::DeleteColumn => self.column_deleted_until = self.column_deleted_until.max(timestamp),
            CellKind::Delete => self.version_deleted = timestamp,
            CellKind::Put => {
                let is_repeat = std::mem::replace(&mut self.last_put, timestamp) == timestamp;
                let has_expired = !cell.tags.is_empty()
                    && ttl_of(cell.tags).is_some_and(|ttl| cell.timestamp.saturating_add(ttl) < now);
                let is_hidden = is_repeat || has_expired || self.deletes(cell.qualifier, cell.timestamp);
                let is_visible = !is_hidden && retention.keeps(self.visible, cell.timestamp, now);
                self.is_surplus = !is_hidden && self.visible >= retention.versions;
                self.visible += u64::from(is_visible);
                return is_visible;
            }
        }
        false
    }

    /// Whether the put would be readable, if only the family kept more versions. Ask just after [`Shadow::add`].
    pub fn is_surplus(&self) -> bool {
        self.is_surplus
    }

    /// How many puts of the last cell's column can be read, down to that cell.
    pub fn visible_versions(&self) -> u64 {
        self.visible
    }

    /// Whether a marker so far hides a put that sorts after it.
    #[inline]
    pub fn deletes(&self, qualifier: &[u8], timestamp: i64) -> bool {
        let in_column = || Some(timestamp) <= self.column_deleted_until || Some(timestamp) == self.version_deleted;
        Some(timestamp) <= self.family_deleted_until
            || self.family_versions_deleted.contains(&timestamp)
            || (in_column() && qualifier == self.qualifier)
    }
}
