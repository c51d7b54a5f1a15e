//! The byte layouts of the mapper interface in `mapper.wit`, shared by the host and by Rust guests.
//!
//! Decoders return `None` for malformed bytes and never panic: the host runs them on a guest's output.

pub mod batch;
mod bytes;
pub mod run;
pub mod varint;

pub use bytes::{append, append_start, common_prefix_len, compare, is_same, sort_prefix};

/// The longest row key that HBase stores.
pub const MAX_KEY_LEN: usize = i16::MAX as usize;
