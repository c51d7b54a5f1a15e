//! Merges runs into blocks, with every duplicate still in them.

use hbulk_base::Result;
use hbulk_wire::run::OpenRow;

use crate::block::{Block, Context, Entry};
use crate::cursor::Run;
use crate::merge::{Visitor, merge};
use crate::mixed::MixedRow;
use crate::ranges::KeyRange;
use crate::row::HeldRow;

/// Gives `take` the range's rows in order. A block ends with the first row that brings it to `block_bytes`.
pub(crate) fn pack(
    runs: &[Run],
    context: &Context,
    range: KeyRange,
    block_bytes: usize,
    take: impl FnMut(&mut Block) -> Result<()>,
) -> Result<()> {
    let mut packer = Packer { block: Block::default(), block_bytes, timestamp: context.timestamp, take };
    merge(runs, context, range, &mut packer)?;
    if packer.block.entries.is_empty() { Ok(()) } else { (packer.take)(&mut packer.block) }
}

struct Packer<F> {
    block: Block,
    block_bytes: usize,
    timestamp: i64,
    take: F,
}

impl<F: FnMut(&mut Block) -> Result<()>> Packer<F> {
    fn flush_if_full(&mut self) -> Result<()> {
        if self.block.bytes.len() >= self.block_bytes {
            (self.take)(&mut self.block)?;
            self.block.bytes.clear();
            self.block.entries.clear();
        }
        Ok(())
    }
}

impl<F: FnMut(&mut Block) -> Result<()>> Visitor for Packer<F> {
    fn plain(&mut self, row: HeldRow) -> Result<()> {
        self.block.entries.push(row.entry.at(self.block.bytes.len() as u32));
        let open = OpenRow::new(&mut self.block.bytes, 0, row.key, self.timestamp);
        self.block.bytes.extend_from_slice(row.cell_bytes());
        open.close(&mut self.block.bytes);
        self.flush_if_full()
    }

    fn mixed(&mut self, cells: &mut impl MixedRow) -> Result<()> {
        while let Some(first) = cells.current().map(|held| held.entry) {
            self.block.entries.push(Entry::new(first.origin, self.block.bytes.len(), first.columns(), false));
            let mut open = OpenRow::new(&mut self.block.bytes, 0, cells.key(), self.timestamp);
            while let Some(held) = cells.current().filter(|held| held.entry.origin == first.origin) {
                open.push(&mut self.block.bytes, &held.cell);
                cells.advance()?;
            }
            open.close(&mut self.block.bytes);
            self.flush_if_full()?;
        }
        Ok(())
    }
}
