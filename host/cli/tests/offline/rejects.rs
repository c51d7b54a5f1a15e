//! Rejects keep their exact bytes, and can be mended and imported with the same job.

use std::fs;

use crate::support::{BY_ID, PLAIN_JOB, Workdir, brief, job};

#[test]
fn rejects_are_mended_and_imported_with_the_same_job() {
    let dir = Workdir::new();
    dir.write("job.toml", job("paths = 'in.csv'\nskip_lines = 1", BY_ID));
    dir.write("in.csv", "made on,Monday\r\nid;v\r\n1;a\r\n;\"two\r\nlines\"\r\n3;c\r\n4;d;e");
    assert_eq!(brief(&dir.cells("--max-errors 2 --rejects bad")), ["1 v=a", "3 v=c"]);
    assert_eq!(dir.read("bad"), "\nid;v\r\n;\"two\r\nlines\"\r\n4;d;e\n");
    let reasons =
        "source\treason\tkept in\nin.csv:4\tthe row key is empty\tbad\nin.csv:7\texpected 2 fields, found 3\tbad\n";
    assert_eq!(dir.read("bad.reasons"), reasons);

    dir.write("bad", dir.read("bad").replace("\n;", "\n2;").replace("d;e", "d"));
    dir.run("build job.toml bad --out again --rejects bad").ends(2, &["would be overwritten"]);
    assert_eq!(brief(&dir.cells("bad --rejects worse")), [r"2 v=two\x0D\x0Alines", "4 v=d"]);
    assert_eq!(dir.read("worse"), "");
}

#[test]
fn rejects_stay_in_their_encoding() {
    let dir = Workdir::new();
    dir.write("job.toml", PLAIN_JOB).write("in.csv", b"id,v\n1,\xB0\xA1\n2,\x81\n,\xB0\xA1\n");
    dir.cells("--set input.encoding=gbk --max-errors 2 --rejects bad.csv");
    assert_eq!(fs::read(dir.path("bad.csv")).unwrap(), b"id,v\n2,\x81\n,\xB0\xA1\n");

    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    dir.write("in.csv", utf16("\u{FEFF}id,v\r\n1,上\r\n,\"ਊ\r\n\"\r\n3,c\r\n4"))
        .cells("--max-errors 2 --rejects bad.csv");
    assert_eq!(fs::read(dir.path("bad.csv")).unwrap(), utf16("\u{FEFF}id,v\r\n,\"ਊ\r\n\"\r\n4\n"));
}

#[test]
fn another_header_gets_another_file_and_partitions_keep_their_folders() {
    let dir = Workdir::new();
    dir.write("job.toml", job("paths = 'in'", BY_ID));
    dir.write("in/a.csv", "id,v\n1,a\nx\n").write("in/b.csv", "v,id\ny\n").write("in/c.csv", "id,v\nz\n");
    dir.cells("--max-errors 3 --rejects bad.csv");
    assert_eq!([dir.read("bad.csv"), dir.read("bad-2.csv")], ["id,v\nx\nz\n", "v,id\ny\n"]);

    dir.write("parts/dt=1/a.csv", "id,v\n1,a\n").write("parts/dt=2/a.csv", "id,v\n2\n");
    dir.cells("parts --max-errors 1 --rejects kept");
    assert_eq!(dir.read("kept/dt=2/part-1.csv"), "id,v\n2\n");
    dir.write("kept/dt=2/mine.csv", "id,v\n");
    dir.run("build job.toml parts --out other --rejects kept").ends(2, &["needs a new or empty directory"]);
    fs::remove_file(dir.path("kept/dt=2/mine.csv")).unwrap();
    dir.cells("parts --max-errors 1 --rejects kept");
    assert_eq!(brief(&dir.write("kept/dt=2/part-1.csv", "id,v\n2,b\n").cells("kept")), ["2 dt=2", "2 v=b"]);
}

#[test]
fn rejects_come_in_input_order_at_any_thread_count() {
    let dir = Workdir::new();
    let line = |number: usize| {
        if number.is_multiple_of(1000) { format!("bad{number}\n") } else { format!("{number},some value\n") }
    };
    for file in 0..3 {
        dir.write(
            &format!("in/{file}.csv"),
            "id,v\n".to_owned() + &(file * 150_000..(file + 1) * 150_000).map(line).collect::<String>(),
        );
    }
    let expected: String = (0..450_000).step_by(1000).map(line).collect();
    for threads in [1, 5] {
        dir.write("job.toml", PLAIN_JOB);
        dir.run(&format!("build job.toml in --out out{threads} --threads {threads} --max-errors 1% --rejects bad"))
            .ok();
        assert_eq!(dir.read("bad"), format!("id,v\n{expected}"));
    }
}
