//! Hadoop's SequenceFiles whose values are text. A record's "line" is its number, from 1.
//!
//! The reader only cuts, and workers decompress.

mod layout;
mod pairs;
mod shape;
mod values;
mod writable;

use std::io::{self, BufRead};
use std::sync::Arc;

use hbulk_base::{Error, ErrorKind, Result};
use layout::{Header, Unit};
use pairs::Pairs;
use shape::{Filling, Shape};
pub use values::SequenceValues;
use writable::codec_of;

use crate::compression::Codec;
use crate::input::Input;
use crate::reader::{Chunk, Reader};
use crate::records::Records;
use crate::split::{InputFile, Split};
use crate::stored::{open_stream, unreadable};

/// What a writable and a codec may add to a value.
const OVERHEAD_BYTES: usize = 64 << 10;
/// Hadoop fills a block to a million bytes, whatever the size of its records.
const MIN_BLOCK_LIMIT: usize = 64 << 20;
const USUAL_RATIO: usize = 4;

pub(crate) struct SequenceReader<'a> {
    source: Box<dyn BufRead + Send + 'a>,
    header: Header,
    codec: Codec,
    shape: Arc<Shape<'a>>,
    records_read: u64,
}

pub(crate) fn open<'a>(input: &'a Input, file: &InputFile<'a>) -> Result<SequenceReader<'a>> {
    let split = file.split;
    let mut source = Box::new(open_stream(input.watch, file)?);
    let header = Header::read(&mut source).map_err(|error| unreadable(split, error))?;
    let codec = codec_of(&header, split)?;
    let shape = Arc::new(Shape::new(input, split, &header)?);
    Ok(SequenceReader { source, header, codec, shape, records_read: 0 })
}

impl<'a> Reader<'a> for SequenceReader<'a> {
    fn next(&mut self) -> Result<Option<Box<dyn Chunk + 'a>>> {
        let Shape { input, split, .. } = *self.shape;
        let limit = MIN_BLOCK_LIMIT.max(input.spec.max_record_size + OVERHEAD_BYTES);
        let enough = input.batch_bytes / if self.codec == Codec::None { 1 } else { USUAL_RATIO };
        let first = self.records_read + 1;
        let mut bytes = Vec::new();
        let mut units = Vec::new();
        while bytes.len() + size_of::<Unit>() * units.len() <= enough {
            let unit = self.header.next_unit(&mut self.source, limit, &mut bytes);
            let Some(unit) = unit.map_err(|error| failed(input, split, self.records_read + 1, error))? else { break };
            self.records_read += unit.records();
            units.push(unit);
        }
        let chunk = SequenceChunk { bytes, units, first, codec: self.codec, shape: self.shape.clone() };
        Ok((!chunk.units.is_empty()).then(|| Box::new(chunk) as _))
    }
}

fn failed(input: &Input, split: &Split, number: u64, error: io::Error) -> Error {
    let limit = bytesize::ByteSize(input.spec.max_record_size as u64);
    match error.kind() {
        io::ErrorKind::FileTooLarge => Error::new(ErrorKind::BadRecords, format!("the record is longer than {limit}"))
            .at_line(split, number)
            .help("if records are this long, raise max_record_size in [input]"),
        io::ErrorKind::UnexpectedEof => {
            unreadable(split, format!("it ends within record {number}")).help("the file is truncated; fetch it again")
        }
        _ => unreadable(split, format!("{error}, at record {number}")),
    }
}

struct SequenceChunk<'a> {
    bytes: Vec<u8>,
    units: Vec<Unit>,
    first: u64,
    codec: Codec,
    shape: Arc<Shape<'a>>,
}

impl Chunk for SequenceChunk<'_> {
    fn split(self: Box<Self>, take: &mut dyn FnMut(Records) -> Result<()>) -> Result<()> {
        let Shape { input, split, .. } = *self.shape;
        let limit = input.spec.max_record_size;
        let mut filling = Filling::new(&self.shape);
        let mut number = self.first;
        for unit in &self.units {
            let mut pairs =
                Pairs::of(unit, &self.bytes, self.codec).map_err(|error| failed(input, split, number, error))?;
            for _ in 0..unit.records() {
                let added = filling.add(number, |data| pairs.next(limit, data));
                added.map_err(|error| failed(input, split, number, error))?;
                number += 1;
                if filling.is_full() {
                    take(std::mem::replace(&mut filling, Filling::new(&self.shape)).finish())?;
                }
            }
            pairs.check_end().map_err(|error| failed(input, split, number - 1, error))?;
        }
        take(filling.finish())
    }
}
