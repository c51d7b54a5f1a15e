//! Holds the whole pipeline to a plain model in memory, over thread counts, memory budgets and split points.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use hbulk::{Engine, Environment, ErrorKind, Job, MaxErrors, Monitor, Options, Overrides, Selection};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::new(Environment::default()));

const TIMESTAMP: i64 = 1000;
/// In the order of the fields after the key.
const COLUMNS: [(&str, &str); 3] = [("b", "x"), ("a", "y"), ("a", "x")];

#[derive(Clone, Debug)]
enum Line {
    Record { key: String, values: [Option<String>; 3] },
    Bad,
    Blank,
}

#[derive(Clone, Debug)]
struct Case {
    files: Vec<Vec<Line>>,
    policy: &'static str,
    /// `None` lets hbulk choose.
    splits: Option<Vec<String>>,
    compression: &'static str,
}

/// Row, family, qualifier.
type Column = (String, &'static str, &'static str);

#[derive(Debug, Default)]
struct Model {
    cells: BTreeMap<Column, String>,
    /// The first two records that differ, as `file:line`.
    conflicts: BTreeMap<Column, [String; 2]>,
    /// Records, accepted, rejected, filtered.
    counts: [u64; 4],
    duplicates: u64,
}

impl Case {
    fn model(&self) -> Model {
        let mut model = Model::default();
        let mut versions = BTreeMap::<Column, Vec<(String, String)>>::new();
        for (file, lines) in self.files.iter().enumerate() {
            for (index, line) in lines.iter().enumerate() {
                let outcome = match line {
                    Line::Blank => continue,
                    Line::Bad => 2,
                    Line::Record { key, values } => {
                        for ((family, qualifier), value) in COLUMNS.into_iter().zip(values) {
                            let version = value.clone().map(|value| (format!("{file}.csv:{}", index + 2), value));
                            versions.entry((key.clone(), family, qualifier)).or_default().extend(version);
                        }
                        if values.iter().any(Option::is_some) { 1 } else { 3 }
                    }
                };
                model.counts[0] += 1;
                model.counts[outcome] += 1;
            }
        }
        for (column, versions) in versions.into_iter().filter(|(_, versions)| !versions.is_empty()) {
            let rival = versions.iter().find(|(_, value)| *value != versions[0].1);
            if let (Some((place, _)), "error") = (rival, self.policy) {
                model.conflicts.insert(column.clone(), [versions[0].0.clone(), place.clone()]);
            }
            model.duplicates += versions.len() as u64 - 1;
            model.cells.insert(column, versions[if self.policy == "last" { versions.len() - 1 } else { 0 }].1.clone());
        }
        model
    }

    fn write(&self, dir: &Path) -> Job {
        for (file, lines) in self.files.iter().enumerate() {
            // Every other file has its columns in another order.
            let mut text = String::from(if file % 2 == 0 { "key,p,q,r\n" } else { "R,Q,P,KEY\n" });
            for line in lines {
                let mut fields = match line {
                    Line::Record { key, values } => {
                        [vec![&**key], values.iter().map(|v| v.as_deref().unwrap_or("NULL")).collect()].concat()
                    }
                    Line::Bad => vec!["too", "few"],
                    Line::Blank => vec![],
                };
                if file % 2 == 1 {
                    fields.reverse();
                }
                writeln!(text, "{}", fields.join(",")).unwrap();
            }
            fs::write(dir.join(format!("{file}.csv")), text).unwrap();
        }
        let Case { policy, compression, .. } = self;
        let splits = self.splits.as_ref().map_or("'auto'".into(), |keys| format!("{keys:?}"));
        let job = format!(
            "input = {{ paths = '*.csv', null = 'NULL' }}
            [table]
            name = 't'
            splits = {splits}
            families = {{ a = {{ compression = '{compression}', block_size = 256 }}, b = {{}} }}
            [map]
            key = 'key'
            duplicates = '{policy}'
            cells = {{ 'b:x' = 'p', 'a:y' = 'q', 'a:x' = 'r' }}"
        );
        Job::parse(&job, &dir.join("job.toml"), &Overrides::default()).unwrap()
    }
}

fn case() -> impl Strategy<Value = Case> {
    // From nearly all keys alike to nearly all different, with and without a long shared start.
    let keys = prop::sample::select(
        &["[ab]", "[a-cé]{1,3}", "[a-zé]{1,8}", "a-long-shared-start-[a-z]{0,6}", "[ab]-and-more-[a-z]{4}"][..],
    );
    let values = prop::sample::select(&["v", "[vw]{0,1}", "[a-z]{0,150}"][..]);
    (keys, values).prop_flat_map(|(key, value)| {
        let values = prop::array::uniform3(prop::option::weighted(0.8, value));
        let record = (key, values).prop_map(|(key, values)| Line::Record { key, values });
        let line = prop_oneof![30 => record, 1 => Just(Line::Bad), 1 => Just(Line::Blank)];
        let files = prop::collection::vec(prop::collection::vec(line, 0..250), 1..5);
        let splits = prop::option::weighted(0.8, prop::collection::btree_set(key, 0..12).prop_map(Vec::from_iter));
        let choice = |names: &'static [&'static str]| prop::sample::select(names);
        (files, choice(&["error", "first", "last"]), splits, choice(&["none", "gz", "snappy"]))
            .prop_map(|(files, policy, splits, compression)| Case { files, policy, splits, compression })
    })
}

fn options() -> impl Strategy<Value = Options> {
    let memory = prop_oneof![Just(0), 2_000..40_000_usize, Just(1 << 30)];
    (1..6_usize, memory, prop_oneof![16..2000_usize, Just(1 << 20)]).prop_map(|(threads, memory, batch_bytes)| {
        let mut options = Options::default();
        (options.threads, options.memory, options.batch_bytes) = (threads.try_into().unwrap(), memory, batch_bytes);
        (options.timestamp, options.max_errors) = (Some(TIMESTAMP), Some(MaxErrors::Percent(100.0)));
        options
    })
}

fn scan(source: &Path) -> Vec<[String; 4]> {
    let (mut cells, mut found) = (ENGINE.scan(source.to_str().unwrap(), &Selection::default()).unwrap(), Vec::new());
    while let Some(cell) = cells.next_cell().unwrap() {
        assert_eq!(cell.timestamp, TIMESTAMP);
        found.push(
            [cell.row, cell.family, cell.qualifier, cell.value].map(|part| String::from_utf8(part.into()).unwrap()),
        );
    }
    found
}

fn check_conflicts(error: &hbulk::Error, model: &Model) {
    assert_eq!(error.kind(), ErrorKind::Conflicts, "{error}");
    let text = error.to_string();
    let mut lowest: Vec<_> = model.conflicts.iter().collect();
    lowest.dedup_by_key(|((row, ..), _)| row);
    let shown: Vec<_> = text.lines().filter(|line| line.starts_with("  | ")).collect();
    assert_eq!(shown.len(), 3 * lowest.len().min(10), "{text}");
    for (lines, ((row, family, qualifier), places)) in shown.chunks(3).zip(lowest) {
        assert_eq!(lines[0], format!("  | row {row}, column {family}:{qualifier}"));
        assert!(lines[1..].iter().zip(places).all(|(line, place)| line.contains(&format!("/{place} has"))), "{text}");
    }
}

fn check_files_fit_regions(out: &Path, splits: &[String]) {
    for family in ["a", "b"] {
        let mut per_region = vec![0; splits.len() + 1];
        for file in fs::read_dir(out.join(family)).into_iter().flatten() {
            let regions: Vec<_> =
                scan(&file.unwrap().path()).iter().map(|[row, ..]| splits.partition_point(|key| key <= row)).collect();
            assert_eq!(regions.first(), regions.last());
            per_region[regions[0]] += 1;
        }
        assert!(per_region.iter().all(|&files| files <= 8), "{per_region:?}");
    }
}

/// The regions of a new table, for records whose qualifiers are computed from a field.
fn chosen_splits(dir: &Path, threads: usize, memory: usize) -> serde_json::Value {
    let text = "input.paths = 'events.csv'
        table.name = 't'
        map = { key = 'sensor', cells = { 'd:{minute}' = 'reading' } }";
    let job = Job::parse(text, &dir.join("job.toml"), &Overrides::default()).unwrap();
    let mut options = Options::default();
    options.threads = threads.try_into().unwrap();
    options.memory = memory;
    let out = dir.join(format!("out-{threads}-{memory}"));
    ENGINE.build(&job, out.to_str().unwrap(), &options, &Monitor::new()).unwrap();
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(out.join("_manifest.json")).unwrap()).unwrap();
    manifest["table"]["splits"].clone()
}

#[test]
fn splits_are_the_same_for_any_threads_and_memory() {
    let dir = tempfile::tempdir().unwrap();
    // Large enough for several regions, and each batch has qualifiers of its own.
    let mut events = String::from("sensor,minute,reading\n");
    for number in 0..300_000_u64 {
        writeln!(events, "{:08},minute-{:040},{number:0200}", number * 7919 % 1_000_003, number / 1000).unwrap();
    }
    fs::write(dir.path().join("events.csv"), events).unwrap();
    let alone = chosen_splits(dir.path(), 1, 1 << 30);
    assert!(alone.as_array().unwrap().len() > 1, "{alone}");
    for (threads, memory) in [(2, 1 << 30), (5, 1 << 30), (2, 64 << 20)] {
        assert_eq!(chosen_splits(dir.path(), threads, memory), alone, "{threads} threads");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_pipeline_agrees_with_the_model(case in case(), options in options()) {
        let (dir, model, monitor) = (tempfile::tempdir().unwrap(), case.model(), Monitor::new());
        prop_assume!(model.counts[0] > model.counts[2]);
        let out = dir.path().join("out");
        let built = ENGINE.build(&case.write(dir.path()), out.to_str().unwrap(), &options, &monitor);

        let report = monitor.report();
        prop_assert_eq!([report.records, report.accepted, report.rejected, report.filtered], model.counts);
        prop_assert_eq!(report.conflicts, model.conflicts.len() as u64);
        if options.memory == 0 || options.memory == 1 << 30 {
            prop_assert_eq!(report.spills > 0, options.memory == 0 && report.accepted > 0);
        }
        if let Err(error) = built {
            check_conflicts(&error, &model);
            prop_assert!(!out.exists());
            return Ok(());
        }
        let spelt = |((row, family, qualifier), value): (&Column, &String)| [&**row, family, qualifier, value].map(String::from);
        prop_assert_eq!(scan(&out), model.cells.iter().map(spelt).collect::<Vec<_>>());
        prop_assert_eq!((report.cells, report.duplicates), (model.cells.len() as u64, model.duplicates));
        check_files_fit_regions(&out, case.splits.as_deref().unwrap_or_default());
    }
}
