"""The ways to get a workload from HDFS into a table. Each one's last table is held to the input."""

from dataclasses import dataclass
from pathlib import Path

from localcluster import baseline
from localcluster.usage import Usage

from . import BenchmarkError
from .figures import Sample
from .stage import Contender, Stage
from .workload import Workload


@dataclass(frozen=True)
class Storage:
    codec: str
    encoding: str = "NONE"

    def __str__(self) -> str:
        return self.codec if self.encoding == "NONE" else f"{self.codec} with {self.encoding}"


GZ = Storage("GZ")
STORAGES = [GZ, Storage("SNAPPY", "FAST_DIFF"), Storage("ZSTD"), Storage("NONE")]


@dataclass(frozen=True)
class Loading:
    stage: Stage
    workload: Workload
    storage: Storage = GZ
    program: Path | None = None

    def create(self, table: str) -> None:
        kind, storage = self.workload.kind, self.storage
        family = f"{kind.family},COMPRESSION={storage.codec},DATA_BLOCK_ENCODING={storage.encoding}"
        self.stage.admin("create", table, family, *kind.splits)

    def check(self, table: str) -> None:
        digest = self.stage.admin("digest", table).strip()
        if digest != self.workload.digest:
            raise BenchmarkError(f"table {table} holds {digest}, but the input has {self.workload.digest}")

    def fill(self, table: str, *options: str, job: Path | None = None) -> Sample:
        source: list[str | Path] = [
            job or self.workload.job,
            f"hdfs://{self.workload.path}",
            *self.workload.kind.options,
        ]
        usage, report = self.stage.run_hbulk("import", *source, "--table", table, *options, program=self.program)
        return Sample(usage, report["bytes"])

    def by_hbulk(self, *options: str, job: Path | None = None, is_created: bool = True) -> Contender:
        def load(is_last: bool) -> Sample:
            with self.stage.table() as table:
                if is_created:
                    self.create(table)
                sample = self.fill(table, *options, job=job)
                if is_last:
                    self.check(table)
                return sample

        return load

    def by_java(self, mode: str) -> Contender:
        def load(is_last: bool) -> Sample:
            with self.stage.table() as table:
                self.create(table)
                result = baseline.run(self.stage.cluster, self.workload.path, table, self.storage.codec, mode)
                if is_last:
                    self.check(table)
                return Sample(sum(result.steps.values(), Usage()), result.hfile_bytes)

        return load

    def bytes_as_hbase_writes_them(self) -> int:
        """After a major compaction, which writes every cell again."""
        with self.stage.table() as table:
            self.create(table)
            self.fill(table)
            self.stage.admin("compact", table)
            sizes = self.stage.cluster.dfs("-du", "-s", f"/hbase/data/default/{table}/*/{self.workload.kind.family}")
            return sum(int(line.split()[0]) for line in sizes.splitlines())
