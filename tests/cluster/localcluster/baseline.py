"""HBase's own ways to load and read the bank workload, tuned for one machine.

ImportTsv gets a task per core, a sort buffer that holds a whole split, and no YARN start-up.
"""

import os
from dataclasses import dataclass

from .cluster import Cluster
from .usage import Usage, measure

MODES = ["text", "stock", "put", "lean"]
FAMILY = "C1"
# The fields after the row key, in input order.
QUALIFIERS = [
    "code",
    "rec_account",
    "rec_bank_name",
    "rec_name",
    "pay_account",
    "pay_name",
    "pay_comments",
    "pay_channel",
    "pay_way",
    "status",
    "timestamp",
    "money",
]
MAPREDUCE = "org.apache.hadoop.hbase.mapreduce"
JVM = ["-Xmx8g", "-XX:+UseParallelGC"]

SORTING: dict[str, str | int] = {
    "hbase.fs.tmp.dir": "/user/etl/tmp",
    "mapreduce.task.io.sort.mb": 800,
    "mapreduce.input.fileinputformat.split.maxsize": 100_000_000,
}


@dataclass(frozen=True)
class Result:
    steps: dict[str, Usage]
    files: int
    hfile_bytes: int


def create_table(cluster: Cluster, table: str, codec: str) -> None:
    cluster.admin("create", table, f"{FAMILY},COMPRESSION={codec}", "hex:6")


def run(cluster: Cluster, source: str, table: str, codec: str, mode: str = "text") -> Result:
    """Loads `source`, a file on HDFS, into a table made by `create_table`."""

    def timed(*args: str) -> Usage:
        return measure(cluster.java(*args), cluster.env(), cluster.dir / "tmp")

    output = f"/user/etl/{table}"
    job = ["LeanWriter", source, output, codec] if mode == "lean" else [*import_tsv(mode, output), table, source]
    generate = timed(*JVM, *job)
    if mode == "put":
        return Result({"generate": generate}, files=0, hfile_bytes=0)
    _, files, hfile_bytes, _ = cluster.dfs("-count", f"{output}/{FAMILY}").split()
    load = timed("org.apache.hadoop.hbase.tool.BulkLoadHFilesTool", output, table)
    cluster.dfs("-rm", "-r", "-f", output)
    return Result({"generate": generate, "load": load}, int(files), int(hfile_bytes))


def local_options(settings: dict[str, str | int]) -> list[str]:
    cores = len(os.sched_getaffinity(0))
    local = {
        "mapreduce.local.map.tasks.maximum": cores,
        "mapreduce.local.reduce.tasks.maximum": cores,
        "mapreduce.client.completion.pollinterval": 100,
    }
    return [f"-D{key}={value}" for key, value in (local | settings).items()]


def tool(name: str, settings: dict[str, str | int]) -> list[str]:
    return [f"{MAPREDUCE}.{name}", *local_options(settings)]


def table_job(name: str) -> list[str]:
    """A job that reads a table, such as Export."""
    return [*JVM, *tool(name, {})]


def import_tsv(mode: str, output: str) -> list[str]:
    settings = SORTING | {
        "importtsv.separator": ",",
        "importtsv.columns": ",".join(["HBASE_ROW_KEY", *(f"{FAMILY}:{name}" for name in QUALIFIERS)]),
    }
    if mode != "put":
        settings["importtsv.bulk.output"] = output
    if mode == "text":
        settings["importtsv.mapper.class"] = f"{MAPREDUCE}.TsvImporterTextMapper"
    return tool("ImportTsv", settings)
