//! The two halves of every format.

use hbulk_base::Result;

use crate::records::Records;

pub trait Reader<'a>: Send {
    /// `None` at the end of the split. Where chunks end depends on the input alone.
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>>;
}

pub trait Chunk: Send {
    /// Gives the chunk's records in order, in one batch or several.
    fn split(self: Box<Self>, take: &mut dyn FnMut(Records) -> Result<()>) -> Result<()>;
}
