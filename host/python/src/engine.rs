//! Jobs, and the commands that run them on one machine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use hbulk::{Environment, Overrides};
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
        source: (Option<String>, PathBuf),
        inputs: Vec<String>,
        table: Option<String>,
        settings: Vec<String>,
        variables: BTreeMap<String, String>,
    ) -> PyResult<Job> {
        let ((text, path), overrides) = (source, Overrides { inputs, table, settings, variables });
        let parse = |text: String| hbulk::Job::parse(&text, &path, &overrides);
        let job = py.detach(|| text.map_or_else(|| hbulk::Job::open(&path, &overrides), parse)).or_raise(py)?;
        Ok(Job(job.with_advice("to skip such records, pass max_errors=N, and rejects=PATH to keep them")))
    }

    fn with_batches(&self, name: String, source: &Bound<PyAny>) -> PyResult<Job> {
        Ok(Job(self.0.clone().with_batches(stream::import(name, source)?)))
    }
}

#[pyclass(frozen, module = "hbulk._native")]
pub struct Engine(pub Arc<hbulk::Engine>);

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
        (environment.zookeeper, environment.bootstrap) = (zookeeper, bootstrap);
        environment.hbase_conf_dir = hbase_conf_dir.or(environment.hbase_conf_dir);
        environment.hadoop_conf_dir = hadoop_conf_dir.or(environment.hadoop_conf_dir);
        environment.user = user.or(environment.user);
        Engine(Arc::new(hbulk::Engine::new(environment)))
    }

    fn import_(&self, job: &Job, given: &Bound<PyDict>, callbacks: Callbacks) -> PyResult<String> {
        let (engine, job, options) = (self.0.clone(), job.0.clone(), options(given)?);
        watched(given.py(), callbacks, move |monitor| engine.import(&job, &options, monitor))
    }

    fn build(&self, job: &Job, out: String, given: &Bound<PyDict>, callbacks: Callbacks) -> PyResult<String> {
        let (engine, job, options) = (self.0.clone(), job.0.clone(), options(given)?);
        watched(given.py(), callbacks, move |monitor| engine.build(&job, &out, &options, monitor))
    }

    fn load(
        &self,
        dir: String,
        table: Option<String>,
        given: &Bound<PyDict>,
        callbacks: Callbacks,
    ) -> PyResult<String> {
        let (engine, options) = (self.0.clone(), options(given)?);
        watched(given.py(), callbacks, move |monitor| engine.load(&dir, table.as_deref(), &options, monitor))
    }
}
