//! Keeps a decoder that panics on a damaged file from ending the process.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use hbulk_base::Result;

use crate::split::Split;
use crate::stored::unreadable;

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread comes from a Parquet, ORC or Avro decoder that met a damaged file.
///
/// It is caught and returned as an error, so a panic hook need not print it.
pub fn is_decoding_untrusted_file() -> bool {
    IS_DECODING.get()
}

pub(crate) fn guarded<T, E: Display>(split: &Split, decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    outcome.map_err(|_| unreadable(split, "it is damaged"))?.map_err(|error| unreadable(split, error))
}
