//! Runs mappers in WebAssembly with no capability, and turns the bytes that they return into checked runs.

mod cache;
mod check;
mod engine;
mod error;
mod guest;
mod instance;
mod joined;
mod json;
mod limits;
mod loose;
mod mapper;
mod wasi;

pub use check::{CheckedRow, CheckedRun, Mapped, RunRules};
pub use error::Error;
pub use guest::Surroundings;
pub use instance::{Instance, Usage};
pub use limits::Limits;
pub use mapper::Mapper;
pub use world::exports::hbulk::mapper::mapping::{Batch, Field, Kind, Setup};

#[allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "generated canonical ABI glue")]
mod world {
    wasmtime::component::bindgen!({ path: "../../wit/mapper.wit", world: "mapper", imports: { default: trappable }, additional_derives: [PartialEq, Eq, Hash] });
}
