//! The main job: checks the cluster, maps the input, and puts its cells in the table.

use std::cell::OnceCell;

use hbulk_hbase::TableDescriptor;
use hbulk_sandbox::Mapper;

use crate::build::{Build, Mapped, Target};
use crate::cluster::Cluster;
use crate::load::{Loader, Staging};
use crate::manifest::{BuiltFile, Manifest};
use crate::options::Mode;
use crate::storage::{Access, Location, Storage};
use crate::verify::Verifier;
use crate::write::Directory;
use crate::{ErrorKind, Result};

pub(crate) struct Import<'a> {
    pub(crate) build: Build<'a>,
    pub(crate) cluster: &'a Cluster,
    pub(crate) storage: &'a Storage,
    pub(crate) mapper: &'a (dyn Fn() -> Result<Mapper> + Sync),
}

impl Import<'_> {
    pub(crate) fn run(mut self) -> Result<()> {
        let options = self.build.options;
        let (target, existing) = self.build.target_in(self.cluster)?;
        self.build.check_spill_dir()?;

        if options.mode == Mode::Bulk {
            return self.bulk_load(target, existing.as_ref());
        }
        let mapped = self.build.map((self.mapper)()?, target)?;
        crate::put::put(&self.build, &mapped, self.cluster, existing)?;
        let verified = if options.verify { self.verify(&mapped) } else { Ok(()) };
        verified.map_err(|error| error.with_kind(ErrorKind::PartlyLoaded))
    }

    /// An unfinished load of the same job and input is taken up. Its input is then mapped again only if the table must
    /// be compared with it, or has lost what was loaded.
    fn bulk_load(&mut self, target: Target, existing: Option<&TableDescriptor>) -> Result<()> {
        let Build { job, options, monitor, .. } = self.build;
        let staging = Staging::open(self.cluster, self.storage, options, existing.map(|table| &table.name))?;
        let loader = Loader { cluster: self.cluster, staging: &staging, options, monitor };
        let lease = staging.lease(&job.table.name, &self.build.identity(), monitor)?;
        let unfinished = Manifest::read(&lease.dir)?;
        if let Some(timestamp) = unfinished.as_ref().and_then(|manifest| manifest.timestamp) {
            self.build.timestamp = timestamp;
        }

        let mut cells = OnceCell::new();
        let stage = |dir: &Location| {
            let mapped = self.map_once(&cells, &target)?;
            let mut manifest = self.build.write(mapped, &Directory::new(dir.clone(), Access::Private))?;
            manifest.own_timestamp = options.timestamp.is_none();
            loader.seal(&mut manifest, dir)?;
            Ok(manifest)
        };
        let (lease, manifest) = match unfinished {
            None => lease.filled_by(stage)?,
            Some(unfinished) => {
                let compare = |files: &[BuiltFile]| {
                    let mapped = self.map_once(&cells, &target)?;
                    loader.compare(&job.table.name, files, &|file, take| mapped.read(file, job.map.duplicates, take))
                };
                let manifest = loader.take_up_or_start_over(&lease, unfinished, compare, stage)?;
                (lease, manifest)
            }
        };
        if !options.verify {
            drop(cells.take());
            return loader.finish(lease, manifest, || Ok(()));
        }
        loader.finish(lease, manifest, || self.verify(self.map_once(&cells, &target)?))
    }

    fn map_once<'c>(&self, cells: &'c OnceCell<Mapped>, target: &Target) -> Result<&'c Mapped> {
        if let Some(mapped) = cells.get() {
            return Ok(mapped);
        }
        let mapped = self.build.map((self.mapper)()?, target.clone())?;
        Ok(cells.get_or_init(|| mapped))
    }

    fn verify(&self, Mapped { sorted, target: Target { layout, .. } }: &Mapped) -> Result<()> {
        let Build { job, options, monitor, .. } = self.build;
        let table = self.cluster.existing(&job.table.name)?;
        Verifier { cluster: self.cluster, table: &table, options, monitor }.against_runs(sorted, layout, job)?.outcome()
    }
}
