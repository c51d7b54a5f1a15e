mod twin;

use hbulk_split::{JsonOutline, MAX_JSON_DEPTH};
use twin::assert_agrees;

const LINES: [&str; 4] = [
    r#"{"a":1,"b":[true,false,null,[],{}],"c":{"d":"longer than sixteen bytes \" \\ \/ \u00e9\n","":-0.5e+10}}"#,
    " { \"k\\t\" :\t[ 10 , 2E-3 , \"é\" ] , \"k\" : { } } ",
    r#"["\ud800",1e999]"#,
    "0",
];

#[test]
fn lines_and_every_slip_in_them_are_judged_as_serde_json_does() {
    let slips =
        ["", "\"", "\\", ",", ":", "{", "}", "[", "]", " ", "0", "-", "+", ".", "e", "u", "g", "\x01", "\x7F", "é"];
    for line in LINES {
        assert!(assert_agrees(line));
        for (at, c) in line.char_indices() {
            assert_agrees(&line[..at]);
            for slip in slips {
                assert_agrees(&[&line[..at], slip, &line[at..]].concat());
                assert_agrees(&[&line[..at], slip, &line[at + c.len_utf8()..]].concat());
            }
        }
    }
}

#[test]
fn nesting_has_a_limit() {
    let is_read =
        |depth: usize| JsonOutline::default().read(("[".repeat(depth) + &"]".repeat(depth)).as_bytes(), 2 * depth);
    assert_eq!([MAX_JSON_DEPTH, MAX_JSON_DEPTH + 1, 1 << 20].map(is_read), [true, false, false]);
}
