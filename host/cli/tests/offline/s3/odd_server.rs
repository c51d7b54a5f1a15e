//! Downloads that break off, and keys that are no tidy paths.

use std::sync::Arc;

use hbulk::arrow::array::{ArrayRef, RecordBatch, StringArray};
use hbulk_test_support::OddS3;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use crate::support::{PLAIN_JOB, Workdir, brief, sample};

fn client_of(server: &OddS3) -> Workdir {
    let dir = server.env().iter().fold(Workdir::new(), |dir, (name, value)| dir.with_env(name, value));
    dir.write("job.toml", PLAIN_JOB);
    dir
}

fn numbered(value: &str) -> String {
    (100..200).fold("id,v\n".into(), |text, number| format!("{text}{number},{value}\n"))
}

/// The client's own retries end after six, as they do after a minute.
#[test]
fn a_download_goes_on_however_often_it_breaks_off() {
    let server = OddS3::start();
    server.put("in.csv", numbered("old"));
    server.state().breaks_after = Some(100);
    let expected: Vec<_> = (100..200).map(|number| format!("{number} v=old")).collect();
    assert_eq!(brief(&client_of(&server).cells("s3://bucket/in.csv")), expected);

    let requests = server.state().requests.clone();
    let ranges: Vec<_> = requests.iter().filter_map(|request| request.headers.get("range").cloned()).collect();
    assert_eq!(ranges, (0..9).map(|part| format!("bytes={}-804", part * 100)).collect::<Vec<_>>());
    assert!(requests.iter().all(|request| request.method == "HEAD" || request.headers.contains_key("if-match")));
}

#[test]
fn a_range_goes_on_however_often_it_breaks_off() {
    let server = OddS3::start();
    let content = sample("typed.parquet");
    server.put("in.bin", &*content);
    server.state().breaks_after = Some(content.len() / 9);
    let aws = hbulk_fs::AwsVariables(server.env().map(|(name, value)| (name.into(), value)).into());
    let storage = hbulk_fs::Storage::new(hbulk_fs::Settings { aws, ..Default::default() });
    let mut file = storage.locate("s3://bucket/in.bin").unwrap().open().unwrap();
    assert!(file.read_range(7, content.len() - 10).unwrap() == content[7..content.len() - 3]);
}

#[test]
fn a_download_does_not_go_on_in_a_new_object() {
    let server = OddS3::start();
    server.put("in.csv", numbered("old"));
    server.state().breaks_after = Some(100);
    server.state().next_content = Some(numbered("new").into());
    client_of(&server)
        .run("build job.toml s3://bucket/in.csv --out out")
        .ends(1, &["in.csv changed while it was read"]);
}

#[test]
fn a_listed_file_is_fetched_without_another_look() {
    let server = OddS3::start();
    server.put("in/a.csv", numbered("a"));
    client_of(&server).cells("s3://bucket/in");
    let first = server.state().requests.iter().find(|request| request.key == "in/a.csv").cloned();
    assert_eq!(first.unwrap().method, "GET");
}

#[test]
fn keys_with_two_slashes_are_read_and_other_odd_ones_named() {
    let server = OddS3::start();
    let dir = client_of(&server);
    for (id, key) in ["in/a.csv", "in//b.csv", "in///c.csv", "in/dt=1//d & <é> 100%.csv"].iter().enumerate() {
        server.put(key, format!("id,v\n{id},x\n"));
    }
    for skipped in ["in/", "in//", "in//_SUCCESS", "in/_logs//x", "in/../x", "in/_\u{1}", "/in/x"] {
        server.put(skipped, "");
    }
    assert_eq!(brief(&dir.cells("s3://bucket/in")), ["0 v=x", "1 v=x", "2 v=x", "3 dt=1", "3 v=x"]);
    assert_eq!(brief(&dir.cells("s3://bucket/in//b.csv")), ["1 v=x"]);
    assert_eq!(brief(&dir.cells("'s3://bucket/in/*.csv'")), ["0 v=x", "1 v=x", "2 v=x"]);
    assert_eq!(brief(&dir.cells("s3://bucket/i*/a.csv")), ["0 v=x"]);
    dir.run("build job.toml s3://bucket/in//a.csv --out other").ends(1, &["did you mean s3://bucket/in/a.csv?"]);

    server.put("in/e\u{1}.csv", "id,v\n5,x\n");
    dir.run("build job.toml s3://bucket/in --out other").ends(1, &[r"s3://bucket/in/e\u{1}.csv", "control character"]);
}

#[test]
fn a_table_above_is_seen_and_a_user_who_may_not_look_there_can_still_read() {
    let server = OddS3::start();
    server.put("lake/t/dt=1/a.csv", "id,v\n1,a\n");
    server.put("lake/t/_delta_log/0.json", "{}");
    let dir = client_of(&server);
    dir.run("build job.toml s3://bucket/lake/t/dt=1 --out out").ends(2, &["s3://bucket/lake/t, a Delta table"]);
    server.state().listable = "lake/t/dt=1".into();
    assert_eq!(brief(&dir.cells("s3://bucket/lake/t/dt=1")), ["1 v=a"]);
}

/// It has the columns `id`, `c1` to `c9` and `wide`, in row groups of 500 with short pages.
fn parquet_of(rows: usize) -> Vec<u8> {
    let column = |name: String, width: usize| {
        (name, Arc::new(StringArray::from_iter_values((0..rows).map(|row| format!("{row:0width$}")))) as ArrayRef)
    };
    let narrow = (1..10).map(|number| column(format!("c{number}"), 8));
    let columns = [column("id".into(), 5)].into_iter().chain(narrow).chain([column("wide".into(), 1000)]);
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(500)).set_dictionary_enabled(false);
    let properties = properties.set_write_batch_size(50).set_data_page_row_count_limit(50).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_is_fetched_in_few_ranges_and_without_large_columns_that_are_not_read() {
    let server = OddS3::start();
    let dir = client_of(&server);
    let fetched = |rows: usize, cells: &str| {
        server.put("in.parquet", parquet_of(rows));
        server.state().requests.clear();
        let cells = dir.cells(&format!("s3://bucket/in.parquet --set 'map.cells.\"d:*\"={cells}'"));
        assert_eq!(brief(&cells).iter().filter(|cell| cell.contains(" c9=")).count(), rows);
        assert!(cells.contains(&format!("{0:05}\td:c9\t1000\tPut\t{0:08}\n", rows - 1)));
        let length = |range: &String| {
            let (first, last) = range["bytes=".len()..].split_once('-').unwrap();
            last.parse::<usize>().unwrap() + 1 - first.parse::<usize>().unwrap()
        };
        server
            .state()
            .requests
            .iter()
            .filter_map(|request| request.headers.get("range"))
            .map(length)
            .collect::<Vec<_>>()
    };
    assert_eq!(fetched(1200, "*").len(), 1);
    assert!(fetched(9000, "*").len() <= 5);
    assert!(fetched(9000, "* EXCEPT (wide)").iter().sum::<usize>() < 2 << 20);
}
