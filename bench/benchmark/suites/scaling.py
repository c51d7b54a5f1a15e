"""Local files to local HFiles: more threads, more input, and input of awkward shapes."""

import itertools
import os
import shlex
import shutil
import subprocess
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from localcluster import baseline
from localcluster.cluster import DFS

from .. import ROOT, BenchmarkError
from ..figures import Ratio, Sample, Section
from ..stage import Contender, Stage

PREFIX = b"tenant/0001/region/east/ledger/retail/transfers/2020/by-id/"
SMALL_FILES = 10_000
WIDE_JOB = """
input.fields = ["name", "value"]
table = { name = "wide", families.d = { compression = "gz" } }
map = { key = "'row'", cells."d:{name}" = "value" }
"""
BOUNDED = ("--memory", "256MiB")


def scaling(stage: Stage) -> Section:
    bank, columns = stage.workload("bank"), len(baseline.QUALIFIERS)
    records, cells = bank.records, bank.records * columns
    folder = stage.scratch / "shapes"
    (folder / "small").mkdir(parents=True)
    ordered, wide_job = folder / "sorted.csv", folder / "wide.toml"
    subprocess.run(["sort", "-o", ordered, bank.local], env=os.environ | {"LC_ALL": "C"}, check=True)
    prefixed = save(folder / "prefixed.csv", (PREFIX + line for line in lines_of(bank.local)))
    tenfold = save(folder / "tenfold.csv", (rekeyed(line, copy) for copy in range(10) for line in lines_of(bank.local)))
    tenth = itertools.islice(lines_of(bank.local), -(-records // 10))
    copies = (line[:35] + b"%d" % digit + line[36:] for line in tenth for digit in range(10))
    repeating = save(folder / "repeating.csv", itertools.islice(copies, records))
    wide = save(folder / "wide.csv", (b"%08x,%d\n" % (n * 2654435761 % 2**32, n) for n in range(5 * records)))
    wide_job.write_text(WIDE_JOB)
    transfers = lines_of(bank.local)
    for number in range(SMALL_FILES):
        save(folder / f"small/{number}.csv", itertools.islice(transfers, -(-records // SMALL_FILES)))

    def build(
        source: Path | str, *options: str, job: Path = bank.job, cells: int = cells, threads: int = 2, limit: int = 0
    ) -> Contender:
        def run(_: bool) -> Sample:
            out = folder / stage.unused_name()
            if isinstance(source, Path):
                warm(source)
            usage, report = stage.run_hbulk(
                "build", job, source, "--offline", "--out", out, f"--threads={threads}", *options, descriptors=limit
            )
            # They are removed at the end, as ext4 is slow to create files just after many have been deleted.
            for file in out.glob("*/*"):
                os.truncate(file, 0)
            if report["cells"] != cells:
                raise BenchmarkError(f"{source} gave {report['cells']} cells instead of {cells}")
            return Sample(usage, report["bytes"], report["read_seconds"])

        return run

    def two_at_once(_: bool) -> Sample:
        """Shows how much the machine's second core is worth."""
        run = [stage.hbulk, "build", bank.job, bank.local, "--offline", "--threads", "1", "--out"]
        first, second = (shlex.join(map(str, [*run, folder / stage.unused_name()])) for _ in range(2))
        return Sample(stage.measure("sh", "-ec", f"{first} & {second}; wait $!"))

    one_region, auto = ("--set", "table.splits=hex:1"), ("--set", "table.splits=auto")
    figures = stage.take_turns(
        {
            "One thread, from HDFS": build(f"hdfs://{bank.path}", threads=1),
            "One thread": build(bank.local, threads=1),
            "Two threads": build(bank.local),
            "Two runs at once, each with one thread": two_at_once,
            "One region, one thread": build(bank.local, *one_region, threads=1),
            "One region, two threads": build(bank.local, *one_region),
            "Ten times the records": build(tenfold, *BOUNDED, cells=10 * cells),
            "Sorted keys": build(ordered),
            "A long shared prefix": build(prefixed, *auto),
            "Ten neighbouring rows with the same values": build(repeating),
            "2,000 regions": build(bank.local, "--set", "table.splits=hex:2000"),
            "One row": build(wide, *BOUNDED, job=wide_job, cells=5 * records),
            "10,000 files": build(folder / "small", *BOUNDED, limit=256),
            "Ten records": build(ROOT / "examples/bank/transfers.csv", cells=10 * columns),
            "hdfs dfs -ls": lambda _: Sample(stage.measure(*stage.cluster.java(*DFS, "-ls", "/"))),
        }
    )

    def times(name: str, other: str = "Two threads") -> float:
        return figures[name].seconds / figures[other].seconds

    longer = prefixed.stat().st_size / bank.input_bytes
    ratios = [
        Ratio("Two threads: times as fast as one", times("One thread", "Two threads")),
        Ratio("The same into one region", times("One region, one thread", "One region, two threads")),
        Ratio("The same for two separate runs", 2 * times("One thread", "Two runs at once, each with one thread")),
        Ratio("One thread: percent of the time that is serial", 100 * figures["One thread"].serial_share),
        Ratio("The same from HDFS", 100 * figures["One thread, from HDFS"].serial_share),
        Ratio("Ten times the records: times the usual time", times("Ten times the records")),
        *(
            Ratio(f"{name}: times the usual time per byte", times(name) / size)
            for name, size in [
                ("Sorted keys", 1.0),
                ("A long shared prefix", longer),
                ("Ten neighbouring rows with the same values", 1.0),
                ("2,000 regions", 1.0),
            ]
        ),
        *(
            Ratio(f"{name}: peak MiB", figures[name].peak_mib)
            for name in ("Ten times the records", "One row", "10,000 files")
        ),
        Ratio("Ten records: share of the time of hdfs dfs -ls", times("Ten records", "hdfs dfs -ls")),
    ]
    shutil.rmtree(folder)
    description = (
        f"The bank transfers, from local disk to local GZ files. The usual time is that of two threads. "
        f"The one row has {5 * records:,} cells, and the "
        "10,000 files are read with 256 descriptors. These two, and ten times the records, have `--memory 256MiB`."
    )
    return Section("Threads, size and keys", description, figures, ratios)


def warm(source: Path) -> None:
    """Brings it into the page cache, so that no run waits for the disk where another does not."""
    for path in source.iterdir() if source.is_dir() else [source]:
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def lines_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from file


def save(path: Path, lines: Iterable[bytes]) -> Path:
    with path.open("wb") as file:
        file.writelines(lines)
    return path


def rekeyed(line: bytes, copy: int) -> bytes:
    """Copies of a record end up far apart, so they compress no better than others."""
    return b"%08x" % zlib.crc32(line[:36], copy) + line[8:]
