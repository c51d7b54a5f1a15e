//! Tables in which a log says which files and rows count. Read as plain files, they give deleted rows back.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use hbulk_base::{Error, Result};
use hbulk_fs::{Entry, Location};
use regex::Regex;

pub(super) struct Kind {
    name: &'static str,
    /// The folder in the table's root that tells it.
    marker: &'static str,
    /// For a marker with an everyday name: what one of its files is called.
    holds: Option<fn(&str) -> bool>,
    /// Both give a frame of the table at `{}`.
    with_spark: &'static str,
    with_python: Option<&'static str>,
}

const KINDS: [Kind; 5] = [
    Kind {
        name: "a Delta table",
        marker: "_delta_log",
        holds: None,
        with_spark: "spark.read.format(\"delta\").load({})",
        with_python: Some("deltalake.DeltaTable({}).scan()"),
    },
    Kind {
        name: "an Iceberg table",
        marker: "metadata",
        holds: Some(|name| name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")),
        with_spark: "spark.table(NAME)",
        with_python: Some("pyiceberg.catalog.load_catalog(CATALOG).load_table(NAME).scan().to_arrow_batch_reader()"),
    },
    Kind {
        name: "a Hudi table",
        marker: ".hoodie",
        holds: None,
        with_spark: "spark.read.format(\"hudi\").load({})",
        with_python: None,
    },
    Kind {
        name: "a Paimon table",
        marker: "manifest",
        holds: Some(|name| name.starts_with("manifest-list-")),
        with_spark: "spark.read.format(\"paimon\").load({})",
        with_python: None,
    },
    Kind {
        name: "a Spark streaming sink",
        marker: "_spark_metadata",
        holds: None,
        with_spark: "spark.read.format(FORMAT).load({})",
        with_python: None,
    },
];

/// Hive pads write ids to seven digits.
static HIVE_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:base|(?:delete_)?delta_[0-9]{7,})_([0-9]{7,})(?:_[0-9]{4})?(?:_v[0-9]{7,})?$")
        .expect("it is well-formed")
});

#[derive(Clone)]
pub(super) struct Table {
    root: Location,
    marker: String,
    /// `None` for Hive's.
    kind: Option<&'static Kind>,
}

impl Table {
    /// The table whose root `dir` is, or in which it is one of Hive's folders.
    pub(super) fn at(dir: &Location, entries: &[Entry]) -> Result<Option<Table>> {
        for kind in &KINDS {
            let is_marked = entries.iter().any(|entry| entry.is_dir && entry.name == kind.marker);
            if is_marked && (kind.holds.is_none() || kind.is_at(dir)?) {
                return Ok(Some(Table::of(kind, dir)));
            }
        }
        Table::of_hive(dir)
    }

    /// The same for a directory that has not been listed, and may be huge.
    fn probe(dir: &Location) -> Result<Option<Table>> {
        for kind in &KINDS {
            if kind.is_at(dir)? {
                return Ok(Some(Table::of(kind, dir)));
            }
        }
        Table::of_hive(dir)
    }

    fn of(kind: &'static Kind, root: &Location) -> Table {
        Table { root: root.clone(), marker: kind.marker.into(), kind: Some(kind) }
    }

    fn of_hive(dir: &Location) -> Result<Option<Table>> {
        let Some(parts) = HIVE_FOLDER.captures(dir.name()) else { return Ok(None) };
        let is_hives = |entry: &Entry| entry.name == "_orc_acid_version" || entry.name.starts_with("bucket_");
        // With more digits it could be someone's own folder, such as base_20240101.
        if parts[1].len() > 7 && !dir.list()?.iter().any(is_hives) {
            return Ok(None);
        }
        Ok(Some(Table { root: dir.parent(), marker: dir.name().into(), kind: None }))
    }

    pub(super) fn root(&self) -> String {
        if self.root.path().is_empty() { ".".into() } else { self.root.to_string() }
    }

    /// `asked` is the job's path.
    pub(super) fn refusal(&self, asked: &Location) -> Error {
        let root = self.root();
        let name = self.kind.map_or("a Hive transactional table", |kind| kind.name);
        let what =
            if root == asked.to_string() { format!("{root} is") } else { format!("{asked} reaches into {root},") };
        let error = Error::job(format!("{what} {name}, as its folder {} shows", self.marker))
            .help("its files also hold rows that were deleted, replaced or never committed");
        let Some(kind) = self.kind else {
            return error
                .help("copy it in Hive with INSERT OVERWRITE DIRECTORY 'DIR' STORED AS ORC SELECT ..., and load DIR");
        };
        let on_table = |code: &str| code.replace("{}", &serde_json::Value::from(&*root).to_string());
        let in_python = |code| format!("or with its own reader: hbulk.import_(JOB, {})", on_table(code));
        error
            .help(format!("load it through Spark: hbulk.spark.bulk_load({}, JOB)", on_table(kind.with_spark)))
            .help_if(kind.with_python.map(in_python))
    }
}

impl Kind {
    fn is_at(&self, dir: &Location) -> Result<bool> {
        let entries = dir.join(self.marker).list_if_allowed()?;
        Ok(entries.iter().any(|entry| self.holds.is_none_or(|holds| holds(&entry.name))))
    }
}

/// Remembers what lies above the paths, since many of them have the same parents.
#[derive(Default)]
pub(super) struct Surroundings(HashMap<String, Option<Table>>);

impl Surroundings {
    /// The table within which `location` lies.
    pub(super) fn table_above(&mut self, location: &Location) -> Result<Option<Table>> {
        // A relative path or a link hides the folders above.
        let real = location.local_path().and_then(|path| Path::new(".").join(path).canonicalize().ok());
        let mut below =
            real.as_ref().and_then(|path| path.to_str()).map_or(location.clone(), |path| location.with_path(path));
        loop {
            let dir = below.parent();
            if dir.path() == below.path() || dir.path().is_empty() {
                return Ok(None);
            }
            let table = match self.0.get(&dir.to_string()) {
                Some(known) => known.clone(),
                None => self.0.entry(dir.to_string()).or_insert(Table::probe(&dir)?).clone(),
            };
            if table.is_some() {
                return Ok(table);
            }
            below = dir;
        }
    }
}
