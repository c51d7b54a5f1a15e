"""A DataFrame into a table, by hbulk and in Spark's usual way, on the same executors."""

import json
import os
import subprocess
import sys

from localcluster import jars
from localcluster.usage import Usage

from .. import ROOT, BenchmarkError, progress
from ..figures import Ratio, Sample, Section
from ..loaders import Loading
from ..stage import Contender, Stage

OURS, PEER = "hbulk.spark", "HFileOutputFormat2 + load"


def spark(stage: Stage) -> Section:
    progress("building the Python package")
    package, loading = stage.scratch / "package", Loading(stage, stage.workload("bank"))
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--target", str(package), str(ROOT)], stdout=sys.stderr, check=True)
    arguments = [
        str(loading.workload.job),
        f"hdfs://{loading.workload.path}",
        jars.classpath(stage.cluster.state["version"]),
    ]
    shuffled: dict[str, int] = {}

    with subprocess.Popen(
        [sys.executable, str(ROOT / "bench/spark/contend.py"), *arguments],
        env=os.environ | stage.cluster.env() | {"PYTHONPATH": str(package)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as application:

        def by(way: str) -> Contender:
            def load(is_last: bool) -> Sample:
                with stage.table() as table:
                    loading.create(table)
                    os.sync()
                    print(way, table, file=application.stdin, flush=True)
                    if not (answer := application.stdout and application.stdout.readline()):
                        raise BenchmarkError("Spark failed")
                    seconds, output_bytes, shuffled[way] = json.loads(answer)
                    if is_last:
                        loading.check(table)
                    return Sample(Usage(seconds), output_bytes)

            return load

        contenders = {OURS: by("hbulk"), PEER: by("usual")}
        first = {name: contender(False).usage.wall_seconds for name, contender in contenders.items()}
        figures = stage.take_turns(contenders)

    description = (
        "The bank transfers, as a DataFrame of the CSV file on HDFS, into a GZ table on `local-cluster[2,1,1024]`. "
        f"Before the rounds each ran once: hbulk first, on new executors, in {first[OURS]:.1f} s, and its peer in "
        f"{first[PEER]:.1f} s. hbulk shuffles {shuffled['hbulk'] / 1e6:.1f} MB "
        f"and its peer {shuffled['usual'] / 1e6:.1f} MB."
    )
    ratios = [
        Ratio("Times as fast", figures[PEER].seconds / figures[OURS].seconds),
        Ratio("Share of the peer's shuffle bytes", shuffled["hbulk"] / shuffled["usual"]),
    ]
    return Section("Spark", description, figures, ratios)
