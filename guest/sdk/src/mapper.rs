//! The two forms of a mapper: a type, or one function.

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{Output, Record, Reject, Setup};

pub trait Mapper: Sized {
    /// Names the fields to read and the columns to write. An error fails the job.
    fn open(setup: &mut Setup) -> Result<Self, String>;

    /// Writes any number of rows for one record. Writing none filters it; an error rejects it, and drops its cells.
    fn map(&mut self, record: &Record, out: &mut Output) -> Result<(), Reject>;
}

/// A mapper as one function. `C` is what the job's `config` is read as.
pub type MapFunction<C> = fn(&Record, &mut Output, &C) -> Result<(), Reject>;

/// The configuration of a mapper that takes none.
pub type NoConfig = IgnoredAny;

#[doc(hidden)]
pub struct Function<C> {
    function: MapFunction<C>,
    config: C,
}

impl<C> Function<C> {
    pub fn bind(function: MapFunction<C>, setup: &mut Setup) -> Result<Self, String>
    where
        C: DeserializeOwned,
    {
        setup.read_every_field();
        Ok(Function { function, config: setup.config_as()? })
    }

    pub fn call(&self, record: &Record, out: &mut Output) -> Result<(), Reject> {
        (self.function)(record, out, &self.config)
    }
}
