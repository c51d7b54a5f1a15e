//! Writes staged files again, to fit a table or a cluster that they were not built for.

use crate::manifest::BuiltFile;
use crate::scan::FileCells;
use crate::storage::{Access, Location};
use crate::survey::{LastKey, Step};
use crate::table::Framing;
use crate::threads::try_map;
use crate::write::{Directory, OpenFile};
use crate::{Monitor, Options, Result};

#[derive(Clone, Copy)]
pub(super) enum Recut<'a> {
    /// No server cuts a file that crosses a region boundary.
    AtRows(&'a [Vec<u8>]),
    Framed(Framing),
}

impl Recut<'_> {
    /// Gives the new files, once they are durable. The old ones stay.
    pub(super) fn write(
        self,
        dir: &Location,
        files: &[BuiltFile],
        options: &Options,
        monitor: &Monitor,
    ) -> Result<Vec<BuiltFile>> {
        let target = Directory::new(dir.clone(), Access::Private);
        let pieces = try_map(options.workers(), files, |file, _| {
            monitor.check_cancelled()?;
            self.cut(FileCells::open(&file.within(dir))?, &file.family, &target)
        });
        let durable = target.wait_until_durable();
        pieces.and_then(|pieces| durable.map(|()| pieces.concat()))
    }

    fn cut(self, mut cells: FileCells, family: &str, target: &Directory) -> Result<Vec<BuiltFile>> {
        let (mut options, mut splits) = (cells.writer_options(), &[][..]);
        let may_repeat_keys = cells.description().has_mvcc;
        match self {
            Recut::AtRows(rows) => splits = rows,
            Recut::Framed(framing) => options.zstd_framing = framing.into(),
        }
        let (mut pieces, mut open) = (Vec::new(), None::<OpenFile>);
        let mut last = LastKey::default();
        while let Some(cell) = cells.next()? {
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
