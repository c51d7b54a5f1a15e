"""Export and count, beside HBase's own jobs."""

import os
from collections.abc import Callable
from pathlib import Path

from localcluster import baseline

from .. import BenchmarkError
from ..figures import Ratio, Sample, Section
from ..loaders import Loading
from ..stage import Contender, Stage


def reading(stage: Stage) -> Section:
    loading = Loading(stage, stage.workload("bank"))
    server_seconds: dict[str, list[float]] = {}

    def timed(name: str, run: Callable[[str], Sample]) -> tuple[str, Contender]:
        def contender(_: bool) -> Sample:
            out, before = f"{stage.hdfs_dir}/{stage.unused_name()}", region_server_seconds(stage)
            sample = run(out)
            server_seconds.setdefault(name, []).append(region_server_seconds(stage) - before)
            if not name.endswith(("export", "Export")):
                return sample
            size = int(stage.cluster.dfs("-du", "-s", out).split()[0])
            stage.cluster.dfs("-rm", "-r", out)
            return Sample(sample.usage, size)

        return name, contender

    def hbulk(*arguments: str) -> Sample:
        usage, report = stage.run_hbulk(*arguments)
        if report["rows"] != loading.workload.records:
            raise BenchmarkError(f"hbulk {arguments[0]} read {report['rows']} rows")
        return Sample(usage)

    def java(tool: str, *arguments: str) -> Sample:
        return Sample(stage.measure(*stage.cluster.java(*baseline.table_job(tool), *arguments)))

    with stage.table() as table:
        loading.create(table)
        loading.fill(table)
        # This also warms the server's code for scans.
        loading.check(table)
        contenders = [
            timed("hbulk export", lambda out: hbulk("export", table, "--out", f"hdfs://{out}")),
            timed("Export", lambda out: java("Export", table, out)),
            timed("hbulk count", lambda _: hbulk("count", f"table:{table}")),
            timed("RowCounter", lambda _: java("RowCounter", table)),
        ]
        figures = stage.take_turns(dict(contenders))
    ratios = []
    for own, peer in [("hbulk export", "Export"), ("hbulk count", "RowCounter")]:
        available = len(os.sched_getaffinity(0)) * sum(sample.usage.wall_seconds for sample in figures[own].samples)
        ratios += [
            Ratio(f"{own}: times as fast as {peer}", figures[peer].seconds / figures[own].seconds),
            Ratio(f"{own}: the region server's share of all cores", sum(server_seconds[own]) / available),
        ]
    return Section("Export and count", "The bank table, in GZ. Exports go to HDFS, uncompressed.", figures, ratios)


def region_server_seconds(stage: Stage) -> float:
    daemons = stage.cluster.state["daemons"]
    records = (Path(f"/proc/{daemons[name]['pid']}/stat").read_text() for name in stage.cluster.named("regionserver"))
    user_and_system = (ticks for record in records for ticks in record.rpartition(")")[2].split()[11:13])
    return sum(map(int, user_and_system)) / os.sysconf("SC_CLK_TCK")
