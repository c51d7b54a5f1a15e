//! A SequenceFile's values as they are serialized, for a caller that knows their class.

use std::io::{self, BufReader};

use bytes::Bytes;
use hbulk_base::{Error, ErrorKind, Result};
use hbulk_fs::{Location, Readable};

use super::layout::Header;
use super::pairs::Pairs;
use super::writable::codec_of;
use crate::compression::Codec;

const BUFFER_BYTES: usize = 128 << 10;
/// Of a record or a block. Java's arrays hold no more.
const MAX_UNIT_BYTES: usize = i32::MAX as usize;

pub struct SequenceValues {
    file: Location,
    source: BufReader<Box<dyn Readable>>,
    header: Header,
    codec: Codec,
    /// What is left of the last unit.
    values: std::vec::IntoIter<Bytes>,
    stored: Vec<u8>,
}

impl SequenceValues {
    /// `None` unless it is a SequenceFile with values of this class.
    pub fn open(file: &Location, class: &str) -> Result<Option<SequenceValues>> {
        let mut source = BufReader::with_capacity(BUFFER_BYTES, file.open()?);
        let Some(header) = Header::read(&mut source).ok().filter(|header| header.value_class == class) else {
            return Ok(None);
        };
        let codec = codec_of(&header, file)?;
        let values = Vec::new().into_iter();
        Ok(Some(SequenceValues { file: file.clone(), source, header, codec, values, stored: Vec::new() }))
    }

    /// `None` at the end of the file.
    pub fn next_value(&mut self) -> Result<Option<Bytes>> {
        while self.values.len() == 0 {
            match self.next_unit() {
                Ok(Some(values)) => self.values = values.into_iter(),
                Ok(None) => break,
                Err(error) => return Err(self.unreadable(&error)),
            }
        }
        Ok(self.values.next())
    }

    fn next_unit(&mut self) -> io::Result<Option<Vec<Bytes>>> {
        self.stored.clear();
        let Some(unit) = self.header.next_unit(&mut self.source, MAX_UNIT_BYTES, &mut self.stored)? else {
            return Ok(None);
        };
        let mut pairs = Pairs::of(&unit, &self.stored, self.codec)?;
        let mut data = Vec::with_capacity(self.stored.len());
        let mut places = Vec::new();
        for _ in 0..unit.records() {
            let start = pairs.next(MAX_UNIT_BYTES.saturating_sub(data.len()), &mut data)?;
            if start == data.len() {
                return Err(io::Error::other("it has an empty value"));
            }
            places.push(start..data.len());
        }
        pairs.check_end()?;
        let data = Bytes::from(data);
        Ok(Some(places.into_iter().map(|place| data.slice(place)).collect()))
    }

    fn unreadable(&self, cause: &io::Error) -> Error {
        let error = Error::new(ErrorKind::Input, format!("cannot read {}: {cause}", self.file));
        error.help_if((cause.kind() == io::ErrorKind::UnexpectedEof).then_some("the file is truncated; fetch it again"))
    }
}
