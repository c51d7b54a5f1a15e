//! Any bytes as blocks of cells: another decoder inflates what the cell-aware encoder makes of them.

#![no_main]

use std::io::Read;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [flags, cut, copies, rest @ ..] = bytes else { return };
    // The first payload shapes the codes. Copies of the second reach long matches and distances.
    let (first, second) = rest.split_at(rest.len().min(usize::from(*cut)));
    let payloads = [first, &second.repeat(1 + usize::from(*copies) % 64)];
    for (payload, packed) in payloads.iter().zip(hbulk_hfile::gzip_as_cells(&payloads, flags & 1 != 0, flags & 2 != 0))
    {
        let (mut stream, mut inflated) = (&packed[..], Vec::new());
        flate2::bufread::GzDecoder::new(&mut stream).read_to_end(&mut inflated).unwrap();
        assert!(inflated == *payload && stream.is_empty());
    }
});
