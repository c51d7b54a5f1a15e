"""Cells that are read back."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, TypedDict

from . import _native


class Selection(TypedDict, total=False):
    """Which cells a scan gives. A key that is text stands for its UTF-8."""

    start: bytes | str
    stop: bytes | str | None
    """Exclusive."""
    prefix: bytes | str
    columns: Sequence[str]
    """Each is `family` or `family:qualifier`."""
    limit: int | None
    """Of rows."""
    time_range: tuple[int | None, int | None]
    """In milliseconds. The end is exclusive."""
    versions: int | Literal["all"]
    raw: bool
    """For a table, also give delete markers and the cells that they hide, as for files."""


EVERYTHING: Selection = {
    "start": b"",
    "stop": None,
    "prefix": b"",
    "columns": [],
    "limit": None,
    "time_range": (None, None),
    "versions": "all",
    "raw": False,
}


class Cell(NamedTuple):
    row: bytes
    family: str
    qualifier: bytes
    timestamp: int
    type: str
    """`Put`, or the kind of a delete marker."""
    value: bytes


class Scan:
    """Cells in HBase's order. Each use reads them anew.

    Iterate over it, or hand it to whatever takes an Arrow stream: `pyarrow.table(scan)`.
    """

    def __init__(self, start: Callable[[], _native.Cells]) -> None:
        self._start = start

    def __iter__(self) -> Iterator[Cell]:
        cells = self._start()
        while batch := cells.next_tuples():
            yield from map(Cell._make, batch)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._start().stream()


def narrowing(selection: Selection) -> dict[str, object]:
    for name in selection.keys() - EVERYTHING.keys():
        raise TypeError(f"a scan takes no {name}; it takes {', '.join(EVERYTHING)}")
    return {
        name: value.encode() if isinstance(value, str) and name in ("start", "stop", "prefix") else value
        for name, value in (EVERYTHING | selection).items()
    }
