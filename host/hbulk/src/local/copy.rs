//! A copy: a source's cells go into a table, as files or as puts.

use hbulk_base::{Error, Result, Risk, Watch, fingerprint};
use hbulk_fs::Location;
use hbulk_hbase::TableName;
use hbulk_load::{Originals, Supply};
use hbulk_table::{Framing, Manifest};

use super::Scheduler;
use crate::commit;
use crate::copy::{Copier, TableCopy, Target};
use crate::options::{Mode, Options};
use crate::scan::{CellSource, TableScan};
use crate::source_name::target_name;

impl Scheduler<'_> {
    pub(crate) fn copy(&mut self, copy: &TableCopy) -> Result<()> {
        self.report.input = vec![copy.source.clone()];
        let name = target_name(&copy.table)?;
        self.report.table = name.to_string();
        if self.options.verify || self.options.replace {
            return Err(Error::job(
                "a copy neither verifies nor replaces; to compare the tables afterwards, use a diff",
            ));
        }
        if copy.selection.max_rows.is_some() && copy.selection.from.is_some() {
            return Err(Error::job("a copy from some time on cannot stop after a number of rows")
                .help("choose the rows by their keys"));
        }
        let other = copy.source_cluster.as_ref().map(|cluster| self.connections.to_other(cluster));
        let connections = other.as_ref().unwrap_or(self.connections);
        let source = CellSource::open(connections, &copy.source, &copy.selection, &self.options.allow)?.moved();

        let cluster = self.connections.cluster()?;
        let existing = cluster.find(&name)?;
        let exists = existing.is_some();
        let framing = Framing::of_codec(cluster.site.get(Framing::SETTING).as_deref());
        let target = Target::new(&name, existing, &source, &copy.rename, framing, self.watch)?;
        let mut options = self.options.clone();
        if target.keeps_cells_as_long(&source)? {
            options.allow.push(Risk::Expired);
        }
        target.check(&source, &options.guards(options.mode, &cluster.site))?;

        // The rate holds for the servers that are read and, apart from that, for what is written.
        let reading = self.watch.at_rate(options.rate.filter(|_| source.schema().is_some()));
        let identity = source.identity.clone();
        let copier = Copier::new(TableScan::new(source, options.threads.get(), &reading), target);
        match options.mode {
            Mode::Bulk => self.copy_files(copy, &copier, identity, exists.then_some(&name), &options),
            Mode::Put => {
                let manifest = copier.survey(self.watch)?;
                self.report.of_table(&manifest.table.name).rows = manifest.counts.map_or(0, |counts| counts.rows);
                let (puts, resources) = (options.for_puts(&cluster.site), options.resources());
                copier.with_cells(&manifest, |cells| {
                    commit::put(&[(cells, &manifest)], cluster, &puts, &resources, self.watch, self.report)
                })
            }
        }
    }

    /// An unfinished load of the same copy is taken up. If the source may have changed since, it is then copied anew.
    fn copy_files(
        &mut self,
        copy: &TableCopy,
        copier: &Copier,
        identity: Option<String>,
        existing: Option<&TableName>,
        options: &Options,
    ) -> Result<()> {
        let loader = self.connections.loader(options.staging.as_deref(), existing, options, self.watch)?;
        let id = fingerprint([format!("{copy:?} {identity:?}")]);
        loop {
            let mut supply = FromSource { copier, watch: self.watch, has_written: false };
            let staged = loader.stage(loader.begin(&[target_name(&copy.table)?], &id)?, &mut supply)?;
            commit::load(
                &loader,
                staged,
                self.connections.cluster()?,
                &options.resources(),
                self.on_loaded,
                self.report,
            )?
            .close(Ok(()))?;
            if supply.has_written || identity.is_some() {
                return Ok(());
            }
            self.watch.note("an unfinished copy was finished first, and the source was then read again");
        }
    }
}

struct FromSource<'s, 'a> {
    copier: &'s Copier<'a>,
    watch: &'s Watch,
    has_written: bool,
}

impl Supply for FromSource<'_, '_> {
    fn write(&mut self, _: &TableName, dir: &Location) -> Result<Manifest> {
        self.has_written = true;
        self.copier.write_files(dir, self.watch)
    }

    fn originals(&mut self, _: &TableName) -> Result<Originals<'_>> {
        Ok(Box::new(|file, take| self.copier.read_again(file, take)))
    }
}
