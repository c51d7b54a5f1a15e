//! A file that is not text is named, and no setting lets its bytes pass as records.

use std::process::Command;

use crate::support::{Workdir, brief, job, sample};

const LENIENT: &str = "paths = 'in'\nformat = 'lines'\nencoding = 'latin1'\nmax_errors = 100";
const BY_LINE: &str = "key = '_line'\ncells.'d:v' = 'line'";

fn packed_by_python(expression: &str) -> Vec<u8> {
    let script = format!(
        "import gzip, io, lzma, random, sys, tarfile
text = b'id,v\\n1,one\\n'
def tar():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode='w') as archive:
        archive.addfile(tarfile.TarInfo('a.csv'))
    return out.getvalue()
sys.stdout.buffer.write({expression})"
    );
    Command::new("python3").args(["-c", &script]).output().unwrap().stdout
}

#[test]
fn each_kind_is_named_and_never_sent_to_an_encoding() {
    for (name, bytes, what) in [
        ("a", sample("two.csv.bz2"), "bzip2"),
        ("a", sample("two.csv.zst"), "zstd"),
        ("a", sample("two.csv.deflate"), "deflate"),
        ("a", sample("two.csv.snappy"), "snappy"),
        ("a", sample("two.csv.lz4"), "lz4"),
        ("a.gz", sample("two.csv.xz"), "xz"),
        ("a", sample("typed.parquet"), "Parquet"),
        ("a", sample("typed.orc"), "ORC"),
        ("a.gz", packed_by_python("gzip.compress(tar())"), "tar archive"),
        ("a.gz", packed_by_python("gzip.compress(gzip.compress(text))"), "once unpacked with gzip, is compressed"),
        ("a", packed_by_python("lzma.compress(text, lzma.FORMAT_ALONE)"), "LZMA"),
        ("a", packed_by_python("random.Random(1).randbytes(200)"), "binary data"),
        ("a", packed_by_python("text.decode().encode('utf-32')"), "UTF-32"),
    ] {
        let dir = Workdir::new();
        dir.write("job.toml", job(LENIENT, BY_LINE)).write(&format!("in/{name}"), bytes);
        let stderr = dir.run("build job.toml --out out").ends(1, &["in/a", what]).stderr;
        assert!(!stderr.contains("encoding") && !stderr.contains("max-errors"), "{stderr}");
    }
}

#[test]
fn text_that_starts_like_a_signature_is_text() {
    let dir = Workdir::new();
    dir.write("job.toml", job(LENIENT, BY_LINE));
    for start in ["ORC,Orcas", "PAR1,PAR2", "x\x01y", "x^2,y", "BZh9,x", "Obj\x01ect", "SEQ\x01x", "RCF\x01x"] {
        assert_eq!(dir.write("in/a", format!("{start}\nwith a \0\n")).cells("").lines().count(), 2, "{start:?}");
    }
}

#[test]
fn a_job_with_a_compression_still_reads_its_rejects() {
    let dir = Workdir::new();
    let map = "key = \"nullif(id, '${bad}')\"\ncells.'d:v' = 'v'";
    dir.write("job.toml", job("paths = 'in'\nformat = 'csv'\ncompression = 'zstd'", map));
    dir.write("in", sample("two.csv.zst"));
    assert_eq!(brief(&dir.cells("--var bad=2 --max-errors 1 --rejects bad.csv")), ["1 v=one"]);
    assert_eq!(brief(&dir.cells("--var bad=0 bad.csv")), ["2 v=two"]);
}
