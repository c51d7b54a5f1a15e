"""Typed data into a Phoenix table with an index. Phoenix reads it."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import hbulk
import session
from hbulk.spark import bulk_load

NOON = datetime.datetime(2024, 1, 31, 12, 0, 0, 123456, tzinfo=datetime.timezone.utc)
RECORDS = [(1, "Oslo", Decimal("2.50"), NOON, [0.5, -1.0]), (2, None, None, None, None)]
# The separator is for text, and must leave lists alone.
MAP = "map = { duplicates = 'last', array_separator = '|' }"
ROWS = "1\tOslo\t2.5\t2024-01-31 12:00:00.123456000\t[0.5,-1.0]\n2\t\\N\t\\N\t\\N\t\\N\n"


@pytest.fixture
def sql(cluster, table):
    def run(*statements):
        return cluster.call("tool", "etl", "Sql", *(statement.format(table) for statement in statements)).output()

    run(
        "CREATE TABLE {0} (ID BIGINT PRIMARY KEY, CITY VARCHAR, PRICE DECIMAL(6,2), SEEN TIMESTAMP, MARKS FLOAT ARRAY)",
        "CREATE INDEX {0}_I ON {0} (CITY) INCLUDE (PRICE)",
    )
    return run


@pytest.fixture
def spark():
    with session.cluster_spark({"spark.executor.extraJavaOptions": session.SHORT_LIVED_JVM}) as spark:
        yield spark


@pytest.fixture
def job(table):
    return hbulk.Job(text=f"table = {{ name = '{table}', phoenix = true }}\n{MAP}")


def assert_is_loaded(sql, report):
    assert [own.rows for own in report.tables.values()] == [2, 2]
    assert sql("SELECT * FROM {0}") == ROWS
    assert sql("SELECT * FROM {0}_I") == "\\N\t2\t\\N\nOslo\t1\t2.5\n"


def test_arrow_data(sql, job):
    data = pa.table(list(zip(*RECORDS, strict=True)), names=["id", "city", "price", "seen", "marks"])
    assert_is_loaded(sql, hbulk.import_(job, data))


def test_a_frame_on_the_executors(spark, sql, job):
    schema = "id int, city string, price decimal(4, 2), seen timestamp, marks array<double>"
    moved = (1, "Rome", None, None, None)
    with pytest.raises(hbulk.ConflictsError, match="1 stale row"):
        bulk_load(spark.createDataFrame([*RECORDS, moved], schema), job)
    report = bulk_load(spark.createDataFrame(RECORDS, schema), job, verify=True)
    with pytest.raises(hbulk.ConflictsError, match="with another CITY"):
        bulk_load(spark.createDataFrame([moved], schema), job)
    assert_is_loaded(sql, report)
