//! A table with a random past, which a seed repeats.

use std::collections::BTreeSet;
use std::time::{SystemTime, UNIX_EPOCH};

use hbulk_test_support::{Cluster, unique_name};

use crate::dice::Dice;
use crate::support::Workdir;

const HOUR_MS: i64 = 3_600_000;
const ROWS: [&str; 9] = ["a", "b", r"b\x00", "f", "g", "m", "p", "t", r"\xFF"];
const QUALIFIERS: [&str; 3] = ["", "q", "r"];
const FAMILIES: [&str; 6] = [
    "a,VERSIONS=3,DATA_BLOCK_ENCODING=FAST_DIFF,COMPRESSION=GZ",
    "b,VERSIONS=1,BLOCKSIZE=64",
    "e,VERSIONS=2,TTL=3600",
    "k,VERSIONS=2,KEEP_DELETED_CELLS=TRUE",
    "t,VERSIONS=3,TTL=3600,MIN_VERSIONS=1",
    "m,VERSIONS=2,IS_MOB=true,MOB_THRESHOLD=8",
];

pub struct History<'a> {
    cluster: &'a Cluster,
    pub dir: Workdir,
    pub table: String,
    dice: Dice,
    /// Rising. The first three are past every TTL.
    pub times: [i64; 7],
    pub writes_mobs: bool,
    serial: u32,
}

impl<'a> History<'a> {
    /// The table has three regions, and is never compacted.
    pub fn new(cluster: &'a Cluster, seed: u64) -> History<'a> {
        let table = unique_name("history");
        let families = FAMILIES.join(" ");
        cluster.admin_line(&format!("create {table} {families} splits:f,p table:COMPACTION_ENABLED=false"));
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
        let times = [3 * HOUR_MS, 2 * HOUR_MS + 1, 2 * HOUR_MS, 3000, 2000, 1001, 1000].map(|age| now - age);
        History {
            cluster,
            dir: Workdir::on(cluster),
            table,
            dice: Dice::new(seed),
            times,
            writes_mobs: true,
            serial: 0,
        }
    }

    fn family(&mut self) -> &'static str {
        &self.dice.pick(&FAMILIES[..FAMILIES.len() - usize::from(!self.writes_mobs)])[..1]
    }

    fn value(&mut self) -> String {
        self.serial += 1;
        format!("v{}{}", self.serial, self.dice.pick(&["", "-long-enough-for-a-MOB"]))
    }

    /// Puts and deletes of every kind. They stay in memory.
    pub fn write(&mut self, count: usize) {
        let table = self.table.clone();
        let mut commands = Vec::new();
        for _ in 0..count {
            let (row, family, time) = (self.dice.pick(&ROWS), self.family(), self.dice.pick(&self.times));
            let column = format!("{family}:{}", self.dice.pick(&QUALIFIERS));
            commands.push(match self.dice.below(24) {
                0 => format!("delete {table} {row} {family} {time}"),
                1 => format!("delete {table} {row} {column} {time}"),
                2 => format!("delete-version {table} {row} {family} {time}"),
                3 | 4 => format!("delete-version {table} {row} {column} {time}"),
                5..9 => format!("put-expiring {table} {HOUR_MS} {row} {column} {time} {}", self.value()),
                _ => format!("put {table} {row} {column} {time} {}", self.value()),
            });
        }
        self.cluster.admin_line(&commands.join(" + "));
    }

    /// Loads a file that HBase's own writer has made.
    fn bulk_load(&mut self) {
        let (family, name) = (self.family(), format!("load{}", self.value()));
        let mut keys = BTreeSet::new();
        for _ in 0..30 {
            keys.insert(
                [ROWS.len(), QUALIFIERS.len(), self.times.len()].map(|len| self.dice.below(len as u64) as usize),
            );
        }
        let mut cells = Vec::new();
        for [row, qualifier, age] in keys {
            let time = self.times[self.times.len() - 1 - age];
            cells.push(format!("{} {family}:{} {time} {}", ROWS[row], QUALIFIERS[qualifier], self.value()));
        }
        let file = self.dir.path(&format!("{name}/{family}/file"));
        self.cluster.admin_line(&format!("hfile file://{} {}", file.display(), cells.join(" ")));
        self.dir.run(&format!("load {name} {} --allow expired", self.table)).ok();
    }

    /// Leaves some of it in memory.
    pub fn live_on(&mut self, rounds: usize) {
        for _ in 0..rounds {
            self.write(250);
            match self.dice.below(2) {
                0 => self.bulk_load(),
                _ => drop(self.admin("flush")),
            }
        }
        self.write(100);
    }

    /// Runs a command whose first argument is the table.
    pub fn admin(&self, command: &str) -> String {
        let (verb, rest) = command.split_once(' ').unwrap_or((command, ""));
        self.cluster.admin_line(format!("{verb} {} {rest}", self.table).trim_end())
    }

    pub fn snapshot(&self) -> String {
        let name = unique_name("snapshot");
        self.admin(&format!("snapshot {name}"));
        name
    }

    /// From here on, the table is a clone of this snapshot.
    pub fn become_clone_of(&mut self, snapshot: &str) {
        self.table = unique_name("clone");
        self.admin(&format!("clone {snapshot}"));
    }

    /// The same selection as hbulk's options, and as those of HBase's own scan.
    pub fn selection(&mut self) -> (String, String) {
        let (mut ours, mut theirs) = (String::new(), String::new());
        if self.dice.below(2) == 0 {
            let from = self.dice.below(5) as usize;
            let to = from + 1 + self.dice.below((self.times.len() - from - 1) as u64) as usize;
            let (from, to) = (self.times[from], self.times[to]);
            ours += &format!(" --from {from} --to {to}");
            theirs += &format!(" time:{from},{to}");
        }
        if self.dice.below(2) == 0 {
            let versions = 1 + self.dice.below(2);
            ours += &format!(" --versions {versions}");
            theirs += &format!(" versions:{versions}");
        }
        if self.dice.below(2) == 0 {
            let columns = self.dice.pick(&["a,t:q", "k:r,m:q,t:r,t:", "b:,e:q,k", "m,t"]);
            ours += &format!(" --columns {columns}");
            theirs += &format!(" columns:{columns}");
        }
        if self.dice.below(3) == 0 {
            let (start, stop) = self.dice.pick(&[("b", "g"), ("c", "q"), ("f", "p")]);
            ours += &format!(" --start {start} --stop {stop}");
            theirs += &format!(" rows:{start},{stop}");
        }
        (ours, theirs)
    }
}

/// Names the first line that differs, as the texts are long.
#[track_caller]
pub fn assert_same_lines(ours: &str, theirs: &str, what: &str) {
    let lines = |text| str::lines(text).map(Some).chain([None]);
    if let Some((ours, theirs)) = lines(ours).zip(lines(theirs)).find(|(ours, theirs)| ours != theirs) {
        panic!("{what}\n  hbulk: {ours:?}\n  HBase: {theirs:?}");
    }
}
