//! Writes staged files again, to fit a table or a cluster that they were not built for.

use hbulk_base::{Result, Watch};
use hbulk_fs::{Access, Location};
use hbulk_store::{Directory, FileCells, OpenFile, Piece};
use hbulk_table::{BuiltFile, Framing, LastKey, Step};

#[derive(Clone, Copy)]
pub(crate) enum Recut<'a> {
    /// No server cuts a file that crosses a region boundary.
    AtRows(&'a [Vec<u8>]),
    Framed(Framing),
}

impl Recut<'_> {
    /// Gives the new files, once they are durable. The old ones stay.
    pub(crate) fn write(
        self,
        dir: &Location,
        files: &[BuiltFile],
        workers: usize,
        watch: &Watch,
    ) -> Result<Vec<BuiltFile>> {
        let pieces = Directory::new(dir, Access::Private, watch)
            .fill(workers, files, |file, target| self.cut(FileCells::open(&file.within(dir))?, &file.family, target))?;
        Ok(pieces.concat())
    }

    fn cut(self, mut cells: FileCells, family: &str, target: &Piece) -> Result<Vec<BuiltFile>> {
        let mut options = cells.writer_options();
        let mut splits = &[][..];
        let may_repeat_keys = cells.description().has_mvcc;
        match self {
            Recut::AtRows(rows) => splits = rows,
            Recut::Framed(framing) => options.zstd_framing = framing.into(),
        }
        let mut pieces = Vec::new();
        let mut open = None::<OpenFile>;
        let mut last = LastKey::default();
        while let Some(cell) = cells.next_cell()? {
            // A file that HBase flushed may repeat a key, and only the first is ever read.
            if may_repeat_keys && last.move_to(&cell) == Step::SameKey {
                continue;
            }
            if splits.first().is_some_and(|split| **split <= *cell.row) {
                splits = &splits[splits.partition_point(|split| **split <= *cell.row)..];
                pieces.extend(open.take().map(|full| target.close(full)).transpose()?);
            }
            match &mut open {
                Some(piece) => piece.append(&cell)?,
                None => open.insert(target.create(family, options.clone())?).append(&cell)?,
            }
        }
        pieces.extend(open.map(|last| target.close(last)).transpose()?);
        Ok(pieces)
    }
}
