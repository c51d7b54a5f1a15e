//! Takes the keys and values out of a record or a block.

use std::io::{self, BufReader, Read};
use std::ops::Range;

use super::layout::{Unit, append, damaged, vint};
use crate::compression::Codec;

type Part<'a> = Box<dyn Read + Send + 'a>;

/// The keys and values of a unit.
pub(super) enum Pairs<'a> {
    One { key: &'a [u8], value: Part<'a> },
    Many { key_lengths: Part<'a>, keys: Part<'a>, value_lengths: Part<'a>, values: Part<'a> },
}

impl<'a> Pairs<'a> {
    /// `bytes` are those that the unit was read into.
    pub(super) fn of(unit: &Unit, bytes: &'a [u8], codec: Codec) -> io::Result<Pairs<'a>> {
        let unpacked = |range: &Range<usize>| codec.decompress(&bytes[range.clone()]);
        let buffered = |range| unpacked(range).map(|part| Box::new(BufReader::new(part)) as Part);
        Ok(match unit {
            Unit::Record { key, value } => Pairs::One { key: &bytes[key.clone()], value: unpacked(value)? },
            Unit::Block { key_lengths, keys, value_lengths, values, .. } => Pairs::Many {
                key_lengths: buffered(key_lengths)?,
                keys: buffered(keys)?,
                value_lengths: buffered(value_lengths)?,
                values: buffered(values)?,
            },
        })
    }

    /// Appends a key and its value to `data`, and says where the value starts.
    pub(super) fn next(&mut self, limit: usize, data: &mut Vec<u8>) -> io::Result<usize> {
        match self {
            Pairs::One { key, value } => {
                data.extend_from_slice(key);
                let start = data.len();
                if key.len().max(value.take(limit as u64 + 1).read_to_end(data)?) > limit {
                    return Err(io::ErrorKind::FileTooLarge.into());
                }
                Ok(start)
            }
            Pairs::Many { key_lengths, keys, value_lengths, values } => {
                append(keys, vint(key_lengths)?, limit, data)?;
                Ok(append(values, vint(value_lengths)?, limit, data)?.start)
            }
        }
    }

    /// More than the count says would be records lost. Codecs also check their sums only at the end.
    pub(super) fn check_end(self) -> io::Result<()> {
        let Pairs::Many { key_lengths, keys, value_lengths, values } = self else { return Ok(()) };
        for mut part in [key_lengths, keys, value_lengths, values] {
            if part.read(&mut [0])? > 0 {
                return Err(damaged());
            }
        }
        Ok(())
    }
}
