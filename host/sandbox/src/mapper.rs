//! Compiles a mapper, and links it to what it may call.

use std::path::Path;

use wasmtime::PoolingAllocationConfig;
use wasmtime::component::{Component, HasSelf, Linker};

use crate::guest::{Guest, shortened};
use crate::{Error, Instance, Limits, Setup, Surroundings, cache, engine, wasi, world};

/// Of `wit/mapper.wit`.
const VERSION: &str = "0.1.0";

/// A compiled mapper. Threads share it, and each opens its own instances.
#[derive(Clone)]
pub struct Mapper {
    linked: world::MapperPre<Guest>,
    limits: Limits,
}

impl Mapper {
    /// Compiled code is kept in `cache_dir`, if there is one.
    pub fn compile(wasm: &[u8], limits: Limits, cache_dir: Option<&Path>) -> Result<Mapper, Error> {
        Mapper::compile_in(None, wasm, limits, cache_dir)
    }

    /// The same, for instances that each map one batch. Only so many are open at once, and `open` waits for a turn.
    ///
    /// A mapper that does not fit the pool goes without, as does one in a process that lacks the address space.
    pub fn compile_for_brief_instances(wasm: &[u8], limits: Limits, cache_dir: Option<&Path>) -> Result<Mapper, Error> {
        Mapper::compile_in(engine::pool(), wasm, limits, cache_dir)
            .or_else(|_| Mapper::compile(wasm, limits, cache_dir))
    }

    fn compile_in(
        pool: Option<PoolingAllocationConfig>,
        wasm: &[u8],
        limits: Limits,
        cache_dir: Option<&Path>,
    ) -> Result<Mapper, Error> {
        match wasm {
            _ if wasm.len() > limits.module_bytes => return Err(Error::ModuleTooLarge(limits.module_bytes)),
            [0, b'a', b's', b'm', _, _, 0, 0, ..] => return Err(Error::CoreModule),
            [0, b'a', b's', b'm', ..] => {}
            _ => return Err(Error::NotWasm),
        }
        let engine = engine::start(limits, pool).map_err(|error| Error::Runtime(format!("{error:#}")))?;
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
        Instance::open(&self.linked, self.limits, setup, surroundings)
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

fn link(component: &Component) -> wasmtime::Result<world::MapperPre<Guest>> {
    let mut linker = Linker::new(component.engine());
    world::Mapper::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    wasi::link(&mut linker, component)?;
    linker.define_unknown_imports_as_traps(component)?;
    world::MapperPre::new(linker.instantiate_pre(component)?)
}
