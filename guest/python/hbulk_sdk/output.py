"""The cells of a batch, as the JSON that docs/mapper-interface.md describes."""

import dataclasses
import json
import operator
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from .errors import JobFault, Reject
from .record import EPOCH

PUT, DELETE_VERSION, DELETE_COLUMN, DELETE_FAMILY = range(4)
MILLISECOND = timedelta(milliseconds=1)
SCALARS = (int, float, str, Decimal, date)
BYTES = (bytes, bytearray, memoryview)

Column = str | tuple[str, str | bytes]


def as_json(value: object) -> str | list[str]:
    """Bytes stay bytes, containers are JSON, and all else is text."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, SCALARS):
        return str(value)
    if isinstance(value, BYTES):
        return [value.hex()]
    if is_container(value):
        return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=for_json)
    return as_text(value)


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


def milliseconds(value: int | datetime | timedelta | None) -> str | None:
    if value is None:
        return None
    if isinstance(value, datetime):
        if value.tzinfo is None:
            raise Reject("the timestamp is a datetime with no zone")
        value = value - EPOCH
    number = value // MILLISECOND if isinstance(value, timedelta) else operator.index(value)
    if number.bit_length() > 63:
        raise Reject(f"{number} milliseconds do not fit 64 bits")
    return str(number)


class Codes(dict[Column, int]):
    """For each column, the code of a put."""

    def __init__(self, families: list[str]) -> None:
        self.families = families
        self.columns: list[tuple[int, str | list[str]]] = []

    def __missing__(self, column: Column) -> int:
        if isinstance(column, str) and ":" not in column:
            raise JobFault(f"the column `{column}` is not written as family:qualifier")
        family, qualifier = column.split(":", 1) if isinstance(column, str) else column
        if family not in self.families:
            raise JobFault(f"the table has no family `{family}`; it has {', '.join(self.families)}")
        if qualifier is None:
            raise Reject("a qualifier is NULL")
        self[column] = 4 * len(self.columns) + PUT
        self.columns.append((self.families.index(family), as_json(qualifier)))
        return self[column]


class Row:
    """Cells of one key at one timestamp, in any order."""

    __slots__ = ("_codes", "_items")

    def __init__(self, codes: Codes, items: list[object]) -> None:
        self._codes, self._items = codes, items

    def put(self, column: Column, value: Any) -> None:
        """`column` is `"family:qualifier"` or a pair. `None` writes no cell, and a container is stored as JSON."""
        if value is not None:
            self._items += (self._codes[column], value if type(value) is str else as_json(value))

    def delete(self, column: Column) -> None:
        """Deletes the column's versions up to the timestamp."""
        self._items += (self._codes[column] + DELETE_COLUMN, "")

    def delete_version(self, column: Column) -> None:
        """Deletes only the version that has the timestamp."""
        self._items += (self._codes[column] + DELETE_VERSION, "")

    def delete_family(self, family: str) -> None:
        self._items += (self._codes[family, ""] + DELETE_FAMILY, "")

    def delete_row(self) -> None:
        """Deletes the row's cells in every family, up to the timestamp."""
        for family in self._codes.families:
            self.delete_family(family)


class Output:
    """Takes any number of rows for a record. A record that writes no cell is filtered."""

    def __init__(self, families: list[str], timestamp: int) -> None:
        self.families = families
        self.timestamp = timestamp
        self._codes = Codes(families)
        self._rows: list[list[object]] = []
        self._record = 0

    def row(self, key: Any, timestamp: int | datetime | None = None, ttl: int | timedelta | None = None) -> Row:
        """Numbers are milliseconds. The timestamp is the job's by default, and `ttl` counts from it."""
        if key is None:
            raise Reject("the row key is NULL")
        items: list[object] = [self._record, key if type(key) is str else as_json(key), None, None]
        if timestamp is not None or ttl is not None:
            items[2:] = milliseconds(timestamp), milliseconds(ttl)
        self._rows.append(items)
        return Row(self._codes, items)

    def _json(self) -> bytes:
        answer = [self._codes.columns, self._rows]
        text = json.dumps(answer, ensure_ascii=False, check_circular=False, separators=(",", ":"))
        return text.encode(errors="surrogatepass")
