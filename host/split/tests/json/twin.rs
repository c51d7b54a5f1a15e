//! Holds an outline to serde_json. The fuzz target does so too.

use hbulk_split::{JsonOutline, MAX_JSON_DEPTH};
use serde_json::Value;
use serde_json::value::RawValue;

/// `line` has no line end. Returns whether it is JSON.
pub fn assert_agrees(line: &str) -> bool {
    let mut outline = JsonOutline::default();
    let is_json = serde_json::from_str::<&RawValue>(line).is_ok();
    let may_be_too_deep = line.matches(['[', '{']).count() > MAX_JSON_DEPTH;
    for text in [line.to_owned(), format!("{line}\n\"]}} and what the next line has")] {
        let is_read = outline.read(text.as_bytes(), line.len());
        assert!(is_read == is_json || (may_be_too_deep && !is_read), "{line}");
        // serde_json takes no huge number, and no half of a surrogate pair.
        if is_read && let Ok(expected) = serde_json::from_str::<Value>(line) {
            assert_eq!(rebuilt(line, &outline, 0), expected);
        }
    }
    let whole = line.trim_matches([' ', '\t']);
    let mut values = Vec::new();
    let is_read = outline.read_each(whole.as_bytes(), |one| {
        values.push(&whole[one.node(0).value.range()]);
        true
    });
    assert!(is_read == (is_json && whole.starts_with(['[', '{'])) || (may_be_too_deep && !is_read), "{line}");
    if is_read && let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(whole) {
        assert_eq!(values, Vec::from_iter(items.into_iter().map(RawValue::get)));
    }
    is_json
}

fn rebuilt(line: &str, outline: &JsonOutline, index: usize) -> Value {
    let token = outline.node(index).value;
    let json = &line[token.range()];
    let key = |member| serde_json::from_str::<String>(&line[outline.node(member).key.range()]).unwrap();
    let children = outline.children(index);
    assert_eq!(token.is_escaped, json.starts_with('"') && json.contains('\\'));
    match json.as_bytes()[0] {
        b'{' => children.map(|member| (key(member), rebuilt(line, outline, member))).collect(),
        b'[' => children.map(|item| rebuilt(line, outline, item)).collect(),
        _ => serde_json::from_str(json).unwrap(),
    }
}
