//! Merges runs: by whole rows where a key is in one place only, and cell by cell where it is not.

use hbulk_base::Result;
use hbulk_wire::common_prefix_len;

use crate::block::Context;
use crate::cursor::{Cursor, Run};
use crate::mixed::{GatheredRow, MixedRow, StreamedRow, recycled};
use crate::ranges::KeyRange;
use crate::row::HeldRow;
use crate::tournament::Tournament;

/// The cells of a larger row are streamed. A cell of three bytes takes forty times as much when it is gathered.
const MAX_GATHERED_BYTES: usize = 32 << 10;

/// It takes each key once, in order.
pub(crate) trait Visitor {
    /// A row of puts from one record.
    fn plain(&mut self, row: HeldRow) -> Result<()>;
    /// Is offered all rows of any other key that has few. Unless it returns true, they come to `mixed`.
    fn takes_whole(&mut self, _rows: &[HeldRow]) -> Result<bool> {
        Ok(false)
    }
    /// The cells must be read to their end.
    fn mixed(&mut self, cells: &mut impl MixedRow) -> Result<()>;
}

pub(crate) fn merge(runs: &[Run], context: &Context, range: KeyRange, visitor: &mut impl Visitor) -> Result<()> {
    let mut cursors = Vec::new();
    for run in runs {
        cursors.extend(Cursor::open(run, context, range)?);
    }
    let mut tournament = Tournament::new(cursors, shared_prefix_len(runs, range));
    let mut mixer = Mixer::default();
    while let Some((number, is_alone)) = tournament.winner() {
        let cursor = tournament.cursor(number);
        if !is_alone || !cursor.entry().is_plain() {
            mixer.visit(&mut tournament, visitor)?;
            continue;
        }
        visitor.plain(cursor.row())?;
        match cursor.pass_rows(1)? {
            true => tournament.enter(number),
            false => tournament.withdraw(number),
        }
    }
    Ok(())
}

/// Keys often start alike, and a prefix taken from that part would decide nothing.
fn shared_prefix_len(runs: &[Run], range: KeyRange) -> usize {
    let bounds = runs.iter().map(Run::first_and_last_key);
    let Some((low, high)) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else { return 0 };
    common_prefix_len(low.max(range.start), range.end.map_or(high, |end| end.min(high)))
}

/// Takes the cursors that are on the lowest key past it. Its vectors are kept only for their memory.
#[derive(Default)]
struct Mixer {
    /// Each cursor's number, and how many rows of the key it has.
    on_key: Vec<(usize, usize)>,
    rows: Vec<HeldRow<'static>>,
    gathered: GatheredRow<'static>,
}

impl Mixer {
    #[inline(never)]
    fn visit(&mut self, tournament: &mut Tournament, visitor: &mut impl Visitor) -> Result<()> {
        self.on_key.clear();
        while let Some((number, is_alone)) = tournament.winner() {
            self.on_key.push((number, 0));
            tournament.withdraw(number);
            if is_alone {
                break;
            }
        }
        if self.visit_gathered(tournament.cursors(), visitor)? {
            for &(number, rows) in &self.on_key {
                if tournament.cursor(number).pass_rows(rows)? {
                    tournament.enter(number);
                }
            }
            return Ok(());
        }
        let cursors = self.on_key.iter().map(|&(number, _)| (number, tournament.cursors()[number].clone()));
        let mut streamed = StreamedRow::new(cursors);
        visitor.mixed(&mut streamed)?;
        for (number, cursor) in streamed.into_cursors() {
            *tournament.cursor(number) = cursor;
            tournament.enter(number);
        }
        Ok(())
    }

    /// Returns false if the row cannot be held all at once.
    fn visit_gathered(&mut self, cursors: &[Cursor], visitor: &mut impl Visitor) -> Result<bool> {
        let mut rows = std::mem::take(&mut self.rows);
        let mut room = MAX_GATHERED_BYTES;
        for (number, count) in &mut self.on_key {
            let Some(found) = cursors[*number].rows_of_key(&mut rows, &mut room) else { return Ok(false) };
            *count = found;
        }
        if !visitor.takes_whole(&rows)? {
            let mut gathered = std::mem::take(&mut self.gathered);
            gathered.gather(&rows);
            visitor.mixed(&mut gathered.cells())?;
            self.gathered = gathered.recycled();
        }
        self.rows = recycled(rows);
        Ok(true)
    }
}
