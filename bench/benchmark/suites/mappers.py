"""The bank job as a custom mapper in each language."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from .. import ROOT, BenchmarkError, progress
from ..figures import Ratio, Section
from ..loaders import Loading
from ..stage import Stage

FOLDERS = {"Rust": "rust", "Python": "python", "JavaScript": "js"}
DESCRIPTION = "The bank transfers, from HDFS into a GZ table, with the job as one function."


def mappers(stage: Stage) -> Section:
    loading = Loading(stage, stage.workload("bank"))
    peers = {"Built in": loading.by_hbulk()}
    if stage.earlier:
        peers["Built in, earlier"] = replace(loading, program=stage.earlier).by_hbulk()
    figures = stage.take_turns(peers | {name: loading.by_hbulk(job=build(stage, name)) for name in FOLDERS})
    ratios = [
        Ratio(f"{name}: times the time of {peer.lower()}", figures[name].seconds / figures[peer].seconds)
        for peer in peers
        for name in FOLDERS
    ]
    return Section("Mappers in Rust, Python and JavaScript", DESCRIPTION, figures, ratios)


def build(stage: Stage, language: str) -> Path:
    """Gives its job. It also runs it once, which fills the compile cache."""
    progress(f"building the {language} mapper")
    folder = shutil.copytree(ROOT / "bench/mappers" / FOLDERS[language], stage.scratch / FOLDERS[language])
    job, example = folder / "job.toml", ROOT / "examples/bank"
    job.write_text((example / "job.toml").read_text().partition("[map]")[0] + '[map]\nmodule = "mapper.wasm"\n')
    commands: list[list[str | Path]] = [["mapper", "build", folder], ["preview", job, example / "transfers.csv"]]
    for command in commands:
        if subprocess.run([stage.hbulk, *command], stdout=subprocess.DEVNULL, check=False).returncode != 0:
            raise BenchmarkError(f"the {language} mapper does not work")
    return job
