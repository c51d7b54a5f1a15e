//! Jobs, and the commands that run them on one machine.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hbulk::api::{Build, Import, Load, Request};
use hbulk::{Environment, Monitor, Overrides, Report};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{Callbacks, OrRaise, watched};
use crate::options::options;
use crate::stream;

#[pyclass(frozen, module = "hbulk._native")]
pub struct Job(pub hbulk::Job);

#[pymethods]
impl Job {
    /// `source` is the text and its path. Without the text, the file is read.
    #[new]
    fn new(
        py: Python,
        engine: &Engine,
        source: (Option<String>, PathBuf),
        inputs: Vec<String>,
        table: Option<String>,
        settings: Vec<String>,
        variables: BTreeMap<String, String>,
    ) -> PyResult<Job> {
        let (text, path) = source;
        let overrides = Overrides { inputs, table, settings, variables };
        let parse = |text: String| hbulk::Job::parse(&text, &path, &overrides);
        let job = py.detach(|| text.map_or_else(|| engine.0.open_job(&path, &overrides), parse)).or_raise(py)?;
        Ok(Job(job))
    }

    fn with_batches(&self, name: String, source: &Bound<PyAny>) -> PyResult<Job> {
        Ok(Job(self.0.clone().with_batches(stream::import(name, source)?)))
    }
}

#[pyclass(frozen, module = "hbulk._native")]
pub struct Engine(pub hbulk::Engine);

#[pymethods]
impl Engine {
    #[new]
    fn new(
        zookeeper: Option<String>,
        bootstrap: Vec<String>,
        hbase_conf_dir: Option<PathBuf>,
        hadoop_conf_dir: Option<PathBuf>,
        user: Option<String>,
    ) -> Engine {
        let mut environment = Environment::from_process();
        environment.zookeeper = zookeeper;
        environment.bootstrap = bootstrap;
        environment.hbase_conf_dir = hbase_conf_dir.or(environment.hbase_conf_dir);
        environment.hadoop_conf_dir = hadoop_conf_dir.or(environment.hadoop_conf_dir);
        environment.user = user.or(environment.user);
        Engine(hbulk::Engine::new(environment))
    }

    fn import_(&self, job: &Job, given: &Bound<PyDict>, callbacks: Callbacks) -> PyResult<String> {
        self.run(given.py(), Import { job: job.0.clone(), options: options(given)? }, callbacks)
    }

    fn build(&self, job: &Job, out: String, given: &Bound<PyDict>, callbacks: Callbacks) -> PyResult<String> {
        self.run(given.py(), Build { job: job.0.clone(), out, options: options(given)? }, callbacks)
    }

    fn load(
        &self,
        dir: String,
        table: Option<String>,
        given: &Bound<PyDict>,
        callbacks: Callbacks,
    ) -> PyResult<String> {
        self.run(given.py(), Load { dir, table, options: options(given)? }, callbacks)
    }
}

impl Engine {
    fn run(&self, py: Python, request: impl Request<Reply = Report>, callbacks: Callbacks) -> PyResult<String> {
        watched(py, Monitor::new(), callbacks, |monitor| self.0.start(request, monitor))
    }
}
