"""Input of many shapes, from local disk to local files, beside DuckDB."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from localcluster.usage import Usage

from .. import ROOT, BenchmarkError, progress
from ..figures import Ratio, Sample, Section
from ..stage import Contender, Stage

FOLDER = ROOT / "bench/shapes"
TABLE = 'table = { name = "shape", families.d = { compression = "snappy", encoding = "fast_diff" } }\n'
DESCRIPTION = (
    "Each file is on local disk. hbulk builds HFiles with SNAPPY and FAST_DIFF. DuckDB computes the same key, sorts, "
    "and writes Snappy Parquet. The large files are read with one thread."
)


def shapes(stage: Stage) -> Section:
    return timed(stage, "Shapes of input", DESCRIPTION, explodes=False)


def exploding(stage: Stage) -> Section:
    return timed(stage, "Exploding", "As for the shapes of input, with a row for each item of a list.", explodes=True)


def timed(stage: Stage, heading: str, description: str, explodes: bool) -> Section:
    duck, folder = Duck(stage.scratch / "duckdb"), stage.scratch / "inputs"
    folder.mkdir()
    listed = {name: shape for name, shape in duck.run("list").items() if ("map.explode" in shape["job"]) == explodes}
    contenders: dict[str, Contender] = {}
    for name, shape in listed.items():
        progress(f"writing {shape['file']}")
        file, title = folder / shape["file"], shape["title"]
        duck.run("write", name, str(stage.transfers), file)
        job = file.with_name(f"{name}.toml")
        job.write_text(f'input.paths = ["{file.name}"]\n{TABLE}{shape["job"]}\n')
        if "peer" in shape:
            contenders[f"{title}: DuckDB"], contenders[f"{title}: hbulk"] = beside_duckdb(stage, duck, name, job, file)
        else:
            contenders[title] = alone(stage, job)
    figures = stage.take_turns(contenders)
    shutil.rmtree(folder)

    paired = [shape["title"] for shape in listed.values() if "peer" in shape]
    speeds = {title: figures[f"{title}: DuckDB"].seconds / figures[f"{title}: hbulk"].seconds for title in paired}
    large = [shape["title"] for shape in listed.values() if "peer" not in shape]
    ratios = [
        *(Ratio(f"{title}: times DuckDB's speed", speed) for title, speed in speeds.items()),
        Ratio("Their geometric mean", geometric_mean(speeds.values())),
        *(Ratio(f"{title}: percent of the time that is serial", 100 * figures[title].serial_share) for title in large),
    ]
    return Section(heading, description, figures, ratios)


class Duck:
    def __init__(self, venv: Path) -> None:
        self.python = venv / "bin/python"
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        pip = [str(self.python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--requirement", FOLDER / "requirements.txt"], stdout=sys.stderr, check=True)

    def run(self, *arguments: str | Path) -> Any:
        os.sync()
        return json.loads(subprocess.check_output([self.python, FOLDER / "duck.py", *arguments]))


def build(stage: Stage, job: Path, *options: str) -> tuple[Sample, dict[str, Any]]:
    out = job.with_name(stage.unused_name())
    usage, report = stage.run_hbulk("build", job, "--offline", "--out", out, *options)
    shutil.rmtree(out)
    return Sample(usage, report["bytes"], report["read_seconds"]), report


def alone(stage: Stage, job: Path) -> Contender:
    return lambda _: build(stage, job, "--threads=1")[0]


def beside_duckdb(stage: Stage, duck: Duck, name: str, job: Path, file: Path) -> tuple[Contender, Contender]:
    """The second must write as many rows and cells as the first just has."""
    counts: dict[str, int] = {}

    def duckdb(_: bool) -> Sample:
        out = job.with_name("sorted.parquet")
        done = duck.run("sort", name, file, out)
        counts.update(rows=done["rows"], cells=done["cells"])
        return Sample(Usage(done["seconds"], done["cpu_seconds"], done["peak_bytes"]), out.stat().st_size)

    def hbulk(_: bool) -> Sample:
        sample, report = build(stage, job)
        if any(report[what] != count for what, count in counts.items()):
            raise BenchmarkError(f"{file.name} gave {report['rows']} rows and {report['cells']} cells, not {counts}")
        return sample

    return duckdb, hbulk
