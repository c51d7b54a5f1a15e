"""A Phoenix table with an index, beside CsvBulkLoadTool. It has a cluster of its own."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from decimal import Decimal

from localcluster import baseline, startup

from .. import BenchmarkError, progress
from ..figures import Ratio, Sample, Section
from ..stage import Contender, Stage

CREATE_TABLE = (
    "CREATE TABLE {0} (ID VARCHAR PRIMARY KEY, CODE VARCHAR, REC_ACCOUNT BIGINT, REC_BANK_NAME VARCHAR, "
    "REC_NAME VARCHAR, PAY_ACCOUNT BIGINT, PAY_NAME VARCHAR, PAY_COMMENTS VARCHAR, PAY_CHANNEL VARCHAR, "
    "PAY_WAY VARCHAR, STATUS VARCHAR, PAID TIMESTAMP, MONEY DECIMAL(12,2)) SALT_BUCKETS=6, COMPRESSION='GZ'"
)
CREATE_INDEX = "CREATE INDEX {0}_PAYER ON {0} (PAY_ACCOUNT) INCLUDE (MONEY) COMPRESSION='GZ'"
TOOL = "org.apache.phoenix.mapreduce.CsvBulkLoadTool"
DESCRIPTION = (
    "The bank records go from HDFS into a Phoenix 5.2.1 table of six salt buckets, in GZ, with typed columns and one "
    "global index. The second load finds the same rows there, and compares each. The export is of a snapshot, to HDFS."
)


@contextlib.contextmanager
def with_phoenix(stage: Stage) -> Iterator[Stage]:
    progress("starting Phoenix")
    cluster = startup.up(stage.scratch / "phoenix", "phoenix")
    try:
        cluster.dfs("-mkdir", stage.hdfs_dir)
        yield dataclasses.replace(stage, cluster=cluster, workloads={}, spent_tables=[])
    finally:
        cluster.down()


def phoenix(stage: Stage) -> Section:
    with with_phoenix(stage) as own:
        figures = own.take_turns(Payments(own).contenders())
    ratio = figures["CsvBulkLoadTool"].seconds / figures["hbulk phoenix"].seconds
    return Section("Phoenix", DESCRIPTION, figures, [Ratio("Times as fast as CsvBulkLoadTool", ratio)])


class Payments:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.workload = stage.workload("bank")
        # The one that was filled last.
        self.table = ""

    def contenders(self) -> dict[str, Contender]:
        return {
            "CsvBulkLoadTool": self.into_a_new_table(self.by_java),
            "hbulk phoenix": self.into_a_new_table(self.by_hbulk),
            "hbulk export, as Parquet": lambda _: self.export(),
            "hbulk phoenix, a second load": lambda _: self.by_hbulk(),
        }

    def sql(self, *statements: str) -> str:
        return self.stage.cluster.call("tool", "etl", "Sql", *statements).output()

    def into_a_new_table(self, load: Callable[[], Sample]) -> Contender:
        def run(is_last: bool) -> Sample:
            if self.table:
                self.sql(f"DROP TABLE {self.table}")
            self.table = self.stage.unused_name().upper()
            self.sql(CREATE_TABLE.format(self.table), CREATE_INDEX.format(self.table))
            sample = load()
            if is_last:
                self.check()
            return sample

        return run

    def by_java(self) -> Sample:
        tuning = baseline.local_options(baseline.SORTING)
        job = [*baseline.JVM, TOOL, *tuning, "--table", self.table, "--input", self.workload.path]
        return Sample(self.stage.measure(*self.stage.cluster.java(*job)))

    def by_hbulk(self) -> Sample:
        usage, report = self.stage.run_hbulk("phoenix", "--table", self.table, "--input", self.workload.path)
        return Sample(usage, report["bytes"])

    def export(self) -> Sample:
        out = f"hdfs://{self.stage.hdfs_dir}/{self.stage.unused_name()}"
        self.stage.admin("snapshot", self.table, self.table)
        usage, report = self.stage.run_hbulk("export", f"snapshot:{self.table}", "--format=parquet", "--out", out)
        return Sample(usage, report["bytes"])

    def check(self) -> None:
        with self.workload.local.open(encoding="utf-8") as lines:
            expected = [self.workload.records, sum(Decimal(line.rpartition(",")[2]) for line in lines)]
        for hint in ("NO_INDEX", f"INDEX({self.table} {self.table}_PAYER)"):
            found = self.sql(f"SELECT /*+ {hint} */ COUNT(*), SUM(MONEY) FROM {self.table}").split()
            if list(map(Decimal, found)) != expected:
                raise BenchmarkError(f"with {hint}, {self.table} has the count and sum {found}, not {expected}")
