//! Any answer of a Python mapper is refused, or becomes a run that is whole.
#![no_main]
#![allow(dead_code)]

#[path = "../../host/sandbox/src/joined.rs"]
mod joined;
#[path = "../../host/sandbox/src/loose.rs"]
mod loose;

use hbulk_wire::run::{Cell, Row};

#[derive(Debug)]
enum Error {
    Malformed(String),
    TooMuchOutput(usize),
}

libfuzzer_sys::fuzz_target!(|strings: &[u8]| {
    let answer = [&[0], strings].concat();
    let sorted = joined::from_joined(&answer).and_then(|loose| loose.into_run(5, 1 << 20, &mut Vec::new()));
    let Ok(sorted) = sorted else { return };
    let (mut rest, mut cells) = (&sorted.run[..], Vec::new());
    while !rest.is_empty() {
        let (mut row, mut timestamp) = (Row::read(&mut rest).unwrap(), 5);
        while !row.cells.is_empty() {
            let cell = Cell::read(&mut row.cells, timestamp).unwrap();
            timestamp = cell.timestamp;
            cells.push((row.key, cell.place(&sorted.columns).unwrap(), row.record));
        }
    }
    assert!(cells.is_sorted());
});
