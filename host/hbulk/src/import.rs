//! The main job: checks the cluster, maps the input, and puts its cells in the table.

use hbulk_hbase::TableDescriptor;
use hbulk_sandbox::Mapper;

use crate::build::{Build, Mapped, Target};
use crate::cluster::Cluster;
use crate::load::{Loader, Staging};
use crate::manifest::Manifest;
use crate::options::Mode;
use crate::storage::{Access, Storage};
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

    /// An unfinished load of the same job and input is taken up. Its input is then mapped again only to verify.
    fn bulk_load(&mut self, target: Target, existing: Option<&TableDescriptor>) -> Result<()> {
        let Build { job, options, monitor, .. } = self.build;
        let staging = Staging::open(self.cluster, self.storage, options, existing.map(|table| &table.name))?;
        let loader = Loader { cluster: self.cluster, staging: &staging, options, monitor };
        let lease = staging.lease(&job.table.name, &self.build.identity(), monitor)?;
        if let Some(manifest) = Manifest::read(&lease.dir)? {
            self.build.timestamp = manifest.timestamp.unwrap_or(self.build.timestamp);
            let verify =
                || if options.verify { self.verify(&self.build.map((self.mapper)()?, target)?) } else { Ok(()) };
            return loader.finish(lease, manifest, true, verify);
        }
        let (lease, (manifest, mapped)) = lease.filled_by(|dir| {
            let mapped = self.build.map((self.mapper)()?, target)?;
            let mut manifest = self.build.write(&mapped, &Directory::new(dir.clone(), Access::Private))?;
            loader.seal(&mut manifest, dir).map(|()| (manifest, Some(mapped).filter(|_| options.verify)))
        })?;
        loader.finish(lease, manifest, false, || mapped.map_or(Ok(()), |mapped| self.verify(&mapped)))
    }

    fn verify(&self, Mapped { sorted, target: Target { layout, .. } }: &Mapped) -> Result<()> {
        let Build { job, options, monitor, .. } = self.build;
        let table = self.cluster.existing(&job.table.name)?;
        Verifier { cluster: self.cluster, table: &table, options, monitor }.against_runs(sorted, layout, job)?.outcome()
    }
}
