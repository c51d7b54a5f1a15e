//! One running copy of a mapper, under limits.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use hbulk_wire::run::PlannedColumn;
use wasmtime::{PoolConcurrencyLimitError, Store, Trap, WasmBacktrace};

use crate::engine::{BACKTRACE_FRAMES, TICK};
use crate::guest::{Guest, shortened};
use crate::joined::{from_joined, is_joined};
use crate::json::{batch_as_json, from_json};
use crate::world::exports::hbulk::mapper::mapping::Column;
use crate::{Batch, Error, Kind, Limits, Mapped, RunRules, Setup, Surroundings, world};

/// The columns of a plan stay in memory for the whole job.
const MAX_PLAN_BYTES: usize = 16 << 20;

pub struct Instance {
    store: Store<Guest>,
    exports: world::Mapper,
    reads: Vec<u32>,
    /// The kinds of the fields that are read, if batches go as JSON.
    json_kinds: Option<Vec<Kind>>,
    timestamp: i64,
    rules: RunRules,
    longest_call: Duration,
    missing: Vec<String>,
}

/// What an instance has used, to be held against its [`Limits`].
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub longest_call: Duration,
    pub memory_bytes: usize,
    /// The start of what it logged and printed since it was last asked.
    pub log: String,
}

impl Instance {
    pub(crate) fn open(
        linked: &world::MapperPre<Guest>,
        limits: Limits,
        setup: &Setup,
        surroundings: Surroundings,
    ) -> Result<Instance, Error> {
        let (mut store, exports) = instantiate(linked, limits, setup.timestamp, &surroundings)?;
        let plan = call(&mut store, |store| exports.hbulk_mapper_mapping().call_prepare(store, setup))?
            .map_err(shortened)
            .map_err(Error::Refused)?;
        let mut is_read = vec![false; setup.fields.len()];
        if let Some(read) = plan
            .reads
            .iter()
            .find(|&&read| is_read.get_mut(read as usize).is_none_or(|seen| std::mem::replace(seen, true)))
        {
            return Err(Error::Malformed(format!(
                "its plan reads field {read} twice, or of only {}",
                setup.fields.len()
            )));
        }
        let rules = RunRules::new(&setup.families, planned(plan.columns)?, setup.timestamp, limits.cell_bytes)?;
        let json_kinds = plan.json.then(|| plan.reads.iter().map(|&read| setup.fields[read as usize].kind).collect());
        Ok(Instance {
            json_kinds,
            timestamp: setup.timestamp,
            store,
            exports,
            reads: plan.reads,
            rules,
            longest_call: Duration::ZERO,
            missing: first_few(plan.missing),
        })
    }

    /// The fields that a batch must carry, in this order.
    pub fn reads(&self) -> &[u32] {
        &self.reads
    }

    /// The columns that this instance's last run names by index.
    pub fn columns(&self) -> &Arc<[PlannedColumn]> {
        self.rules.columns()
    }

    /// What its last run was checked against.
    pub fn rules(&self) -> &RunRules {
        &self.rules
    }

    /// After an error, the instance maps no more.
    pub fn map(&mut self, batch: &Batch) -> Result<Mapped, Error> {
        let as_json = self.json_kinds.as_ref().map(|kinds| batch_as_json(batch, kinds));
        let start = Instant::now();
        let output = call(&mut self.store, |store| {
            self.exports.hbulk_mapper_mapping().call_map_batch(store, as_json.as_ref().unwrap_or(batch))
        });
        self.longest_call = self.longest_call.max(start.elapsed());
        let output = output?.map_err(shortened).map_err(Error::Failed)?;
        self.missing.extend(first_few(output.missing));
        let mut rejects = output.rejects.into_iter().map(|reject| (reject.index, shortened(reject.reason))).collect();
        let limit = self.store.data().limits.output_bytes;
        let (run, columns) = if as_json.is_some() {
            let loose = if is_joined(&output.run) { from_joined(&output.run)? } else { from_json(&output.run)? };
            let sorted = loose.into_run(self.timestamp, limit, &mut rejects)?;
            (sorted.run, sorted.columns.into())
        } else {
            (output.run, planned(output.columns)?)
        };
        if !columns.is_empty() {
            self.rules.replace_columns(columns)?;
        }
        let mapped = self.rules.check(run, rejects, batch.count)?;
        if mapped.run.cell_bytes > limit as u64 { Err(Error::TooMuchOutput(limit)) } else { Ok(mapped) }
    }

    /// As [`Instance::map`], but it gives up with [`Error::BatchTooLarge`] if the cells take more than `max_bytes`.
    pub fn map_thriftily(&mut self, batch: &Batch, max_bytes: usize) -> Result<Mapped, Error> {
        // A guest holds its cells twice, in buffers that grow by doubling and leave their old places behind.
        const MEMORY_PER_BYTE: usize = 5;
        let guest = self.store.data_mut();
        guest.thrifty_memory_bytes = guest.memory_bytes + batch.spans.len() + MEMORY_PER_BYTE * max_bytes;
        let mapped = self.map(batch);
        self.store.data_mut().thrifty_memory_bytes = usize::MAX;
        mapped
            .and_then(|mapped| if mapped.run.bytes.len() > max_bytes { Err(Error::BatchTooLarge) } else { Ok(mapped) })
    }

    /// The fields that it has asked for in vain since it was last asked.
    pub fn take_missing(&mut self) -> Vec<String> {
        std::mem::take(&mut self.missing)
    }

    pub fn take_usage(&mut self) -> Usage {
        let guest = self.store.data_mut();
        let log = String::from_utf8_lossy(&std::mem::take(&mut guest.log)).into_owned();
        Usage { longest_call: self.longest_call, memory_bytes: guest.memory_bytes, log }
    }
}

fn instantiate(
    linked: &world::MapperPre<Guest>,
    limits: Limits,
    timestamp: i64,
    surroundings: &Surroundings,
) -> Result<(Store<Guest>, world::Mapper), Error> {
    const PAUSE: Duration = Duration::from_millis(2);
    loop {
        let mut store = Store::new(linked.engine(), Guest::new(limits, timestamp, surroundings.clone()));
        store.epoch_deadline_callback(|mut store| store.data_mut().tick());
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(limits.output_bytes);
        let unless_pool_is_full = |store: &mut Store<Guest>| match linked.instantiate(store) {
            Err(error) if error.is::<PoolConcurrencyLimitError>() => Ok(None),
            other => other.map(Some),
        };
        if let Some(exports) = call(&mut store, unless_pool_is_full)? {
            return Ok((store, exports));
        }
        drop(store);
        if surroundings.cancelled.load(Ordering::Relaxed) {
            return Err(Error::Cancelled);
        }
        std::thread::sleep(PAUSE);
    }
}

fn planned(columns: Vec<Column>) -> Result<Arc<[PlannedColumn]>, Error> {
    if columns.iter().map(|column| size_of::<PlannedColumn>() + column.qualifier.len()).sum::<usize>() > MAX_PLAN_BYTES
    {
        return Err(Error::Malformed(format!("the columns of its plan take more than {MAX_PLAN_BYTES} bytes")));
    }
    Ok(columns.into_iter().map(|Column { family, qualifier }| PlannedColumn { family, qualifier }).collect())
}

fn first_few(names: Vec<String>) -> Vec<String> {
    names.into_iter().take(16).map(shortened).collect()
}

fn call<T>(store: &mut Store<Guest>, enter: impl FnOnce(&mut Store<Guest>) -> wasmtime::Result<T>) -> Result<T, Error> {
    store.data_mut().ticks_left = store.data().limits.time.div_duration_f64(TICK) as u64;
    store.set_epoch_deadline(1);
    enter(store).map_err(|error| error.downcast::<Error>().unwrap_or_else(|error| explain(&error, store.data())))
}

fn explain(error: &wasmtime::Error, guest: &Guest) -> Error {
    let (limits, cause) = (guest.limits, error.root_cause().to_string());
    let is_deep =
        error.downcast_ref::<WasmBacktrace>().is_some_and(|trace| trace.frames().len() >= BACKTRACE_FRAMES.get());
    match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => Error::OutOfStack(limits.stack_bytes),
        // Rust and C keep a second stack in the guest's memory, and run off its end.
        Some(Trap::MemoryOutOfBounds) if is_deep => Error::OutOfStack(limits.stack_bytes),
        // wasmtime gives these two no public type.
        None if cause.contains("fuel allocated for hostcalls") => Error::TooMuchOutput(limits.output_bytes),
        None if let Some(import) = cause.strip_prefix("unknown import: ").and_then(|rest| rest.split(' ').next()) => {
            Error::Trapped(shortened(format!("it called {import}, and the sandbox has no files and no network")))
        }
        _ => Error::Trapped(guest.panic_message().unwrap_or_else(|| shortened(cause))),
    }
}
