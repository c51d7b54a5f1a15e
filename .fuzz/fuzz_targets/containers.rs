//! The framing that the input readers parse themselves. No bytes may make it panic, hang or take much memory.
#![no_main]
#![allow(dead_code)]

#[path = "../../host/source/src/columnar/avro/container.rs"]
mod avro;
#[path = "../../host/source/src/compression/blocks.rs"]
mod blocks;
#[path = "../../host/source/src/columnar/parquet/dremio.rs"]
mod dremio;
#[path = "../../host/source/src/listing/glob.rs"]
mod glob;
#[path = "../../host/source/src/sequence/layout.rs"]
mod sequence;

use std::io;

const LIMIT: usize = 1 << 16;

fn read_avro(mut bytes: &[u8]) -> io::Result<()> {
    let header = avro::Header::read(&mut bytes)?;
    while header.next_block(&mut bytes, LIMIT)?.is_some() {}
    Ok(())
}

fn read_sequence(bytes: &[u8]) -> io::Result<()> {
    let file = [b"SEQ\x06", bytes].concat();
    let mut source = &file[..];
    let header = sequence::Header::read(&mut source)?;
    let again = sequence::Header::read(&mut &header.plain()[..]).unwrap();
    assert_eq!((again.key_class, again.value_class), (header.key_class.clone(), header.value_class.clone()));
    while header.next_unit(&mut source, LIMIT, &mut Vec::new())?.is_some() {}
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, bytes)) = input.split_first() else { return };
    match choice % 6 {
        0 => drop(read_avro(bytes)),
        1 => drop(read_sequence(bytes)),
        2 => drop(io::copy(&mut blocks::HadoopBlocks::of_snappy(bytes), &mut io::sink())),
        3 => drop(io::copy(&mut blocks::HadoopBlocks::of_lz4(bytes), &mut io::sink())),
        4 => _ = dremio::hide_own_fields(&mut bytes.to_vec()),
        _ => {
            let pattern = String::from_utf8_lossy(bytes);
            let choices = glob::alternatives(&pattern).unwrap_or_default();
            assert!(choices.len() <= glob::MAX_ALTERNATIVES && choices.iter().all(|it| it.len() <= pattern.len()));
        }
    }
});
