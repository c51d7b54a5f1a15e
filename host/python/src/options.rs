//! Keyword arguments as the library's options.

use std::num::NonZeroUsize;
use std::str::FromStr;

use bytesize::ByteSize;
use hbulk::{Mode, Options, parse_rate};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

const MAX_THREADS: usize = 1024;

/// `None` leaves an option at its default.
pub fn options(given: &Bound<PyDict>) -> PyResult<Options> {
    let mut options = Options::default();
    for (name, value) in given.iter().filter(|(_, value)| !value.is_none()) {
        let name: String = name.extract()?;
        set(&mut options, &name, &value).map_err(|error| {
            PyErr::from_type(error.get_type(given.py()), format!("{name}: {}", error.value(given.py())))
        })?;
    }
    Ok(options)
}

fn set(options: &mut Options, name: &str, value: &Bound<PyAny>) -> PyResult<()> {
    let refuse = |expected: &str| PyValueError::new_err(format!("expected {expected}"));
    match name {
        "threads" => {
            let threads = NonZeroUsize::new(value.extract()?).filter(|threads| threads.get() <= MAX_THREADS);
            options.threads = threads.ok_or_else(|| refuse("1 to 1024"))?;
        }
        "memory" => {
            let bytes = parsed::<ByteSize>(value).ok().map(|size| size.0 as usize).filter(|&bytes| bytes >= 1000);
            options.memory = bytes.ok_or_else(|| refuse("a number of bytes, or a size such as '512MiB'"))?;
        }
        "rate" => options.rate = Some(parse_rate(&value.str()?.to_cow()?).map_err(PyValueError::new_err)?),
        "timestamp" => options.timestamp = value.extract()?,
        "max_errors" => options.max_errors = Some(parsed(value)?),
        "rejects" => options.rejects = value.extract()?,
        "spill_dir" => options.spill_dir = value.extract()?,
        "staging" => options.staging = value.extract()?,
        "mode" => {
            options.mode = match &*value.extract::<String>()? {
                "bulk" => Mode::Bulk,
                "put" => Mode::Put,
                _ => return Err(refuse("'bulk' or 'put'")),
            }
        }
        "verify" => options.verify = value.extract()?,
        "replace" => options.replace = value.extract()?,
        "snapshot" => options.snapshot = value.extract()?,
        "bulk_token" => options.bulk_token = value.extract()?,
        "allow" => options.allow = value.extract::<Vec<Bound<PyAny>>>()?.iter().map(parsed).collect::<PyResult<_>>()?,
        "offline" => options.offline = value.extract()?,
        _ => return Err(PyTypeError::new_err("there is no such option; hbulk.Options lists them")),
    }
    Ok(())
}

pub fn parsed<T: FromStr<Err: ToString>>(value: &Bound<PyAny>) -> PyResult<T> {
    value.str()?.to_cow()?.parse().map_err(|error: T::Err| PyValueError::new_err(error.to_string()))
}
