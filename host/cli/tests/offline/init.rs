//! `init` prints a job that keeps every record, or says what to pass.

use std::fs;

use crate::support::{Workdir, brief, example, sample};

/// Builds with the job that `init` prints.
fn initialized(name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    let dir = Workdir::new();
    let job = dir.write(name, content).run(&format!("init '{name}'")).ok().stdout;
    brief(&dir.write("job.toml", job).cells(""))
}

#[test]
fn init_prints_a_job_that_works_as_it_stands() {
    assert_eq!(
        initialized("my ${file}.csv", "Sales, 2024;;\nsize;Order ID;note\nL;7;\nL;8;x\n"),
        ["7 note=", "7 size=L", "8 note=x", "8 size=L"]
    );
    assert_eq!(initialized("000000_0", "1\x01a\x01\\N\n2\x01b\x01c\n"), ["1 c2=a", "2 c2=b", "2 c3=c"]);
    assert_eq!(initialized("a.tsv", "0\t0\n0\t1\n1\t1\n")[..2], ["000000000001 c1=0", "000000000001 c2=0"]);
    assert_eq!(initialized("events", "{\"a\":1,\"from\":\"x\"}\n{\"a\":1,\"from\":\"y\"}\n"), ["x a=1", "y a=1"]);
    assert_eq!(
        initialized("notes.txt", "one line\nanother\n"),
        ["000000000001 line=one line", "000000000002 line=another"]
    );
    assert_eq!(initialized("two.csv.zst", sample("two.csv.zst")), ["1 v=one", "2 v=two"]);
    assert!(initialized("part-0", sample("typed.orc")).contains(&"c id=c".into()));
    assert_eq!(initialized("bank.csv", fs::read(example("bank/transfers.csv")).unwrap()).len(), 120);
}

#[test]
fn init_asks_for_an_encoding_that_it_cannot_know() {
    let dir = Workdir::new();
    dir.write("in.csv", b"id,v\n1,\xB0\xA1\n").run("init in.csv").ends(3, &["not valid UTF-8", "--encoding"]);
    dir.write("job.toml", dir.run("init in.csv --encoding gbk --table ns:t").ok().stdout);
    assert_eq!(brief(&dir.cells("")), [r"1 v=\xE5\x95\x8A"]);
}

#[test]
fn what_is_ambiguous_names_flags_that_each_give_their_reading() {
    /// A flag, and the cells that it gives.
    type Reading<'a> = (&'a str, &'a [&'a str]);
    let cases: [(&str, &str, &[Reading]); 6] = [
        (
            "a.csv",
            "1;12,50\n2;7,25\n",
            &[("--separator ';'", &["1 c2=12,50", "2 c2=7,25"]), ("--separator ','", &["1;12 c2=50", "2;7 c2=25"])],
        ),
        (
            "a.csv",
            "US,United States\nFR,France\n",
            &[
                ("--header no", &["FR c2=France", "US c2=United States"]),
                ("--header yes", &["FR United States=France"]),
            ],
        ),
        (
            "a.csv",
            "Our people,,\n1,Ann,x\n2,Bo,y\n",
            &[("--skip-lines 1", &["1 c2=Ann", "1 c3=x", "2 c2=Bo", "2 c3=y"])],
        ),
        ("a.csv", "Who,What\nid,qty\n1,7\n2,8\n", &[("--skip-lines 1", &["1 qty=7", "2 qty=8"])]),
        (
            "a.tsv",
            "1\tC:\\new\n",
            &[("--escapes no", &[r"1 c2=C:\x5Cnew"]), ("--dialect postgres", &[r"1 c2=C:\x0Aew"])],
        ),
        ("a.tsv", "1\t\"x\"\n", &[("--quote ''", &["1 c2=\"x\""]), ("--quote '\"'", &["1 c2=x"])]),
    ];
    for (name, content, readings) in cases {
        let dir = Workdir::new();
        dir.write(name, content);
        for (flag, cells) in readings {
            dir.run(&format!("init {name}")).ends(2, &[&format!("{name}:"), &format!("pass {flag}")]);
            dir.write("job.toml", dir.run(&format!("init {name} {flag}")).ok().stdout);
            assert_eq!(brief(&dir.cells("")), *cells, "{content:?} {flag}");
        }
    }
}

#[test]
fn a_header_needs_evidence_and_an_ordinary_one_has_it() {
    for (content, cells) in [
        ("name,city\nAnn,Oslo\nBo,Rome\n", ["Ann city=Oslo", "Bo city=Rome"]),
        ("Wer;Address\nAnn;Weg 1\nBo;Weg 2\n", ["Ann Address=Weg 1", "Bo Address=Weg 2"]),
        ("Main Street,New York City\nRue 5,Paris\nWeg 7,Bern\n", ["", ""]),
        ("ann,oslo\nBo,Rome\nCy,Bern\n", ["", ""]),
        ("wer;Betrag\nAnn;1,5\nBo;2,5\n", ["Ann Betrag=1,5", "Bo Betrag=2,5"]),
        ("Ann,N/A\nBo,Ann\n", ["", ""]),
        ("Ann,7\nBo,8\n", ["Ann c2=7", "Bo c2=8"]),
    ] {
        let dir = Workdir::new();
        let ran = dir.write("a.csv", content).run("init a.csv");
        if cells[0].is_empty() {
            ran.ends(2, &["could be a header or a record"]);
        } else {
            assert_eq!(brief(&dir.write("job.toml", ran.ok().stdout).cells("")), cells);
        }
    }
}

#[test]
fn parts_that_lack_the_header_of_the_first_lose_no_record() {
    let dir = Workdir::new();
    dir.write("in/xaa", "id,v\n1,a\n").write("in/xab", "2,b\n3,c\n").write("in/xac.tmp", "4,");
    dir.write("job.toml", dir.run("init in").ends(0, &["left out 1 unfinished file"]).stdout);
    assert_eq!(brief(&dir.cells("")), ["1 v=a", "2 v=b", "3 v=c"]);
    dir.write("in/a.csv", "id,v\n").write("in/b.jsonl", "{}\n").run("init in").ends(2, &["different formats"]);
}

#[test]
fn what_a_name_does_not_tell_is_found_inside() {
    assert_eq!(initialized("stream-1", sample("two.csv.xz")), ["1 v=one", "2 v=two"]);
    assert!(initialized("a.csv", sample("typed.parquet")).contains(&"c id=c".into()));
    let wide: Vec<u8> = "id,v\n1,a\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(initialized("a.csv", wide), ["1 v=a"]);
}

#[test]
fn spaces_after_separators_and_a_last_separator_are_no_data() {
    for saved in ["1, \"Lee, Bo\", 5\n2, Ann, 6\n", "1,\"Lee, Bo\",5,\n2,Ann,6,\n"] {
        assert_eq!(initialized("a.csv", saved), ["1 c2=Lee, Bo", "1 c3=5", "2 c2=Ann", "2 c3=6"], "{saved:?}");
    }
    Workdir::new()
        .write("a.csv", "id,v\n1,5\nTotal,5\n")
        .run("init a.csv")
        .ends(0, &["a.csv:3 looks like a row of totals"]);
}

#[test]
fn null_marks_alone_do_not_prove_escapes() {
    assert_eq!(initialized("dump", "1|C:\\\\a\\|b\n2|\\N\n")[1], r"1 c2=C:\x5Ca|b");
    Workdir::new().write("a", "1\tC:\\new\n2\t\\N\n").run("init a").ends(2, &["--escapes no", "--dialect postgres"]);
}
