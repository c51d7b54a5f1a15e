//! The keys of `[map]` that name a custom mapper.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hbulk_sandbox::{Limits, Mapper};

use super::document::{Node, Place, Section};
use crate::threads::STACK_BYTES;
use crate::{Error, Result, mapper_sources};

/// A guest's addresses have 32 bits.
const MAX_BYTES: usize = 4 << 30;

#[derive(Clone)]
pub(crate) struct ModuleSpec {
    pub(super) path: PathBuf,
    /// It is read once, so that the job stays the same if the file changes.
    wasm: Arc<OnceLock<Vec<u8>>>,
    place: Place,
    /// JSON.
    pub(crate) config: String,
    pub(crate) limits: Limits,
}

impl ModuleSpec {
    pub(super) fn read(module: &Node, section: &Section, base: &str) -> Result<ModuleSpec> {
        Ok(ModuleSpec {
            path: Path::new(base).join(module.string()?),
            wasm: Arc::default(),
            place: module.place.clone(),
            config: section
                .optional("config", |node| node.entries().and_then(|_| node.json()))?
                .map_or("{}".into(), |json| json.to_string()),
            limits: section.optional("limits", limits)?.unwrap_or_default(),
        })
    }

    /// Takes the place of the file.
    pub(crate) fn provide(&self, wasm: Vec<u8>) {
        self.wasm.get_or_init(|| wasm);
    }

    pub(crate) fn bytes(&self) -> Result<&[u8]> {
        if let Some(known) = self.wasm.get() {
            return Ok(known);
        }
        let (mut wasm, past_limit) = (Vec::new(), self.limits.module_bytes as u64 + 1);
        let read = File::open(&self.path).and_then(|file| file.take(past_limit).read_to_end(&mut wasm));
        read.map_err(|error| self.unusable(error).help(BUILD_HELP))?;
        Ok(self.wasm.get_or_init(|| wasm))
    }

    /// Fails if its source has changed since it was built.
    pub(crate) fn check_is_current(&self) -> Result<()> {
        let linked = self.path.canonicalize().ok().filter(|_| self.path.is_symlink());
        let path = linked.as_ref().unwrap_or(&self.path);
        let Some(source) = mapper_sources::first_changed(path, self.bytes()?) else { return Ok(()) };
        let dir = path.parent().filter(|dir| *dir != Path::new("")).unwrap_or(Path::new("."));
        let dir = shlex::try_quote(&dir.to_string_lossy()).map_err(Error::job)?.into_owned();
        Err(self
            .unusable(format!("it is stale, as {} has changed since it was built", source.display()))
            .help(format!("build it again: hbulk mapper build {dir}")))
    }

    pub(crate) fn compile(&self, cache_dir: Option<&Path>) -> Result<Mapper> {
        Mapper::compile(self.bytes()?, self.limits, cache_dir)
            .map_err(|error| with_setting(self.unusable(&error), &error))
    }

    fn unusable(&self, why: impl std::fmt::Display) -> Error {
        self.place.error(format!("cannot use {}: {why}", self.path.display()))
    }
}

const BUILD_HELP: &str = "`hbulk mapper build DIR` builds a mapper";

fn limits(node: &Node) -> Result<Limits> {
    let (section, usual) =
        (node.section("map.limits", &["time", "memory", "stack", "output", "log", "module"])?, Limits::default());
    let size = |name, usual, max| Ok::<_, Error>(section.optional(name, |node| node.size(max))?.unwrap_or(usual));
    Ok(Limits {
        time: section
            .optional("time", |node| node.integer(1..=86_400))?
            .map_or(usual.time, |seconds| Duration::from_secs(seconds as u64)),
        memory_bytes: size("memory", usual.memory_bytes, MAX_BYTES)?,
        stack_bytes: size("stack", usual.stack_bytes, STACK_BYTES / 2)?,
        output_bytes: size("output", usual.output_bytes, MAX_BYTES)?,
        log_bytes: size("log", usual.log_bytes, MAX_BYTES)?,
        module_bytes: size("module", usual.module_bytes, 1 << 30)?,
        ..usual
    })
}

/// Adds what to do about `cause`.
pub(crate) fn with_setting(error: Error, cause: &hbulk_sandbox::Error) -> Error {
    use hbulk_sandbox::Error::*;
    let setting = match cause {
        OutOfTime(_) => "time, in seconds",
        OutOfMemory(_) => "memory",
        OutOfStack(_) => "stack",
        TooMuchOutput(_) => "output",
        TooMuchLog(_) => "log",
        ModuleTooLarge(_) => "module",
        NotWasm | CoreModule | OtherVersion { .. } | NotAMapper(_) => return error.help(BUILD_HELP),
        _ => return error,
    };
    error.help(format!("if the mapper is right to need more, raise map.limits.{setting}"))
}
