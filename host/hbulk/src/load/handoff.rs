//! One call to one region, made safe.
//!
//! 1. **Claim.** The files move from `<family>/` to `_load/<new id>/<family>/`, where HBase may take them.
//! 2. **Call.** The server moves them into its store. It cannot be stopped, and has no rollback.
//! 3. **Fence.** Whatever the reply, `<id>` is renamed to `<id>.closed`. A call that is still running now finds no file.
//! 4. **Return.** The files that are still there were not loaded, and move back.
//! 5. **Confirm.** Any other is in the store. Unless the server said so, a few of its cells are read from the table.
//!    Then it gets a mark.
//!
//! A table that lists its files can lose one between the move and the list. There a copy stays in `_kept/` until the file
//! is confirmed, and takes its place if it is not.

use std::collections::{BTreeSet, HashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hbulk_hbase::{Client, FsToken, Region, TableName};
use hbulk_hfile::Printable;

use super::Staging;
use super::confirm::Present;
use super::lease::check_held;
use super::marks::Marks;
use super::source::copy_file;
use crate::cluster::Cluster;
use crate::manifest::BuiltFile;
use crate::scan::FileCells;
use crate::storage::{Access, Location};
use crate::write::Directory;
use crate::{Error, ErrorKind, Options, Result, random_name};

const CLAIMS: &str = "_load";
const KEPT: &str = "_kept";
const FENCED: &str = ".closed";
/// A server that has moved a file may need this long to serve it.
const CONFIRM_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Handoff<'a> {
    pub(super) client: &'a Client,
    pub(super) table: &'a TableName,
    pub(super) dir: &'a Location,
    pub(super) staging: &'a Staging,
    /// Set once any file may be in the table.
    touched: &'a AtomicBool,
    pub(super) keeps_copies: bool,
    /// With the file system's own token, once that has been fetched.
    token_form: Option<OnceLock<Result<Option<FsToken>>>>,
}

/// Why a region did not take all its files.
pub(super) struct Refusal {
    pub(super) error: Error,
    pub(super) cause: Cause,
}

/// From the lightest to the gravest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Passing,
    /// The server said no more than "not loaded".
    Unknown,
    /// The server could not decode a file.
    Unreadable,
    /// Such as a lack of rights, or a quota.
    Final,
}

impl<'a> Handoff<'a> {
    pub(super) fn new(
        cluster: &'a Cluster,
        table: &'a TableName,
        dir: &'a Location,
        staging: &'a Staging,
        options: &Options,
        touched: &'a AtomicBool,
    ) -> Self {
        Handoff {
            client: &cluster.client,
            table,
            dir,
            staging,
            touched,
            keeps_copies: false,
            token_form: options.bulk_token.then(OnceLock::new),
        }
    }

    /// Makes the directories that the steps use.
    pub(super) fn prepare(&self) -> Result<()> {
        Marks::prepare(self.dir)?;
        let claims = self.dir.join(CLAIMS);
        claims.create_dir(Access::Private)?;
        Staging::let_through(&claims)
    }

    pub(super) fn sends_tokens(&self) -> bool {
        self.token_form.is_some()
    }

    /// Fences and returns whatever an earlier run had claimed. Gives the files that are no longer here.
    pub(super) fn recover<'f>(&self, files: &'f [BuiltFile]) -> Result<Vec<&'f BuiltFile>> {
        for claim in self.dir.join(CLAIMS).list()? {
            self.return_files(&self.fence(&claim.name)?)?;
        }
        let mut present = HashSet::new();
        for family in files.iter().map(|file| &file.family).collect::<BTreeSet<_>>() {
            present.extend(self.dir.join(family).list()?.into_iter().map(|entry| entry.name));
        }
        Ok(files.iter().filter(|file| !present.contains(&file.name)).collect())
    }

    /// Gives the files that are now in the table. The others are back in their places.
    pub(super) fn offer<'f>(
        &self,
        region: &Region,
        files: &[&'f BuiltFile],
    ) -> Result<(Vec<&'f BuiltFile>, Option<Refusal>)> {
        let id = random_name();
        files.iter().filter(|_| self.keeps_copies).try_for_each(|file| self.keep_copy(file))?;
        let paths = self.claim(&id, files)?;
        let fs_token = self
            .token_form
            .as_ref()
            .map(|token| token.get_or_init(|| self.staging.delegation_token()).clone())
            .transpose()?;
        tracing::debug!("step: claimed");
        let reply = match fs_token {
            Some(token) => self.client.bulk_load_with_token(
                region,
                &paths,
                &self.dir.join(CLAIMS).join(&id).uri()?,
                token.as_ref(),
            ),
            None => self.client.bulk_load(region, &paths),
        };
        tracing::debug!("step: called, with the answer {reply:?}");
        let unsure = |_: &Error| self.touched.store(true, Ordering::Relaxed);
        let fenced = self.fence(&id).inspect_err(unsure)?;
        tracing::debug!("step: fenced");
        let refusal = match reply {
            Ok(true) => {
                self.touched.store(true, Ordering::Relaxed);
                files.iter().try_for_each(|file| self.mark_loaded(file, Some(region)))?;
                // A server on a local file system copies the files, and leaves ours.
                return fenced.remove_tree().map(|()| (files.to_vec(), None));
            }
            Ok(false) => {
                let message =
                    format!("the region of {} at row \"{}\" refused its files", self.table, Printable(&region.start));
                let help = format!(
                    "the log of {} says why; if it takes only loads with a token, pass --bulk-token",
                    region.server
                );
                Refusal { error: Error::new(ErrorKind::Cluster, message).help(help), cause: Cause::Unknown }
            }
            Err(error) => self.refusal(error),
        };
        let returned = self.return_files(&fenced).inspect_err(unsure)?;
        let taken: Vec<_> = files.iter().copied().filter(|file| !returned.contains(&file.name)).collect();
        self.touched.fetch_or(!taken.is_empty(), Ordering::Relaxed);
        let confirmed = self.confirm_all(taken)?;
        let is_complete = confirmed.len() == files.len();
        Ok((confirmed, (!is_complete).then_some(refusal)))
    }

    fn refusal(&self, error: hbulk_hbase::Error) -> Refusal {
        if error.is_exception("AccessControlException") {
            return Refusal { error: Error::from(error).help(self.staging.rights_advice()), cause: Cause::Final };
        }
        // HBase 2.1 wraps the faults of several files in one exception, and names only their classes.
        let cause = if error.is_transient() {
            Cause::Passing
        } else if error.to_string().contains("CorruptHFileException") {
            Cause::Unreadable
        } else {
            Cause::Final
        };
        Refusal { error: error.into(), cause }
    }

    /// The copy is written under a name of its own, so that one that is there is whole.
    fn keep_copy(&self, file: &BuiltFile) -> Result<()> {
        let kept = file.within(&self.dir.join(KEPT));
        if kept.status()?.is_some() {
            return Ok(());
        }
        self.dir.join(KEPT).create_dir(Access::Private)?;
        let (target, draft) =
            (Directory::new(self.dir.join(KEPT), Access::Private), BuiltFile { name: random_name(), ..file.clone() });
        copy_file(&file.within(self.dir), &draft, &target).and(target.wait_until_durable())?;
        draft.within(&self.dir.join(KEPT)).rename_to(&kept)
    }

    fn mark_loaded(&self, file: &BuiltFile, region: Option<&Region>) -> Result<()> {
        Marks::write(self.dir, file, region)?;
        if self.keeps_copies { file.within(&self.dir.join(KEPT)).remove() } else { Ok(()) }
    }

    /// Gives each file's family and URI.
    fn claim(&self, id: &str, files: &[&BuiltFile]) -> Result<Vec<(Vec<u8>, String)>> {
        let claim = self.dir.join(CLAIMS).join(id);
        claim.create_dir(Access::Private)?;
        for family in files.iter().map(|file| &file.family).collect::<BTreeSet<_>>() {
            claim.join(family).create_dir(Access::Private)?;
            self.staging.grant(&claim.join(family), true)?;
        }
        Staging::let_through(&claim)?;
        let claim_file = |file: &&BuiltFile| {
            let claimed = file.within(&claim);
            file.within(self.dir).rename_to(&claimed)?;
            self.staging.grant(&claimed, false)?;
            Ok((file.family.clone().into_bytes(), claimed.uri()?))
        };
        files.iter().map(claim_file).collect()
    }

    fn fence(&self, name: &str) -> Result<Location> {
        let claim = self.dir.join(CLAIMS).join(name);
        if name.ends_with(FENCED) {
            return Ok(claim);
        }
        let fenced = self.dir.join(CLAIMS).join(&format!("{name}{FENCED}"));
        claim.rename_to(&fenced).map(|()| fenced)
    }

    /// Gives their names.
    fn return_files(&self, fenced: &Location) -> Result<HashSet<String>> {
        let mut returned = HashSet::new();
        for family in fenced.list()? {
            let dir = fenced.join(&family.name);
            for file in dir.list()? {
                dir.join(&file.name).rename_to(&self.dir.join(&family.name).join(&file.name))?;
                returned.insert(file.name);
            }
            dir.remove()?;
        }
        fenced.remove().map(|()| returned)
    }

    /// Gives those of these handed-over files that are in the table. The others have a copy, which is now in their place.
    pub(super) fn confirm_all<'f>(&self, files: Vec<&'f BuiltFile>) -> Result<Vec<&'f BuiltFile>> {
        let (start, mut confirmed) = (Instant::now(), Vec::new());
        for file in files {
            if self.confirm(file, start)? {
                self.mark_loaded(file, None)?;
                confirmed.push(file);
            }
        }
        Ok(confirmed)
    }

    fn confirm(&self, file: &BuiltFile, start: Instant) -> Result<bool> {
        let kept = file.within(&self.dir.join(KEPT));
        let has_copy = kept.status()?.is_some();
        loop {
            // Every file seems to be gone to a run that has lost the load.
            check_held(self.dir)?;
            let present = Present::of(self.client, self.table)?;
            // The witnesses may have been in the table before, which matters only where a file can be lost.
            let found = match has_copy {
                true => present.check_every_cell(file, &|_, take| FileCells::open(&kept)?.for_each(take)),
                false => present.check_witnesses(file),
            };
            match found {
                Ok(()) => return Ok(true),
                Err(error) if error.kind() != ErrorKind::Mismatch => return Err(error),
                Err(_) if start.elapsed() < CONFIRM_PATIENCE => std::thread::sleep(Duration::from_millis(500)),
                Err(_) if has_copy => return kept.rename_to(&file.within(self.dir)).map(|()| false),
                Err(error) => return Err(error),
            }
        }
    }
}
