//! A file as the decoders want it: any range at any time. From HDFS and S3 they are fetched in few large requests.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use hbulk_base::{Result, lock};
use hbulk_fs::{Entry, Location, Readable};

use crate::split::InputFile;
use crate::stored::unreadable;

/// A request costs about as much as this many bytes.
const REQUEST_BYTES: u64 = 256 << 10;
const SMALL_FILE_BYTES: u64 = 2 << 20;
const MAX_FETCH_BYTES: u64 = 8 << 20;
/// By the size that it is stored in.
const MIN_BATCHES_PER_PART: u64 = 2;
const MIN_AHEAD_BYTES: u64 = 1 << 20;
/// For all parts that are read side by side.
const AHEAD_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub(super) struct Ranges {
    fetcher: Arc<Mutex<Fetcher>>,
    len: u64,
    file: Arc<(Location, Entry)>,
}

struct Fetcher {
    source: Box<dyn Readable>,
    is_remote: bool,
    /// It has the footer, and all of a small file.
    tail: Held,
    /// What will be read, by where it starts.
    parts: BTreeMap<u64, Part>,
    ahead: u64,
}

struct Part {
    end: u64,
    held: Held,
}

#[derive(Default)]
struct Held {
    offset: u64,
    bytes: Bytes,
}

impl Held {
    /// All from `offset` on, if that is at least `len`.
    fn from(&self, offset: u64, len: u64) -> Option<Bytes> {
        let start = offset.checked_sub(self.offset).filter(|start| start + len <= self.bytes.len() as u64)?;
        Some(self.bytes.slice(start as usize..))
    }
}

impl Ranges {
    pub(super) fn open(file: &InputFile) -> Result<Ranges> {
        let len = file.stored.entry.len;
        let mut source = file.location.open_whole(&file.stored.entry)?;
        let is_remote = file.location.local_path().is_none();
        let mut tail = Held::default();
        if is_remote {
            tail.offset = if len <= SMALL_FILE_BYTES { 0 } else { len - REQUEST_BYTES };
            let fetched = source.read_range(tail.offset, (len - tail.offset) as usize);
            tail.bytes = fetched.map_err(|error| unreadable(file.split, error))?;
        }
        let fetcher = Fetcher { source, is_remote, tail, parts: BTreeMap::new(), ahead: 0 };
        let file = Arc::new((file.location.clone(), file.stored.entry.clone()));
        Ok(Ranges { fetcher: Arc::new(Mutex::new(fetcher)), len, file })
    }

    /// For the part that starts with this row group or stripe. Parts are read side by side, and none waits for another.
    pub(super) fn for_part(&self, first: usize) -> Result<Ranges> {
        if first == 0 {
            return Ok(self.clone());
        }
        let (location, entry) = &*self.file;
        let source = location.open_whole(entry)?;
        let is_remote = location.local_path().is_none();
        let fetcher = Fetcher { source, is_remote, tail: Held::default(), parts: BTreeMap::new(), ahead: 0 };
        Ok(Ranges { fetcher: Arc::new(Mutex::new(fetcher)), ..self.clone() })
    }

    /// A part fetches for itself, so that of a remote file is worth a large request.
    pub(super) fn min_part_bytes(&self, batch_bytes: usize) -> u64 {
        match self.file.0.local_path() {
            Some(_) => MIN_BATCHES_PER_PART * batch_bytes as u64,
            None => MAX_FETCH_BYTES,
        }
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    /// Says which parts will be read next, each from its start to its end, and how many of them side by side.
    pub(super) fn expect(&self, parts: impl Iterator<Item = Range<u64>>, side_by_side: usize) {
        let mut fetcher = lock(&self.fetcher);
        if fetcher.is_remote {
            let parts = parts.filter(|part| !part.is_empty() && part.end <= self.len);
            fetcher.parts = parts.map(|part| (part.start, Part { end: part.end, held: Held::default() })).collect();
            fetcher.ahead = (AHEAD_BYTES / side_by_side.max(1) as u64).clamp(MIN_AHEAD_BYTES, MAX_FETCH_BYTES);
        }
    }

    pub(super) fn get(&self, offset: u64, len: u64) -> io::Result<Bytes> {
        let end = offset.checked_add(len).filter(|&end| end <= self.len);
        let end = end.ok_or_else(|| io::Error::other("it is damaged or cut short: a part lies past its end"))?;
        if len == 0 {
            return Ok(Bytes::new());
        }
        let mut fetcher = lock(&self.fetcher);
        let bytes = match fetcher.held_or_fetched(offset, len)? {
            Some(held) => held.slice(..len as usize),
            None => fetcher.source.read_range(offset, len as usize)?,
        };
        if let Some((_, part)) = fetcher.parts.range_mut(..=offset).next_back()
            && part.end == end
        {
            part.held = Held::default();
        }
        Ok(bytes)
    }

    /// At least one byte, unless the file ends at `offset`.
    fn get_some(&self, offset: u64, max_len: u64) -> io::Result<Bytes> {
        let len = self.len.saturating_sub(offset).min(max_len);
        let held = if len > 0 { lock(&self.fetcher).held_or_fetched(offset, 1)? } else { None };
        held.map_or_else(|| self.get(offset, len), |held| Ok(held.slice(..held.len().min(len as usize))))
    }
}

impl Fetcher {
    /// At least `len` bytes. `None` if they are in no part that was expected.
    fn held_or_fetched(&mut self, offset: u64, len: u64) -> io::Result<Option<Bytes>> {
        if let Some(bytes) = self.tail.from(offset, len) {
            return Ok(Some(bytes));
        }
        let Some((&start, part)) = self.parts.range(..=offset).next_back() else { return Ok(None) };
        if offset + len > part.end {
            return Ok(None);
        }
        if let Some(bytes) = part.held.from(offset, len) {
            return Ok(Some(bytes));
        }
        let end = self.with_neighbours(offset, part.end.min(offset + len + self.ahead));
        let bytes = self.source.read_range(offset, (end - offset) as usize)?;
        for (&part_start, part) in self.parts.range_mut(start..end) {
            let from = part_start.max(offset);
            part.held = Held { offset: from, bytes: bytes.slice((from - offset) as usize..) };
        }
        Ok(Some(bytes))
    }

    /// Where a request ends that also takes the small parts which follow.
    fn with_neighbours(&self, offset: u64, mut end: u64) -> u64 {
        for (&start, part) in self.parts.range(end..) {
            if start.saturating_sub(end) > REQUEST_BYTES
                || part.end - offset > MAX_FETCH_BYTES
                || !part.held.bytes.is_empty()
            {
                break;
            }
            end = end.max(part.end);
        }
        end
    }
}

pub(super) struct Rest {
    ranges: Ranges,
    offset: u64,
}

impl Read for Rest {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.ranges.get_some(self.offset, buffer.len() as u64)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.offset += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl parquet::file::reader::Length for Ranges {
    fn len(&self) -> u64 {
        self.len
    }
}

impl parquet::file::reader::ChunkReader for Ranges {
    type T = BufReader<Rest>;

    fn get_read(&self, offset: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(Rest { ranges: self.clone(), offset }))
    }

    fn get_bytes(&self, offset: u64, len: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.get(offset, len as u64)?)
    }
}
