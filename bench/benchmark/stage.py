"""What every suite works with: the programs, the cluster, the inputs and the rounds."""

import contextlib
import itertools
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from localcluster import ClusterError
from localcluster.cluster import Cluster
from localcluster.usage import Usage, measure

from . import progress, workload
from .figures import Figures, Sample
from .workload import Workload

# It is told whether this is the last round, in which slow checks are made.
Contender = Callable[[bool], Sample]


@dataclass
class Stage:
    hbulk: Path
    floor: Path
    cluster: Cluster
    scratch: Path
    transfers: int
    rounds: int
    # Another build of hbulk, which some suites then time too.
    earlier: Path | None = None
    hdfs_dir: str = f"/user/etl/bench_{os.getpid()}"
    workloads: dict[str, Workload] = field(default_factory=dict)
    spent_tables: list[str] = field(default_factory=list)
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def workload(self, name: str) -> Workload:
        if name not in self.workloads:
            self.workloads[name] = workload.generate(name, self.transfers, self.scratch, self.hdfs_dir)
            self.cluster.dfs("-put", "-d", str(self.workloads[name].local), self.workloads[name].path)
        return self.workloads[name]

    def unused_name(self) -> str:
        return f"bench_{os.getpid()}_{next(self.numbers)}"

    def measure(self, *command: str | Path) -> Usage:
        # What earlier steps wrote would otherwise be flushed to disk during this one.
        os.sync()
        return measure(list(map(str, command)), self.cluster.env(), self.scratch)

    def run_hbulk(
        self, *arguments: str | Path, descriptors: int | None = None, program: Path | None = None
    ) -> tuple[Usage, dict[str, Any]]:
        report = self.scratch / "report.json"
        limit = ["prlimit", f"--nofile={descriptors}"] if descriptors else []
        usage = self.measure(*limit, program or self.hbulk, *arguments, "--report", report)
        return usage, json.loads(report.read_text())

    @contextlib.contextmanager
    def table(self) -> Iterator[str]:
        """A name, whose table is dropped by the next call of `admin`."""
        name = self.unused_name()
        try:
            yield name
        except BaseException:
            with contextlib.suppress(ClusterError):  # it may never have been created
                self.cluster.admin("drop", name)
            raise
        self.spent_tables.append(name)

    def admin(self, *arguments: str) -> str:
        """Each call starts a JVM, so drops wait for one."""
        drops = [word for table in self.spent_tables for word in ("drop", table, "+")]
        self.spent_tables.clear()
        return self.cluster.admin(*drops, *arguments)

    def take_turns(self, contenders: dict[str, Contender]) -> dict[str, Figures]:
        samples: dict[str, list[Sample]] = {name: [] for name in contenders}
        for number in range(1, self.rounds + 1):
            for name, contender in contenders.items():
                samples[name].append(contender(number == self.rounds))
                progress(f"round {number}: {name}: {samples[name][-1].usage.wall_seconds:.2f} s")
        return {name: Figures(own) for name, own in samples.items()}
