//! Parquet and ORC.

use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::support::{BY_ID, Workdir, brief, job, sample};

fn with_sample(name: &str, map: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write(name, sample(name)).write("job.toml", job(&format!("paths = '{name}'"), map));
    dir
}

#[test]
fn typed_values_are_stored_as_spark_prints_them() {
    let expected = [
        "a at=2024-01-02 03:04:05.678",
        "a big=9223372036854775807",
        r#"a buyer={"name":"Ada","tags":["x","y"]}"#,
        "a day=2024-02-29",
        "a ok=true",
        "a price=12.50",
        "a ratio=1.5",
        r"a raw=\x00\xFF",
        "a small=-128",
        "b at=1999-12-31 23:59:59",
        "b big=-1",
        r#"b buyer={"name":"B\xC3\xB8","tags":[]}"#,
        "b day=1969-12-31",
        "b ok=false",
        "b price=-0.05",
        "b ratio=1.0E21",
        "b raw=",
        "b small=7",
    ];
    for name in ["typed.parquet", "typed.orc"] {
        assert_eq!(brief(&with_sample(name, BY_ID).cells("")), expected, "{name}");
    }
}

#[test]
fn expressions_see_types_and_reach_into_structs() {
    let map = "key = 'concat(ID, _line)'\nwhere = 'ok'\ncells = { 'd:s' = 'to_bytes(small)', 'd:t' = 'buyer.tags[1]' }";
    for name in ["typed.parquet", "typed.orc"] {
        assert_eq!(brief(&with_sample(name, map).cells("")), [r"a1 s=\x80", "a1 t=y"], "{name}");
        let misspelt = with_sample(name, &map.replace("tags", "tag"));
        misspelt.run("build job.toml --out out").ends(2, &["no field `buyer.tag[1]`", "did you mean `tags`"]);
    }
}

#[test]
fn rarer_types_keep_their_values() {
    assert_eq!(brief(&with_sample("int96.parquet", BY_ID).cells("")), ["a at=9999-12-30 01:02:03"]);
    let in_berlin = format!("{BY_ID}\ntimezone = 'Europe/Berlin'\ncells.'d:epoch' = 'unix_seconds(clock)'");
    let expected =
        ["a clock=2024-07-01 12:00:00", "a count=18446744073709551615", "a epoch=1719828000", "a time=01:02:03"];
    assert_eq!(brief(&with_sample("unusual.parquet", &in_berlin).cells("")), expected);
}

#[test]
fn bad_rows_are_kept_as_parquet_that_the_same_job_reads() {
    for (name, format) in [("typed.parquet", "parquet"), ("typed.orc", "orc")] {
        let dir = with_sample(name, "key = \"if(small > ${least}, id, NULL)\"\ncells.'d:b' = 'to_bytes(small)'");
        let format = format!("--set input.format={format}");
        assert_eq!(brief(&dir.cells(&format!("{format} --var least=0 --max-errors 2 --rejects bad"))), [r"b b=\x07"]);
        assert!(dir.read("bad.reasons").contains(&format!("{name}:3\tthe row key is NULL")));
        assert_eq!(brief(&dir.cells(&format!("bad {format} --var least=-200 --max-errors 1"))), [r"a b=\x80"]);
    }
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_panic() {
    for name in ["typed.parquet", "typed.orc"] {
        let (dir, whole) = (with_sample(name, BY_ID), sample(name));
        dir.write(name, &whole[..whole.len() / 2]).run("build job.toml --out cut").ends(1, &[name]);
        for at in (0..whole.len()).step_by(37) {
            let mut bytes = whole.clone();
            bytes[at] ^= 0x55;
            let ran = dir.write(name, bytes).run(&format!("build job.toml --out out{at}"));
            assert!(
                matches!(ran.status, Some(0..=3)) && !ran.stderr.contains("panicked"),
                "{name}, byte {at}: {ran:?}"
            );
        }
    }
}

/// Each row has its number, from 1, and each group is large enough to be read by a worker of its own.
fn numbered_row_groups(sizes: &[usize]) -> Vec<u8> {
    let schema = Arc::new(parse_message_type("message rows { required binary n (UTF8); }").unwrap());
    let properties = WriterProperties::builder().set_dictionary_enabled(false).build();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, properties.into()).unwrap();
    let mut numbers = (1..).map(|number| ByteArray::from(format!("{number:500}").into_bytes()));
    for &size in sizes {
        let mut group = writer.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&Vec::from_iter(numbers.by_ref().take(size)), None, None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn row_groups_that_are_read_side_by_side_keep_their_numbers_and_their_order() {
    let map = "key = \"if(int(n) % 9000 = 0, NULL, if(int(n) = _line, 'right', 'wrong'))\"\n\
               duplicates = 'last'\ncells.'d:last' = 'trim(n)'";
    let dir = Workdir::new();
    dir.write("in.parquet", numbered_row_groups(&[8000, 0, 5000, 10, 5000, 9000, 1]));
    dir.write("job.toml", job("paths = 'in.parquet'", map));
    for threads in [1, 4] {
        let options = format!("--threads {threads} --max-errors 3 --rejects bad{threads}");
        assert_eq!(brief(&dir.cells(&options)), ["right last=27011"]);
        let reasons = dir.read(&format!("bad{threads}.reasons"));
        let places = ["in.parquet:9000\t", "in.parquet:18000\t", "in.parquet:27000\t"].map(|place| reasons.find(place));
        assert!(places[0].is_some() && places.is_sorted(), "{reasons}");
        dir.run(&format!("build job.toml --out stopped --threads {threads}")).ends(3, &["in.parquet:9000:"]);
    }
}
