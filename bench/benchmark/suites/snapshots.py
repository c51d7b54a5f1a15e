"""A snapshot as a source, beside CopyTable and beside the same work through the servers."""

import contextlib
from collections.abc import Iterator

from localcluster import baseline

from .. import BenchmarkError
from ..figures import Ratio, Sample, Section
from ..loaders import Loading
from ..stage import Contender, Stage

OTHER_REGIONS = "hex:10"
DESCRIPTION = (
    "The bank table, in GZ and in six regions. Copies go into a GZ table of ten regions, and exports to HDFS, "
    "uncompressed. The tenfold table has ten overlapping files in each region."
)


@contextlib.contextmanager
def snapshot_of(loading: Loading, copies: int) -> Iterator[str]:
    """The name of both a table and its snapshot."""
    stage = loading.stage
    with stage.table() as table:
        family = f"{baseline.FAMILY},COMPRESSION=GZ"
        stage.admin("create", table, family, *loading.workload.kind.splits, "table:COMPACTION_ENABLED=false")
        for copy in range(copies):
            loading.fill(table, *(["--set", f"map.key=concat(id, '{copy}')"] if copy else []))
        stage.admin("snapshot", table, table)
        try:
            yield table
        finally:
            stage.admin("drop-snapshot", table)


def snapshots(stage: Stage) -> Section:
    loading = Loading(stage, stage.workload("bank"))

    def hbulk(*arguments: str, copies: int = 1) -> Sample:
        usage, report = stage.run_hbulk(*arguments)
        if report["rows"] != copies * loading.workload.records:
            raise BenchmarkError(f"hbulk {arguments[0]} read {report['rows']} rows")
        return Sample(usage, report["bytes"])

    def copy(source: str, copies: int = 1, by_java: bool = False) -> Contender:
        def run(is_last: bool) -> Sample:
            with stage.table() as table:
                stage.admin("create", table, f"{baseline.FAMILY},COMPRESSION=GZ", OTHER_REGIONS)
                if by_java:
                    job = [*baseline.table_job("CopyTable"), "--snapshot", "--bulkload", f"--new.name={table}", source]
                    sample = Sample(stage.measure(*stage.cluster.java(*job)))
                else:
                    sample = hbulk("copy", source, table, copies=copies)
                if is_last and copies == 1:
                    loading.check(table)
                return sample

        return run

    def export(source: str, copies: int = 1) -> Contender:
        def run(_: bool) -> Sample:
            out = f"{stage.hdfs_dir}/{stage.unused_name()}"
            sample = hbulk("export", source, "--out", f"hdfs://{out}", copies=copies)
            stage.cluster.dfs("-rm", "-r", out)
            return sample

        return run

    with snapshot_of(loading, 1) as name, snapshot_of(loading, 10) as large:
        # This also warms the server's code for scans.
        loading.check(name)
        snapshot, table, tenfold = f"snapshot:{name}", f"table:{name}", f"snapshot:{large}"
        contenders: dict[str, Contender] = {
            "copy a snapshot": copy(snapshot),
            "copy through the servers": copy(table),
            "CopyTable": copy(name, by_java=True),
            "count a snapshot": lambda _: hbulk("count", snapshot),
            "count through the servers": lambda _: hbulk("count", table),
            "export a snapshot": export(snapshot),
            "export through the servers": export(table),
            "diff a snapshot with itself": lambda _: hbulk("diff", snapshot, snapshot),
            "copy, tenfold": copy(tenfold, 10),
            "count, tenfold": lambda _: hbulk("count", tenfold, copies=10),
            "export, tenfold": export(tenfold, 10),
            "diff, tenfold": lambda _: hbulk("diff", tenfold, tenfold, copies=10),
        }
        figures = stage.take_turns(contenders)

    def faster(own: str, peer: str, title: str) -> Ratio:
        return Ratio(f"{own}: times as fast as {title}", figures[peer].seconds / figures[own].seconds)

    ratios = [faster("copy a snapshot", "CopyTable", "CopyTable --snapshot --bulkload")]
    for work in ("count", "export"):
        ratios.append(faster(f"{work} a snapshot", f"{work} through the servers", "through the servers"))
    for own in ("copy a snapshot", "count a snapshot", "export a snapshot", "diff a snapshot with itself"):
        work = own.split()[0]
        growth = figures[f"{work}, tenfold"].peak_mib / figures[own].peak_mib
        ratios.append(Ratio(f"{work}: times the memory for ten times the rows", growth))
    return Section("Snapshots", DESCRIPTION, figures, ratios)
