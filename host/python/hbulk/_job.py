"""A job, and the data that it reads."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Protocol, runtime_checkable

from . import _native
from ._frames import intact
from ._types import StrPath


@runtime_checkable
class ArrowStream(Protocol):
    """Such as a table or reader of pyarrow, a frame of pandas or Polars, or a relation of DuckDB."""

    def __arrow_c_stream__(self, requested_schema: None = None) -> object: ...


Data = StrPath | Sequence[StrPath] | ArrowStream


@dataclass(frozen=True)
class Job:
    """A job file, and what overrides it."""

    path: StrPath = "job.toml"
    """It may be on HDFS or S3. The job's relative paths start beside it."""
    _: KW_ONLY
    text: str | None = None
    """With this, the file is not read and need not exist."""
    table: str | None = None
    settings: Mapping[str, str | int | bool] = field(default_factory=dict)
    """As `--set`, such as `{"map.duplicates": "last"}`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """They fill `${name}`."""


def parsed(engine: _native.Engine, job: Job | StrPath, data: Data | None = None) -> _native.Job:
    job = job if isinstance(job, Job) else Job(job)
    settings = [
        f"{key}={str(value).lower() if isinstance(value, bool) else value}" for key, value in job.settings.items()
    ]
    source = (job.text, os.fspath(job.path))
    native = _native.Job(engine, source, _paths(data), job.table, settings, dict(job.variables))
    return native.with_batches(type(data).__name__, intact(data)) if isinstance(data, ArrowStream) else native


def _paths(data: Data | None) -> list[str]:
    if data is None or isinstance(data, ArrowStream):
        return []
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(paths, Sequence) or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError(
            f"the data is a {type(data).__name__}: pass paths, or something that has __arrow_c_stream__, "
            "such as pyarrow.table(data)"
        )
    # Falling back on the job's own paths would load what nobody asked for.
    if not paths:
        raise ValueError("the list of paths is empty")
    return [os.fspath(path) for path in paths]
