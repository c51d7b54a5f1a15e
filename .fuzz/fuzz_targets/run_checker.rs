//! Gives the run checker any bytes. What it lets through must parse, and stand in order.
#![no_main]
#![allow(dead_code)]

// By path, as the rest of that crate would bring in wasmtime.
#[path = "../../host/sandbox/src/check.rs"]
mod check;
#[path = "../../host/sandbox/src/error.rs"]
mod error;

use error::Error;
use hbulk_wire::run::{Cell, PlannedColumn, Row};

const NOW: i64 = 1000;
const RECORDS: u32 = 4;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [rejected, run @ ..] = input else { return };
    let plan = [(0, "a"), (0, "c"), (1, "")].map(|(family, name)| PlannedColumn { family, qualifier: name.into() });
    let rules = check::RunRules::new(&["d".into(), "e".into()], plan.clone().into(), NOW, 100).unwrap();
    let Ok(mapped) = rules.check(run.into(), vec![((rejected % 5).into(), String::new())], RECORDS) else { return };

    let mut cells = Vec::new();
    for entry in &mapped.run.rows {
        let (mut row, mut timestamp) = (Row::read(&mut &mapped.run.bytes[entry.offset as usize..]).unwrap(), NOW);
        assert!(row.record < RECORDS && !row.key.is_empty() && !row.cells.is_empty());
        assert!(mapped.rejects.iter().all(|(index, _)| *index != row.record));
        while !row.cells.is_empty() {
            let cell = Cell::read(&mut row.cells, timestamp).unwrap();
            timestamp = cell.timestamp;
            let place = cell.place(&plan).unwrap();
            assert!(place.family < 2 && timestamp >= 0);
            cells.push((row.key, place, row.record));
        }
    }
    assert!(cells.is_sorted() && cells.len() as u64 == mapped.run.cells);
});
