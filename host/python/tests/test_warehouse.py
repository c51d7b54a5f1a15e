"""Files as Spark, Hive's SerDes and Hadoop write them. Expected values are those that were written."""

import json
import os
import random
import subprocess
import sys

import pytest

import hbulk
from session import local_spark

# The JVM's name for a zone, and the job's.
ZONES = {
    "UTC": "UTC",
    "CTT": "Asia/Shanghai",
    "GMT+05:30": "+05:30",
    "America/New_York": "America/New_York",
    "Asia/Almaty": "Asia/Almaty",
    "Europe/Dublin": "Europe/Dublin",
    "Australia/Sydney": "Australia/Sydney",
} | {name: name for name in os.environ.get("HBULK_ZONES", "").split()}
DAYS = [
    *("0001-01-01", "0100-03-01", "0999-12-31", "1500-02-28", "1500-03-01", "1582-10-04", "1582-10-15", "1753-01-01"),
    *("1899-12-30", "1900-01-02", "1925-07-15", "1944-07-15", "1969-12-30", "1970-01-02", "2024-07-01", "2038-07-15"),
    *("2100-07-01", "9999-12-31"),
]
LEGACY = ["spark.sql.parquet.datetimeRebaseModeInWrite", "spark.sql.parquet.int96RebaseModeInWrite"]


@pytest.fixture(scope="module")
def spark():
    with local_spark(with_hive=True) as session:
        yield session


def in_zone(spark, name):
    zones = spark._jvm.java.util.TimeZone
    zones.setDefault(zones.getTimeZone(name))
    spark.conf.set("spark.sql.session.timeZone", name)


def through_hive(spark, frame, storage, path):
    frame.createOrReplaceTempView("written")
    spark.sql(f"INSERT OVERWRITE LOCAL DIRECTORY '{path}' STORED AS {storage} SELECT * FROM written")


@pytest.fixture
def old_calendar(spark):
    for key in LEGACY:
        spark.conf.set(key, "LEGACY")
    spark.conf.set("spark.sql.hive.convertMetastoreInsertDir", "false")
    yield
    in_zone(spark, "UTC")
    for key in [*LEGACY, "spark.sql.parquet.outputTimestampType"]:
        spark.conf.unset(key)


@pytest.mark.parametrize("zone", ZONES)
def test_dates_and_times_are_what_the_writer_meant(spark, old_calendar, rows, tmp_path, zone):
    in_zone(spark, zone)
    values = ", ".join(f"('{day}', DATE '{day}', TIMESTAMP '{day} 12:34:56.25')" for day in DAYS)
    frame = spark.sql(f"SELECT *, array(struct(d)) AS deep FROM VALUES {values} AS t(id, d, ts)").coalesce(1)
    frame.write.orc(str(tmp_path / "orc"))
    for stored in ("INT96", "TIMESTAMP_MILLIS"):
        spark.conf.set("spark.sql.parquet.outputTimestampType", stored)
        frame.write.parquet(str(tmp_path / stored))
    folders = ["orc", "INT96", "TIMESTAMP_MILLIS"]
    if zone == "CTT":
        folders += ["ORC", "PARQUET"]
        for storage in folders[-2:]:
            through_hive(spark, frame, storage, tmp_path / storage)

    expected = {day: {"d": day, "ts": f"{day} 12:34:56.25", "deep": f'[{{"d":"{day}"}}]'} for day in DAYS}
    for folder in folders:
        found = rows(tmp_path / folder, f"map.timezone = '{ZONES[zone]}'", "input.fields = ['id', 'd', 'ts', 'deep']")
        assert found == expected, folder


def test_the_repeated_hour_of_orc_stays_two_hours(spark, old_calendar, rows, tmp_path):
    in_zone(spark, "America/New_York")
    seconds = [1_730_611_800, 1_730_615_400]
    spark.sql(f"SELECT id, timestamp_seconds(id) AS ts FROM (SELECT explode(array{tuple(seconds)}) AS id)").write.orc(
        str(tmp_path / "orc")
    )
    found = rows(tmp_path / "orc", "map.timezone = 'America/New_York'", cells={"at": "ts", "s": "unix_seconds(ts)"})
    assert found == {str(second): {"at": "2024-11-03 01:30:00", "s": str(second)} for second in seconds}


@pytest.mark.parametrize("kind", ["orc", "parquet"])
def test_types_that_only_spark_names(spark, rows, tmp_path, kind):
    local = "TIMESTAMP_NTZ '1500-06-15 12:00:00.5'"
    columns = f"INTERVAL '-1-2' YEAR TO MONTH AS ym, array(INTERVAL '90.5' SECOND) AS ds, {local} AS local"
    spark.sql(f"SELECT 1 AS id, {columns}").write.format(kind).save(str(tmp_path / "in"))
    expected = {"1": {"ym": "P-1Y-2M", "ds": '["PT90.5S"]', "local": "1500-06-15 12:00:00.5"}}
    assert rows(tmp_path / "in", "map.timezone = 'Asia/Tokyo'") == expected


def test_a_variant_is_refused_by_name(spark, rows, tmp_path):
    spark.sql("SELECT 1 AS id, parse_json('[1]') AS v").write.parquet(str(tmp_path / "in"))
    with pytest.raises(hbulk.JobError, match="`v` holds variants"):
        rows(tmp_path / "in")


def test_spark_reads_old_dates_among_the_rejects(spark, rows, tmp_path):
    spark.sql("SELECT explode(array(1, 2)) AS id, DATE '1500-06-15' AS d").write.orc(str(tmp_path / "in"))
    rows(tmp_path / "in", key="nullif(id, 2)", max_errors=1, rejects=tmp_path / "bad.parquet")
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInRead", "EXCEPTION")
    kept = spark.read.parquet(str(tmp_path / "bad.parquet")).selectExpr("id", "cast(d AS string)")
    assert [tuple(row) for row in kept.collect()] == [(2, "1500-06-15")]


def awkward_rows(pieces):
    dice = random.Random(1)

    def value():
        return None if dice.random() < 0.1 else "".join(dice.choices(pieces, k=dice.randrange(5)))

    return [(str(number), value(), value(), "x") for number in range(500)]


@pytest.mark.parametrize(
    ("dialect", "pieces"),
    [
        ("spark", ["a", "é", "\\", '"', ",", "\\N", "x\ny", "x\ry", "x y", "x\ty", "'", "#"]),
        ("hive", ["a", "é", "\\", '"', ",", "n", " ", "\t", "NULL"]),
    ],
)
def test_default_text_is_read_exactly_also_through_init(spark, rows, tmp_path, dialect, pieces):
    written = awkward_rows(pieces)
    frame = spark.sql(
        "SELECT inline(from_json(:json, 'array<struct<c1:string,c2:string,c3:string,c4:string>>'))",
        args={"json": json.dumps([dict(zip(("c1", "c2", "c3", "c4"), row, strict=True)) for row in written])},
    )
    folder = tmp_path / "in"
    if dialect == "spark":
        frame.write.csv(str(folder))
    else:
        through_hive(spark, frame, "TEXTFILE", folder)
    names = ["c2", "c3", "c4"]
    expected = {
        row[0]: {name: it for name, it in zip(names, row[1:], strict=True) if it is not None} for row in written
    }
    settings = [f"input.dialect = '{dialect}'", f"input.fields = {['id', *names]}"]
    assert rows(folder, *settings) == expected
    job = subprocess.run([sys.executable, "-m", "hbulk", "init", folder], check=True, stdout=subprocess.PIPE, text=True)
    assert rows(None, job=job.stdout) == expected


@pytest.mark.parametrize("packing", ["NONE", "RECORD", "BLOCK"])
def test_sequence_files_of_every_codec(spark, rows, tmp_path, packing):
    hadoop = spark._jvm.org.apache.hadoop
    conf = spark._jsc.hadoopConfiguration()
    writer = hadoop.io.SequenceFile.Writer
    values = ["1\x01two\nlines", "2\x01\\N", "3\x01" + "long " * 60_000, "4", "5\x01é"]
    for codec in ("Default", "Gzip", "BZip2", "Snappy", "Lz4") if packing != "NONE" else ("Default",):
        path = tmp_path / f"{codec}.seq"
        packer = hadoop.io.compress.CompressionCodecFactory(conf).getCodecByName(codec)
        options = spark.sparkContext._gateway.new_array(writer.Option, 4)
        options[0] = writer.file(hadoop.fs.Path(f"file://{path}"))
        options[1] = writer.keyClass(hadoop.io.LongWritable().getClass())
        options[2] = writer.valueClass(hadoop.io.BytesWritable().getClass())
        options[3] = writer.compression(hadoop.io.SequenceFile.CompressionType.valueOf(packing), packer)
        file = hadoop.io.SequenceFile.createWriter(conf, options)
        for number, value in enumerate(values):
            file.append(hadoop.io.LongWritable(-number), hadoop.io.BytesWritable(value.encode()))
            if number % 2:
                file.sync()
        file.close()

        found = rows(path, key="_key", cells={"v": "line"})
        assert found == {str(-number): {"v": value} for number, value in enumerate(values)}, codec
        as_hive = ["input.dialect = 'hive'", "input.fields = ['id', 'v']"]
        rejects = tmp_path / f"{codec}-bad.seq"
        assert rows(path, *as_hive, max_errors=1, rejects=rejects).keys() == {"1", "3", "5"}
        assert rows(rejects, key="_key", cells={"v": "line"}) == {"-3": {"v": "4"}}
        reader = spark.sparkContext.sequenceFile(f"file://{rejects}")._jrdd
        assert reader.count() == 1
        path.write_bytes(path.read_bytes()[:-3])
        with pytest.raises(hbulk.InputError, match="truncated"):
            rows(path, key="_key", cells={"v": "line"})
