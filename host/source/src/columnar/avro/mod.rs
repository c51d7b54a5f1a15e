//! Avro. The reader only cuts the file into blocks, which workers decompress and decode.

mod codec;
mod container;
mod schema;

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt64Array};
use arrow::compute::take_record_batch;
use arrow::datatypes::{DataType, Field, Fields, SchemaRef};
use arrow_avro::reader::ReaderBuilder;
use codec::BlockCodec;
pub(super) use container::MAGIC;
use container::{Block, Header, damaged, plain_block, plain_header};
use hbulk_base::{Error, Result};

use super::file::{Part, Piece, Pieces, Stored, TypedFile, or_error};
use super::guard::guarded;
use super::marks::is_text;
use super::meaning::Meaning;
use super::restore::restored_schema;
use super::writers::{Calendars, SPARK_TYPE, meaning_in_spark};
use crate::compression::Codec;
use crate::reading::Reading;
use crate::split::Split;
use crate::stored::unreadable;

const USUAL_RATIO: usize = 3;
/// What would fill fewer chunks is left to one worker.
const MIN_SHARES: usize = 8;
/// Most writers end a block after 16 to 64 kB, but Polars writes a whole frame as one.
const MAX_BLOCK_BYTES: usize = 1 << 30;

pub(super) struct AvroFile<'a, R> {
    source: R,
    header: Header,
    decoder: Decoder<'a>,
    schema: SchemaRef,
}

#[derive(Clone)]
struct Decoder<'a> {
    split: &'a Split,
    codec: BlockCodec,
    plain_header: Vec<u8>,
    columns: Vec<usize>,
    /// Whether arrow-avro passes over the other columns, which saves decoding them.
    skips_others: bool,
    meanings: Arc<[Meaning]>,
    batch_bytes: usize,
}

pub(super) fn open<'a, R: BufRead>(split: &'a Split, mut source: R, reading: &Reading) -> Result<AvroFile<'a, R>> {
    let header = Header::read(&mut source).map_err(|error| failed(split, error))?;
    let codec = header.get("avro.codec").unwrap_or("null".into());
    let codec =
        BlockCodec::named(&codec).ok_or_else(|| unreadable(split, format!("its codec, {codec}, is unknown")))?;
    let written = header.get("avro.schema").unwrap_or_default();
    let plain_header = plain_header(&guarded(split, || schema::for_decoding(&written))?);
    let stored = guarded(split, || ReaderBuilder::new().build(&*plain_header))?.schema();
    let meanings = guarded(split, || meanings(&header, stored.fields(), reading))?;
    let schema = guarded(split, || restored_schema(stored.fields(), &meanings))?;
    let decoder = Decoder {
        split,
        codec,
        plain_header,
        columns: Vec::new(),
        skips_others: false,
        meanings,
        batch_bytes: reading.batch_bytes,
    };
    Ok(AvroFile { source, header, decoder, schema })
}

fn meanings(header: &Header, stored: &Fields, reading: &Reading) -> Result<Arc<[Meaning]>, String> {
    let metadata = |key: &str| header.get(key);
    let calendars =
        Calendars::of_spark(&metadata, false, &reading.zone)?.unwrap_or_else(|| Calendars::of_hive_avro(&metadata));
    let mut leaf = |field: &Field| match field.data_type() {
        DataType::Binary if is_text(field) || reading.binary_as_string => Meaning::Text,
        DataType::Interval(_) => Meaning::Interval,
        stored => {
            let in_spark = field.metadata().get(SPARK_TYPE).and_then(|named| meaning_in_spark(named, stored));
            in_spark.or_else(|| calendars.meaning(stored, false)).unwrap_or(Meaning::AsStored)
        }
    };
    Ok(stored.iter().map(|column| Meaning::by_leaves(column, &mut leaf)).collect())
}

fn failed(split: &Split, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => {
            unreadable(split, "it ends within a block").help("the file is truncated; fetch it again")
        }
        io::ErrorKind::FileTooLarge => {
            unreadable(split, "a block is larger than 1 GiB").help("write it again in smaller parts")
        }
        _ => unreadable(split, error),
    }
}

impl<'a, R: BufRead + Send + 'a> TypedFile<'a> for AvroFile<'a, R> {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    fn read(mut self: Box<Self>, columns: &[usize]) -> Result<Vec<Part<'a>>> {
        // It cannot where one of the others defines a type that these use.
        let can_skip =
            || ReaderBuilder::new().with_projection(columns.to_vec()).build(&*self.decoder.plain_header).is_ok();
        let decoder = Arc::new(Decoder {
            columns: columns.to_vec(),
            skips_others: (1..self.schema.fields().len()).contains(&columns.len()) && can_skip(),
            meanings: columns.iter().map(|&column| self.decoder.meanings[column].clone()).collect(),
            ..self.decoder.clone()
        });
        let groups = std::iter::from_fn(move || self.next_pieces(&decoder).transpose());
        let pieces: Pieces = Box::new(groups.flat_map(or_error));
        Ok(vec![Part { rows: 0, open: Box::new(|| Ok(pieces)) }])
    }
}

impl<'a, R: BufRead> AvroFile<'a, R> {
    fn next_pieces(&mut self, decoder: &Arc<Decoder<'a>>) -> Result<Option<Pieces<'a>>> {
        let is_plain = decoder.codec == BlockCodec::Stream(Codec::None);
        let enough = decoder.batch_bytes / if is_plain { 1 } else { USUAL_RATIO };
        let mut blocks = Vec::new();
        let mut bytes = 0;
        while bytes <= enough {
            let block = self.header.next_block(&mut self.source, MAX_BLOCK_BYTES);
            let Some(block) = block.map_err(|error| failed(decoder.split, error))? else { break };
            bytes += size_of::<Block>() + block.stored.len();
            blocks.push(block);
        }
        if blocks.is_empty() {
            return Ok(None);
        }
        let rows = blocks.iter().map(|block| block.records).sum();
        let split = decoder.split;
        let decoder = decoder.clone();
        let mut blocks = blocks.into_iter();
        let batches = Box::new(std::iter::from_fn(move || decoder.next(&mut blocks).transpose()));
        let piece = Piece { rows, batches };
        let shares = bytes / enough.max(1);
        Ok(Some(if shares < MIN_SHARES {
            Box::new(std::iter::once(Ok(piece)))
        } else {
            shared_out(split, piece, shares)
        }))
    }
}

/// Decodes a large block here and now, so that more than one worker can map it.
fn shared_out<'a>(split: &'a Split, piece: Piece<'a>, shares: usize) -> Pieces<'a> {
    let step = (piece.rows as usize).div_ceil(shares).max(1);
    Box::new(piece.batches.flat_map(move |stored| -> Pieces<'a> {
        let Stored { batch, meanings } = match stored {
            Ok(stored) => stored,
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        Box::new((0..batch.num_rows()).step_by(step).map(move |start| {
            // A slice would keep all items of its lists, which are then restored for each share.
            let rows = UInt64Array::from_iter_values(start as u64..batch.num_rows().min(start + step) as u64);
            Ok(Piece::decoded(guarded(split, || take_record_batch(&batch, &rows))?, meanings.clone()))
        }))
    }))
}

impl Decoder<'_> {
    fn next(&self, blocks: &mut impl Iterator<Item = Block>) -> Result<Option<Stored>> {
        let mut data = Vec::new();
        let mut records = 0;
        while data.len() < self.batch_bytes
            && let Some(block) = blocks.next()
        {
            let appended = self.codec.append(&block.stored, MAX_BLOCK_BYTES, &mut data);
            appended.map_err(|error| failed(self.split, error))?;
            records += block.records;
        }
        if records == 0 && data.is_empty() {
            return Ok(None);
        }
        let batch = guarded(self.split, || self.decode(records, &data))?;
        Ok(Some(Stored { batch, meanings: self.meanings.clone() }))
    }

    fn decode(&self, records: u64, data: &[u8]) -> io::Result<RecordBatch> {
        if !(1..=data.len() as u64).contains(&records) {
            return Err(damaged());
        }
        let mut builder = ReaderBuilder::new().with_batch_size(records as usize);
        if self.skips_others {
            builder = builder.with_projection(self.columns.clone());
        }
        // With one record too many announced, data that is left over shows as a second batch.
        let file = self.plain_header.chain(plain_block(records + 1, data));
        let mut batches = builder.build(file).map_err(io::Error::other)?;
        let whole = batches.next().transpose().map_err(io::Error::other)?;
        let batch =
            whole.filter(|batch| batch.num_rows() as u64 == records && batches.next().is_none()).ok_or_else(damaged)?;
        if self.skips_others { Ok(batch) } else { batch.project(&self.columns).map_err(io::Error::other) }
    }
}
