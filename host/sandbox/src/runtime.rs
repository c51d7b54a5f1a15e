//! The wasmtime engine, and compiled mappers.

use std::num::NonZeroUsize;
use std::path::Path;
use std::thread;
use std::time::Duration;

use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine, WasmBacktraceDetails};

use crate::guest::{Guest, shortened};
use crate::{Error, Instance, Limits, Setup, Surroundings, cache, wasi, world};

/// Of `wit/mapper.wit`.
const VERSION: &str = "0.1.0";
/// How often running guests check their deadline.
pub(crate) const TICK: Duration = Duration::from_millis(100);
/// A trap this deep in calls counts as runaway recursion.
pub(crate) const BACKTRACE_FRAMES: NonZeroUsize = NonZeroUsize::new(200).unwrap();

/// A compiled mapper. Threads share it, and each opens its own instances.
#[derive(Clone)]
pub struct Mapper {
    pub(crate) linked: world::MapperPre<Guest>,
    pub(crate) limits: Limits,
}

impl Mapper {
    /// Compiled code is kept in `cache_dir`, if there is one.
    pub fn compile(wasm: &[u8], limits: Limits, cache_dir: Option<&Path>) -> Result<Mapper, Error> {
        match wasm {
            _ if wasm.len() > limits.module_bytes => return Err(Error::ModuleTooLarge(limits.module_bytes)),
            [0, b'a', b's', b'm', _, _, 0, 0, ..] => return Err(Error::CoreModule),
            [0, b'a', b's', b'm', ..] => {}
            _ => return Err(Error::NotWasm),
        }
        let engine = start_engine(limits).map_err(|error| Error::Runtime(format!("{error:#}")))?;
        let invalid = |error: wasmtime::Error| Error::NotAMapper(shortened(format!("{error:#}")));
        let component = cache::compile(&engine, cache_dir, wasm).map_err(invalid)?;
        check_version(&component)?;
        Ok(Mapper { linked: link(&component).map_err(invalid)?, limits })
    }

    /// The same code, with another limit on cells.
    pub fn with_cell_limit(self, cell_bytes: usize) -> Mapper {
        Mapper { limits: Limits { cell_bytes, ..self.limits }, ..self }
    }

    pub fn open(&self, setup: &Setup, surroundings: Surroundings) -> Result<Instance, Error> {
        Instance::open(self, setup, surroundings)
    }
}

fn check_version(component: &Component) -> Result<(), Error> {
    let shape = component.component_type();
    let versions: Vec<_> =
        shape.exports(component.engine()).filter_map(|(name, _)| name.strip_prefix("hbulk:mapper/mapping@")).collect();
    match versions.first() {
        _ if versions.contains(&VERSION) => Ok(()),
        Some(found) => Err(Error::OtherVersion { found: shortened(found.to_string()), known: VERSION }),
        None => Err(Error::NotAMapper("it does not export the interface hbulk:mapper/mapping".into())),
    }
}

fn start_engine(limits: Limits) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true).cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    config.max_wasm_stack(limits.stack_bytes).async_stack_size(limits.stack_bytes).generate_address_map(false);
    config.wasm_backtrace_max_frames(Some(BACKTRACE_FRAMES)).wasm_backtrace_details(WasmBacktraceDetails::Disable);
    let engine = Engine::new(&config)?;
    let weak = engine.weak();
    thread::Builder::new().name("hbulk-epoch".into()).spawn(move || {
        while weak.upgrade().inspect(Engine::increment_epoch).is_some() {
            thread::sleep(TICK);
        }
    })?;
    Ok(engine)
}

fn link(component: &Component) -> wasmtime::Result<world::MapperPre<Guest>> {
    let mut linker = Linker::new(component.engine());
    world::Mapper::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    wasi::link(&mut linker, component)?;
    linker.define_unknown_imports_as_traps(component)?;
    world::MapperPre::new(linker.instantiate_pre(component)?)
}
