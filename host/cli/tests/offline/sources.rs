//! Where input comes from, and how it is packed.

use std::io::Write;
use std::process::Stdio;

use crate::support::{BY_ID, PLAIN_JOB, Ran, Workdir, brief, job, sample};

#[test]
fn compressed_files_are_read_to_their_last_member_and_not_when_cut_short() {
    let dir = Workdir::new();
    dir.write("job.toml", PLAIN_JOB);
    for name in ["two.csv.bz2", "two.csv.zst", "two.csv.deflate", "two.csv.snappy", "two.csv.xz", "two.csv.lz4"] {
        let bytes = sample(name);
        assert_eq!(brief(&dir.write(name, &bytes).cells(name)), ["1 v=one", "2 v=two"], "{name}");
        dir.write(name, &bytes[..bytes.len() - 2]).run(&format!("build job.toml {name} --out cut")).ends(1, &[name]);
    }
}

#[test]
fn named_encodings_and_byte_order_marks_are_decoded() {
    let dir = Workdir::new();
    let utf16 =
        |order: fn(u16) -> [u8; 2]| "\u{FEFF}id\tv\r\n1\té\r\n".encode_utf16().flat_map(order).collect::<Vec<_>>();
    for (bytes, encoding) in [
        (b"id,v\n1,\xE9\n".to_vec(), "latin1"),
        (b"id,v\n1,\xA8\xA6\n".to_vec(), "GB18030"),
        (utf16(u16::to_le_bytes), "utf-8"),
        (utf16(u16::to_be_bytes), "utf-16"),
    ] {
        dir.write("job.toml", PLAIN_JOB).write("in.csv", bytes);
        assert_eq!(brief(&dir.cells(&format!("--set input.encoding={encoding}"))), [r"1 v=\xC3\xA9"], "{encoding}");
    }
    dir.write("in.csv", b"id,v\n1,\x81\n\xFF,\xE9\n");
    assert_eq!(brief(&dir.cells("--set input.encoding=binary")), [r"1 v=\x81", r"\xFF v=\xE9"]);
    dir.run("build job.toml --out bad --set input.encoding=gbk").ends(3, &["in.csv:2: the record is not valid GBK"]);
    dir.run("build job.toml --out bad --set input.encoding=klingon").ends(2, &["unknown encoding"]);
}

#[test]
fn stdin_has_the_format_of_the_jobs_own_paths() {
    let dir = Workdir::new();
    let mut command =
        dir.write("job.toml", PLAIN_JOB).command("build job.toml - --out out --max-errors 1 --timestamp 1000");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"id,v\n1,a\n2\n").unwrap();
    Ran::from(child.wait_with_output().unwrap()).ends(0, &["stdin:3"]);
    assert_eq!(brief(&dir.run("scan out --format tsv").stdout), ["1 v=a"]);
}

#[test]
fn partition_folders_are_fields() {
    let dir = Workdir::new();
    dir.write("job.toml", job("paths = 'top=x'", BY_ID));
    dir.write("top=x/dt=2024-01-01/city=S%C3%A3o%2FP/a.csv", "id,v\n1,a\n");
    dir.write("top=x/dt=__HIVE_DEFAULT_PARTITION__/city=Oslo/b.jsonl", "{\"id\":2,\"city\":\"Oslo\"}\n");
    assert_eq!(brief(&dir.cells("")), [r"1 city=S\xC3\xA3o/P", "1 dt=2024-01-01", "1 v=a", "2 city=Oslo"]);
    assert_eq!(brief(&dir.cells("--set \"map.where=dt IS NULL\"")), ["2 city=Oslo"]);
}

#[test]
fn hive_text_has_its_escapes_and_may_lack_last_fields() {
    let dir = Workdir::new();
    let input =
        "paths = 't'\nseparator = \"\\u0001\"\nescape = '\\'\nnull = '\\N'\nfields = ['id', 'a', 'b']\nmin_fields = 2";
    dir.write("job.toml", job(input, BY_ID)).write("t/000000_0", "1\x01x\\\x01\\ny\x01\\N\n2\x01\\\\N\n3\x01\"\x01\n");
    assert_eq!(brief(&dir.cells("")), [r"1 a=x\x01\x0Ay", r"2 a=\x5CN", "3 a=\"", "3 b="]);
}

#[test]
fn limits_on_cells_and_records_are_stated_and_can_be_raised() {
    let dir = Workdir::new();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", format!("id,v\n1,{}\n", "x".repeat(11 << 20)));
    dir.run("build job.toml --out out").ends(3, &["in.csv:2", "max_cell_size"]);
    dir.run("build job.toml --out out --set input.max_record_size=2MiB").ends(3, &["in.csv:2", "longer than 2.0 MiB"]);
    dir.run("build job.toml --out out --set table.max_cell_size=12MiB").ends(0, &["1 accepted"]);
}
