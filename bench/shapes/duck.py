"""DuckDB's side of the shapes. It runs where the packages of requirements.txt are installed.

Each call prints its answer as JSON.

duck.py list                       the shapes
duck.py write SHAPE RECORDS FILE   writes the input
duck.py sort SHAPE FILE OUT        does the peer's work, and tells what it took and wrote
"""

import json
import os
import re
import resource
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

duckdb: Any = import_module("duckdb")
tomli: Any = import_module("tomli")

MACROS = """
CREATE MACRO pick(i, salt, n) AS (hash(i * 4099 + salt) % n::ubigint)::bigint;
CREATE MACRO word(i, salt, n) AS
  translate(left(md5(pick(i, salt, n)::text), 4 + pick(i, salt, n) % 7), '0123456789', 'eiounrstlm');
"""


def shapes() -> dict[str, dict[str, Any]]:
    listed = tomli.loads(Path(__file__).with_name("shapes.toml").read_text())
    inherited = {name: {key: value for key, value in own.items() if key != "peer"} for name, own in listed.items()}
    return {name: inherited.get(own.get("like"), {}) | own for name, own in listed.items()}


def unrolled(query: str) -> str:
    """Spells out `{for n in range(N): column}`."""

    def columns(loop: re.Match[str]) -> str:
        return ", ".join(loop[2].replace("{n}", str(number)) for number in range(int(loop[1])))

    return re.sub(r"\{for n in range\((\d+)\): (.*)\}", columns, query)


def write(shape: dict[str, Any], records: int, file: str) -> None:
    count = max(5, round(records * shape["scale"]))
    query = unrolled(shape["rows"]).replace("$count", str(count)) + f" FROM range({count}) numbers(i)"
    if shape.get("as_text"):
        query = f"SELECT COLUMNS(*)::text FROM ({query})"
    options = f"({shape['options']})" if "options" in shape else ""
    duckdb.sql(MACROS)
    if file.endswith(".orc"):
        import_module("pyarrow.orc").write_table(duckdb.sql(query).to_arrow_table(), file, compression="snappy")
    elif file.endswith(".avro"):
        write_avro(duckdb.sql(query).to_arrow_table(), file)
    else:
        duckdb.execute(f"COPY ({query}) TO $file {options}", {"file": file})


def write_avro(texts: Any, file: str) -> None:
    schema = {
        "type": "record",
        "name": "row",
        "fields": [{"name": name, "type": "string"} for name in texts.column_names],
    }
    records = (record for batch in texts.to_batches(10_000) for record in batch.to_pylist())
    with Path(file).open("wb") as out:
        import_module("fastavro").writer(out, schema, records, codec="deflate")


def sort(shape: dict[str, Any], file: str, out: str) -> dict[str, float]:
    order = "k, qualifier" if " AS qualifier" in shape["peer"] else "k"
    duckdb.sql(f"SET threads = {len(os.sched_getaffinity(0))}")
    started, cpu = time.perf_counter(), time.process_time()
    query = f"COPY ({shape['peer']} ORDER BY {order}) TO $out (FORMAT parquet, COMPRESSION snappy)"
    duckdb.execute(query, {"file": file, "out": out})
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    counts = f"SELECT count(DISTINCT k), count(COLUMNS(* EXCLUDE ({order}))) FROM read_parquet($out)"
    rows, *cells = duckdb.execute(counts, {"out": out}).fetchone()
    return {"seconds": seconds, "cpu_seconds": cpu, "peak_bytes": peak, "rows": rows, "cells": sum(cells)}


def answer(arguments: list[str]) -> object:
    duckdb.sql("SET enable_progress_bar = false")
    match arguments:
        case ["write", name, records, file]:
            write(shapes()[name], int(records), file)
            return None
        case ["sort", name, file, out]:
            return sort(shapes()[name], file, out)
        case ["list"]:
            return shapes()
    sys.exit(__doc__)


if __name__ == "__main__":
    print(json.dumps(answer(sys.argv[1:])))
