//! The built-in mapper. It evaluates a [`hbulk_plan::Plan`], and is an ordinary user of the SDK.

mod cast;
mod codec;
mod decimal;
mod eval;
mod hash;
mod json;
mod list;
mod logic;
mod mapper;
mod math;
mod memory;
mod regex;
mod show;
mod spread;
mod text;
mod time;
mod value;

pub use eval::fold;
pub use mapper::SqlMapper;

/// An error says what is wrong with a value. The evaluator adds the expression.
type Result<T> = std::result::Result<T, hbulk_sdk::Reject>;

hbulk_sdk::export_mapper!(SqlMapper);
