//! Runs the library on another thread, while the caller's waits without the GIL and looks for Ctrl-C.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use hbulk::{Monitor, Report};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

const TICK: Duration = Duration::from_millis(100);

/// What a thread of ours sends. The thread ends with its next message after this is dropped.
pub struct Feed<T>(Mutex<Receiver<T>>);

impl<T: Send + 'static> Feed<T> {
    pub fn start(work: impl FnOnce(SyncSender<T>) + Send + 'static) -> PyResult<Feed<T>> {
        let (sender, receiver) = mpsc::sync_channel(2);
        thread::Builder::new().name("hbulk".into()).stack_size(8 << 20).spawn(move || work(sender))?;
        Ok(Feed(Mutex::new(receiver)))
    }

    /// `None` if nothing came for a while. The thread must not end before it has sent what is waited for.
    pub fn poll(&self) -> Result<Option<T>, &'static str> {
        match self.0.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(TICK) {
            Err(RecvTimeoutError::Disconnected) => Err("hbulk crashed, and has printed why"),
            other => Ok(other.ok()),
        }
    }

    pub fn next(&self, py: Python, mut meanwhile: impl FnMut() -> PyResult<()>) -> PyResult<T> {
        loop {
            if let Some(item) = py.detach(|| self.poll()).map_err(PyRuntimeError::new_err)? {
                return Ok(item);
            }
            py.check_signals().and_then(|()| meanwhile())?;
        }
    }
}

#[derive(Default, FromPyObject)]
pub struct Callbacks(Option<Py<PyAny>>, Option<Py<PyAny>>);

/// Gives the report as JSON. Ctrl-C, or an exception in a callback, cancels the run and is raised once it has cleaned up.
pub fn watched(
    py: Python,
    Callbacks(on_progress, on_reject): Callbacks,
    work: impl FnOnce(&Monitor) -> hbulk::Result<Report> + Send + 'static,
) -> PyResult<String> {
    let raised = Arc::new(OnceLock::new());
    let monitor = Arc::new_cyclic(|monitor: &Weak<Monitor>| {
        let Some(on_reject) = on_reject else { return Monitor::new() };
        let (monitor, raised) = (monitor.clone(), raised.clone());
        Monitor::new().on_reject(move |bad| {
            let call = |py: Python| on_reject.call1(py, (bad.file, bad.line, bad.reason, bad.bytes)).map(drop);
            if raised.get().is_none()
                && let Some(Err(error)) = Python::try_attach(call)
            {
                raised.get_or_init(|| error);
                monitor.upgrade().inspect(|monitor| monitor.cancel());
            }
        })
    });
    let running = monitor.clone();
    let feed = Feed::start(move |done| drop(done.send(work(&running))))?;
    let show = || match (&on_progress, monitor.progress()) {
        (Some(on_progress), Some(progress)) => on_progress.call1(py, (to_json(&progress)?,)).map(drop),
        _ => Ok(()),
    };
    let outcome = feed.next(py, show).or_else(|error| {
        raised.get_or_init(|| error);
        monitor.cancel();
        // A second Ctrl-C ends the wait.
        feed.next(py, || Ok(()))
    })?;
    let Some(raised) = raised.get().map(|error| error.clone_ref(py)) else {
        return to_json(&outcome.map_err(|error| exception(py, &error, Some(&monitor.report())))?);
    };
    // The cause tells what became of the table.
    raised.set_cause(
        py,
        Some(match outcome {
            Ok(_) => PyRuntimeError::new_err("the run finished before it could be stopped"),
            Err(error) => exception(py, &error, Some(&monitor.report())),
        }),
    );
    Err(raised)
}

pub fn exception(py: Python, error: &hbulk::Error, report: Option<&Report>) -> PyErr {
    let made = || {
        let arguments = (to_json(&error.kind())?, error.to_string(), report.map(to_json).transpose()?);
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
