//! The native part of the Python package. `hbulk/_native.pyi` has its types, and the other modules there its public face.
//!
//! Options, reports and what passes between Spark's tasks cross as JSON, and data as Arrow streams.

mod call;
mod engine;
mod options;
mod scan;
mod stages;
mod stream;
mod terms;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `hbulk` command.
#[pyfunction]
fn main(py: Python, launcher: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| hbulk_cli::main(&launcher, &arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    hbulk_cli::hide_caught_panics();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<engine::Job>()?;
    module.add_class::<scan::Cells>()?;
    module.add_class::<stages::Import>()?;
    module.add_class::<stages::Plan>()?;
    module.add_class::<stages::Runs>()?;
    module.add_function(wrap_pyfunction!(stages::merge_samples, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
