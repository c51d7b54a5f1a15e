"""Bulk-loads files and Arrow data into Apache HBase, with no JVM.

    report = hbulk.import_("job.toml", frame)

The functions here take the cluster from HBASE_CONF_DIR and HADOOP_CONF_DIR. An `Engine` can name another.
"""

from ._engine import Engine, build, import_, load, scan
from ._errors import (
    BadRecordsError,
    BusyError,
    CancelledError,
    ClusterError,
    ConflictsError,
    Error,
    FormatError,
    InputError,
    JobError,
    MapperError,
    MismatchError,
    PartlyLoadedError,
    StorageError,
)
from ._job import ArrowStream, Job
from ._native import VERSION
from ._scan import Cell, Scan
from ._types import Options, Progress, Rejected, Report, TableReport

__version__ = VERSION

__all__ = [
    "ArrowStream",
    "BadRecordsError",
    "BusyError",
    "CancelledError",
    "Cell",
    "ClusterError",
    "ConflictsError",
    "Engine",
    "Error",
    "FormatError",
    "InputError",
    "Job",
    "JobError",
    "MapperError",
    "MismatchError",
    "Options",
    "PartlyLoadedError",
    "Progress",
    "Rejected",
    "Report",
    "Scan",
    "StorageError",
    "TableReport",
    "build",
    "import_",
    "load",
    "scan",
]
