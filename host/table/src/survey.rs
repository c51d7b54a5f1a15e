//! What a load must know about one family's cells, gathered as they go by in HBase's order.

use std::collections::BTreeMap;

use hbulk_hfile::{Cell, CellKind, ttl_of};
use serde::{Deserialize, Serialize};

/// Each witness is this many times as far into its file as the one before.
const WITNESS_SPACING: u64 = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellKey {
    #[serde(with = "hbulk_base::printable")]
    pub row: Vec<u8>,
    #[serde(with = "hbulk_base::printable")]
    pub qualifier: Vec<u8>,
    pub timestamp: i64,
    /// HBase's type byte.
    pub kind: u8,
}

impl CellKey {
    pub fn of(cell: &Cell) -> CellKey {
        CellKey {
            row: cell.row.into(),
            qualifier: cell.qualifier.into(),
            timestamp: cell.timestamp,
            kind: cell.kind.code(),
        }
    }
}

/// A cell by which the table can be asked for a file that HBase has taken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    #[serde(flatten)]
    pub key: CellKey,
    pub value_crc32: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ttl: Option<i64>,
}

/// The timestamps of some cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ages {
    /// `None` if all are delete markers.
    pub oldest_put: Option<i64>,
    pub newest: i64,
}

impl Ages {
    pub fn of_all(parts: impl IntoIterator<Item = Ages>) -> Ages {
        parts.into_iter().fold(Ages::default(), |all, part| Ages {
            oldest_put: all.oldest_put.into_iter().chain(part.oldest_put).min(),
            newest: all.newest.max(part.newest),
        })
    }

    #[inline]
    pub fn add(&mut self, cell: &Cell) {
        self.newest = self.newest.max(cell.timestamp);
        if cell.kind == CellKind::Put && self.oldest_put.is_none_or(|oldest| cell.timestamp < oldest) {
            self.oldest_put = Some(cell.timestamp);
        }
    }
}

/// For each number of versions from two on, how many columns have that many.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(u64, u64)>", into = "Vec<(u64, u64)>")]
pub struct Depths(BTreeMap<u64, u64>);

impl Depths {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn deepest(&self) -> u64 {
        self.0.last_key_value().map_or(1, |(versions, _)| *versions)
    }

    /// How many cells a family hides if it keeps this many versions.
    pub fn beyond(&self, kept: u64) -> u64 {
        let surplus = |(versions, columns): (&u64, &u64)| versions.saturating_sub(kept).saturating_mul(*columns);
        self.0.iter().map(surplus).fold(0, u64::saturating_add)
    }
}

impl From<Vec<(u64, u64)>> for Depths {
    fn from(pairs: Vec<(u64, u64)>) -> Depths {
        Depths(pairs.into_iter().collect())
    }
}

impl From<Depths> for Vec<(u64, u64)> {
    fn from(depths: Depths) -> Self {
        depths.0.into_iter().collect()
    }
}

#[derive(Clone, Default)]
pub struct Survey {
    pub cells: u64,
    pub ages: Ages,
    /// The first is the first cell.
    pub witnesses: Vec<Witness>,
    /// How many cells come before the next one.
    next_witness: u64,
    depths: Depths,
    /// The puts of the current column so far, and the timestamp of the last.
    versions: u64,
    last_put: Option<i64>,
}

impl Survey {
    /// No two cells may have the same key. `is_in_last_column` is asked only where the timestamps cannot tell.
    #[inline]
    pub fn add(&mut self, cell: &Cell, is_in_last_column: impl FnOnce() -> bool) {
        if self.cells == self.next_witness {
            self.add_witness(cell);
        }
        self.cells += 1;
        if cell.kind == CellKind::Put && self.versions == 1 && self.last_put == Some(cell.timestamp) {
            // This starts another column, and leaves everything as it is.
            return;
        }
        self.ages.add(cell);
        if !is_in_last_column() {
            self.close_column();
        }
        if cell.kind == CellKind::Put {
            self.versions += 1;
            self.last_put = Some(cell.timestamp);
        }
    }

    /// For a put that its own source hides, and that is therefore no version which a table should keep.
    pub fn add_hidden(&mut self, cell: &Cell, is_in_last_column: bool) {
        if self.cells == self.next_witness {
            self.add_witness(cell);
        }
        self.cells += 1;
        self.ages.newest = self.ages.newest.max(cell.timestamp);
        if !is_in_last_column {
            self.close_column();
        }
    }

    /// How many later columns with the timestamp of the last put need only be counted in `cells`.
    #[inline]
    pub fn room_for_columns(&self) -> u64 {
        if self.versions == 1 { self.next_witness - self.cells } else { 0 }
    }

    #[cold]
    fn add_witness(&mut self, cell: &Cell) {
        let value_crc32 = crc32fast::hash(cell.value);
        self.witnesses.push(Witness { key: CellKey::of(cell), value_crc32, ttl: ttl_of(cell.tags) });
        self.next_witness = (self.cells * WITNESS_SPACING).max(1);
    }

    fn close_column(&mut self) {
        if self.versions > 1 {
            *self.depths.0.entry(self.versions).or_default() += 1;
        }
        self.versions = 0;
    }

    /// Call it after the last cell.
    pub fn take_depths(&mut self) -> Depths {
        self.close_column();
        std::mem::take(&mut self.depths)
    }
}

/// Remembers a cell's key, to compare the next one with.
#[derive(Clone, Default)]
pub struct LastKey {
    row: Vec<u8>,
    qualifier: Vec<u8>,
    version: Option<(i64, CellKind)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    SameKey,
    SameColumn,
    NewColumn,
}

impl LastKey {
    #[inline]
    pub fn move_to(&mut self, cell: &Cell) -> Step {
        let version = Some((cell.timestamp, cell.kind));
        let last_version = std::mem::replace(&mut self.version, version);
        if cell.row != self.row {
            cell.row.clone_into(&mut self.row);
        } else if cell.qualifier == self.qualifier {
            return if last_version == version { Step::SameKey } else { Step::SameColumn };
        }
        cell.qualifier.clone_into(&mut self.qualifier);
        Step::NewColumn
    }
}

/// A survey of cells that no writer keeps track of. Of those with equal keys it takes the first, as a reader does.
#[derive(Clone, Default)]
pub struct LoneSurvey {
    pub survey: Survey,
    last: LastKey,
}

impl LoneSurvey {
    #[inline]
    pub fn add(&mut self, cell: &Cell) -> Step {
        let step = self.last.move_to(cell);
        if step != Step::SameKey {
            self.survey.add(cell, || step == Step::SameColumn);
        }
        step
    }

    pub fn last_row(&self) -> &[u8] {
        &self.last.row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_counted_by_column_across_markers_and_repeats() {
        use CellKind::{Delete, DeleteFamily, Put};
        let cells = [
            ("a", "", 9, DeleteFamily),
            ("a", "p", 5, Put),
            ("a", "q", 5, Put),
            ("a", "q", 4, Delete),
            ("a", "q", 3, Put),
            ("a", "q", 3, Put),
            ("a", "q", 2, Put),
            ("a", "r", 2, Put),
            ("b", "r", 1, Put),
            ("c", "r", 1, Put),
            ("c", "r", 0, Put),
        ];
        let mut lone = LoneSurvey::default();
        for (row, qualifier, timestamp, kind) in cells {
            let [row, qualifier] = [row, qualifier].map(str::as_bytes);
            lone.add(&Cell { row, family: b"f", qualifier, timestamp, kind, value: b"", tags: b"" });
        }
        let depths = lone.survey.take_depths();
        assert_eq!(depths, vec![(2, 1), (3, 1)].into());
        assert_eq!([1, 2, 3].map(|kept| depths.beyond(kept)), [3, 1, 0]);
        assert_eq!(lone.survey.ages, Ages { oldest_put: Some(0), newest: 9 });
    }
}
