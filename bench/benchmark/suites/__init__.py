"""Each suite has some contenders take turns, and gives a section of the report."""

from collections.abc import Callable

from ..figures import Section
from ..stage import Stage
from . import loading, mappers, reading, scaling, spark

SUITES: dict[str, Callable[[Stage], Section]] = {
    "bank": loading.bank,
    "workloads": loading.workloads,
    "scaling": scaling.scaling,
    "rust": mappers.rust,
    "scripts": mappers.scripts,
    "puts": loading.puts,
    "reading": reading.reading,
    "spark": spark.spark,
}
