//! Imports into Phoenix's tables.
//!
//! `outputs` turns one output of a job into one for the table and one for each index. From there on they are tables
//! like any other, until `guard` has the last word on whether their cells may go in.

mod guard;
mod outputs;
mod stored;

pub(crate) use guard::Guard;
pub(crate) use outputs::with_rows;
