"""The cells of a batch, as the joined strings that docs/mapper-interface.md describes."""

import dataclasses
import itertools
import json
import operator
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from .errors import JobFault, Reject
from .record import EPOCH

PUT, DELETE_VERSION, DELETE_COLUMN, DELETE_FAMILY = range(4)
# It ends the tag of a string that is hex digits.
HEX = "x"
MILLISECOND = timedelta(milliseconds=1)
SCALARS = (int, float, str, Decimal, date)
BYTES = (bytes, bytearray, memoryview)

Column = str | tuple[str, str | bytes]


def tagged(tag: str, value: object) -> tuple[str, str]:
    """Bytes stay bytes, containers are JSON, and all else is text."""
    if isinstance(value, bool):
        return tag, "true" if value else "false"
    if isinstance(value, SCALARS):
        return tag, str(value)
    if isinstance(value, BYTES):
        return tag + HEX, value.hex()
    if is_container(value):
        return tag, json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=for_json)
    return tag, as_text(value)


def for_json(value: Any) -> object:
    """What stands in JSON for a value that it has no form of. Bytes and times are as in the input's nested values."""
    if isinstance(value, BYTES):
        return value.hex()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if not is_container(value):
        return as_text(value)
    return list(value) if isinstance(value, Iterable) else dataclasses.asdict(value)


def is_container(value: object) -> bool:
    """A type with its own text keeps that, though one can iterate over it, as over a network's addresses."""
    kind: Any = type(value)
    return kind.__str__ is object.__str__ and (isinstance(value, Iterable) or dataclasses.is_dataclass(kind))


def as_text(value: object) -> str:
    """Refuses what would only show its place in memory, such as a method that was not called."""
    kind: Any = type(value)
    if callable(value) or (kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__):
        raise TypeError(f"a {kind.__name__} has no text to store")
    return str(value)


def milliseconds(value: int | datetime | timedelta) -> str:
    if isinstance(value, datetime):
        if value.tzinfo is None:
            raise Reject("the timestamp is a datetime with no zone")
        value = value - EPOCH
    number = value // MILLISECOND if isinstance(value, timedelta) else operator.index(value)
    if number.bit_length() > 63:
        raise Reject(f"{number} milliseconds do not fit 64 bits")
    return str(number)


class Row:
    """Cells of one key at one timestamp, in any order."""

    # `Output.row` fills these. A call of `__init__` would cost as much as a cell does.
    __slots__ = ("_items", "_out", "_tags")
    _items: list[str]
    _out: "Output"
    _tags: dict[Column, str]

    def put(self, column: Column, value: Any) -> None:
        """`column` is `"family:qualifier"` or a pair. `None` writes no cell, and a container is stored as JSON."""
        if type(value) is str and column in self._tags:
            self._items.append(self._tags[column])
            self._items.append(value)
        elif value is not None:
            self._items += tagged(self._tags.get(column) or self._out._declare(column), value)

    def _mark(self, op: int, column: Column) -> None:
        self._items += (str(int(self._tags.get(column) or self._out._declare(column)) + op), "")

    def delete(self, column: Column) -> None:
        """Deletes the column's versions up to the timestamp."""
        self._mark(DELETE_COLUMN, column)

    def delete_version(self, column: Column) -> None:
        """Deletes only the version that has the timestamp."""
        self._mark(DELETE_VERSION, column)

    def delete_family(self, family: str) -> None:
        self._mark(DELETE_FAMILY, (family, ""))

    def delete_row(self) -> None:
        """Deletes the row's cells in every family, up to the timestamp."""
        for family in self._out.families:
            self.delete_family(family)


class Output:
    """Takes any number of rows for a record. A record that writes no cell is filtered."""

    def __init__(self, families: list[str], timestamp: int) -> None:
        self.families = families
        self.timestamp = timestamp
        # For each column, the tag of a put.
        self._tags: dict[Column, str] = {}
        self._columns: list[str] = []
        self._rows: list[list[str]] = []
        self._record = 0

    def row(self, key: Any, timestamp: int | datetime | None = None, ttl: int | timedelta | None = None) -> Row:
        """Numbers are milliseconds. The timestamp is the job's by default, and `ttl` counts from it."""
        if key is None:
            raise Reject("the row key is NULL")
        tag = f"r{self._record}"
        items = [tag, key] if type(key) is str else [*tagged(tag, key)]
        if timestamp is not None:
            items += ("t", milliseconds(timestamp))
        if ttl is not None:
            items += ("l", milliseconds(ttl))
        self._rows.append(items)
        row = Row()
        row._items, row._out, row._tags = items, self, self._tags
        return row

    def _declare(self, column: Column) -> str:
        if isinstance(column, str) and ":" not in column:
            raise JobFault(f"the column `{column}` is not written as family:qualifier")
        family, qualifier = column.split(":", 1) if isinstance(column, str) else column
        if family not in self.families:
            raise JobFault(f"the table has no family `{family}`; it has {', '.join(self.families)}")
        if qualifier is None:
            raise Reject("a qualifier is NULL")
        self._columns += tagged(f"c{self.families.index(family)}", qualifier)
        self._tags[column] = str(4 * len(self._tags) + PUT)
        return self._tags[column]

    def _joined(self) -> bytes:
        items = ["", *self._columns]
        for row in self._rows:
            items += row
        joined = "\0".join(items).encode(errors="surrogatepass")
        if joined.count(0) >= len(items):
            joined = b"\0".join([b"", *itertools.chain.from_iterable(map(without_nul, items[1::2], items[2::2]))])
        return joined or b"\0"


def without_nul(tag: str, text: str) -> tuple[bytes, bytes]:
    """Text with half of a surrogate pair stays text, so that the host rejects its record."""
    if "\0" not in text:
        return tag.encode(), text.encode(errors="surrogatepass")
    try:
        return (tag + HEX).encode(), text.encode().hex().encode()
    except UnicodeEncodeError:
        return without_nul(tag, text.replace("\0", ""))
