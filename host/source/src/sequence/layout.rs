//! The parts of a SequenceFile, version 6. Numbers are big-endian, and a `vint` is Hadoop's own varint.
//!
//! ```text
//! header  "SEQ" 6, key class, value class, is compressed, is in blocks, [codec class], i32 count of pairs, sync
//! record  i32 length of both, i32 key length, key, value, which may be compressed
//! block   -1, sync, vint count, and then key lengths, keys, value lengths and values, each a vint length and compressed
//! ```
//!
//! A class is a vint length and its name. Between records, -1 and the 16 bytes of sync may stand anywhere.

use std::io::{self, BufRead, Read};
use std::ops::Range;

const MAGIC: &[u8; 4] = b"SEQ\x06";
const SYNC_ESCAPE: i32 = -1;
const MAX_NAME_BYTES: usize = 1 << 20;

pub struct Header {
    pub key_class: String,
    pub value_class: String,
    pub codec_class: Option<String>,
    is_in_blocks: bool,
    sync: [u8; 16],
}

/// The ranges are within the buffer that it was read into.
pub enum Unit {
    Record {
        key: Range<usize>,
        value: Range<usize>,
    },
    Block {
        count: u64,
        key_lengths: Range<usize>,
        keys: Range<usize>,
        value_lengths: Range<usize>,
        values: Range<usize>,
    },
}

impl Unit {
    pub fn records(&self) -> u64 {
        match self {
            Unit::Record { .. } => 1,
            Unit::Block { count, .. } => *count,
        }
    }
}

impl Header {
    pub fn read(source: &mut impl Read) -> io::Result<Header> {
        if bytes(source)? != *MAGIC {
            return Err(io::Error::other("it does not start as a SequenceFile does"));
        }
        let key_class = name(source)?;
        let value_class = name(source)?;
        let [is_compressed, is_in_blocks] = bytes(source)?.map(|flag: u8| flag != 0);
        let codec_class = is_compressed.then(|| name(source)).transpose()?;
        for _ in 0..2 * i64::from(integer(source)?) {
            name(source)?;
        }
        Ok(Header { key_class, value_class, codec_class, is_in_blocks, sync: bytes(source)? })
    }

    /// That of a file with the same classes and no compression.
    pub fn plain(&self) -> Vec<u8> {
        let mut out = MAGIC.to_vec();
        for class in [&self.key_class, &self.value_class] {
            // This is the vint of four bytes.
            out.push(-116_i8 as u8);
            out.extend((class.len() as u32).to_be_bytes());
            out.extend(class.as_bytes());
        }
        out.extend([0; 6]);
        out.extend([0x5A; 16]);
        out
    }

    /// `None` at the end of the file. No part may be longer than `limit`.
    pub fn next_unit(&self, source: &mut impl BufRead, limit: usize, buffer: &mut Vec<u8>) -> io::Result<Option<Unit>> {
        loop {
            if source.fill_buf()?.is_empty() {
                return Ok(None);
            }
            let len = integer(source)?;
            if len == SYNC_ESCAPE && bytes(source)? != self.sync {
                return Err(damaged());
            }
            match (len, self.is_in_blocks) {
                (SYNC_ESCAPE, false) => {}
                (SYNC_ESCAPE, true) if source.fill_buf()?.is_empty() => {}
                (SYNC_ESCAPE, true) => return block(source, limit, buffer).map(Some),
                (_, true) => return Err(damaged()),
                (_, false) => {
                    let key_len = i64::from(integer(source)?);
                    let key = append(source, key_len, limit, buffer)?;
                    let value = append(source, i64::from(len) - key_len, limit, buffer)?;
                    return Ok(Some(Unit::Record { key, value }));
                }
            }
        }
    }
}

fn block(source: &mut impl Read, limit: usize, buffer: &mut Vec<u8>) -> io::Result<Unit> {
    let count = u32::try_from(vint(source)?).map_err(|_| damaged())?.into();
    let mut part = || {
        let len = vint(source)?;
        append(source, len, limit, buffer)
    };
    Ok(Unit::Block { count, key_lengths: part()?, keys: part()?, value_lengths: part()?, values: part()? })
}

/// Reads `len` bytes to the end of `buffer`.
pub fn append(source: &mut impl Read, len: i64, limit: usize, buffer: &mut Vec<u8>) -> io::Result<Range<usize>> {
    let len = usize::try_from(len).map_err(|_| damaged())?;
    if len > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let start = buffer.len();
    if source.take(len as u64).read_to_end(buffer)? < len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(start..buffer.len())
}

/// A first byte from -112 on is the number. A lower one tells its sign, and how many bytes follow.
pub fn vint(source: &mut impl Read) -> io::Result<i64> {
    let first = i8::from_be_bytes(bytes(source)?);
    if first >= -112 {
        return Ok(first.into());
    }
    let is_negative = first < -120;
    let len = if is_negative { -120 - first } else { -112 - first };
    let mut digits = [0; 8];
    source.read_exact(&mut digits[8 - len as usize..])?;
    let number = i64::from_be_bytes(digits);
    Ok(if is_negative { !number } else { number })
}

pub fn integer(source: &mut impl Read) -> io::Result<i32> {
    bytes(source).map(i32::from_be_bytes)
}

pub fn damaged() -> io::Error {
    io::Error::other("it is damaged")
}

fn name(source: &mut impl Read) -> io::Result<String> {
    let mut name = Vec::new();
    let len = vint(source)?.min(MAX_NAME_BYTES as i64);
    append(source, len, MAX_NAME_BYTES, &mut name)?;
    Ok(String::from_utf8_lossy(&name).into())
}

fn bytes<const N: usize>(source: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes)?;
    Ok(bytes)
}
