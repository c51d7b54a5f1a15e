"""Records, and how a batch's bytes become them."""

import json
import struct
from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

MAX_MISSING = 16
SAFE_DIGITS = 15
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def integer(digits: str) -> int:
    return int.from_bytes(bytes.fromhex(digits), "little", signed=True)


def fraction(digits: str) -> float | Decimal:
    """A float, unless that would lose digits."""
    number = float(digits)
    return number if len(digits) <= SAFE_DIGITS or Decimal(repr(number)) == Decimal(digits) else Decimal(digits)


# By the names of `kind` in the mapper interface. Text needs none.
DECODERS: dict[str, Callable[[str], Any]] = {
    "binary": bytes.fromhex,
    "boolean": lambda digits: digits != "00",
    "int8": integer,
    "int16": integer,
    "int32": integer,
    "int64": integer,
    "float32": lambda digits: struct.unpack("<f", bytes.fromhex(digits))[0],
    "float64": lambda digits: struct.unpack("<d", bytes.fromhex(digits))[0],
    "decimal": Decimal,
    "date": lambda digits: date(1970, 1, 1) + timedelta(days=integer(digits)),
    "timestamp": lambda digits: EPOCH + timedelta(microseconds=integer(digits)),
    "json": json.JSONDecoder(parse_float=fraction).decode,
}


class Record(dict[str, Any]):
    """The fields by name, with `None` for NULL.

    `record[name]` takes any letter case, and also `_file` and `_line`. The job fails if the input has no such field.
    `record.get(name)` lets the input lack it.
    """

    __slots__ = ("_batch", "_index")
    _batch: "Batch"
    _index: int

    def __missing__(self, name: str) -> Any:
        if name.lower() not in self._batch.positions and len(self._batch.missing) < MAX_MISSING:
            self._batch.missing.add(name)
        return self.get(name)

    def get(self, name: str, default: Any = None, /) -> Any:
        value = self[name] if name in self else self._batch.value(self._index, name)
        return default if value is None else value


class Batch:
    def __init__(self, fields: list[tuple[str, str]], own_fields: int, data: bytes) -> None:
        self.positions = {name.lower(): position for position, (name, _) in reversed(list(enumerate(fields)))}
        self.missing: set[str] = set()
        self._names = [name for name, _ in fields[:own_fields]]
        self._decoders = [DECODERS.get(kind) for _, kind in fields]
        self._typed = [(name, DECODERS[kind]) for name, kind in fields[:own_fields] if kind in DECODERS]
        self._values: list[str | None] = json.loads(data)

    def value(self, index: int, name: str) -> Any:
        position = self.positions.get(name.lower())
        if position is None:
            return None
        value, decode = self._values[index * len(self._decoders) + position], self._decoders[position]
        return decode(value) if decode and value is not None else value

    def record(self, index: int) -> Record:
        start = index * len(self._decoders)
        # A keyword argument would cost time on every record.
        record = Record(zip(self._names, self._values[start : start + len(self._names)]))  # noqa: B905
        record._batch, record._index = self, index
        for name, decode in self._typed:
            if record[name] is not None:
                record[name] = decode(record[name])
        return record
