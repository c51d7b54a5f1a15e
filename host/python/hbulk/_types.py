"""What goes into a run, and what comes out of it."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, TypedDict

StrPath = str | os.PathLike[str]


class Progress(NamedTuple):
    stage: str
    done: int
    total: int
    """0 if unknown."""


class Rejected(NamedTuple):
    """A bad record."""

    source: str
    line: int
    """In Arrow data, Parquet and ORC, the row's number from 1."""
    reason: str
    record: bytes
    """As in the file. Empty if that is not text."""


class Options(TypedDict, total=False):
    """The keyword arguments of a run. They mean what the command's options of the same names do."""

    threads: int | None
    memory: int | str | None
    rate: int | str | None
    timestamp: int | None
    max_errors: int | str | None
    rejects: StrPath | None
    spill_dir: StrPath | None
    staging: str | None
    mode: Literal["bulk", "put"]
    verify: bool
    replace: bool
    snapshot: bool
    bulk_token: bool
    allow: Sequence[str]
    offline: bool
    on_progress: Callable[[Progress], object] | None
    """Called about ten times a second, on the caller's thread."""
    on_reject: Callable[[Rejected], object] | None
    """Called for each bad record, in input order, on some other thread."""


class TableReport(NamedTuple):
    """What a run did for one table."""

    table: str
    accepted: int
    """The records that have cells in it."""
    rows: int
    cells: int
    duplicates: int
    files: int
    bytes: int
    regions: int
    table_created: bool
    snapshot: str | None


@dataclass(frozen=True)
class Report:
    """What a run did. Always: records = accepted + rejected + filtered. The counts are of all its tables together."""

    table: str
    timestamp: int | None
    records: int
    accepted: int
    rejected: int
    filtered: int
    rows: int
    cells: int
    duplicates: int
    conflicts: int
    hidden_versions: int
    files: int
    bytes: int
    regions: int
    table_created: bool
    already_loaded: bool
    empty_input: bool
    snapshot: str | None
    notes: list[str]
    details: Mapping[str, Any] = field(repr=False, compare=False)
    """All that the command's `--report` has."""

    @property
    def tables(self) -> dict[str, TableReport]:
        """By name, in the job's order."""
        return {
            own["table"]: TableReport(*(own[name] for name in TableReport._fields)) for own in self.details["tables"]
        }


def report_of(text: str) -> Report:
    details = json.loads(text)
    return Report(**{own.name: details[own.name] for own in fields(Report)[:-1]}, details=details)
