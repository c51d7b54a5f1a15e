//! Small inputs that expand a great deal.

use std::fs::File;
use std::sync::Arc;

use hbulk::arrow::array::{ArrayRef, DictionaryArray, Int32Array, ListArray, RecordBatch, StringArray, new_null_array};
use hbulk::arrow::buffer::OffsetBuffer;
use hbulk::arrow::compute::cast;
use hbulk::arrow::datatypes::{DataType, Field};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::support::{BY_ID, Workdir, job, sample};

/// Builds `input` with `--memory 64MiB`, and checks the count of its cells and the memory that it took.
#[track_caller]
fn stays_small(dir: &Workdir, input: &str, map: &str, options: &str, cells: usize) {
    dir.write("job.toml", job(input, map));
    // The first run of all compiles the mapper.
    Workdir::new().write("job.toml", job("paths = 'in.csv'", BY_ID)).write("in.csv", "id,v\n1,a\n").cells("");
    let (ran, mebibytes) =
        dir.run_measured(&format!("build job.toml --out out --memory 64MiB --report r.json {options}"));
    ran.ok();
    assert_eq!(dir.json("r.json")["cells"], cells);
    assert!(mebibytes < 250, "it took {mebibytes} MiB");
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn write_parquet(dir: &Workdir, rows: i32, columns: impl Iterator<Item = (String, ArrayRef)>) {
    let ids: ArrayRef = Arc::new(Int32Array::from_iter_values(0..rows));
    let batch = RecordBatch::try_from_iter([("id".into(), ids)].into_iter().chain(columns)).unwrap();
    // As from an older writer, nothing in the file tells how large its values are.
    let properties = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None).build();
    let file = File::create(dir.path("in.parquet")).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
}

#[test]
fn short_records_under_a_wide_header() {
    let dir = Workdir::new();
    let header = numbered(2000, |column| format!(",c{column}"));
    dir.write("in.csv", format!("id{header}\n{}", numbered(40_000, |row| format!("{row},v\n"))));
    stays_small(&dir, "paths = 'in.csv'\nmin_fields = 1", BY_ID, "", 40_000);
}

#[test]
fn short_records_that_each_give_many_cells_or_a_large_one() {
    let many = numbered(40, |column| format!("cells.'d:c{column}' = 'repeat(id, 3)'\n"));
    let large = "cells.'d:v' = 'repeat(id, 1000)'";
    for (cells, rows, each, options) in [(&*many, 300_000, 40, "--threads 32"), (large, 60_000, 1, "")] {
        let dir = Workdir::new();
        dir.write("in.csv", format!("id\n{}", numbered(rows, |row| format!("{row}\n"))));
        stays_small(&dir, "paths = 'in.csv'", &format!("key = 'id'\n{cells}"), options, rows * each);
    }
}

#[test]
fn short_records_that_are_all_bad() {
    let dir = Workdir::new();
    dir.write("in.csv", format!("id,v\n1,a\n{}", "x\n".repeat(2_000_000)));
    stays_small(&dir, "paths = 'in.csv'", BY_ID, "--max-errors 100%", 1);
}

#[test]
fn one_large_value_in_every_row() {
    const ROWS: i32 = 4000;
    let value = Arc::new(StringArray::from(vec!["x".repeat(100_000)]));
    let repeated: ArrayRef = Arc::new(DictionaryArray::new(Int32Array::from(vec![0; ROWS as usize]), value));
    let item = Arc::new(Field::new_list_field(repeated.data_type().clone(), false));
    let listed = ListArray::new(item, OffsetBuffer::from_lengths([1; ROWS as usize]), repeated.clone(), None);
    let map = "key = 'id'\ncells.'d:v' = 'octet_length(string(v))'";
    for column in [repeated, Arc::new(listed)] {
        let dir = Workdir::new();
        write_parquet(&dir, ROWS, [("v".into(), column)].into_iter());
        stays_small(&dir, "paths = 'in.parquet'", map, "", ROWS as usize);
    }
    for name in ["repeated.orc", "repeated.parquet"] {
        stays_small(Workdir::new().write(name, sample(name)), &format!("paths = '{name}'"), map, "", ROWS as usize);
    }
}

#[test]
fn thousands_of_columns_that_are_null() {
    const ROWS: i32 = 8192;
    let nulls = new_null_array(&DataType::Int64, ROWS as usize);
    let filled = cast(&Int32Array::from(vec![7; ROWS as usize]), &DataType::Int64).unwrap();
    let dir = Workdir::new();
    let columns = (0..4000).map(|column| (format!("c{column}"), nulls.clone()));
    write_parquet(&dir, ROWS, columns.chain([("v".into(), filled)]));
    stays_small(&dir, "paths = 'in.parquet'", BY_ID, "", ROWS as usize);
}

#[test]
fn json_records_that_each_have_keys_of_their_own() {
    let dir = Workdir::new();
    let record = |row| format!("{{\"id\":{row}{}}}\n", numbered(400, |key| format!(",\"k{row}_{key}\":1")));
    dir.write("in.jsonl", numbered(2500, record));
    stays_small(&dir, "paths = 'in.jsonl'", BY_ID, "", 2500 * 400);
}

#[test]
fn records_that_explode() {
    let dir = Workdir::new();
    let map = "explode = \"posexplode(split(repeat(',', items - 1), ',')) AS n, item\"\n\
        key = \"id || '.' || n\"\ncells.'d:v' = \"repeat('v', 300)\"";
    dir.write("in.csv", format!("id,items\n{}", numbered(300, |id| format!("{id},5000\n"))));
    stays_small(&dir, "paths = 'in.csv'", map, "", 1_500_000);

    dir.write("in.csv", "id,items\n1,1\n2,1000000\n");
    let (ran, mebibytes) = dir.run_measured("build job.toml --out large --memory 64MiB --max-errors 1");
    ran.ends(1, &["in.csv:3", "explodes into over 16.0 MiB", "raise --memory"]);
    assert!(mebibytes < 250, "it took {mebibytes} MiB");
}
