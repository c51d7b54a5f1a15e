//! The stages that Spark's driver and tasks run.

use std::sync::{Arc, Mutex, PoisonError};

use hbulk::api::Running;
use hbulk::stages::{self, Part, Run, Sample, Stages};
use hbulk::{Monitor, Options};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{Callbacks, OrRaise, from_json, next, to_json, watched};
use crate::engine::{Engine, Job};
use crate::options::options;
use crate::stream;

/// The driver's side.
#[pyclass(frozen, module = "hbulk._native")]
pub struct Import {
    engine: hbulk::Engine,
    options: Options,
    /// It has the notes of the start, which belong in the report of the end.
    monitor: Monitor,
    begun: Mutex<Option<stages::Import>>,
}

#[pymethods]
impl Import {
    #[new]
    fn new(py: Python, engine: &Engine, job: &Job, given: &Bound<PyDict>) -> PyResult<Import> {
        let engine = engine.0.clone();
        let options = options(given)?;
        let monitor = Monitor::new();
        let begun = py.detach(|| Stages::new(&engine, &options, &monitor).begin(&job.0)).or_raise(py)?;
        Ok(Import { engine, options, monitor, begun: Mutex::new(Some(begun)) })
    }

    /// With the number of its ranges.
    fn plan(&self) -> PyResult<(String, usize)> {
        self.with(|begun| Ok((to_json(begun.plan())?, begun.plan().ranges())))?
    }

    /// In bytes a second.
    fn rate(&self) -> Option<u64> {
        self.options.rate.map(u64::from)
    }

    fn wants_sample(&self, workers: usize) -> PyResult<bool> {
        self.with(|begun| begun.wants_sample(workers))
    }

    fn wanted_regions(&self) -> PyResult<Option<u32>> {
        self.with(|begun| begun.wanted_regions())
    }

    fn join_ranges(&self, ranges: usize) -> PyResult<()> {
        self.with(|begun| begun.join_ranges(ranges))
    }

    fn cut(&self, sample: &str, workers: usize) -> PyResult<()> {
        let sample = from_json(sample)?;
        self.with(|begun| begun.cut(sample, workers))
    }

    fn load(&self, py: Python, tallies: Vec<String>, files: Vec<String>) -> PyResult<String> {
        let tallies = tallies.iter().map(|text| from_json(text)).collect::<PyResult<Vec<_>>>()?;
        let files = files.iter().map(|text| from_json(text)).collect::<PyResult<_>>()?;
        let engine = self.engine.clone();
        let options = self.options.clone();
        let begun = self.take().ok_or_else(ended)?;
        watched(py, self.monitor.clone(), Callbacks::default(), |monitor| {
            Running::start(monitor, move |monitor, _| {
                Stages::new(&engine, &options, monitor).load(begun, &tallies, files)
            })
        })
    }

    /// Removes the staging directory, unless the load has begun.
    fn close(&self, py: Python) {
        py.detach(|| drop(self.take()));
    }
}

impl Import {
    fn with<T>(&self, work: impl FnOnce(&mut stages::Import) -> T) -> PyResult<T> {
        self.begun.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(work).ok_or_else(ended)
    }

    fn take(&self) -> Option<stages::Import> {
        self.begun.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

fn ended() -> PyErr {
    PyValueError::new_err("this import has ended")
}

/// A task's side.
#[pyclass(frozen, module = "hbulk._native")]
pub struct Plan(Arc<stages::Plan>);

#[pymethods]
impl Plan {
    #[new]
    fn new(text: &str) -> PyResult<Plan> {
        Ok(Plan(Arc::new(from_json(text)?)))
    }

    fn user(&self) -> Option<&str> {
        self.0.user()
    }

    fn sample(&self, engine: &Engine, drawn: &Bound<PyAny>, fraction: f64, given: &Bound<PyDict>) -> PyResult<String> {
        let py = given.py();
        let options = options(given)?;
        let drawn = Part::Batches(stream::import("a sample".into(), drawn)?);
        let sample = || Stages::new(&engine.0, &options, &Monitor::new()).sample(&self.0, drawn, fraction);
        to_json(&py.detach(sample).or_raise(py)?)
    }

    fn map(&self, engine: &Engine, number: usize, source: &Bound<PyAny>, given: &Bound<PyDict>) -> PyResult<Runs> {
        let engine = engine.0.clone();
        let plan = self.0.clone();
        let options = options(given)?;
        let part = Part::Batches(stream::import(format!("partition {number}"), source)?);
        let running = Running::start(&Monitor::new(), move |monitor, send| {
            let stages = Stages::new(&engine, &options, monitor);
            let tally = stages.map(&plan, number, part, |run| send(Mapped::Run(run)))?;
            Ok(Mapped::End(tally.into()))
        });
        running.map(Runs).or_raise(given.py())
    }

    fn write(&self, engine: &Engine, runs: &Bound<PyAny>, given: &Bound<PyDict>) -> PyResult<String> {
        let py = given.py();
        let options = options(given)?;
        let monitor = Monitor::new();
        let mut sorter = Stages::new(&engine.0, &options, &monitor).sorter(&self.0);
        for bytes in runs.try_iter()? {
            let run = Run::from_bytes(bytes?.extract()?).or_raise(py)?;
            py.detach(|| sorter.push(&run)).or_raise(py)?;
        }
        to_json(&py.detach(|| sorter.write()).or_raise(py)?)
    }
}

enum Mapped {
    Run(Run),
    End(Box<stages::Tally>),
}

#[pyclass(frozen, module = "hbulk._native")]
pub struct Runs(Running<Mapped>);

#[pymethods]
impl Runs {
    /// A run with its range, or at the end the tally with `None`.
    fn next(&self, py: Python) -> PyResult<(Option<usize>, Vec<u8>)> {
        match next(py, &self.0, || Ok(()))?.or_raise(py)? {
            Mapped::Run(run) => Ok((Some(run.range()), run.to_bytes())),
            Mapped::End(tally) => Ok((None, to_json(&tally)?.into_bytes())),
        }
    }
}

#[pyfunction]
pub fn merge_samples(samples: &Bound<PyAny>) -> PyResult<String> {
    let mut all = Sample::default();
    for text in samples.try_iter()? {
        all.merge(from_json(&text?.extract::<String>()?)?);
    }
    to_json(&all)
}
