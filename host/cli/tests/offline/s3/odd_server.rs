//! Downloads that break off, and keys that are no tidy paths.

use hbulk_test_support::OddS3;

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
    assert_eq!(brief(&dir.cells("s3://bucket/i*/a.csv")), ["0 v=x"]);
    dir.run("build job.toml s3://bucket/in//a.csv --out other").ends(1, &["did you mean s3://bucket/in/a.csv?"]);

    server.put("in/e\u{1}.csv", "id,v\n5,x\n");
    dir.run("build job.toml s3://bucket/in --out other").ends(1, &[r"s3://bucket/in/e\u{1}.csv", "control character"]);
}
