//! Makes each call to the file system fail in turn. The caller must hear of it, and the files must be as they were.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::io::Read;
use std::sync::{Arc, Mutex};

use hbulk::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use hbulk::{Engine, Environment, Job, Monitor, Options, Overrides, Report};
use hbulk_fs::Access;
use hbulk_fs::memory::{Fate, Memory};

#[derive(Default)]
struct Trap {
    calls_to_pass: Option<usize>,
    /// The call that was made to fail, and its path.
    struck: Option<(&'static str, String)>,
}

struct Disk {
    /// The test's own way to the files, which never fails.
    files: Memory,
    trap: Arc<Mutex<Trap>>,
    engine: Engine,
}

impl Disk {
    fn new(environment: Environment) -> Disk {
        let files = Memory::default();
        let trap = Arc::new(Mutex::new(Trap::default()));
        let shared = trap.clone();
        let faulty = files.behind(Arc::new(move |call, path| {
            let mut trap = shared.lock().unwrap();
            let fails = trap.calls_to_pass == Some(0);
            trap.calls_to_pass = trap.calls_to_pass.and_then(|calls| calls.checked_sub(1));
            if !fails {
                return Fate::Pass;
            }
            trap.struck = Some((call, path.into()));
            Fate::Fail
        }));
        Disk { files, trap, engine: Engine::with_disk(environment, Arc::new(faulty)) }
    }

    fn add(&self, path: &str, content: &[u8]) {
        let file = self.files.at(path);
        file.parent().create_dirs(Access::Usual).unwrap();
        file.write(content, Access::Usual).unwrap();
    }

    /// Every path, with the content of a file.
    fn listing(&self) -> Vec<(String, Vec<u8>)> {
        let mut listing = Vec::new();
        for path in self.files.paths() {
            let mut content = Vec::new();
            if let Ok(mut file) = self.files.at(&path).open() {
                file.read_to_end(&mut content).unwrap();
            }
            listing.push((path, content));
        }
        listing
    }

    /// Gives the kinds of call that were struck, and the report of the run that got through.
    fn fail_each_call(&self, run: impl Fn(&Engine) -> hbulk::Result<Report>) -> (BTreeSet<&'static str>, Report) {
        let before = self.listing();
        let mut kinds = BTreeSet::new();
        for calls in 0.. {
            *self.trap.lock().unwrap() = Trap { calls_to_pass: Some(calls), struck: None };
            let outcome = run(&self.engine);
            let Some((call, path)) = self.trap.lock().unwrap().struck.take() else { return (kinds, outcome.unwrap()) };
            kinds.insert(call);
            let error = match outcome {
                // All is in place by then, and only the old files could not be removed.
                Ok(report) if report.notes.iter().any(|note| note.contains("injected fault")) => {
                    return (kinds, report);
                }
                Ok(_) => panic!("the fault in {call} of {path} is lost"),
                Err(error) => error.to_string(),
            };
            assert!(error.contains(&format!("injected fault in {call}")), "{call} of {path}: {error}");
            assert!(self.listing() == before, "{call} of {path} leaves {:?}", self.files.paths());
        }
        unreachable!()
    }
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(text.as_bytes(), flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

fn parquet(ids: std::ops::Range<i64>) -> Vec<u8> {
    let column = Arc::new(Int64Array::from_iter_values(ids)) as ArrayRef;
    let batch = RecordBatch::try_from_iter([("id", column.clone()), ("v", column)]).unwrap();
    let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn csv(ids: std::ops::Range<i64>) -> String {
    let mut text = String::from("id,v\n");
    for id in ids {
        writeln!(text, "{id},{id}").unwrap();
    }
    text
}

#[test]
fn a_build_reports_each_failed_call_and_leaves_nothing() {
    let disk = Disk::new(Environment::default());
    disk.add("/in/a.csv", csv(0..40).as_bytes());
    disk.add("/in/day=1/b.csv.gz", &gzip(&csv(40..60)));
    disk.add("/in/day=2/c.parquet", &parquet(60..80));
    disk.add("/in/day=3/d.jsonl", b"{\"id\": 80, \"v\": 80}\n");
    let text = "input.paths = ['/in/a.csv', '/in/day=*']
        table = { name = 't', splits = ['5'] }
        map = { key = 'cast(id AS string)', cells = { 'a:v' = 'v', 'b:v' = 'v' } }";
    let job = Job::parse(text, "job.toml".as_ref(), &Overrides::default()).unwrap();

    for (threads, memory, out) in [(1, 1 << 30, "/in-memory"), (3, 1 << 30, "/threads"), (1, 0, "/spilt")] {
        let mut options = Options::default();
        options.threads = threads.try_into().unwrap();
        options.memory = memory;
        options.batch_bytes = 100;
        let (kinds, report) = disk.fail_each_call(|engine| engine.build(&job, out, &options, &Monitor::new()));
        assert_eq!(report.cells, 2 * 81);
        assert_eq!(report.spills > 0, memory == 0);
        for call in ["status", "list", "open", "read", "create_dirs", "create", "write", "close", "rename", "remove"] {
            assert!(kinds.contains(call), "{call} is not among {kinds:?}");
        }
        assert!(kinds.contains("scratch") || memory > 0);
    }
}

mod with_java {
    use hbulk::{Compression, Export, ExportFormat};
    use hbulk_test_support::{Cluster, unique_name};

    use super::*;

    #[test]
    fn an_export_reports_each_failed_call_and_leaves_what_was_there() {
        let cluster = Cluster::shared();
        let table = unique_name("faults");
        let mut environment = Environment::default();
        environment.hbase_conf_dir = Some(cluster.dir().join("conf"));
        environment.user = Some("etl".into());
        let disk = Disk::new(environment);
        disk.add("/in.csv", csv(0..9).as_bytes());
        disk.add("/old/part-00000.csv", b"old\n");
        let text = format!(
            "input.paths = '/in.csv'
            table = {{ name = '{table}', splits = ['5'] }}
            map = {{ key = 'id', cells.'d:v' = 'v' }}"
        );
        let job = Job::parse(&text, "job.toml".as_ref(), &Overrides::default()).unwrap();
        disk.engine.import(&job, &Options::default(), &Monitor::new()).unwrap();

        let kinds_of_export = [
            ("/plain", ExportFormat::Csv, None),
            ("/gzip", ExportFormat::Jsonl, Some(Compression::Gzip)),
            ("/zstd", ExportFormat::Hive, Some(Compression::Zstd)),
            ("/bzip2", ExportFormat::Csv, Some(Compression::Bzip2)),
            ("/parquet", ExportFormat::Parquet, None),
            ("/old", ExportFormat::Csv, None),
        ];
        for (out, format, compression) in kinds_of_export {
            let mut export = Export::default();
            export.table = format!("table:{table}");
            export.out = out.into();
            export.format = format;
            export.compression = compression;
            export.overwrite = out == "/old";
            let (kinds, report) =
                disk.fail_each_call(|engine| engine.export(&export, &Options::default(), &Monitor::new()));
            assert_eq!((report.cells, report.files), (9, 2));
            assert!(disk.files.paths().contains(&format!("{out}/_SUCCESS")));
            for call in ["status", "create_dirs", "create", "write", "finish", "close", "rename"] {
                assert!(kinds.contains(call), "{call} is not among {kinds:?}");
            }
        }
    }
}
