//! JSON Lines, and lines by a pattern.

use crate::support::{BY_ID, Workdir, brief, job};

fn json(map: &str, lines: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("job.toml", job("paths = 'in.jsonl'", map)).write("in.jsonl", lines);
    dir
}

#[test]
fn json_values_keep_their_own_text() {
    let dir = json(
        BY_ID,
        "\u{FEFF}{\"id\": 1, \"n\": 1.50e3, \"o\": {\"a\": [1, null]}}\r\n\r\n {\"ID\":\"2\",\"\\u00e9\":\"\"} ",
    );
    assert_eq!(brief(&dir.cells("")), ["1 n=1.50e3", r#"1 o={"a": [1, null]}"#, r"2 \xC3\xA9="]);
}

#[test]
fn a_path_that_is_in_no_record_is_a_job_error() {
    let lines = "{\"id\":1,\"user\":{\"name\":null}}\n{\"id\":2}\n";
    json("key = 'idd'\ncells.'d:*' = '*'", lines)
        .run("build job.toml --out out")
        .ends(2, &["`idd`", "did you mean `id`"]);
    json("key = 'id'\ncells.'d:n' = 'user.nmae'", lines)
        .run("build job.toml --out out")
        .ends(2, &["job.toml:7", "`user.nmae`"]);
    json("key = 'id'\ncells.'d:n' = 'user.name'", lines).run("build job.toml --out out").ends(0, &["2 filtered"]);
}

#[test]
fn bad_json_is_named() {
    let deep = format!("{{\"id\":1,\"v\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    for (line, part) in [
        (&*deep, "nested more than 128 levels"),
        ("[{\"id\":1}]", "jq -c"),
        ("{\"id\":1} {\"id\":2}", "trailing characters"),
        ("{\"id\":1,\"v\":1,\"v\":2}", "`v` appears twice"),
        ("{\"id\":1,\"v\":\"\\ud800\"}", "surrogate"),
    ] {
        json(BY_ID, &format!("{{\"id\":0,\"v\":0}}\n{line}\n"))
            .run("build job.toml --out out")
            .ends(3, &["in.jsonl:2", part]);
    }
}

#[test]
fn every_record_may_bring_a_new_key() {
    let lines: String =
        (0..3000).map(|number| format!("{{\"id\":\"{number:04}\",\"k{number}\":\"\\t{number}\"}}\n")).collect();
    let expected: Vec<_> = (0..3000).map(|number| format!("{number:04} k{number}=\\x09{number}")).collect();
    assert_eq!(brief(&json(BY_ID, &lines).cells("")), expected);
}

#[test]
fn sparse_keys_give_the_cells_that_dense_ones_do() {
    let own = |number: usize| format!("{{\"id\":\"z{number}\",\"k{number}\":1}}\n");
    let sparse: String = (0..3000).map(own).collect();
    let lines =
        "{\"ID\":\"a\",\"b\":\"\\u00e9\",\"b\":\"\\u00e9\",\"SKÍP\":1,\"n\":null,\"a\":[1]}\n{\"id\":\"b\",\"c\":2}\n";
    let map = "key = 'id'\ncells = { 'd:*' = '* EXCEPT (id, `skíp`)', 'd:aa' = 'c' }";
    let expected = ["a a=[1]", r"a b=\xC3\xA9", "b aa=2", "b c=2"];
    assert_eq!(brief(&json(map, lines).cells("")), expected);
    assert_eq!(brief(&json(map, &format!("{lines}{sparse}")).cells(""))[..4], expected);
    json(map, &format!("{lines}{sparse}{{\"id\":\"c\",\"aa\":1}}\n"))
        .run("build job.toml --out out")
        .ends(3, &["in.jsonl:3003", "d:aa is mapped twice"]);
}

#[test]
fn a_null_deletes_its_column_and_another_records_key_does_not() {
    let dir = json(&format!("nulls = 'delete'\n{BY_ID}"), "{\"id\":1,\"a\":null}\n{\"id\":2,\"b\":7}\n");
    assert_eq!(dir.cells(""), "1\td:a\t1000\tDeleteColumn\t\n2\td:b\t1000\tPut\t7\n");
}

#[test]
fn appended_lines_are_joined_with_line_feeds_wherever_a_chunk_ends() {
    let dir = Workdir::new();
    dir.write("job.toml", job("paths = 'in.log'\npattern = '^(?<id>\\d+) (?<text>.*)'\nunmatched = 'append'", BY_ID));
    let log: String = (0..60_000).map(|number| format!("{number:05} failed\r\n\tat a\r\n\r\n\tat b\r\n\r\n")).collect();
    let expected: Vec<_> =
        (0..60_000).map(|number| format!(r"{number:05} text=failed\x0A\x09at a\x0A\x0A\x09at b")).collect();
    assert!(brief(&dir.write("in.log", log).cells("")) == expected);
    dir.write("in.log", "\tat a\n1 x\n")
        .run("build job.toml --out other")
        .ends(3, &["in.log:1: the line does not match"]);
}

#[test]
fn without_a_pattern_a_line_is_one_field() {
    let dir = Workdir::new();
    dir.write("job.toml", job("paths = 'in.log'", "key = \"concat(_file, '#', _line)\"\ncells.'d:*' = '*'"));
    assert_eq!(brief(&dir.write("in.log", "a, \"b\n\nc").cells("")), ["in.log#1 line=a, \"b", "in.log#3 line=c"]);
    dir.run("build job.toml --out other --set input.format=lines --set input.quote=")
        .ends(2, &["`quote` has no meaning"]);
}
