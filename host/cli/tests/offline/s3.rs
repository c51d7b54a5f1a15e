//! Files on S3.

mod odd_server;
mod settings;

use hbulk_test_support::S3Server;

use crate::support::partitions::{CELLS, FILES, MAP, content};
use crate::support::{Workdir, brief, job};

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
    let refused =
        dir.with_env("AWS_SECRET_ACCESS_KEY", "not-the-secret").run("build job.toml --out other").ends(1, &["403"]);
    assert!(!refused.stderr.contains("not-the-secret"));
}
