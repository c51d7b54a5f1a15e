//! JSON Lines: one object on each line.
//!
//! There is no header, so a batch's fields are the paths that the job names and then, for `*`, the keys that its records
//! turn out to have. Where those differ much from record to record, one field holds each record's own instead.
//!
//! Every value is text: a string's content, a number or `true` as written, anything nested as JSON.

mod batch;
mod sightings;
mod value;

use batch::Splitter;
pub(super) use sightings::Sightings;

use super::text::{Cutter, Text};
use super::{Chunk, Input, InputFile, Reader, Records};
use crate::Result;

pub(super) struct JsonReader<'a> {
    input: &'a Input<'a>,
    file: &'a InputFile,
    cutter: Cutter<'a>,
}

pub(super) fn open<'a>(input: &'a Input, file: &'a InputFile) -> Result<JsonReader<'a>> {
    Ok(JsonReader { input, file, cutter: Cutter::open(input, file)? })
}

impl<'a> Reader<'a> for JsonReader<'a> {
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>> {
        let JsonReader { input, file, .. } = *self;
        Ok(self.cutter.cut(|text, _| text.len())?.map(|text| Box::new(JsonChunk { input, file, text }) as _))
    }
}

struct JsonChunk<'a> {
    input: &'a Input<'a>,
    file: &'a InputFile,
    text: Text,
}

impl Chunk for JsonChunk<'_> {
    fn split(self: Box<Self>, take: &mut dyn FnMut(Records) -> Result<()>) -> Result<()> {
        let mut lines = hbulk_split::lines(&self.text.bytes, self.text.first_line).peekable();
        let validity = self.text.validity();
        while let Some(first) = lines.peek() {
            let mut splitter = Splitter::new(self.input, self.file, &self.text, first.start);
            while let Some(line) = lines.next_if(|_| !splitter.is_full()) {
                splitter.add(line, &validity);
            }
            take(splitter.finish()?)?;
        }
        Ok(())
    }
}
