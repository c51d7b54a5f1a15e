"""Read exports as their users would: through Hive's own SerDes, with pyarrow, or with Spark.

usage: read_exports.py (STATEMENT | PARQUET_DIRECTORY | spark:PARQUET_DIRECTORY)...

Prints a JSON list with each one's lines, of which the first has the columns' names and types. Values are text, or null.
"""

import importlib
import json
import sys
from typing import Any

from session import enter_environment, local_spark

Lines = list[list[str | None]]


def through_hive(spark: Any, statement: str) -> Lines:
    spark.sql(statement)
    name = statement.split("`")[1]
    types = spark.table(f"`{name}`").dtypes
    texts = [f"hex(`{column}`)" if kind == "binary" else f"cast(`{column}` AS string)" for column, kind in types]
    lines = spark.sql(f"SELECT {', '.join(texts)} FROM `{name}` ORDER BY 1").collect()
    spark.sql(f"DROP TABLE `{name}`")
    return [[f"{column} {kind}" for column, kind in types], *map(list, lines)]


def with_spark(spark: Any, directory: str) -> Lines:
    # This is the default up to Spark 3.5.
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "EXCEPTION")
    frame = spark.read.parquet(directory)
    lines = frame.selectExpr(*(f"cast(`{column}` AS string)" for column in frame.columns)).collect()
    return [[f"{column} {kind}" for column, kind in frame.dtypes], *map(list, lines)]


def with_pyarrow(directory: str) -> Lines:
    table = importlib.import_module("pyarrow.parquet").read_table(directory)
    lines = ([None if value is None else str(value) for value in line.values()] for line in table.to_pylist())
    return [[f"{field.name} {field.type}" for field in table.schema], *lines]


def read_one(spark: Any, source: str) -> Lines:
    if source.startswith("CREATE"):
        return through_hive(spark, source)
    if source.startswith("spark:"):
        return with_spark(spark, source.removeprefix("spark:"))
    return with_pyarrow(source)


def main() -> None:
    enter_environment()
    with local_spark(with_hive=True) as spark:
        read = [read_one(spark, source) for source in sys.argv[1:]]
    json.dump(read, sys.stdout)


if __name__ == "__main__":
    main()
