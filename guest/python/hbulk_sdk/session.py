"""Drives a mapper's function over batches."""

import dataclasses
import json
import sys
import types
import typing
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from .errors import JobFault, Reject
from .output import Output
from .record import Batch

LIBRARIES = {*sys.stdlib_module_names, __package__}


class Session:
    """If `function` has a third parameter whose type is a dataclass, the job's config is checked against that."""

    def __init__(
        self,
        function: Callable[..., object],
        fields: list[tuple[str, str]],
        own_fields: int,
        families: list[str],
        timestamp: int,
        config: str,
    ) -> None:
        self.function, self.fields, self.own_fields = function, fields, own_fields
        self.families, self.timestamp = families, timestamp
        parameters = function.__code__.co_varnames[2 : function.__code__.co_argcount]
        hints = typing.get_type_hints(function)
        self.config = [typed(json.loads(config), hints.get(name), "config") for name in parameters[:1]]

    def map_batch(self, count: int, data: bytes) -> tuple[bytes, list[tuple[int, str]], list[str]]:
        """Gives the cells, the rejects, and the fields that were asked for in vain."""
        batch, out = Batch(self.fields, self.own_fields, data), Output(self.families, self.timestamp)
        function, config, rejects = self.function, self.config, []
        for index in range(count):
            out._record = index
            try:
                function(batch.record(index), out, *config)
            except RecursionError as error:
                limit = f"Python's stack limit of {sys.getrecursionlimit()} calls (sys.setrecursionlimit)"
                raise JobFault(f"its recursion is past {limit}") from error
            except MemoryError as error:
                raise JobFault("it asked for more memory than any limit allows (map.limits.memory)") from error
            except (Exception, SystemExit) as error:
                rejects.append((index, reason_for(error)))
        return out._joined(), rejects, sorted(batch.missing)


def reason_for(error: BaseException) -> str:
    place, trace = "", error.__traceback__
    while trace:
        source = PurePath(trace.tb_frame.f_code.co_filename)
        if trace.tb_frame.f_globals.get("__name__", "").partition(".")[0] not in LIBRARIES:
            place = f" ({source.name}:{trace.tb_lineno})"
        trace = trace.tb_next
    reason = str(error) if isinstance(error, Reject) else f"{type(error).__name__}: {error}{place}"
    return reason.encode(errors="backslashreplace").decode()


def typed(value: Any, wanted: Any, name: str) -> Any:
    """`value` is from JSON. Dataclasses, lists, unions and JSON's own types are checked, and any other type passes."""
    shape, parts = typing.get_origin(wanted) or wanted, typing.get_args(wanted)
    if shape in (types.UnionType, typing.Union):
        for part in parts[:-1]:
            try:
                return typed(value, part, name)
            except JobFault:
                continue
        return typed(value, parts[-1], name)
    if isinstance(wanted, type) and dataclasses.is_dataclass(wanted) and isinstance(value, dict):
        hints = typing.get_type_hints(wanted)
        try:
            return wanted(**{key: typed(item, hints.get(key), f"{name}.{key}") for key, item in value.items()})
        except TypeError as error:
            raise JobFault(f"the job's {name} does not fit the mapper: {error}") from error
    if shape is float and type(value) is int:
        return float(value)
    is_checked = shape in (bool, int, float, str, list, dict, types.NoneType) or dataclasses.is_dataclass(wanted)
    if is_checked and type(value) is not shape:
        raise JobFault(f"the job's {name} does not fit the mapper: expected {shape.__name__}, found {value!r}")
    return [typed(item, parts[0], name) for item in value] if shape is list and parts else value
