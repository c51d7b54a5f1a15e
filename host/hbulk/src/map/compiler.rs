//! Turns an output's mapper into machine code.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hbulk_base::{Command, Error, ErrorKind, Result, Stage, Watch};
use hbulk_fs::{Storage, split_scheme};
use hbulk_sandbox::{Limits, Mapper};

use crate::document::Spans;
use crate::job::{Job, Module, OutputSpec};
use crate::mapper_sources;
use crate::plan::Output;

const BUILT_IN: &[u8] = include_bytes!("../../builtin/mapper.wasm");

/// A job cannot change these, so they leave room for the largest record.
fn built_in_limits() -> Limits {
    Limits { time: Duration::from_secs(120), memory_bytes: 3 << 30, output_bytes: usize::MAX, ..Limits::default() }
}

pub(crate) struct Compiler {
    cache_dir: Option<PathBuf>,
    storage: Arc<Storage>,
    built_in: OnceLock<Result<Mapper>>,
}

impl Compiler {
    pub(crate) fn new(cache_dir: Option<PathBuf>, storage: Arc<Storage>) -> Compiler {
        Compiler { cache_dir, storage, built_in: OnceLock::new() }
    }

    /// The output keeps it.
    pub(crate) fn mapper_of(&self, output: &Output, watch: &Watch) -> Result<Mapper> {
        if let Some(known) = output.mapper.get() {
            return Ok(known.clone());
        }
        let wasm = self.wasm_of(output)?;
        if let Some(module) = output.spec.map.module() {
            check_is_current(module, wasm, &output.spec.spans)?;
        }
        self.mapper_from(wasm, output, watch)
    }

    /// For a machine that has been sent a custom mapper, and does not have its file.
    pub(crate) fn mapper_from(&self, wasm: &[u8], output: &Output, watch: &Watch) -> Result<Mapper> {
        let mapper = match output.spec.map.module() {
            Some(module) => self.compile(module, wasm, &output.spec.spans, watch)?,
            None => self.built_in()?,
        };
        Ok(output.mapper.get_or_init(|| mapper).clone())
    }

    /// Shows whether the job's mappers are such.
    pub(crate) fn try_job(&self, job: &Job, watch: &Watch) -> Result<()> {
        for OutputSpec { map, spans, .. } in &job.outputs {
            let Some(module) = map.module() else {
                self.built_in()?;
                continue;
            };
            let wasm = self.read_module(module, spans)?;
            check_is_current(module, &wasm, spans)?;
            self.compile(module, &wasm, spans, watch)?;
        }
        Ok(())
    }

    fn compile(&self, module: &Module, wasm: &[u8], spans: &Spans, watch: &Watch) -> Result<Mapper> {
        watch.stage(Stage::Compile, 0, || {
            let compiled = Mapper::compile_for_brief_instances(wasm, module.limits, self.cache_dir.as_deref());
            compiled.map_err(|cause| with_remedy(unusable(module, &cause, spans), &cause))
        })
    }

    fn built_in(&self) -> Result<Mapper> {
        let compiled = self.built_in.get_or_init(|| {
            let mapper = Mapper::compile(BUILT_IN, built_in_limits(), self.cache_dir.as_deref());
            mapper.map_err(|error| Error::new(ErrorKind::Mapper, error))
        });
        compiled.clone()
    }

    /// The bytes of the output's custom mapper, and none if it has expressions.
    ///
    /// They are read once, so that the run stays the same if the file changes.
    pub(crate) fn wasm_of<'a>(&self, output: &'a Output) -> Result<&'a [u8]> {
        if let Some(known) = output.wasm.get() {
            return Ok(known);
        }
        let Some(module) = output.spec.map.module() else { return Ok(&[]) };
        let wasm = self.read_module(module, &output.spec.spans)?;
        Ok(output.wasm.get_or_init(|| wasm))
    }

    fn read_module(&self, module: &Module, spans: &Spans) -> Result<Vec<u8>> {
        let unreadable = |error| how_to_build(unusable(module, error, spans));
        let file: Box<dyn Read> = match module.path.to_str().filter(|path| split_scheme(path).is_some()) {
            Some(uri) => self.storage.locate(uri)?.open().map_err(|error| spans.locate("map.module", error))?,
            None => Box::new(File::open(&module.path).map_err(unreadable)?),
        };
        let mut wasm = Vec::new();
        let past_limit = module.limits.module_bytes as u64 + 1;
        file.take(past_limit).read_to_end(&mut wasm).map_err(unreadable)?;
        Ok(wasm)
    }
}

/// Fails if its source has changed since it was built.
fn check_is_current(module: &Module, wasm: &[u8], spans: &Spans) -> Result<()> {
    let linked = if module.path.is_symlink() { module.path.canonicalize().ok() } else { None };
    let path = linked.as_ref().unwrap_or(&module.path);
    let Some(source) = mapper_sources::first_changed(path, wasm) else { return Ok(()) };
    let dir = path.parent().filter(|dir| *dir != Path::new("")).unwrap_or(Path::new("."));
    let why = format!("it is stale, as {} has changed since it was built", source.display());
    Err(unusable(module, why, spans).advise("build it again: {}", Command::BuildMapper.with(&[&dir.to_string_lossy()])))
}

fn unusable(module: &Module, why: impl fmt::Display, spans: &Spans) -> Error {
    spans.error("map.module", format!("cannot use {}: {why}", module.path.display()))
}

fn how_to_build(error: Error) -> Error {
    error.advise("`{}` builds a mapper", Command::BuildMapper.with(&["DIR"]))
}

/// Adds what to do about `cause`.
pub(super) fn with_remedy(error: Error, cause: &hbulk_sandbox::Error) -> Error {
    use hbulk_sandbox::Error::*;
    let setting = match cause {
        OutOfTime(_) => "time, in seconds",
        OutOfMemory(_) => "memory",
        OutOfStack(_) => "stack",
        TooMuchOutput(_) => "output",
        TooMuchLog(_) => "log",
        ModuleTooLarge(_) => "module",
        NotWasm | CoreModule | OtherVersion { .. } | NotAMapper(_) => return how_to_build(error),
        _ => return error,
    };
    error.help(format!("if the mapper is right to need more, raise map.limits.{setting}"))
}
