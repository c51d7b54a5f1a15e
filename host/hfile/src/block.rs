//! The frame around every part of a file but the trailer.
//!
//! ```text
//! 8  magic
//! 4  size of the stored payload and the checksums
//! 4  size of the payload, uncompressed
//! 8  offset of the previous block of this kind, or -1; reverse scans follow it
//! 1  checksum type: 0 none, 1 CRC32, 2 CRC32C
//! 4  bytes per checksum
//! 4  size of this header and the stored payload
//!    stored payload
//!    a u32 checksum for each slice of header and stored payload; type 0 leaves the space unused
//! ```

use std::fmt;
use std::io::{Read, Seek, SeekFrom, Write};

use crate::codec::{Compressor, Content, Decompressor};
use crate::error::{Error, ErrorKind, Result};
use crate::options::{Encoding, ZstdFraming};
use crate::printable::Printable;
use crate::wire::{Fields, put_len32};

const HEADER_LEN: usize = 33;
const BYTES_PER_CHECKSUM: usize = 16 << 10;
/// Sizes are Java ints. This leaves room for the frame and for what a codec adds.
const MAX_PAYLOAD_LEN: usize = 3 << 29;

const NO_CHECKSUM: u8 = 0;
const CRC32: u8 = 1;
const CRC32C: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlockKind {
    Data,
    EncodedData,
    LeafIndex,
    IntermediateIndex,
    RootIndex,
    BloomChunk,
    Meta,
    FileInfo,
    BloomMeta,
    DeleteBloomMeta,
}

impl BlockKind {
    pub fn of_data(encoding: Encoding) -> Self {
        if encoding == Encoding::None { Self::Data } else { Self::EncodedData }
    }

    pub fn is_data(self) -> bool {
        matches!(self, Self::Data | Self::EncodedData)
    }
}

/// In the order of the enum.
const MAGICS: [(BlockKind, &[u8; 8]); 10] = [
    (BlockKind::Data, b"DATABLK*"),
    (BlockKind::EncodedData, b"DATABLKE"),
    (BlockKind::LeafIndex, b"IDXLEAF2"),
    (BlockKind::IntermediateIndex, b"IDXINTE2"),
    (BlockKind::RootIndex, b"IDXROOT2"),
    (BlockKind::BloomChunk, b"BLMFBLK2"),
    (BlockKind::Meta, b"METABLKc"),
    (BlockKind::FileInfo, b"FILEINF2"),
    (BlockKind::BloomMeta, b"BLMFMET2"),
    (BlockKind::DeleteBloomMeta, b"DFBLMET2"),
];

/// Where a block lies, header and checksums included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub offset: u64,
    pub size: u32,
}

impl Extent {
    pub fn end(self) -> u64 {
        self.offset + u64::from(self.size)
    }

    pub fn put(self, out: &mut Vec<u8>) {
        out.extend(self.offset.to_be_bytes());
        out.extend(self.size.to_be_bytes());
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} bytes at {}", self.size, self.offset)
    }
}

/// The offset of the last block of each kind. Plain and encoded data count as one kind.
#[derive(Default)]
pub(crate) struct Links([Option<u64>; MAGICS.len()]);

impl Links {
    fn slot(kind: BlockKind) -> usize {
        (if kind.is_data() { BlockKind::Data } else { kind }) as usize
    }

    pub fn last(&self, kind: BlockKind) -> Option<u64> {
        self.0[Self::slot(kind)]
    }

    /// Gives the previous offset, as the block's header has it.
    pub fn add(&mut self, kind: BlockKind, offset: u64) -> u64 {
        self.0[Self::slot(kind)].replace(offset).unwrap_or(u64::MAX)
    }
}

/// Compresses and frames payloads, with one write for each.
pub(crate) struct BlockWriter<W> {
    out: W,
    compressor: Compressor,
    frame: Vec<u8>,
    offset: u64,
    links: Links,
    uncompressed_bytes: u64,
    /// Part of a block may have reached the sink, so nothing that follows would be where its offset says.
    failed: bool,
}

impl<W: Write> BlockWriter<W> {
    pub fn new(out: W, compressor: Compressor) -> Self {
        let links = Links::default();
        Self { out, compressor, frame: Vec::new(), offset: 0, links, uncompressed_bytes: 0, failed: false }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn last_offset(&self, kind: BlockKind) -> Option<u64> {
        self.links.last(kind)
    }

    /// Of headers and payloads so far.
    pub fn uncompressed_bytes(&self) -> u64 {
        self.uncompressed_bytes
    }

    pub fn write(&mut self, kind: BlockKind, payload: &[u8]) -> Result<Extent> {
        self.write_content(kind, payload, if kind == BlockKind::BloomChunk { Content::Noise } else { Content::Other })
    }

    pub fn write_content(&mut self, kind: BlockKind, payload: &[u8], content: Content) -> Result<Extent> {
        let offset = self.offset;
        if std::mem::replace(&mut self.failed, true) {
            return Err(Error::new(ErrorKind::Io, "the file is incomplete, as an earlier write failed").at(offset));
        }
        if payload.len() > MAX_PAYLOAD_LEN {
            return Err(Error::unsupported(format_args!("a block of {} bytes", payload.len())).at(offset));
        }
        let previous = self.links.add(kind, offset);
        let stored = self.compressor.compress(payload, content)?;
        let checked_len = HEADER_LEN + stored.len();

        let frame = &mut self.frame;
        frame.clear();
        frame.extend(MAGICS[kind as usize].1);
        put_len32(frame, stored.len() + 4 * checked_len.div_ceil(BYTES_PER_CHECKSUM));
        put_len32(frame, payload.len());
        frame.extend(previous.to_be_bytes());
        frame.push(CRC32C);
        put_len32(frame, BYTES_PER_CHECKSUM);
        put_len32(frame, checked_len);
        frame.extend_from_slice(stored);
        for start in (0..checked_len).step_by(BYTES_PER_CHECKSUM) {
            let checksum = crc_fast::crc32_iscsi(&frame[start..checked_len.min(start + BYTES_PER_CHECKSUM)]);
            frame.extend(checksum.to_be_bytes());
        }
        self.out.write_all(frame).map_err(|error| Error::from(error).at(offset))?;

        self.failed = false;
        self.offset += frame.len() as u64;
        self.uncompressed_bytes += (HEADER_LEN + payload.len()) as u64;
        Ok(Extent { offset, size: frame.len() as u32 })
    }

    /// Ends the file, and gives the flushed sink and the file's size.
    pub fn finish(mut self, trailer: &[u8]) -> Result<(W, u64, Compressor)> {
        let written = self.out.write_all(trailer).and_then(|()| self.out.flush());
        written.map_err(|error| Error::from(error).at(self.offset))?;
        Ok((self.out, self.offset + trailer.len() as u64, self.compressor))
    }
}

struct Header {
    kind: BlockKind,
    size: usize,
    payload_len: usize,
    previous: u64,
    checksum_type: u8,
    bytes_per_checksum: usize,
    checked_len: usize,
}

impl Header {
    /// The three sizes must agree, so one that is damaged is caught before it sizes a buffer.
    fn parse(bytes: &[u8]) -> Result<Self> {
        let mut fields = Fields(bytes);
        let magic = fields.array()?;
        let Some(&(kind, _)) = MAGICS.iter().find(|(_, known)| **known == magic) else {
            return Err(Error::corrupt(format_args!("expected a block, found {:?}", Printable(&magic))));
        };
        let (rest_len, payload_len, previous) = (fields.len32()?, fields.len32()?, fields.u64()?);
        let (checksum_type, bytes_per_checksum, checked_len) = (fields.u8()?, fields.len32()?, fields.len32()?);
        let size = rest_len.saturating_add(HEADER_LEN);
        if bytes_per_checksum < HEADER_LEN
            || size > i32::MAX as usize
            || !(HEADER_LEN..size).contains(&checked_len)
            || size - checked_len != 4 * checked_len.div_ceil(bytes_per_checksum)
        {
            return Err(Error::corrupt("the sizes in a block's header disagree"));
        }
        Ok(Self { kind, size, payload_len, previous, checksum_type, bytes_per_checksum, checked_len })
    }

    fn verify(&self, frame: &[u8]) -> Result<()> {
        let checksum = match self.checksum_type {
            NO_CHECKSUM => return Ok(()),
            CRC32 => crc32fast::hash,
            CRC32C => crc_fast::crc32_iscsi,
            unknown => return Err(Error::corrupt(format_args!("unknown checksum type {unknown}"))),
        };
        let (checked, checksums) = frame.split_at(self.checked_len);
        for (slice, &stored) in checked.chunks(self.bytes_per_checksum).zip(checksums.as_chunks().0) {
            let (stored, actual) = (u32::from_be_bytes(stored), checksum(slice));
            if stored != actual {
                return Err(Error::corrupt(format_args!("a block's checksum is {actual:08x}, expected {stored:08x}")));
            }
        }
        Ok(())
    }
}

/// A block that was read, apart from its payload.
pub(crate) struct Frame {
    pub kind: BlockKind,
    pub extent: Extent,
    pub previous: u64,
    pub stored_len: usize,
}

/// Reads and verifies blocks. It seeks only when a block does not follow the one before.
pub(crate) struct BlockReader<R> {
    source: R,
    decompressor: Decompressor,
    /// Where the trailer starts.
    end: u64,
    /// Of the source. `None` unless the last read got a whole block.
    position: Option<u64>,
    frame: Vec<u8>,
    /// One for the whole file. Otherwise damage to that byte could switch a block's own check off.
    checksum_type: Option<u8>,
}

impl<R: Read + Seek> BlockReader<R> {
    pub fn new(source: R, decompressor: Decompressor, end: u64) -> Self {
        Self { source, decompressor, end, position: None, frame: Vec::new(), checksum_type: None }
    }

    /// This and the next are known once a block with a payload has been read.
    pub fn zstd_framing(&self) -> Option<ZstdFraming> {
        self.decompressor.zstd_framing()
    }

    pub fn has_checksums(&self) -> bool {
        self.checksum_type != Some(NO_CHECKSUM)
    }

    /// Replaces `payload` with that of the block at `offset`.
    pub fn read(&mut self, offset: u64, payload: &mut Vec<u8>) -> Result<Frame> {
        self.read_unlocated(offset, payload).map_err(|error| error.at(offset))
    }

    pub fn read_kind(&mut self, expected: BlockKind, offset: u64, payload: &mut Vec<u8>) -> Result<Extent> {
        match self.read(offset, payload)? {
            Frame { kind, extent, .. } if kind == expected => Ok(extent),
            Frame { kind, .. } => {
                Err(Error::corrupt(format_args!("expected a {expected:?} block, found {kind:?}")).at(offset))
            }
        }
    }

    /// Reads the block that an entry of `list` names. If it is not there, the list's own block is at fault.
    pub fn read_listed(
        &mut self,
        kind: BlockKind,
        extent: Extent,
        list: &str,
        list_offset: u64,
        payload: &mut Vec<u8>,
    ) -> Result<()> {
        match self.read(extent.offset, payload) {
            Ok(frame) if (frame.kind, frame.extent) == (kind, extent) => Ok(()),
            // Its header was sound, so the block is there and is damaged itself.
            Err(error) if error.kind() == ErrorKind::Io || self.position.is_some() => Err(error),
            _ => {
                Err(Error::corrupt(format_args!("{list} names {extent}, which are no {kind:?} block")).at(list_offset))
            }
        }
    }

    fn read_unlocated(&mut self, offset: u64, payload: &mut Vec<u8>) -> Result<Frame> {
        let room = self.end.saturating_sub(offset);
        let check_fits = |size: usize| match size as u64 <= room {
            true => Ok(()),
            false => Err(Error::corrupt("a block runs past the end of the file")),
        };
        let position = self.position.take();
        check_fits(HEADER_LEN)?;
        if position != Some(offset) {
            self.source.seek(SeekFrom::Start(offset))?;
        }
        let mut head = [0; HEADER_LEN];
        self.source.read_exact(&mut head)?;
        let header = Header::parse(&head)?;
        check_fits(header.size)?;
        self.frame.resize(header.size, 0);
        self.frame[..HEADER_LEN].copy_from_slice(&head);
        self.source.read_exact(&mut self.frame[HEADER_LEN..])?;
        let extent = Extent { offset, size: header.size as u32 };
        self.position = Some(extent.end());

        if *self.checksum_type.get_or_insert(header.checksum_type) != header.checksum_type {
            return Err(Error::corrupt("the blocks differ in their checksum type"));
        }
        header.verify(&self.frame)?;
        self.decompressor.decompress(&self.frame[HEADER_LEN..header.checked_len], header.payload_len, payload)?;
        Ok(Frame { kind: header.kind, extent, previous: header.previous, stored_len: header.checked_len - HEADER_LEN })
    }
}
