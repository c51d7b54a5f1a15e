//! Holds the outline of any line to serde_json.
#![no_main]

#[path = "../../host/split/tests/json/twin.rs"]
mod twin;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for line in text.split(['\n', '\r']) {
        twin::assert_agrees(line);
    }
});
