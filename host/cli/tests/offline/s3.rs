//! Files on S3.

mod odd_server;
mod settings;

use hbulk_test_support::S3Server;

use crate::support::partitions::{CELLS, FILES, MAP, content};
use crate::support::{BY_ID, Workdir, brief, job};

#[test]
fn folders_and_globs_on_s3() {
    let server = S3Server::start();
    let dir = server.env().iter().fold(Workdir::new(), |dir, (name, value)| dir.with_env(name, value));
    FILES.iter().for_each(|path| server.put(&format!("my data/{path}"), &content(path)));
    server.put("my data/_SUCCESS", b"");
    let rows: String = (0..300_000).map(|number| format!("{number},large\n")).collect();
    server.put("large.csv", format!("id,kind\n{rows}").as_bytes());

    dir.write("job.toml", job("paths = 's3://bucket/my data/'", MAP));
    assert_eq!(brief(&dir.cells("")), CELLS);
    assert_eq!(brief(&dir.cells("'s3a://bucket/my*/*/typed.*'")), CELLS[..6]);
    assert_eq!(dir.cells("s3://bucket/large.csv").lines().count(), 300_000);
    dir.run("build job.toml s3://bucket/absent.csv --out other")
        .ends(1, &["no input file is at s3://bucket/absent.csv"]);
    dir.run("build job.toml --out s3://bucket/out").ends(2, &["cannot write to s3://bucket/out"]);
    keeps_its_own_files_there(&server, &dir);
    let refused =
        dir.with_env("AWS_SECRET_ACCESS_KEY", "not-the-secret").run("build job.toml --out other").ends(1, &["403"]);
    assert!(!refused.stderr.contains("not-the-secret"));
}

/// It shares the server, which is slow to start.
fn keeps_its_own_files_there(server: &S3Server, dir: &Workdir) {
    server.put("jobs/job.toml", job("paths = ['./a.csv', '../b.csv']", BY_ID).as_bytes());
    // These rejects take more than one part of an upload.
    let long = format!("{}\n", "x".repeat(9 << 20));
    server.put("jobs/a.csv", format!("id,v\n1,a\n{long}").as_bytes());
    server.put("b.csv", b"v,id\nbad\n");
    let build = "build s3://bucket/jobs/job.toml --max-errors 2";
    for out in ["first", "again"] {
        dir.run(&format!("{build} --out {out} --rejects s3://bucket/ops/bad.csv --report s3://bucket/ops/report.json"))
            .ends(0, &["bad records are in s3://bucket/ops/bad.csv and 1 numbered after it"]);
    }
    let (names, contents): (Vec<_>, Vec<_>) = server.files("ops").into_iter().unzip();
    assert_eq!(names, ["bad-2.csv", "bad.csv", "bad.csv.reasons", "report.json"]);
    assert!(contents[0] == b"v,id\nbad\n" && contents[1] == format!("id,v\n{long}").as_bytes());
    let report: serde_json::Value = serde_json::from_slice(&contents[3]).unwrap();
    assert_eq!(report["input"], serde_json::json!(["s3://bucket/jobs/a.csv", "s3://bucket/b.csv"]));

    for (options, why) in [
        ("--report s3://bucket/b.csv", "this file is no report"),
        ("--rejects s3a://bucket/b.csv", "this is input"),
        ("--rejects s3://bucket/jobs/job.toml", "would be overwritten"),
        ("--rejects s3://bucket/both --report s3://bucket/both.reasons", "--rejects writes there too"),
    ] {
        dir.run(&format!("{build} --out other {options}")).ends(2, &[why]);
    }
    dir.run("build s3://bucket/absent.toml --out other").ends(2, &["s3://bucket/absent.toml: it does not exist"]);

    server.put("jobs/mapper.wasm", &[0; 100]);
    server.put("jobs/custom.toml", job("paths = 'a.csv'", "module = 'mapper.wasm'\nlimits.module = 50").as_bytes());
    dir.run("preview s3://bucket/jobs/custom.toml --set table.families.d={}")
        .ends(2, &["s3://bucket/jobs/mapper.wasm", "raise map.limits.module"]);
}
