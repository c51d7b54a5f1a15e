"""One Spark application that loads tables on request, with hbulk or in the usual way.

usage: contend.py JOB INPUT HBASE_CLASSPATH

A line of stdin is `hbulk TABLE` or `usual TABLE`, and its answer a line of JSON.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parents[1] / "tests/spark"), str(HERE.parents[1] / "tests/cluster")]

session = importlib.import_module("session")
baseline = importlib.import_module("localcluster.baseline")
# Spark brings its own Hadoop, ZooKeeper and logging.
NOT_IN_SPARK = re.compile(r"hbase-|opentelemetry-|protobuf-java-2|disruptor|agrona|caffeine")


def peer_classpath(hbase_classpath: str, classes: str) -> str:
    jars = [jar for jar in hbase_classpath.split(":") if NOT_IN_SPARK.match(Path(jar).name)]
    spark_jars = Path(importlib.import_module("pyspark").__path__[0]) / "jars/*"
    subprocess.run(
        ["javac", "-proc:none", "-d", classes, "-cp", ":".join([*jars, str(spark_jars)]), HERE / "UsualWay.java"],
        stdout=sys.stderr,
        check=True,
    )
    return ":".join([classes, os.environ["HBASE_CONF_DIR"], *jars])


def shuffled_bytes(spark: Any) -> int:
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    executors = context.statusStore().executorList(True)
    return sum(executors.apply(index).totalShuffleWrite() for index in range(executors.size()))


def main(job: str, source: str, hbase_classpath: str) -> None:
    hbulk, bulk_load = importlib.import_module("hbulk"), importlib.import_module("hbulk.spark").bulk_load
    with tempfile.TemporaryDirectory() as classes:
        classpath = peer_classpath(hbase_classpath, classes)
        settings = {
            "spark.driver.extraClassPath": classpath,
            "spark.executor.extraClassPath": classpath,
            "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
            "spark.kryo.classesToRegister": "UsualWay$Key",
        }
        with session.cluster_spark(settings) as spark:
            schema = ", ".join(f"`{name}` string" for name in ["id", *baseline.QUALIFIERS])
            frame = spark.read.csv(source, schema).fillna("")
            for way, table in map(str.split, sys.stdin):
                before, start = shuffled_bytes(spark), time.perf_counter()
                if way == "hbulk":
                    output = bulk_load(frame, hbulk.Job(job, table=table)).bytes
                else:
                    output = spark._jvm.UsualWay.load(frame._jdf, table, baseline.FAMILY, f"{source}-{table}")
                seconds = time.perf_counter() - start
                print(json.dumps([seconds, output, shuffled_bytes(spark) - before]), flush=True)


if __name__ == "__main__":
    session.enter_environment()
    main(*sys.argv[1:])
