//! The built-in mapper. It evaluates a [`hbulk_plan::Plan`], and is an ordinary user of the SDK.

mod args;
mod calendar;
mod cast;
mod cells;
mod codec;
mod compare;
mod current;
mod decimal;
mod error;
mod eval;
mod excerpt;
mod explode;
mod hash;
mod json;
mod json_item;
mod list;
mod mapper;
mod matcher;
mod math;
mod memory;
mod parse;
mod phoenix;
mod plain;
mod regex;
mod show;
mod spread;
mod step;
mod stored;
mod text;
mod time;
mod value;

pub use eval::fold;
pub use mapper::SqlMapper;
pub use phoenix::phoenix_value;

hbulk_sdk::export_mapper!(SqlMapper);
