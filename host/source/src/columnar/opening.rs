//! Opens a file with a schema. Its first bytes tell the format, so that a job for ORC also reads its rejects, which
//! are Parquet.

use std::io::BufRead;

use encoding_rs::UTF_8;
use hbulk_base::{Result, Watch};

use super::file::TypedFile;
use super::ranges::Ranges;
use super::{avro, orc, parquet};
use crate::content::{Content, HEAD_BYTES};
use crate::format::Format;
use crate::reading::Reading;
use crate::spec::Charset;
use crate::split::InputFile;
use crate::stored::{open_stream, unreadable};

pub(super) fn open<'a>(
    file: &InputFile<'a>,
    reading: &Reading,
    watch: &'a Watch,
) -> Result<Box<dyn TypedFile<'a> + 'a>> {
    let split = file.split;
    let as_avro = |stream| Ok(Box::new(avro::open(split, stream, reading)?) as _);
    if file.stored.format == Format::Avro {
        let mut stream = open_stream(watch, file)?;
        if stream.fill_buf().map_err(|error| unreadable(split, error))?.starts_with(avro::MAGIC) {
            return as_avro(stream);
        }
    }
    if file.is_pipe() {
        return Err(unreadable(split, "only Avro can be read from a pipe").help("pass Parquet and ORC as plain files"));
    }
    let ranges = Ranges::open(file)?;
    let head = ranges.get(0, ranges.len().min(HEAD_BYTES as u64)).map_err(|error| unreadable(split, error))?;
    match Content::of(&head, Charset::Text(UTF_8)) {
        Content::Records(Format::Avro) => as_avro(open_stream(watch, file)?),
        _ if head.starts_with(b"PAR1") => Ok(Box::new(parquet::open(split, ranges, reading)?)),
        _ if head.starts_with(b"ORC") => Ok(Box::new(orc::open(split, ranges, reading)?)),
        packed @ Content::Compressed(_) => Err(packed.described(split).help("unpack it first")),
        other => Err(other.refusal(split)),
    }
}
