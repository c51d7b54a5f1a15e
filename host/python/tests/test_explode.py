"""Spark writes the input, and its own generators give the expected rows."""

import pytest

import hbulk
from session import local_spark

SCHEMA = (
    "id string, tags array<string>, items array<struct<sku: string, qty: int>>, attrs map<string, int>, line string"
)
RECORDS = [
    ("a", ["x", None, "", 'q"\n中'], [("k", 1), None, (None, 3)], {"one": 1, "none": None, "": 0}, "p,,q"),
    ("b", [], [], {}, ""),
    ("c", None, None, None, None),
    ("d", [None], [("m", None)], {'k"\\': -5}, "r"),
]
# What is exploded, the names of an item's parts, and the values that are stored.
CASES = [
    ("tags", "tag", ["tag"]),
    ("items", "item", ["item.sku", "item.qty + 1", "item IS NULL"]),
    ("attrs", "name, amount", ["name", "amount"]),
    ("split(line, ',')", "part", ["part"]),
    ("array(named_struct('a', id, 'b', array(1, 2)))", "made", ["made.a", "made.b[1]"]),
    ("map(id, line)", "name, part", ["name", "part"]),
]


@pytest.fixture(scope="module")
def frame():
    with local_spark(with_hive=True) as spark:
        frame = spark.createDataFrame(RECORDS, SCHEMA).coalesce(1)
        frame.createOrReplaceTempView("records")
        yield frame


@pytest.fixture(scope="module")
def inputs(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for form in ("json", "parquet", "orc"):
        frame.write.format(form).save(f"file://{folder}/{form}")
    frame.sparkSession.sql(f"CREATE TABLE kept STORED AS avro LOCATION 'file://{folder}/avro' AS TABLE records")
    return sorted(folder.iterdir())


@pytest.mark.parametrize("function", ["explode", "explode_outer", "posexplode", "posexplode_outer"])
@pytest.mark.parametrize(("exploded", "names", "values"), CASES)
def test_each_generator_gives_the_rows_that_spark_does(frame, inputs, rows, function, exploded, names, values):
    if function.startswith("pos"):
        names, values = f"n, {names}", ["n", *values]
    key = "concat_ws('|', id, " + ", ".join(f"coalesce(cast({value} AS string), '-')" for value in values) + ")"
    query = f"SELECT {key} FROM records LATERAL VIEW {function}({exploded}) AS {names}"
    expected = {row[0] for row in frame.sparkSession.sql(query).collect()}
    assert expected
    for path in inputs:
        found = rows(path, f'map.explode = "{function}({exploded}) AS {names}"', key=key, cells={"v": "id"})
        assert set(found) == expected, path.name


def test_without_names_the_parts_are_pos_and_col(inputs, rows):
    found = rows(inputs[0], 'map.explode = "posexplode(items)"', key="id || pos", cells={"v": "col.sku"})
    assert found == {"a0": {"v": "k"}, "d0": {"v": "m"}}


def test_a_misspelt_member_is_refused_in_every_format(inputs, rows):
    for path in inputs:
        for exploded, value in (("items", "item.skew"), ("tags", "item.sku")):
            with pytest.raises(hbulk.JobError, match=r"no field `\w+\[\*\]\.sk"):
                rows(path, f'map.explode = "explode({exploded}) AS item"', cells={"v": value})
