"""Files as pyarrow, pandas, Polars, DuckDB, fastavro, deltalake and pyiceberg write them."""

import datetime
import decimal
import re
import uuid

import deltalake
import duckdb
import fastavro
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pyiceberg.catalog
import pytest

import hbulk

WRITERS = {
    "parquet": pq.write_table,
    "orc": pyarrow.orc.write_table,
    "dictionary.orc": lambda table, path: pyarrow.orc.write_table(
        table, path, dictionary_key_size_threshold=1.0, compression="zstd"
    ),
}
PEOPLE = pa.table({"id": ["1", "2", "3"], "name": ["ann", "bob", "cy"]})


def write_avro(path, fields, records, **options):
    schema = {"type": "record", "name": "r", "fields": [{"name": name, "type": kind} for name, kind in fields.items()]}
    with path.open("wb") as file:
        fastavro.writer(file, schema, records, **options)
    return path


def route_in(error, start, names):
    """Runs the code that the message gives."""
    return eval(re.search(rf"hbulk\.import_\(JOB, ({start}.*)\)$", str(error), re.MULTILINE)[1], names)


def test_a_delta_table_is_refused_with_a_route_that_works(rows, tmp_path):
    table = tmp_path / "people"
    deltalake.write_deltalake(table, PEOPLE.append_column("dt", [["a", "a", "b"]]), partition_by=["dt"])
    deltalake.DeltaTable(table).delete("id = '2'")
    for inside in (table / "dt=a", table / "*/*.parquet", tmp_path, sorted(table.glob("*/*.parquet")), table):
        with pytest.raises(hbulk.JobError, match="a Delta table") as refused:
            rows(inside)
    data = route_in(refused.value, "deltalake", {"deltalake": deltalake})
    assert rows(data) == {"1": {"name": "ann", "dt": "a"}, "3": {"name": "cy", "dt": "b"}}
    assert rows(next(table.glob("dt=b/*.parquet"))) == {"3": {"name": "cy"}}


def test_an_iceberg_table_is_refused_with_a_route_that_works(rows, tmp_path, monkeypatch):
    settings = {"uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": f"file://{tmp_path}/warehouse"}
    catalog = pyiceberg.catalog.load_catalog("own", **settings)
    catalog.create_namespace("db")
    table = catalog.create_table("db.people", PEOPLE.schema)
    table.append(PEOPLE)
    table.delete("id = '2'")
    data = next(tmp_path.glob("warehouse/**/data"))
    (tmp_path / "link").symlink_to(data)
    monkeypatch.chdir(data)
    for inside in (data.parent, tmp_path / "link", ".", "*.parquet"):
        with pytest.raises(hbulk.JobError, match="an Iceberg table") as refused:
            rows(inside)
    monkeypatch.setattr(pyiceberg.catalog, "load_catalog", {"own": catalog}.get)
    data = route_in(refused.value, "pyiceberg", {"pyiceberg": pyiceberg, "CATALOG": "own", "NAME": "db.people"})
    assert rows(data) == {"1": {"name": "ann"}, "3": {"name": "cy"}}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_bad_string_costs_its_record_at_any_depth(rows, tmp_path, kind):
    texts = pa.array(["é".encode(), b"\xff long enough not to fit a view", None, "é".encode()]).view(pa.string())
    lists = pa.ListArray.from_arrays([0, 0, 1, 3, 4], texts)
    path, rejects = tmp_path / f"in.{kind}", tmp_path / "bad.parquet"
    WRITERS[kind](pa.table({"id": [1, 2, 3, 4], "v": texts, "tags": lists}), path)
    with pytest.raises(hbulk.BadRecordsError, match=":2: in `v`, a string is not valid UTF-8"):
        rows(path)
    assert rows(path, max_errors=2, rejects=rejects) == {
        "1": {"v": "é", "tags": "[]"},
        "4": {"v": "é", "tags": '["é"]'},
    }
    kept = pq.read_table(rejects)
    assert kept["v"].type in (pa.string(), pa.string_view())
    assert kept["v"].cast(pa.large_string()).cast(pa.large_binary()).to_pylist()[0].startswith(b"\xff long")
    assert kept["id"].to_pylist() == [2, 3]


def test_fine_times_of_orc_are_kept_whole_among_the_rejects(rows, tmp_path):
    times = pa.array([-1_750_000_000, 1_000_000_001, None, -100_000, -1_000], pa.timestamp("ns"))
    pyarrow.orc.write_table(pa.table({"id": range(5), "at": times}), tmp_path / "in.orc")
    assert rows(tmp_path / "in.orc", max_errors=1, rejects=tmp_path / "bad") == {
        "0": {"at": "1969-12-31 23:59:58.25"},
        "3": {"at": "1969-12-31 23:59:59.9999"},
        "4": {"at": "1969-12-31 23:59:59.999999"},
    }
    assert pq.read_table(tmp_path / "bad")["at"].cast(pa.int64()).to_pylist() == [1_000_000_001]


def test_durations_and_intervals_are_iso_text(rows, tmp_path):
    frame = pd.DataFrame({"id": [1], "took": [pd.Timedelta(seconds=90.5)]})
    frame.to_parquet(tmp_path / "pandas.parquet")
    assert rows(tmp_path / "pandas.parquet") == {"1": {"took": "PT90.5S"}}
    span = "INTERVAL '14 months 3 days 1.5 seconds'"
    duckdb.sql(f"COPY (SELECT 1 AS id, {span} AS span, [{span}] AS spans) TO '{tmp_path}/duck.parquet'")
    assert rows(tmp_path / "duck.parquet") == {"1": {"span": "P1Y2M3DT1.5S", "spans": '["P1Y2M3DT1.5S"]'}}


def test_periods_are_refused_only_where_they_are_read(rows, tmp_path):
    pd.DataFrame({"id": [1], "v": ["a"], "month": [pd.Period("2024-01")]}).to_parquet(tmp_path / "in.parquet")
    with pytest.raises(hbulk.JobError, match="`month` holds periods"):
        rows(tmp_path / "in.parquet")
    assert rows(tmp_path / "in.parquet", cells={"*": "* EXCEPT (id, month)"}) == {"1": {"v": "a"}}


@pytest.fixture
def files(tmp_path):
    numbers = iter(range(100))

    def write(*tables):
        folder = tmp_path / f"in{next(numbers)}"
        folder.mkdir()
        for number, columns in enumerate(tables):
            pq.write_table(pa.table(columns), folder / f"{number}.parquet")
        return folder

    return write


def test_what_a_file_lacks_is_null_of_the_type_that_others_have(rows, files):
    folder = files(
        {"id": [1], "home": [{"city": "Oslo"}]},
        {"id": [2], "home": [{"city": "Rome", "zip": "00100"}], "qty": pa.array([7], pa.int16()), "box": [{"w": 2}]},
        {"id": [3], "qty": [None]},
    )
    cells = {"qty": "hex(to_bytes(coalesce(qty, 0S)))", "zip": "home.zip", "w": "box.w"}
    expected = {"1": {"qty": "0000"}, "2": {"qty": "0007", "zip": "00100", "w": "2"}, "3": {"qty": "0000"}}
    assert rows(folder, cells=cells) == expected
    for misspelt in ("qtty", "home.zap"):
        with pytest.raises(hbulk.JobError, match=f"has no field `{misspelt}`"):
            rows(folder, cells={"v": misspelt})


@pytest.mark.parametrize(
    ("key", "other"),
    [
        ("to_bytes(id + 1)", pa.int32()),
        ("concat(pmod(hash(id), 4), '-', id)", pa.int32()),
        ("xxhash64(id)", pa.string()),
        ("id", pa.float64()),
        ("concat('k', id)", pa.decimal128(22, 2)),
    ],
)
def test_a_type_that_changes_needs_a_cast_where_it_would_change_the_key(rows, files, key, other):
    folder = files({"id": [1], "a": ["x"]}, {"id": pa.array([1]).cast(other), "b": ["y"]})
    with pytest.raises(hbulk.JobError, match=r"(?s)0\.parquet.*cast"):
        rows(folder, key=key)
    assert list(rows(folder, key=re.sub(r"\bid\b", "cast(id AS bigint)", key)).values()) == [{"a": "x", "b": "y"}]


def test_fields_bind_by_name_and_rename_by_position(rows, files):
    fields = "input.fields = ['id', 'name', 'city']"
    folder = files({"CITY": ["Oslo"], "Id": [1]}, {"id": [2], "nm": ["bob"], "city": ["Rome"]})
    assert rows(folder, fields) == {"1": {"city": "Oslo"}, "2": {"name": "bob", "city": "Rome"}}
    with pytest.raises(hbulk.JobError, match="has `city` as column 2, and the job's fields as 3"):
        rows(files({"id": [1], "city": ["Oslo"], "nm": ["ann"]}), fields)


def test_entries_become_cells_and_their_nulls_can_delete(rows, files):
    pairs = pa.array([[(1, "a"), (2, None)], None], pa.map_(pa.int32(), pa.string()))
    folder = files({"id": [1, 2], "m": pairs, "s": [{"in": {"x": 1, "y": None, "z": 3}}, None], "n": [5, 6]})
    assert rows(folder, "map.nulls = 'delete'", cells={"*": "m.*"}) == {"1": {"1": "a", "2": "DeleteColumn"}}
    found = rows(folder, "map.nulls = 'delete'", cells={"*": "S.`in`.* EXCEPT (Z)"})
    assert found == {"1": {"x": "1", "y": "DeleteColumn"}}
    with pytest.raises(hbulk.JobError, match="expected a struct, a map or a JSON object, found bigint"):
        rows(folder, cells={"*": "n.*"})
    with pytest.raises(hbulk.BadRecordsError, match="d:x is mapped twice"):
        rows(folder, cells={"*": "s.`in`.*", "x": "n"})


POINT = {"type": "record", "name": "point", "fields": [{"name": "label", "type": "string", "default": "none"}]}
AVRO_FIELDS = {
    "id": "long",
    "from": POINT,
    "to": ["null", "point"],
    "either": ["null", "long", "string", "point"],
    "raw_or_text": ["bytes", "string"],
    "uuid": {"type": "string", "logicalType": "uuid"},
    "names": {"type": "map", "values": {"type": "array", "items": ["null", "string"]}},
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    "local": {"type": "long", "logicalType": "local-timestamp-micros"},
    "span": {"type": "fixed", "name": "span", "size": 12, "logicalType": "duration"},
}


def avro_record(number):
    return {
        "id": number,
        "from": {"label": "é"},
        "to": {"label": "b"} if number % 2 else None,
        "either": [None, 7, 'say "x"', {"label": "c"}][number % 4],
        "raw_or_text": "t",
        "uuid": uuid.UUID(int=number),
        "names": {"k": ["v", None]},
        "price": decimal.Decimal("-1.50"),
        "local": datetime.datetime(2024, 7, 1, 12),
        "span": bytes([1, 0, 0, 0, 2, 0, 0, 0, 250, 0, 0, 0]),
    }


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2", "xz"])
def test_avro_of_many_blocks_gives_every_type(rows, tmp_path, codec):
    path = write_avro(tmp_path / "part-0", AVRO_FIELDS, map(avro_record, range(400)), codec=codec, sync_interval=500)
    found = rows(path, "map.timezone = 'Asia/Tokyo'")
    assert len(found) == 400
    assert found["3"] == {
        "from": '{"label":"é"}',
        "to": '{"label":"b"}',
        "either": '{"label":"c"}',
        "raw_or_text": "t",
        "uuid": "00000000-0000-0000-0000-000000000003",
        "names": '{"k":["v",null]}',
        "price": "-1.50",
        "local": "2024-07-01 12:00:00",
        "span": "P1M2DT0.25S",
    }
    assert [found[key].get("either") for key in "012"] == [None, "7", 'say "x"']


def test_avro_gives_single_columns_and_keeps_bad_rows_whole(rows, tmp_path):
    path = write_avro(tmp_path / "in.avro", AVRO_FIELDS, map(avro_record, range(4)))
    whole = rows(path)
    for name in list(AVRO_FIELDS)[1:]:
        assert rows(path, cells={name: f"`{name}`"})["3"] == {name: whole["3"][name]}
    assert rows(path, key="_line", cells={"v": "'x'"}).keys() == {"1", "2", "3", "4"}
    rows(path, key="nullif(id, 3)", max_errors=1, rejects=tmp_path / "bad")
    assert rows(tmp_path / "bad", "input.format = 'avro'") == {"3": whole["3"]}


def test_one_large_block_of_polars_keeps_its_row_numbers(rows, tmp_path):
    pl.DataFrame({"id": range(1, 701), "v": ["x" * 100_000] * 700}).write_avro(tmp_path / "in.avro", name="r")
    found = rows(tmp_path / "in.avro", cells={"place": "concat(_line, ' ', length(v))"})
    assert found == {str(number): {"place": f"{number} 100000"} for number in range(1, 701)}


def test_avro_that_is_damaged_loses_nothing_unseen(rows, tmp_path):
    records = [{"id": number, "v": f"value{number}"} for number in range(3)]
    path = write_avro(tmp_path / "in.avro", {"id": "int", "v": "string"}, records, sync_marker=b"s" * 16)
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"value1", b"valu\xff1"))
    assert rows(path, max_errors=1) == {"0": {"v": "value0"}, "2": {"v": "value2"}}
    count = b"s" * 16 + b"\x06"
    for damaged in (
        whole[:-1],
        whole[:-20],
        whole[:-1] + b"x",
        *(whole.replace(count, count[:-1] + n) for n in (b"\x04", b"\x08")),
    ):
        path.write_bytes(damaged)
        with pytest.raises(hbulk.InputError, match="cannot read"):
            rows(path, max_errors=10)
