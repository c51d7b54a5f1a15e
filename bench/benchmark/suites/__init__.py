"""Each suite has some contenders take turns, and gives a section of the report."""

from collections.abc import Callable

from ..figures import Section
from ..stage import Stage
from . import checking, loading, mappers, phoenix, reading, scaling, shapes, snapshots, spark

SUITES: dict[str, Callable[[Stage], Section]] = {
    "bank": loading.bank,
    "shapes": shapes.shapes,
    "exploding": shapes.exploding,
    "phoenix": phoenix.phoenix,
    "workloads": loading.workloads,
    "scaling": scaling.scaling,
    "mappers": mappers.mappers,
    "puts": loading.puts,
    "reading": reading.reading,
    "snapshots": snapshots.snapshots,
    "checking": checking.checking,
    "spark": spark.spark,
}
