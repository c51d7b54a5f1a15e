//! An ORC file of one stripe, put together in memory from streams that are not copied.

use std::io::{self, Cursor};

use bytes::Bytes;
use orc_rust::proto::{
    ColumnEncoding, CompressionKind, Footer, PostScript, Stream, StripeFooter, StripeInformation, Type, stream, r#type,
};
use orc_rust::reader::ChunkReader;
use prost::Message;

/// A column, whose id is its place among all.
#[derive(Default)]
pub(super) struct Column {
    pub(super) of: Type,
    pub(super) encoding: ColumnEncoding,
    pub(super) streams: Vec<(stream::Kind, Bytes)>,
}

pub(super) struct MadeUp {
    /// Each with its offset.
    parts: Vec<(u64, Bytes)>,
    len: u64,
}

impl MadeUp {
    /// It has the codec of `like`. Its one stripe names no zone, so orc-rust converts no time.
    pub(super) fn new(columns: Vec<Column>, rows: u64, like: &PostScript) -> MadeUp {
        let mut file = MadeUp { parts: Vec::new(), len: 0 };
        let mut stripe = StripeFooter::default();
        let mut footer = Footer { number_of_rows: Some(rows), ..Footer::default() };
        for (id, column) in (0..).zip(columns) {
            for (kind, bytes) in column.streams {
                stripe.streams.push(Stream {
                    kind: Some(kind.into()),
                    column: Some(id),
                    length: Some(file.add(bytes)),
                });
            }
            stripe.columns.push(column.encoding);
            footer.types.push(column.of);
        }
        footer.stripes.push(StripeInformation {
            data_length: Some(file.len),
            footer_length: Some(file.add(framed(&stripe.encode_to_vec(), like))),
            number_of_rows: Some(rows),
            ..StripeInformation::default()
        });
        let postscript = PostScript {
            footer_length: Some(file.add(framed(&footer.encode_to_vec(), like))),
            metadata_length: Some(0),
            compression: like.compression,
            compression_block_size: like.compression_block_size,
            ..PostScript::default()
        };
        let postscript_len = file.add(postscript.encode_to_vec().into());
        file.add(vec![postscript_len as u8].into());
        file
    }

    pub(super) fn empty(like: &PostScript) -> MadeUp {
        let of = Type { kind: Some(r#type::Kind::Struct.into()), ..Type::default() };
        MadeUp::new(vec![Column { of, ..Column::default() }], 0, like)
    }

    /// Gives their length.
    fn add(&mut self, bytes: Bytes) -> u64 {
        let len = bytes.len() as u64;
        if len > 0 {
            self.parts.push((self.len, bytes));
        }
        self.len += len;
        len
    }
}

/// As a stream of a file with the codec of `like`: in chunks that each say that they are not compressed.
pub(super) fn framed(plain: &[u8], like: &PostScript) -> Bytes {
    const CHUNK_BYTES: usize = 1 << 16;
    if like.compression() == CompressionKind::None {
        return Bytes::copy_from_slice(plain);
    }
    let mut framed = Vec::new();
    for chunk in plain.chunks(CHUNK_BYTES) {
        framed.extend(&(2 * chunk.len() as u32 + 1).to_le_bytes()[..3]);
        framed.extend(chunk);
    }
    framed.into()
}

impl ChunkReader for MadeUp {
    type T = Cursor<Bytes>;

    fn len(&self) -> u64 {
        self.len
    }

    fn get_read(&self, offset: u64) -> io::Result<Self::T> {
        self.get_bytes(offset, self.len - offset).map(Cursor::new)
    }

    fn get_bytes(&self, offset: u64, len: u64) -> io::Result<Bytes> {
        let end = offset + len;
        let first = self.parts.partition_point(|(start, _)| *start <= offset).saturating_sub(1);
        let within = |(start, bytes): &(u64, Bytes)| {
            bytes.slice(offset.saturating_sub(*start) as usize..bytes.len().min((end - start) as usize))
        };
        let mut pieces: Vec<_> = self.parts[first..].iter().take_while(|(start, _)| *start < end).map(within).collect();
        Ok(if pieces.len() == 1 { pieces.remove(0) } else { pieces.concat().into() })
    }
}
