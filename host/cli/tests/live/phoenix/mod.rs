//! Phoenix's tables, judged by Phoenix.

mod command;
mod exporting;
mod indexes;
mod jobs;
mod mapped;
mod random;
mod schemas;

use hbulk_test_support::{Cluster, Special, unique_name};

use crate::support::Workdir;

struct Phoenix {
    cluster: Cluster,
    dir: Workdir,
    /// `{}` stands for it, in all that is run.
    name: String,
}

impl Phoenix {
    fn new() -> Phoenix {
        Phoenix::on(Special::Phoenix)
    }

    fn on(kind: Special) -> Phoenix {
        let cluster = Cluster::special(kind);
        Phoenix { dir: Workdir::on(&cluster), cluster, name: unique_name("T").to_uppercase() }
    }

    fn fill(&self, text: &str) -> String {
        text.replace("{}", &self.name)
    }

    /// The statements are separated by `;` and a line end.
    #[track_caller]
    fn sql(&self, statements: &str) -> String {
        self.cluster.sql(&self.fill(statements).split(";\n").collect::<Vec<_>>())
    }

    #[track_caller]
    fn admin(&self, line: &str) -> String {
        self.cluster.admin_line(&self.fill(line))
    }

    fn run(&self, line: &str) -> crate::support::Ran {
        self.dir.run(&self.fill(line))
    }

    fn write(&self, file: &str, content: &str) {
        self.dir.write(file, self.fill(content));
    }

    /// Has Phoenix upsert a CSV file.
    fn upsert(&self, table: &str, file: &str, columns: &str) {
        self.sql(&format!("LOAD {table} {} {columns}", self.dir.path(file).display()));
    }

    /// The cells that readers see, and then the markers. Their timestamps are left out, unless the rows have their own.
    fn cells(&self, table: &str, has_timestamps: bool) -> Vec<String> {
        let (seen, raw) = (self.admin(&format!("scan {table}")), self.admin(&format!("scan {table} raw")));
        let lines = seen.lines().chain(raw.lines().filter(|line| !line.contains("\tPut\t")));
        let kept = |line: &str| {
            let mut parts: Vec<_> = line.split('\t').collect();
            if !has_timestamps {
                parts.remove(2);
            }
            parts.join("\t")
        };
        lines.map(kept).collect()
    }
}
