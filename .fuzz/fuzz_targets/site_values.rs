//! Fills in the references of a site file's value. The input's lines are that value, two properties and a variable.
#![no_main]
#![allow(dead_code)]

#[path = "../../host/fs/src/site/expand.rs"]
mod expand;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let lines: Vec<&str> = input.split('\n').collect();
    let [value, a, b, variable] = lines[..] else { return };
    let variables = [("V".to_owned(), variable.to_owned())].into();
    let property = |name: &str| [("a", a), ("b", b)].into_iter().find(|(own, _)| *own == name).map(|(_, text)| text);
    let filled = expand::expand(value, &variables, property);
    assert!(filled.len() <= 21 * input.len());
    assert!(value.contains("${") || filled == value);
});
