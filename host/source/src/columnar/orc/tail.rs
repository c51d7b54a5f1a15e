//! The end of an ORC file: statistics of the stripes, the footer, the postscript, and a byte with that one's length.
//!
//! orc-rust shows neither the calendar nor the attributes of types, and fails on statistics that are not UTF-8. So these
//! messages have just the fields that hbulk needs.

use std::io::{self, Read};

use orc_rust::compression::{Compression, Decompressor};
use orc_rust::proto::{CalendarKind, PostScript, StripeInformation, Type};
use orc_rust::reader::metadata::read_metadata;
use prost::Message;

use super::made_up::MadeUp;
use crate::columnar::expansion::VALUE_BYTES;
use crate::columnar::ranges::Ranges;

/// Of a message, once it is decompressed.
const MAX_MESSAGE_BYTES: u64 = 256 << 20;
/// A chunk's header has 23 bits for its length.
const MAX_BLOCK_BYTES: u64 = 1 << 23;

#[derive(Message)]
pub(super) struct Footer {
    #[prost(message, repeated, tag = "3")]
    pub(super) stripes: Vec<StripeInformation>,
    #[prost(message, repeated, tag = "4")]
    pub(super) types: Vec<Type>,
    #[prost(uint64, tag = "6")]
    pub(super) rows: u64,
    #[prost(message, repeated, tag = "7")]
    columns: Vec<Statistics>,
    /// 0 is the Java library.
    #[prost(uint32, tag = "9")]
    writer: u32,
    #[prost(bytes, optional, tag = "10")]
    pub(super) encryption: Option<Vec<u8>>,
    #[prost(int32, tag = "11")]
    calendar: i32,
}

#[derive(Message)]
struct AllStripes {
    #[prost(message, repeated, tag = "1")]
    stripes: Vec<OfStripe>,
}

#[derive(Message)]
struct OfStripe {
    #[prost(message, repeated, tag = "1")]
    columns: Vec<Statistics>,
}

#[derive(Message)]
struct Statistics {
    #[prost(uint64, tag = "1")]
    values: u64,
    #[prost(message, optional, tag = "4")]
    strings: Option<OfStrings>,
    #[prost(message, optional, tag = "8")]
    binaries: Option<OfBinaries>,
}

#[derive(Message)]
struct OfStrings {
    #[prost(sint64, tag = "3")]
    bytes: i64,
}

#[derive(Message)]
struct OfBinaries {
    #[prost(sint64, tag = "1")]
    bytes: i64,
}

pub(super) struct Tail {
    pub(super) postscript: PostScript,
    pub(super) compression: Option<Compression>,
    pub(super) footer: Footer,
    by_stripe: AllStripes,
}

impl Tail {
    pub(super) fn read(ranges: &Ranges) -> io::Result<Tail> {
        let mut end = ranges.len();
        let mut before = |len: u64| {
            end = end.checked_sub(len).ok_or_else(damaged)?;
            ranges.get(end, len)
        };
        let postscript_len = before(1)?[0];
        let postscript = PostScript::decode(before(postscript_len.into())?).map_err(|_| damaged())?;
        if postscript.footer_length() == 0 || postscript.compression_block_size() > MAX_BLOCK_BYTES {
            return Err(damaged());
        }
        // orc-rust names a codec only for a file that it has opened.
        let mut empty = MadeUp::empty(&postscript);
        let compression = read_metadata(&mut empty).map_err(io::Error::other)?.compression();
        let footer: Footer = decode(before(postscript.footer_length())?, compression)?;
        let by_stripe = match footer.encryption {
            None => decode(before(postscript.metadata_length())?, compression)?,
            Some(_) => AllStripes::default(),
        };
        Ok(Tail { postscript, compression, footer, by_stripe })
    }

    pub(super) fn is_javas(&self) -> bool {
        self.footer.writer == 0
    }

    /// Files that do not say are older than the setting, and then only Java was Julian.
    pub(super) fn is_julian(&self) -> bool {
        match CalendarKind::try_from(self.footer.calendar) {
            Ok(CalendarKind::JulianGregorian) => true,
            Ok(CalendarKind::ProlepticGregorian) => false,
            _ => self.is_javas(),
        }
    }

    /// The size of an average row of the columns with these ids, in the stripe where that is largest.
    pub(super) fn row_bytes(&self, ids: &[u32]) -> u64 {
        let average = |columns: &[Statistics], rows: u64| {
            let expanded = |column: &Statistics| {
                let bytes = column.strings.as_ref().map(|it| it.bytes).or(column.binaries.as_ref().map(|it| it.bytes));
                column.values.max(rows).saturating_mul(VALUE_BYTES).saturating_add(bytes.unwrap_or(0) as u64)
            };
            let read = ids.iter().filter_map(|&id| columns.get(id as usize));
            read.map(expanded).fold(0, u64::saturating_add) / rows.max(1)
        };
        let stripes = self.by_stripe.stripes.iter().zip(&self.footer.stripes);
        let largest = stripes.map(|(stripe, place)| average(&stripe.columns, place.number_of_rows())).max();
        average(&self.footer.columns, self.footer.rows).max(largest.unwrap_or(0))
    }
}

pub(super) fn decode<M: Message + Default>(stored: bytes::Bytes, compression: Option<Compression>) -> io::Result<M> {
    M::decode(&*decompressed(stored, compression)?).map_err(|_| damaged())
}

pub(super) fn decompressed(stored: bytes::Bytes, compression: Option<Compression>) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    Decompressor::new(stored, compression, Vec::new()).take(MAX_MESSAGE_BYTES + 1).read_to_end(&mut plain)?;
    if plain.len() as u64 > MAX_MESSAGE_BYTES {
        return Err(io::Error::other("a footer or a dictionary is larger than 256 MiB"));
    }
    Ok(plain)
}

pub(super) fn damaged() -> io::Error {
    io::Error::other("it is damaged or cut short")
}
