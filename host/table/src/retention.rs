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
    /// A scan that names its qualifiers also gets the first expired version past MIN_VERSIONS. That is HBase's way.
    pub(crate) shows_one_expired: bool,
}

impl Retention {
    pub const EVERYTHING: Retention =
        Retention { versions: u64::MAX, min_versions: 0, ttl_ms: i64::MAX, shows_one_expired: false };

    pub fn of(family: &FamilyDescriptor) -> Retention {
        let number = |key| family.get(key).and_then(|value| value.parse::<u32>().ok());
        let ttl_ms = number("TTL")
            .filter(|&seconds| seconds < i32::MAX as u32)
            .map_or(i64::MAX, |seconds| i64::from(seconds) * 1000);
        Retention {
            versions: number("VERSIONS").unwrap_or(1).into(),
            min_versions: number("MIN_VERSIONS").unwrap_or(0).into(),
            ttl_ms,
            shows_one_expired: false,
        }
    }

    /// The lowest timestamp that a readable cell can have.
    pub fn oldest_kept(self, now: i64) -> i64 {
        if self.min_versions > 0 { i64::MIN } else { now.saturating_sub(self.ttl_ms) }
    }

    /// Whether a column's newest version would be hidden.
    pub fn has_expired(self, timestamp: i64, now: i64) -> bool {
        !self.keeps(0, timestamp, now)
    }

    /// `newer` counts the column's visible versions above this one.
    #[inline]
    pub fn keeps(self, newer: u64, timestamp: i64, now: i64) -> bool {
        newer < self.versions && (newer < self.min_versions || self.is_fresh(timestamp, now))
    }

    #[inline]
    fn is_fresh(self, timestamp: i64, now: i64) -> bool {
        timestamp.saturating_add(self.ttl_ms) >= now
    }
}

/// What a stored cell is to a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Seen,
    Marker,
    /// A put that a marker hides.
    Deleted,
    /// A put that would be seen, if only more versions were kept.
    Surplus,
    /// It has expired, has lost to a cell with the same key, or is not asked for.
    Gone,
}

#[inline(always)]
pub(crate) fn has_outlived_its_own_ttl(cell: &Cell, now: i64) -> bool {
    !cell.tags.is_empty() && ttl_of(cell.tags).is_some_and(|ttl| cell.timestamp.saturating_add(ttl) < now)
}

/// It is shown one family's cells of one row in HBase's order, in which a marker comes before all that it hides.
#[derive(Default)]
pub struct Shadow {
    family_deleted_until: Option<i64>,
    family_versions_deleted: HashSet<i64>,
    qualifier: Vec<u8>,
    column_deleted_until: Option<i64>,
    version_deleted: Option<i64>,
    /// The column's puts so far that are visible, and the version of its last cell.
    visible: u64,
    last: Option<(i64, CellKind)>,
    /// The timestamp of the last visible put.
    last_visible: i64,
}

impl Shadow {
    /// Makes it ready for another row or family.
    #[inline]
    pub fn clear(&mut self) {
        self.family_deleted_until = None;
        self.family_versions_deleted.clear();
        self.start_column(b"");
    }

    #[inline(always)]
    fn start_column(&mut self, qualifier: &[u8]) {
        self.qualifier.clear();
        append(&mut self.qualifier, qualifier);
        self.column_deleted_until = None;
        self.version_deleted = None;
        self.visible = 0;
        self.last = None;
    }

    #[inline(always)]
    pub fn judge(&mut self, cell: &Cell, retention: Retention, now: i64) -> Fate {
        if !is_same(cell.qualifier, &self.qualifier) {
            self.start_column(cell.qualifier);
        }
        let version = Some((cell.timestamp, cell.kind));
        // An expired cell lets the one that it has replaced be seen again.
        if has_outlived_its_own_ttl(cell, now) || std::mem::replace(&mut self.last, version) == version {
            return Fate::Gone;
        }
        let timestamp = Some(cell.timestamp);
        match cell.kind {
            CellKind::Put => return self.judge_put(cell.timestamp, retention, now),
            CellKind::DeleteFamily => self.family_deleted_until = self.family_deleted_until.max(timestamp),
            CellKind::DeleteFamilyVersion => drop(self.family_versions_deleted.insert(cell.timestamp)),
            CellKind::DeleteColumn => self.column_deleted_until = self.column_deleted_until.max(timestamp),
            CellKind::Delete => self.version_deleted = timestamp,
        }
        Fate::Marker
    }

    #[inline(always)]
    fn judge_put(&mut self, timestamp: i64, retention: Retention, now: i64) -> Fate {
        if self.deletes_in_family(timestamp) || self.deletes_in_column(timestamp) {
            return Fate::Deleted;
        }
        if self.visible >= retention.versions {
            return Fate::Surplus;
        }
        let is_first_expired = || retention.shows_one_expired && retention.is_fresh(self.last_visible, now);
        if !retention.keeps(self.visible, timestamp, now) && !is_first_expired() {
            return Fate::Gone;
        }
        self.visible += 1;
        self.last_visible = timestamp;
        Fate::Seen
    }

    /// How many puts of the last cell's column can be read, down to that cell.
    pub fn visible_versions(&self) -> u64 {
        self.visible
    }

    /// Whether a marker so far hides a put that sorts after it.
    #[inline]
    pub fn deletes(&self, qualifier: &[u8], timestamp: i64) -> bool {
        self.deletes_in_family(timestamp) || (self.deletes_in_column(timestamp) && qualifier == self.qualifier)
    }

    #[inline(always)]
    fn deletes_in_family(&self, timestamp: i64) -> bool {
        Some(timestamp) <= self.family_deleted_until
            || (!self.family_versions_deleted.is_empty() && self.family_versions_deleted.contains(&timestamp))
    }

    #[inline(always)]
    fn deletes_in_column(&self, timestamp: i64) -> bool {
        Some(timestamp) <= self.column_deleted_until || Some(timestamp) == self.version_deleted
    }
}
