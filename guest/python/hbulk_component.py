"""The exports of the `hbulk:mapper` world, around the author's `mapper.map`."""

import contextlib
import gc
import random
import sys
from importlib import import_module
from typing import Any

from hbulk_sdk.errors import JobFault
from hbulk_sdk.session import Session

# The sandbox has no files, so what the standard library imports on first use must be imported now.
for lazy in ["_strptime", *(f"encodings.{name}" for name in ("ascii", "latin_1", "utf_16", "utf_16_be", "utf_16_le"))]:
    import_module(lazy)

# componentize-py generates these two when it builds.
interface: Any = import_module("wit_world.exports.mapping")
Err: Any = import_module("componentize_py_types").Err
function = import_module("mapper").map

# Importing happened once, when the mapper was built. Left alone, these would give every batch the same numbers.
generators = [thing for thing in gc.get_objects() if isinstance(thing, random.Random)]

# A batch's instance is thrown away whole, so looking for cycles would only touch pages that it shares with the others.
gc.freeze()
gc.set_threshold(200_000)


class Mapping:
    """The runtime makes a new object for each call."""

    session: Session

    def prepare(self, setup: Any) -> Any:
        for generator in generators:
            generator.seed()
        fields = [(field.name, field.kind.name.lower()) for field in setup.fields]
        try:
            Mapping.session = Session(function, fields, setup.own_fields, setup.families, setup.timestamp, setup.config)
        except (JobFault, Exception) as fault:
            raise Err(str(fault)) from fault
        return interface.Plan(list(range(len(fields))), [], [], json=True)

    def map_batch(self, batch: Any) -> Any:
        try:
            run, rejects, missing = Mapping.session.map_batch(batch.count, batch.data)
        except JobFault as fault:
            raise Err(str(fault)) from fault
        finally:
            with contextlib.suppress(Exception):
                sys.stdout.flush()
        return interface.Output(run, [], [interface.Reject(*reject) for reject in rejects], missing)
