//! The Python and JavaScript SDKs, through twin mappers that must give the same cells.

use std::path::Path;

use crate::support::{brief, sample};
use crate::{built_once, draws_new_numbers_for_each_batch, with_module};

const FAMILY_E: &str = "--set 'table.families.e={}'";

fn writes_every_kind_of_cell(module: &Path) {
    let dir = with_module(module, "id,deed\nv,values\nj,java\nt,versions\nt,twice\ns,skip\nr,reject\nx,throw\n");
    let options =
        format!("{FAMILY_E} --set map.config.word=given --set map.duplicates=first --max-errors 2 --rejects bad");
    dir.run(&format!("build job.toml --out out --timestamp 1000 {options}"))
        .ends(0, &["hello from 2", "4 accepted, 2 rejected, 1 filtered"]);
    let expected = [
        "index\td:\t9\tDeleteFamily\t",
        "index\te:\t9\tDeleteFamily\t",
        "j\td:\t1000\tPut\t\\xFF\\xFF\\xFE\\x00\\x00\\x00\\x03\\xFF\\xFF\\xFF\\xFF\\xFF\\xFF\\xFF\\xFC?\\xC0\\x00\\x00",
        "j\te:\t1000\tPut\t\\x00\\x00\\x00\\x02\\xCD\\xCE\\x80\\x00\\x00\\x00",
        "t\td:v\t2000\tPut\tlater",
        "t\td:v\t1000\tPut\tnow",
        "t\td:v\t7\tDelete\t",
        "t\td:v\t5\tDeleteColumn\t",
        "v\td:a\t1000\tPut\t7",
        &format!("v\td:long\t1000\tPut\t{}", "x".repeat(200)),
        "v\td:t\t1000\tPut\ttrue",
        "v\td:z\t1000\tPut\t\\xC3\\xA9\\xF0\\x9F\\x98\\x80",
        "v\te:\\x00\\xFF\t1000\tPut\tgiven",
    ];
    assert_eq!(dir.run("scan out --format tsv").stdout.lines().collect::<Vec<_>>(), expected);
    assert!(dir.run("scan out --format jsonl").stdout.contains(r#""value":"later","ttl":5}"#));
    let reasons = dir.read("bad.reasons");
    assert!(reasons.contains("in.csv:7\tnot this one\t") && reasons.contains("Error: no good"), "{reasons}");
}

fn stays_in_the_sandbox(module: &Path) {
    let with_deed = |deed: &str| with_module(module, &format!("id,deed\nk,{deed}\n")).with_env("SECRET", "1");
    let seen = with_deed("look around").cells("");
    assert!(seen.contains("\tfalse 1000 0."), "{seen}");
    assert_eq!(with_deed("look around").cells(""), seen);
    for (deed, status, part) in [
        ("misspell", 2, "did you mean `deed`"),
        ("values", 1, "no family `e`"),
        ("recurse", 1, "stack"),
        ("hoard", 1, "map.limits.memory"),
        ("loop", 1, "map.limits.time"),
    ] {
        let time = if deed == "loop" { "--set map.limits.time=2" } else { "" };
        with_deed(deed).run(&format!("build job.toml --out out --max-errors 100% {time}")).ends(status, &[part]);
    }
}

fn stores_containers_as_json(module: &Path) {
    let expected = [r#"k list=[1,"\xC3\xA9",null,true,"00ff"]"#, r#"k map={"a":{"b":[1.5]}}"#, "k set=[1,2]"];
    assert_eq!(brief(&with_module(module, "id,deed\nk,containers\n").cells("")), expected);
    for (deed, reason) in [("store a function", "has no text to store"), ("store a nested NaN", "JSON")] {
        with_module(module, &format!("id,deed\nk,{deed}\n")).run("build job.toml --out out").ends(3, &[reason]);
    }
}

/// Of the first row of the Parquet sample.
fn typed_values(module: &Path) -> Vec<String> {
    brief(&with_module(module, "").write("typed.parquet", sample("typed.parquet")).cells("typed.parquet"))[..10].into()
}

/// The text of a struct of long numbers, as the mapper gets it.
fn nested_numbers(module: &Path) -> String {
    brief(&with_module(module, "").write("long.parquet", sample("long.parquet")).cells("long.parquet")).remove(1)
}

#[test]
fn python() {
    let module = built_once("tests/mappers/python");
    writes_every_kind_of_cell(&module);
    stays_in_the_sandbox(&module);
    stores_containers_as_json(&module);
    draws_new_numbers_for_each_batch(&module, "");
    let with_nuls = with_module(&module, "id,deed\nk,store NULs\nl,store half a character\nt,twice\n");
    assert_eq!(brief(&with_nuls.cells("--max-errors 1")), [r"k\x00 \x00=a\x00b", "t v=same"]);
    let expected = [
        "a at=datetime 2024-01-02 03:04:05.678000+00:00",
        "a big=int 9223372036854775807",
        "a buyer=dict {'name': 'Ada', 'tags': ['x', 'y']}",
        "a day=date 2024-02-29",
        "a id=str a",
        "a ok=bool True",
        "a price=Decimal 12.50",
        "a ratio=float 1.5",
        r"a raw=bytes b'\x5Cx00\x5Cxff'",
        "a small=int -128",
    ];
    assert_eq!(typed_values(&module), expected);
    let numbers = "{'big': 9007199254740993, 'exact': Decimal('0.12345678901234567890'), 'third': 0.3333333333333333, \
                   'text': '12345678901234567890'}";
    assert_eq!(nested_numbers(&module), format!("a n=dict {numbers}"));
}

#[test]
fn javascript() {
    let module = built_once("tests/mappers/js");
    assert_eq!(brief(&with_module(&module, "id,deed\nk,draw many\n").cells("")), ["k different=400000"]);
    writes_every_kind_of_cell(&module);
    stays_in_the_sandbox(&module);
    stores_containers_as_json(&module);
    draws_new_numbers_for_each_batch(&module, "");
    let expected = [
        r#"a at=object "2024-01-02T03:04:05.678Z""#,
        "a big=bigint 9223372036854775807",
        r#"a buyer=object {"name":"Ada","tags":["x","y"]}"#,
        r#"a day=object "2024-02-29T00:00:00.000Z""#,
        "a id=string a",
        "a ok=boolean true",
        "a price=string 12.50",
        "a ratio=number 1.5",
        r#"a raw=object {"0":0,"1":255}"#,
        "a small=number -128",
    ];
    assert_eq!(typed_values(&module), expected);
    let numbers = r#"{"big":"9007199254740993","exact":"0.12345678901234567890","third":0.3333333333333333,"#;
    assert_eq!(nested_numbers(&module), format!(r#"a n=object {numbers}"text":"12345678901234567890"}}"#));
}
