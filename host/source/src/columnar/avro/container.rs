//! Avro's object container. A `long` is a zigzag varint, and bytes are a `long` length and that many.
//!
//! ```text
//! header  "Obj" 1, groups of a long count and that many keys and values as bytes, a count of 0, 16 bytes of sync
//! block   long count, the records as bytes, which may be compressed, sync
//! ```
//!
//! arrow-avro takes a file that is cut short for a whole one, and checks no sync. So it is given only the records.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

pub const MAGIC: &[u8; 4] = b"Obj\x01";
const MAX_HEADER_BYTES: u64 = 16 << 20;
const SYNC: [u8; 16] = [0; 16];

pub struct Header {
    metadata: HashMap<Vec<u8>, Vec<u8>>,
    sync: [u8; 16],
}

pub struct Block {
    pub records: u64,
    pub stored: Vec<u8>,
}

impl Header {
    pub fn read(source: &mut impl Read) -> io::Result<Header> {
        let source = &mut source.take(MAX_HEADER_BYTES);
        source.read_exact(&mut [0; MAGIC.len()])?;
        let mut metadata = HashMap::new();
        loop {
            let count = long(source)?;
            if count == 0 {
                break;
            }
            // A negative count comes with the size of its group.
            if count < 0 {
                long(source)?;
            }
            for _ in 0..count.unsigned_abs() {
                metadata.insert(bytes(source, usize::MAX)?, bytes(source, usize::MAX)?);
            }
        }
        Ok(Header { metadata, sync: sync(source)? })
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.metadata.get(key.as_bytes()).map(|value| String::from_utf8_lossy(value).into())
    }

    /// `None` at the end of the file.
    pub fn next_block(&self, source: &mut impl BufRead, limit: usize) -> io::Result<Option<Block>> {
        if source.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let records = u32::try_from(long(source)?).map_err(|_| damaged())?.into();
        let stored = bytes(source, limit)?;
        if sync(source)? == self.sync { Ok(Some(Block { records, stored })) } else { Err(damaged()) }
    }
}

/// The header of a file with this schema and no compression.
pub fn plain_header(schema: &str) -> Vec<u8> {
    let mut out = MAGIC.to_vec();
    push_long(&mut out, 1);
    for text in ["avro.schema", schema] {
        push_long(&mut out, text.len() as u64);
        out.extend(text.as_bytes());
    }
    push_long(&mut out, 0);
    out.extend(SYNC);
    out
}

/// A block of such a file.
pub fn plain_block(records: u64, data: &[u8]) -> impl BufRead {
    let mut start = Vec::new();
    push_long(&mut start, records);
    push_long(&mut start, data.len() as u64);
    io::Cursor::new(start).chain(data).chain(&SYNC[..])
}

pub fn damaged() -> io::Error {
    io::Error::other("it is damaged")
}

fn long(source: &mut impl Read) -> io::Result<i64> {
    let mut zigzag = 0_u64;
    for shift in (0..64).step_by(7) {
        let mut byte = [0];
        source.read_exact(&mut byte)?;
        zigzag |= u64::from(byte[0] & 0x7F) << shift;
        if byte[0] < 0x80 {
            return Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
        }
    }
    Err(damaged())
}

fn push_long(out: &mut Vec<u8>, number: u64) {
    let mut zigzag = number << 1;
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

fn bytes(source: &mut impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let len = usize::try_from(long(source)?).map_err(|_| damaged())?;
    if len > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(len.min(1 << 20));
    if source.take(len as u64).read_to_end(&mut bytes)? < len {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(bytes)
}

fn sync(source: &mut impl Read) -> io::Result<[u8; 16]> {
    let mut sync = SYNC;
    source.read_exact(&mut sync)?;
    Ok(sync)
}
