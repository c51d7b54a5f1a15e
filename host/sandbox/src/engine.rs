//! The wasmtime engine, and the clock by which guests run out of time.

use std::num::NonZeroUsize;
use std::thread;
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails};

use crate::Limits;

/// Of one instance of a mapper. Python's runtime takes about a hundred.
pub(crate) const MAX_INSTANCES: usize = 1000;
/// Each reserves gibibytes of address space.
pub(crate) const MAX_MEMORIES: usize = 16;
/// How often running guests check their deadline.
pub(crate) const TICK: Duration = Duration::from_millis(100);
/// A trap this deep in calls counts as runaway recursion.
pub(crate) const BACKTRACE_FRAMES: NonZeroUsize = NonZeroUsize::new(200).unwrap();

/// For mappers that get a fresh instance for each batch. The memory of the last one is reset in place and used again,
/// which costs far less than faulting in new pages. An engine has one mapper, so no other's memory is among them.
///
/// There is none under a limit on the process's data, which would count all that the pool reserves.
pub(crate) fn pool() -> Option<PoolingAllocationConfig> {
    const MAX_RESIDENT_BYTES: usize = 64 << 20;
    const MAX_TABLES: u32 = 16;
    const MAX_TABLE_ELEMENTS: usize = 1 << 20;
    let slots = thread::available_parallelism().map_or(1, |cores| 2 * cores.get() as u32).max(MAX_MEMORIES as u32);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_memories(slots).max_memories_per_component(MAX_MEMORIES as u32);
    pool.total_tables(slots * MAX_TABLES).max_tables_per_component(MAX_TABLES).table_elements(MAX_TABLE_ELEMENTS);
    pool.total_component_instances(slots).total_core_instances(slots * MAX_INSTANCES as u32);
    pool.max_core_instances_per_component(MAX_INSTANCES as u32);
    pool.linear_memory_keep_resident(MAX_RESIDENT_BYTES)
        .table_keep_resident(MAX_TABLE_ELEMENTS)
        .pagemap_scan(Enabled::Auto);
    getrlimit(Resource::Data).current.is_none().then_some(pool)
}

pub(crate) fn start(limits: Limits, pool: Option<PoolingAllocationConfig>) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true).cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    config.max_wasm_stack(limits.stack_bytes).async_stack_size(limits.stack_bytes).generate_address_map(false);
    config.wasm_backtrace_max_frames(Some(BACKTRACE_FRAMES)).wasm_backtrace_details(WasmBacktraceDetails::Disable);
    if let Some(pool) = pool {
        config.allocation_strategy(pool);
    }
    let engine = Engine::new(&config)?;
    let weak = engine.weak();
    thread::Builder::new().name("hbulk-epoch".into()).spawn(move || {
        while weak.upgrade().inspect(Engine::increment_epoch).is_some() {
            thread::sleep(TICK);
        }
    })?;
    Ok(engine)
}
