"""The commands."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _native
from ._job import Data, Job, parsed
from ._scan import Scan, Selection, narrowing
from ._types import Options, Progress, Rejected, Report, StrPath, report_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Engine:
    """Keeps its connections and its compiled mapper. Threads may share it, and each run has its own memory budget.

    What is not given comes from the environment, as for the command.
    """

    def __init__(
        self,
        *,
        zookeeper: str | None = None,
        bootstrap: Sequence[str] = (),
        hbase_conf_dir: StrPath | None = None,
        hadoop_conf_dir: StrPath | None = None,
        user: str | None = None,
    ) -> None:
        hbase, hadoop = (None if path is None else os.fspath(path) for path in (hbase_conf_dir, hadoop_conf_dir))
        self._native = _native.Engine(zookeeper, bootstrap, hbase, hadoop, user)

    def import_(self, job: Job | StrPath, data: Data | None = None, **options: Unpack[Options]) -> Report:
        """Puts the cells of `data`, or else of the job's paths, in the table. It is created if there is none."""
        return report_of(self._native.import_(parsed(self._native, job, data), *_split(options)))

    def build(
        self, job: Job | StrPath, data: Data | None = None, *, out: StrPath, **options: Unpack[Options]
    ) -> Report:
        """Writes HFiles to a new or empty directory. It needs no cluster."""
        return report_of(self._native.build(parsed(self._native, job, data), os.fspath(out), *_split(options)))

    def load(self, directory: StrPath, table: str | None = None, **options: Unpack[Options]) -> Report:
        """Hands a directory of HFiles to HBase, or finishes a load that was interrupted."""
        return report_of(self._native.load(os.fspath(directory), table, *_split(options)))

    def scan(self, source: StrPath, **selection: Unpack[Selection]) -> Scan:
        """What a reader of `table:NAME` or `snapshot:NAME` sees, or every cell of an HFile or a directory of them."""
        narrowed = narrowing(selection)
        return Scan(lambda: _native.Cells(self._native, os.fspath(source), narrowed))


def _split(options: Options) -> tuple[Options, _native._Callbacks]:
    on_progress, on_reject = options.pop("on_progress", None), options.pop("on_reject", None)
    return options, (
        (lambda text: on_progress(Progress(**json.loads(text)))) if on_progress else None,
        (lambda *record: on_reject(Rejected(*record))) if on_reject else None,
    )


def import_(job: Job | StrPath, data: Data | None = None, **options: Unpack[Options]) -> Report:
    """As `Engine.import_`."""
    return Engine().import_(job, data, **options)


def build(job: Job | StrPath, data: Data | None = None, *, out: StrPath, **options: Unpack[Options]) -> Report:
    """As `Engine.build`."""
    return Engine().build(job, data, out=out, **options)


def load(directory: StrPath, table: str | None = None, **options: Unpack[Options]) -> Report:
    """As `Engine.load`."""
    return Engine().load(directory, table, **options)


def scan(source: StrPath, **selection: Unpack[Selection]) -> Scan:
    """As `Engine.scan`."""
    return Engine().scan(source, **selection)
