//! Runs the library on another thread, while the caller's waits without the GIL and looks for Ctrl-C.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hbulk::api::Running;
use hbulk::{Monitor, Report};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::terms::Keywords;

const TICK: Duration = Duration::from_millis(100);

/// Waits for the next item. `meanwhile` is called about ten times a second.
pub fn next<T: Send + 'static>(
    py: Python,
    running: &Running<T>,
    mut meanwhile: impl FnMut() -> PyResult<()>,
) -> PyResult<hbulk::Result<T>> {
    loop {
        if let Some(item) = py.detach(|| running.wait_for(TICK)) {
            return Ok(item);
        }
        py.check_signals()?;
        meanwhile()?;
    }
}

#[derive(Default, FromPyObject)]
pub struct Callbacks(Option<Py<PyAny>>, Option<Py<PyAny>>);

/// Gives the report as JSON. Ctrl-C, or an exception in a callback, cancels the run and is raised once it has cleaned up.
pub fn watched(
    py: Python,
    mut monitor: Monitor,
    Callbacks(on_progress, on_reject): Callbacks,
    start: impl FnOnce(&Monitor) -> hbulk::Result<Running<Report>>,
) -> PyResult<String> {
    let raised = Arc::new(OnceLock::new());
    if let Some(on_reject) = on_reject {
        monitor = calling_back(monitor, on_reject, raised.clone());
    }
    let running = start(&monitor).or_raise(py)?;
    let show = || match (&on_progress, monitor.progress()) {
        (Some(on_progress), Some(progress)) => on_progress.call1(py, (to_json(&progress)?,)).map(drop),
        _ => Ok(()),
    };
    let outcome = next(py, &running, show).or_else(|error| {
        raised.get_or_init(|| error);
        monitor.cancel();
        // A second Ctrl-C ends the wait.
        next(py, &running, || Ok(()))
    })?;
    let outcome = outcome.map_err(|error| exception(py, &error, Some(&monitor.report())));
    let Some(raised) = raised.get().map(|error| error.clone_ref(py)) else { return to_json(&outcome?) };
    // The cause tells what became of the table.
    let cause = outcome.err().unwrap_or_else(|| PyRuntimeError::new_err("the run finished before it could be stopped"));
    raised.set_cause(py, Some(cause));
    Err(raised)
}

/// The first exception of `on_reject` is kept in `raised`, and cancels the run.
fn calling_back(monitor: Monitor, on_reject: Py<PyAny>, raised: Arc<OnceLock<PyErr>>) -> Monitor {
    let cancel = monitor.cancel_switch();
    monitor.on_reject(move |bad| {
        let call = |py: Python| on_reject.call1(py, (bad.file, bad.line, bad.reason, bad.bytes)).map(drop);
        if raised.get().is_none()
            && let Some(Err(error)) = Python::try_attach(call)
        {
            raised.get_or_init(|| error);
            cancel.store(true, Ordering::Relaxed);
        }
    })
}

pub fn exception(py: Python, error: &hbulk::Error, report: Option<&Report>) -> PyErr {
    let made = || {
        let arguments = (to_json(&error.kind())?, error.worded(&Keywords), report.map(to_json).transpose()?);
        py.import("hbulk._errors")?.call_method1("from_native", arguments)
    };
    made().map_or_else(|failure| failure, PyErr::from_value)
}

pub trait OrRaise<T> {
    fn or_raise(self, py: Python) -> PyResult<T>;
}

impl<T> OrRaise<T> for hbulk::Result<T> {
    fn or_raise(self, py: Python) -> PyResult<T> {
        self.map_err(|error| exception(py, &error, None))
    }
}

pub fn to_json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| PyValueError::new_err(error.to_string()))
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|error| PyValueError::new_err(error.to_string()))
}
