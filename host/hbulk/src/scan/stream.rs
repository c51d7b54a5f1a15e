//! The cells of some rows, in HBase's order, from any kind of source.

use std::sync::Arc;

use hbulk_base::{Error, ErrorKind, KeyText, Result, Watch};
use hbulk_hbase::{Detail, Scanner};
use hbulk_hfile::{Cell, has_visibility_label};
use hbulk_store::{Merged, StoredCells};
use hbulk_table::{Fate, View, as_file_cell};

use super::exported::ExportedCells;
use crate::steady::{Shown, Steady};

const CELLS_PER_CHECK: u32 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sight {
    /// What a reader of the table sees.
    Reader(Detail),
    /// Also delete markers, and the cells that are stored and hidden.
    Stored(Detail),
}

pub(super) enum Origin<'a> {
    Served {
        scanner: Box<Scanner<'a>>,
        current: Option<hbulk_hbase::Cell>,
        steady: Arc<Steady<'a>>,
        shown: Shown,
    },
    Stored(StoredCells),
    Exported(Box<ExportedCells>),
    /// As they are, with no table's rules.
    Files(Merged),
}

pub(super) struct Stream<'a> {
    origin: Origin<'a>,
    /// `None` if every cell of the origin is given.
    view: Option<View>,
    sight: Sight,
    /// Labels decide who sees a cell and which markers hide it. Only the servers know how.
    refuses_labels: bool,
    fate: Fate,
    /// A long stretch may have nothing to give, so the caller cannot be the only one to look at it.
    watch: Watch,
}

impl<'a> Origin<'a> {
    pub(super) fn served(scanner: Scanner<'a>, steady: &Arc<Steady<'a>>) -> Origin<'a> {
        Origin::Served { scanner: Box::new(scanner), current: None, steady: steady.clone(), shown: Shown::default() }
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        match self {
            Origin::Stored(cells) => cells.advance(),
            Origin::Files(merged) => merged.advance().map(drop),
            Origin::Exported(cells) => cells.advance(),
            Origin::Served { scanner, current, steady, shown } => {
                scanner.next_into(current)?;
                if let Some(cell) = current {
                    // It fails if the type is unknown.
                    as_file_cell(cell)?;
                    steady.show(shown, cell.family(), cell.row(), cell.timestamp);
                }
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn current(&self) -> Option<Cell<'_>> {
        match self {
            Origin::Stored(cells) => cells.current(),
            Origin::Files(merged) => merged.current(),
            Origin::Exported(cells) => cells.current(),
            Origin::Served { current, .. } => as_file_cell(current.as_ref()?).ok(),
        }
    }
}

impl<'a> Stream<'a> {
    pub(super) fn unjudged(origin: Origin<'a>, refuses_labels: bool) -> Stream<'a> {
        Stream {
            origin,
            view: None,
            sight: Sight::Reader(Detail::Values),
            refuses_labels,
            fate: Fate::Seen,
            watch: Watch::default(),
        }
    }

    pub(super) fn judged(origin: Origin<'a>, view: View, sight: Sight, watch: &Watch) -> Stream<'a> {
        Stream { origin, view: Some(view), sight, refuses_labels: true, fate: Fate::Gone, watch: watch.clone() }
    }

    #[inline(always)]
    pub(super) fn advance(&mut self) -> Result<()> {
        let mut passed = 0_u32;
        loop {
            passed += 1;
            if passed == CELLS_PER_CHECK {
                passed = 0;
                self.watch.check_cancelled()?;
            }
            self.origin.advance()?;
            let Some(cell) = self.origin.current() else { return Ok(()) };
            let has_tags = !cell.tags.is_empty();
            if has_tags && self.refuses_labels && has_visibility_label(cell.tags) {
                return Err(labelled(&cell));
            }
            let Some(view) = &mut self.view else { return Ok(()) };
            if self.sight == Sight::Reader(Detail::Rows) && self.fate == Fate::Seen && view.is_in_row(cell.row) {
                continue;
            }
            self.fate = view.judge(&cell);
            let detail = match (self.sight, self.fate) {
                (Sight::Reader(detail), Fate::Seen) => detail,
                (Sight::Reader(_), _) | (_, Fate::Gone) => continue,
                (Sight::Stored(detail), _) => detail,
            };
            if let (true, Detail::Values, Origin::Stored(cells)) = (has_tags, detail, &mut self.origin) {
                cells.fetch_value()?;
            }
            return Ok(());
        }
    }

    #[inline(always)]
    pub(super) fn current(&self) -> Option<Cell<'_>> {
        self.origin.current()
    }

    /// That of the current cell.
    #[inline(always)]
    pub(super) fn fate(&self) -> Fate {
        self.fate
    }
}

#[cold]
fn labelled(cell: &Cell) -> Error {
    let [row, family, qualifier] = [cell.row, cell.family, cell.qualifier].map(KeyText);
    let message = format!(
        "row {row}, column {family}:{qualifier} has visibility labels, which hbulk neither applies nor carries"
    );
    Error::new(ErrorKind::Format, message)
        .help("to move such a table, use ExportSnapshot and clone_snapshot; to read it, scan or export table:NAME")
}
