//! What a binding relies on: requests as values, handles that it owns, and calls that never panic.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use hbulk::api::{Build, PreviewJob, Scan};
use hbulk::{
    Engine, Environment, ErrorKind, Expressions, InputSpec, Job, MapSpec, MapperSpec, MaxErrors, Monitor, Options,
    Place, Remedy, Selection, TableSpec,
};
use serde_json::{Value, json};

static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::new(Environment::default()));

fn job_of(input: &str, table: &str, key: &str) -> hbulk::Result<Job> {
    let mut spec = InputSpec::default();
    spec.paths = vec![input.into()];
    let mut expressions = Expressions::default();
    expressions.key = key.into();
    expressions.cells = vec![("d:v".into(), "v".into())];
    Job::new(spec, TableSpec::named(table), MapSpec::new(MapperSpec::Expressions(expressions)))
}

fn build_of(dir: &Path, csv: &str) -> Build {
    let input = dir.join("in.csv");
    fs::write(&input, csv).unwrap();
    let job = job_of(input.to_str().unwrap(), "t", "id").unwrap();
    Build { job, out: dir.join("out").to_str().unwrap().into(), options: Options::default() }
}

/// As `row=value`.
fn cells_in(source: &str) -> Vec<String> {
    let mut cells = ENGINE.scan(source, &Selection::default()).unwrap();
    let mut found = Vec::new();
    while let Some(cell) = cells.next_cell().unwrap() {
        found.push(format!("{}={}", cell.row.escape_ascii(), cell.value.escape_ascii()));
    }
    found
}

#[test]
fn a_request_from_json_runs_on_its_own_thread_and_outlives_its_engine() {
    let dir = tempfile::tempdir().unwrap();
    let build = build_of(dir.path(), "id,v\nz,1\na,2\nm,3\n");
    let mut request = serde_json::to_value(&build).unwrap();
    request["job"]["outputs"][0]["table"]["splits"] = json!({"at": ["y", "b"]});
    request["options"] = json!({"timestamp": 1000});
    let request: Build = serde_json::from_value(request).unwrap();

    let running = ENGINE.clone().start(request, &Monitor::new()).unwrap();
    let reply = serde_json::to_value(running.wait().unwrap()).unwrap();
    assert_eq!([&reply["cells"], &reply["files"], &reply["regions"]], [3, 3, 3]);
    assert_eq!(cells_in(&build.out), ["a=2", "m=3", "z=1"]);
    assert!(running.wait_for(Duration::ZERO).is_none_or(|again| again.is_err()));

    let scan = ENGINE.start_scan(Scan { source: build.out, selection: Selection::default() }).unwrap();
    assert_eq!([(); 2].map(|()| scan.wait().unwrap().num_rows()), [3, 0]);
}

#[test]
fn a_job_is_checked_however_it_was_made() {
    let error = job_of("in.csv", "t", "upper(").unwrap_err();
    assert_eq!(error.place(), Some(&Place::Key("map.key".into())));

    let with = |pointer: &str, value: Value| {
        let mut job = serde_json::to_value(job_of("in.csv", "t", "id").unwrap()).unwrap();
        *job.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value::<Job>(job).unwrap_err().to_string()
    };
    assert!(with("/outputs/0/table/name", json!("no table")).starts_with("table.name: "));
    assert!(with("/outputs/0/table/splits", json!({"at": ["a", "a"]})).starts_with("table.splits"));
    assert!(with("/input/separator", json!("")).starts_with("input.separator: "));
}

#[test]
fn an_error_has_its_place_and_remedy_as_values() {
    let dir = tempfile::tempdir().unwrap();
    let error = ENGINE.call(&build_of(dir.path(), "id,v\na,1\nb\n"), &Monitor::new()).unwrap_err();
    let error: hbulk::Error = serde_json::from_value(serde_json::to_value(error).unwrap()).unwrap();
    assert_eq!(error.kind(), ErrorKind::BadRecords);
    assert!(matches!(error.place(), Some(Place::Line { file, line: 3 }) if file.ends_with("in.csv")));
    assert!(error.remedies().contains(&Remedy::SkipBadRecords));
    assert!(error.to_string().contains("pass max_errors = N"), "{error}");
}

#[test]
fn a_panic_in_a_callback_is_an_error_and_leaves_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let mut build = build_of(dir.path(), "id,v\na,1\nb\n");
    build.options.max_errors = Some(MaxErrors::Count(1));
    let monitor = || Monitor::new().on_reject(|_| panic!("a fault of the caller's"));
    let called = ENGINE.call(&build, &monitor());
    let started = ENGINE.start(build.clone(), &monitor()).unwrap().wait();
    for error in [called.unwrap_err(), started.unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::Internal);
        assert!(error.message().ends_with("a fault of the caller's"), "{error}");
    }
    assert!(!Path::new(&build.out).exists());
    assert_eq!(ENGINE.call(&build, &Monitor::new()).unwrap().cells, 1);
}

#[test]
fn a_preview_fails_where_a_build_does() {
    let inputs = [
        ("id,v\na,1\nb,2\n", 0, None),
        ("id,v\na,1\nb\n", 1, None),
        ("id,v\na,1\nb\n", 0, Some(ErrorKind::BadRecords)),
        ("id,v\na\nb\n", 5, Some(ErrorKind::BadRecords)),
        ("id,v\na,1\na,2\n", 0, Some(ErrorKind::Conflicts)),
    ];
    for (csv, max_errors, failure) in inputs {
        let dir = tempfile::tempdir().unwrap();
        let mut build = build_of(dir.path(), csv);
        build.options.max_errors = Some(MaxErrors::Count(max_errors));
        assert_eq!(ENGINE.call(&build, &Monitor::new()).err().map(|error| error.kind()), failure, "{csv}");
        let request = PreviewJob { job: build.job, count: 1, options: build.options };
        assert_eq!(ENGINE.call(&request, &Monitor::new()).unwrap().would_fail, failure.is_some(), "{csv}");
    }
}

mod with_java {
    use hbulk::Export;
    use hbulk_test_support::{Cluster, unique_name};

    use super::*;

    fn engine() -> Engine {
        let mut environment = Environment::default();
        environment.hbase_conf_dir = Some(Cluster::shared().dir().join("conf"));
        environment.user = Some("etl".into());
        Engine::new(environment)
    }

    #[test]
    fn an_engine_works_and_is_dropped_inside_a_tokio_runtime() {
        let dir = tempfile::tempdir().unwrap();
        let input = dir.path().join("in.csv");
        fs::write(&input, "id,v\na,1\n").unwrap();
        for mut builder in [tokio::runtime::Builder::new_current_thread(), tokio::runtime::Builder::new_multi_thread()]
        {
            let table = unique_name("tokio");
            builder.build().unwrap().block_on(async {
                let engine = engine();
                let options = Options::default();
                let job = job_of(input.to_str().unwrap(), &table, "id").unwrap();
                engine.import(&job, &options, &Monitor::new()).unwrap();

                let mut export = Export::default();
                export.table = table.clone();
                export.out = engine.as_in_hadoop(&format!("/tmp/{table}")).unwrap();
                assert!(export.out.starts_with("hdfs://"));
                engine.export(&export, &options, &Monitor::new()).unwrap();
                assert!(engine.exists(&format!("{}/_SUCCESS", export.out)).unwrap());
            });
            assert!(Cluster::shared().admin(&["scan", &table]).starts_with("a\td:v\t"));
        }
    }

    #[test]
    fn a_preview_fails_where_the_table_would_stop_an_import() {
        let dir = tempfile::tempdir().unwrap();
        let input = dir.path().join("in.csv");
        fs::write(&input, "id,v\na,1\n").unwrap();
        let engine = engine();
        let table = unique_name("preview");
        let job = job_of(input.to_str().unwrap(), &table, "id").unwrap();
        let with_ttl = job.clone().with_settings(&["table.families.d.ttl=3600".into()]).unwrap();
        engine.import(&with_ttl, &Options::default(), &Monitor::new()).unwrap();

        let mut long_ago = Options::default();
        long_ago.timestamp = Some(1_500_000_000_000);
        let refusal = engine.import(&job, &long_ago, &Monitor::new()).unwrap_err();
        let preview = engine.preview(&job, 1, &long_ago, &Monitor::new()).unwrap();
        assert!(preview.would_fail);
        assert_eq!(preview.faults[0].remedies(), refusal.remedies());
        assert!(!engine.preview(&job, 1, &Options::default(), &Monitor::new()).unwrap().would_fail);
    }
}
