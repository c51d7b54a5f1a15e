//! Merges runs into a spill.

use hbulk_base::{Result, Watch};
use hbulk_fs::Location;

use crate::block::Context;
use crate::cursor::Run;
use crate::pack::pack;
use crate::ranges::KeyRange;
use crate::spill_file::{Spill, SpillWriter};

pub(crate) fn write_spill(
    runs: &[Run],
    context: &Context,
    dir: &Location,
    block_bytes: usize,
    watch: &Watch,
) -> Result<Spill> {
    let mut writer = SpillWriter::create(dir)?;
    pack(runs, context, KeyRange::ALL, block_bytes, |block| {
        watch.check_cancelled()?;
        writer.add(block)
    })?;
    Ok(writer.finish())
}
