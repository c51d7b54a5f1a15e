//! Room for the values of one record. It is used again for the next, so mapping allocates nothing.

use std::cell::Cell;
use std::fmt;
use std::io::Write;

use bumpalo::Bump;
use hbulk_wire::{append, append_start};

use crate::error::Result;
use crate::value::Value;

/// The most that an expression may compute, and half of what all of a record's expressions may.
const MAX_VALUE_BYTES: usize = 64 << 20;
/// What an item of a list counts as. It is no `size_of`, as the limits must be the same on every target.
const ITEM_BYTES: usize = 32;
/// Up to this many bytes are filled and copied at this fixed size, which needs no call.
const SHORT: usize = 32;

#[derive(Default)]
pub(crate) struct Memory {
    arena: Bump,
    used: Cell<usize>,
    scratch: Cell<Vec<u8>>,
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Memory").finish_non_exhaustive()
    }
}

impl Memory {
    #[inline]
    pub(crate) fn reset(&mut self) {
        if self.used.take() != 0 {
            self.arena.reset();
        }
    }

    #[inline]
    fn reserve(&self, bytes: usize) -> Result<()> {
        check_size(bytes)?;
        self.used.set(self.used.get() + bytes);
        if self.used.get() > 2 * MAX_VALUE_BYTES {
            return Err("the values computed for this record come to more than 128 MiB".into());
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn bytes(&self, len: usize) -> Result<&mut [u8]> {
        self.reserve(len)?;
        if (1..=SHORT).contains(&len) {
            return Ok(&mut self.arena.alloc([0; SHORT])[..len]);
        }
        Ok(self.arena.alloc_slice_fill_copy(len, 0))
    }

    #[inline]
    pub(crate) fn blanks<'a>(&'a self, len: usize) -> &'a [Cell<Option<Value<'a>>>] {
        if len == 0 {
            return &[];
        }
        self.used.set(self.used.get() + len * ITEM_BYTES);
        self.arena.alloc_slice_fill_default(len)
    }

    #[inline]
    pub(crate) fn values<'a>(&'a self, len: usize) -> Result<&'a mut [Value<'a>]> {
        self.reserve(len.saturating_mul(ITEM_BYTES))?;
        Ok(self.arena.alloc_slice_fill_copy(len, Value::Null))
    }

    pub(crate) fn keep(&self, bytes: &[u8]) -> Result<Value<'_>> {
        self.reserve(bytes.len())?;
        Ok(Value::Bytes(self.arena.alloc_slice_copy(bytes)))
    }

    /// Keeps what `write` writes.
    #[inline(always)]
    pub(crate) fn build(&self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Value<'_>> {
        let mut scratch = self.scratch.take();
        scratch.clear();
        let value = write(&mut scratch).and_then(|()| self.keep_built(&mut scratch));
        self.scratch.set(scratch);
        value
    }

    #[inline(always)]
    fn keep_built(&self, built: &mut Vec<u8>) -> Result<Value<'_>> {
        let len = built.len();
        if len == 0 || len > 2 * SHORT {
            return self.keep(built);
        }
        self.reserve(len)?;
        append_start(built, &[0; 2 * SHORT], 2 * SHORT);
        let kept = built.first_chunk::<{ 2 * SHORT }>().map_or(&[][..], |padded| self.arena.alloc(*padded));
        Ok(Value::Bytes(&kept[..len]))
    }

    pub(crate) fn list(&self) -> ListBuilder<'_> {
        ListBuilder { memory: self, items: &mut [], len: 0 }
    }

    pub(crate) fn collect<'a>(&'a self, items: impl IntoIterator<Item = Value<'a>>) -> Result<Value<'a>> {
        let mut list = self.list();
        items.into_iter().try_for_each(|item| list.push(item))?;
        Ok(list.finish())
    }
}

pub(crate) struct ListBuilder<'a> {
    memory: &'a Memory,
    items: &'a mut [Value<'a>],
    len: usize,
}

impl<'a> ListBuilder<'a> {
    pub(crate) fn push(&mut self, item: Value<'a>) -> Result<()> {
        if self.len == self.items.len() {
            let larger = self.memory.values((2 * self.len).max(8))?;
            larger[..self.len].copy_from_slice(self.items);
            self.items = larger;
        }
        self.items[self.len] = item;
        self.len += 1;
        Ok(())
    }

    pub(crate) fn finish(self) -> Value<'a> {
        Value::List(&self.items[..self.len])
    }
}

#[inline]
pub(crate) fn is_too_large(bytes: usize) -> bool {
    bytes > MAX_VALUE_BYTES
}

#[inline]
pub(crate) fn check_size(bytes: usize) -> Result<()> {
    if is_too_large(bytes) { Err("the result would be larger than 64 MiB".into()) } else { Ok(()) }
}

#[inline(never)]
pub(crate) fn write_int(out: &mut Vec<u8>, number: i64) {
    append(out, itoa::Buffer::new().format(number).as_bytes());
}

pub(crate) trait Append {
    /// For loops whose output is not bounded by a small multiple of their input.
    fn add(&mut self, bytes: &[u8]) -> Result<()>;
    fn add_char(&mut self, c: char);
    fn print(&mut self, text: fmt::Arguments);
    /// With zeros in front, up to `width` digits.
    fn digits(&mut self, number: u64, width: usize);
}

impl Append for Vec<u8> {
    #[inline]
    fn add(&mut self, bytes: &[u8]) -> Result<()> {
        check_size(self.len() + bytes.len())?;
        append(self, bytes);
        Ok(())
    }

    fn add_char(&mut self, c: char) {
        self.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
    }

    fn print(&mut self, text: fmt::Arguments) {
        self.write_fmt(text).expect("a vector takes any write");
    }

    #[inline]
    fn digits(&mut self, number: u64, width: usize) {
        let pair = |number: u32| [b'0' + (number / 10) as u8, b'0' + (number % 10) as u8];
        match (width, number) {
            (2, ..100) => append_start(self, &pair(number as u32), 2),
            (4, ..10_000) => {
                self.extend_from_slice([pair(number as u32 / 100), pair(number as u32 % 100)].as_flattened())
            }
            _ => {
                let mut buffer = itoa::Buffer::new();
                let digits = buffer.format(number).as_bytes();
                if width > digits.len() {
                    self.resize(self.len() + width - digits.len(), b'0');
                }
                append(self, digits);
            }
        }
    }
}
