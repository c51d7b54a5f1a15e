//! The wasmtime engine, and the clock by which guests run out of time.

use std::num::NonZeroUsize;
use std::thread;
use std::time::Duration;

use wasmtime::{Config, Engine, WasmBacktraceDetails};

use crate::Limits;

/// How often running guests check their deadline.
pub(crate) const TICK: Duration = Duration::from_millis(100);
/// A trap this deep in calls counts as runaway recursion.
pub(crate) const BACKTRACE_FRAMES: NonZeroUsize = NonZeroUsize::new(200).unwrap();

pub(crate) fn start(limits: Limits) -> wasmtime::Result<Engine> {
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
