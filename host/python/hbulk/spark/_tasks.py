"""What runs on the executors. Each function takes and gives Arrow batches."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark import TaskContext

from .. import _native
from .._engine import Engine

# A tally goes through the shuffle too, so that Spark keeps that of just the attempt whose runs it keeps.
MESSAGES = "address int, is_run boolean, body binary"
TEXTS = "kind string, text string"
_MESSAGES = pa.schema([("address", pa.int32()), ("is_run", pa.bool_()), ("body", pa.binary())])
_RUNS_PER_BATCH = 8


@dataclass(frozen=True)
class Tasks:
    plan: str
    columns: Sequence[str]
    addresses: Sequence[int]
    """By range."""
    options: Mapping[str, object]
    sampled: float

    def sample(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        plan, engine = _opened(self.plan)
        if records := self._named(batches):
            yield _texts("sample", [plan.sample(engine, records, self.sampled, self._options())])

    def map(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        plan, engine = _opened(self.plan)
        if records := self._named(batches):
            messages = self._messages(plan.map(engine, _partition(), records, self._options()))
            while some := list(itertools.islice(messages, _RUNS_PER_BATCH)):
                yield pa.record_batch([list(column) for column in zip(*some, strict=True)], schema=_MESSAGES)

    def write(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        plan, engine = _opened(self.plan)
        tallies: list[str] = []

        def runs() -> Iterator[bytes]:
            for batch in batches:
                for is_run, body in zip(batch["is_run"].to_pylist(), batch["body"], strict=True):
                    if is_run:
                        yield body.as_py()
                    else:
                        tallies.append(body.as_py().decode())

        yield _texts("files", [plan.write(engine, runs(), self._options())])
        yield _texts("tally", tallies)

    def _messages(self, runs: _native.Runs) -> Iterator[tuple[int, bool, bytes]]:
        while True:
            key_range, body = runs.next()
            if key_range is None:
                yield self.addresses[_partition() % len(self.addresses)], False, body
                return
            yield self.addresses[key_range], True, body

    def _named(self, batches: Iterable[pa.RecordBatch]) -> pa.RecordBatchReader | None:
        """None if the partition is empty."""
        named = (pa.record_batch(batch.columns, names=self.columns) for batch in batches)
        first = next(named, None)
        return (
            None if first is None else pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], named))
        )

    def _options(self) -> dict[str, object]:
        disks = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")
        return {**self.options, "spill_dir": disks[_partition() % len(disks)] or None}


def merge_samples(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    yield _texts("sample", [_native.merge_samples(text.as_py() for batch in batches for text in batch["text"])])


@functools.lru_cache(maxsize=2)
def _opened(text: str) -> tuple[_native.Plan, _native.Engine]:
    """Spark keeps its Python processes between tasks, and they keep the mapper and the connections."""
    plan = _native.Plan(text)
    return plan, Engine(user=plan.user())._native


def _partition() -> int:
    context = TaskContext.get()
    return int(context.partitionId()) if context else 0


def _texts(kind: str, texts: list[str]) -> pa.RecordBatch:
    return pa.record_batch([pa.array([kind] * len(texts), pa.string()), pa.array(texts, pa.string())], ["kind", "text"])
