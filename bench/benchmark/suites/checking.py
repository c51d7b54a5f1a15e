"""The commands that read back what was loaded, by hbulk's own CPU time."""

import shutil
from pathlib import Path

from ..figures import Ratio, Sample, Section
from ..loaders import Loading
from ..stage import Contender, Stage

DESCRIPTION = "The bank transfers, as GZ files on local disk and in the table that those were loaded into."


def checking(stage: Stage) -> Section:
    loading, files, out = Loading(stage, stage.workload("bank")), stage.scratch / "files", stage.scratch / "export"
    programs = {"": stage.hbulk} | ({", earlier": stage.earlier} if stage.earlier else {})

    def timed(program: Path, arguments: list[str | Path]) -> Contender:
        def run(_: bool) -> Sample:
            shutil.rmtree(out, ignore_errors=True)
            return Sample(stage.measure("sh", "-c", 'exec "$@" >/dev/null', "sh", program, *arguments))

        return run

    with stage.table() as table:
        loading.create(table)
        stage.run_hbulk("build", loading.workload.job, loading.workload.local, "--table", table, "--out", files)
        stage.run_hbulk("load", shutil.copytree(files, stage.scratch / "loaded"), "--table", table)
        loading.check(table)
        commands: dict[str, list[str | Path]] = {
            "scan": ["scan", files],
            "verify": ["verify", files, table],
            "export as Parquet rows": ["export", table, "--shape", "rows", "--format", "parquet", "--out", out],
        }
        contenders = {
            name + which: timed(program, arguments)
            for name, arguments in commands.items()
            for which, program in programs.items()
        }
        figures = stage.take_turns(contenders)
    ratios = [
        Ratio(f"{name}: share of the earlier CPU time", figures[name].cpu_seconds / earlier.cpu_seconds)
        for name in commands
        if (earlier := figures.get(f"{name}, earlier"))
    ]
    return Section("Scan, verify and Parquet", DESCRIPTION, figures, ratios)
