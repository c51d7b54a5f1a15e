"""The driver's part: it fixes the plan, has Spark run the tasks, and loads their files."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from .. import _native
from .._engine import Engine
from .._job import Job, parsed
from .._types import Report, StrPath, report_of
from ._columns import for_arrow
from ._tasks import MESSAGES, TEXTS, Tasks, merge_samples

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_SAMPLED = 0.01
_SAMPLED_PER_REGION = 100
_LEAST_RATE = 1000
_INPUT_BYTES_PER_TASK = 256 << 20


def bulk_load(
    df: DataFrame,
    job: Job | StrPath,
    *,
    timestamp: int | None = None,
    max_errors: int | str | None = None,
    rejects: str | None = None,
    memory: int | str = "256MiB",
    rate: int | str | None = None,
    sample: bool = False,
    staging: str | None = None,
    mode: Literal["bulk", "put"] = "bulk",
    verify: bool = False,
    snapshot: bool = False,
    bulk_token: bool = False,
    allow: Sequence[str] = (),
    engine: Engine | None = None,
) -> Report:
    """Puts the cells of `df` in the job's table, which is created if there is none. The job's paths are not read.

    `memory` is for each task, outside the JVM. `rejects` is a new or empty directory on HDFS or S3. `sample` cuts the
    work by a sample of the keys even if the table has enough regions, which helps when the keys fall into few of them.
    The tasks that run at once share the `rate`.
    The other options are those of `hbulk.import_`. With puts or with `verify`, all cells pass through the driver.
    """
    if not hasattr(df, "_jdf"):
        kind = f"{type(df).__module__}.{type(df).__name__}"
        raise TypeError(f"a {kind} is no DataFrame of a classic Spark session: for Arrow data, call hbulk.import_")
    spark = df.sparkSession
    options = {
        "timestamp": timestamp,
        "max_errors": max_errors,
        "rejects": rejects,
        "memory": memory,
        "rate": rate,
        "staging": staging,
        "mode": mode,
        "verify": verify,
        "snapshot": snapshot,
        "bulk_token": bulk_token,
        "allow": allow,
    }
    threads = int(spark.sparkContext.getConf().get("spark.task.cpus", "1"))
    workers = max(1, spark.sparkContext.defaultParallelism // threads)
    records = for_arrow(df)
    native = (engine or Engine())._native

    with (
        contextlib.closing(_native.Import(native, parsed(native, job), options)) as begun,
        _small_batches(spark),
    ):
        sampled = _SAMPLED
        if regions := begun.wanted_regions():
            sampled = min(max(_SAMPLED, _SAMPLED_PER_REGION * regions / max(records.count(), 1)), 1.0)

        def tasks() -> Tasks:
            plan, ranges = begun.plan()
            # Puts are sent by the driver, at the whole rate.
            whole = begun.rate() if mode == "bulk" else None
            share = whole and max(whole // min(workers, ranges), _LEAST_RATE)
            own = {"threads": threads, "memory": memory, "rate": share}
            return Tasks(plan, df.columns, _addresses(ranges), own, sampled)

        if sample or begun.wants_sample(workers):
            samples = records.sample(sampled, seed=0).mapInArrow(tasks().sample, TEXTS)
            for merged in samples.repartition(1).mapInArrow(merge_samples, TEXTS).collect():
                begun.cut(merged.text, workers)
        else:
            # Each task costs time, so a small frame gets one round of them, however many regions there are.
            estimate = int(df._jdf.queryExecution().optimizedPlan().stats().sizeInBytes())
            begun.join_ranges(min(workers * (1 + estimate // (workers * _INPUT_BYTES_PER_TASK)), sys.maxsize))

        final = tasks()
        shuffled = records.mapInArrow(final.map, MESSAGES).repartition(len(final.addresses), "address")
        results = shuffled.mapInArrow(final.write, TEXTS).collect()
        tallies, files = ([row.text for row in results if row.kind == kind] for kind in ("tally", "files"))
        return report_of(begun.load(tallies, files))


@contextlib.contextmanager
def _small_batches(spark: SparkSession) -> Iterator[None]:
    """By default a batch of runs can take as much memory as the sorter that it goes to."""
    limit, size = ("maxRecordsPerBatch", 500) if spark.version.startswith("3.") else ("maxBytesPerBatch", 8 << 20)
    setting = f"spark.sql.execution.arrow.{limit}"
    before = spark.conf.get(setting, None)
    spark.conf.set(setting, size)
    try:
        yield
    finally:
        spark.conf.unset(setting) if before is None else spark.conf.set(setting, before)


def _addresses(ranges: int) -> list[int]:
    """For each range, a number that Spark's hash sends to the partition of that index.

    The ranges' own numbers would collide, and leave a third of the tasks idle. The result is right either way.
    """
    found: dict[int, int] = {}
    for number in itertools.takewhile(lambda _: len(found) < ranges, itertools.count()):
        found.setdefault(_spark_hash(number) % ranges, number)
    return [found[index] for index in range(ranges)]


def _spark_hash(number: int) -> int:
    """Spark's `hash` of an INT: 32-bit MurmurHash3 with the seed 42, as a signed number."""

    def rotated(value: int, bits: int) -> int:
        value &= 0xFFFFFFFF
        return value << bits | value >> 32 - bits

    state = (rotated(42 ^ rotated(number * 0xCC9E2D51, 15) * 0x1B873593, 13) * 5 + 0xE6546B64 ^ 4) & 0xFFFFFFFF
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> shift) * factor & 0xFFFFFFFF
    return state - (state >> 31 << 32)
