//! Gives the reader of Java's key stores any entries, under a right checksum so that it gets to them.
#![no_main]
#![allow(dead_code)]

#[path = "../../host/hbase/src/tls/contents.rs"]
mod contents;
#[path = "../../host/hbase/src/tls/jks.rs"]
mod jks;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

libfuzzer_sys::fuzz_target!(|entries: &[u8]| {
    let _ = jks::read(entries, "", true);
    let body = [&jks::MAGIC[..], &2u32.to_be_bytes(), entries].concat();
    let checksum = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[b"Mighty Aphrodite", &body[..]].concat());
    let _ = jks::read(&[&body[..], checksum.as_ref()].concat(), "", true);
});
