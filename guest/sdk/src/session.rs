//! Drives a mapper over batches. The component's exports and native tests both go through here.

use hbulk_wire::batch::Span;
use hbulk_wire::run::PlannedColumn;

use crate::record::Fields;
use crate::{Function, Mapper, Output, Record, Reject, Setup, learn};

/// What maps a record once it is set up.
pub trait Map {
    fn map_record(&mut self, record: &Record, out: &mut Output) -> Result<(), Reject>;
}

impl<M: Mapper> Map for M {
    #[inline(always)]
    fn map_record(&mut self, record: &Record, out: &mut Output) -> Result<(), Reject> {
        self.map(record, out)
    }
}

impl<C> Map for Function<C> {
    fn map_record(&mut self, record: &Record, out: &mut Output) -> Result<(), Reject> {
        self.call(record, out)
    }
}

/// An open mapper.
#[derive(Debug)]
pub struct Session<M> {
    mapper: M,
    reads: Vec<u32>,
    fields: Fields,
    output: Output,
}

/// What a batch became.
#[derive(Debug)]
pub struct Mapped {
    pub run: Vec<u8>,
    /// If there are any, runs name these by index from this one on.
    pub columns: Vec<PlannedColumn>,
    /// Record indexes, rising, with their reasons.
    pub rejects: Vec<(u32, String)>,
    /// Fields that were asked for, and that the input lacks.
    pub missing: Vec<String>,
}

impl<M: Mapper> Session<M> {
    pub fn open(setup: Setup) -> Result<Self, String> {
        Session::open_with(setup, M::open)
    }
}

impl<M: Map> Session<M> {
    pub(crate) fn open_with(
        mut setup: Setup,
        open: impl FnOnce(&mut Setup) -> Result<M, String>,
    ) -> Result<Self, String> {
        let (mapper, fields) = (open(&mut setup)?, Fields::new(&setup));
        Ok(Session {
            mapper,
            fields,
            output: Output::new(&setup.columns, setup.families, setup.timestamp),
            reads: setup.reads,
        })
    }

    /// The fields that were asked for since the last call, and that the input lacks.
    pub fn take_missing(&mut self) -> Vec<String> {
        self.fields.missing.take()
    }

    /// The fields that a batch must carry.
    pub fn reads(&self) -> &[u32] {
        &self.reads
    }

    /// The columns that runs name by index.
    pub fn columns(&self) -> &[PlannedColumn] {
        &self.output.plan
    }

    /// A batch that is owned is freed before the run is made, which then needs no new memory.
    pub fn map_batch(&mut self, count: u32, spans: impl AsRef<[u8]>, data: impl AsRef<[u8]>) -> Result<Mapped, String> {
        let mapped = self.stage(count, spans.as_ref(), data.as_ref())?;
        drop((spans, data));
        Ok(Mapped { run: self.output.take_run(), ..mapped })
    }

    #[inline(never)]
    fn stage(&mut self, count: u32, spans: &[u8], data: &[u8]) -> Result<Mapped, String> {
        let (mut spans, _) = spans.as_chunks::<{ Span::ENCODED_LEN }>();
        let mut rejects = Vec::new();
        let mut columns = Vec::new();
        self.output.forget_learnt_columns();
        self.output.reserve(data.len() + 4 * spans.len());
        for index in 0..count {
            if index == learn::RECORDS && self.output.plan.is_empty() {
                columns = self.output.learn_columns().to_vec();
            }
            let spans = spans.split_off(..self.reads.len()).ok_or("the batch has too few spans")?;
            if let Err(reject) = self
                .output
                .record(index, |out| self.mapper.map_record(&Record { spans, data, fields: &self.fields }, out))
            {
                rejects.push((index, reject.0));
            }
        }
        self.output.fault.take().map_or(Ok(()), Err)?;
        Ok(Mapped { run: Vec::new(), columns, rejects, missing: self.take_missing() })
    }
}
