"""What was measured, and how it reads as Markdown."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from localcluster.usage import Usage


@dataclass(frozen=True)
class Sample:
    usage: Usage
    output_bytes: int = 0
    # Of hbulk: the part of its work that one thread does for each input file.
    read_seconds: float = 0


@dataclass(frozen=True)
class Figures:
    """The rounds of one contender."""

    samples: list[Sample]

    @property
    def seconds(self) -> float:
        return median(sample.usage.wall_seconds for sample in self.samples)

    @property
    def cpu_seconds(self) -> float:
        return median(sample.usage.cpu_seconds for sample in self.samples)

    @property
    def peak_mib(self) -> float:
        return max(sample.usage.peak_bytes for sample in self.samples) / 2**20

    @property
    def output_bytes(self) -> int:
        return self.samples[-1].output_bytes

    @property
    def serial_share(self) -> float:
        return median(sample.read_seconds / sample.usage.wall_seconds for sample in self.samples)

    def cells(self) -> list[str]:
        walls = [sample.usage.wall_seconds for sample in self.samples]
        digits = 3 if self.seconds < 0.1 else 2
        spread = f" ({min(walls):.{digits}f} to {max(walls):.{digits}f})" if len(walls) > 1 else ""
        return [
            f"{self.seconds:.{digits}f}{spread}",
            f"{self.cpu_seconds:.2f}" if self.peak_mib else "",
            f"{self.peak_mib:,.0f}" if self.peak_mib else "",
            f"{self.output_bytes / 1e6:,.1f}" if self.output_bytes >= 1e5 else "",
        ]


@dataclass(frozen=True)
class Ratio:
    title: str
    value: float

    def cells(self) -> list[str]:
        return [self.title, f"{self.value:.{0 if self.value >= 100 else 2}f}"]


@dataclass(frozen=True)
class Section:
    title: str
    description: str
    figures: dict[str, Figures]
    ratios: list[Ratio] = field(default_factory=list)

    def markdown(self) -> str:
        runs = ([name, *own.cells()] for name, own in self.figures.items())
        parts = [
            f"## {self.title}",
            self.description,
            table(["Run", "Wall s", "CPU s", "Peak MiB", "Output MB"], runs),
        ]
        if self.ratios:
            parts.append(table(["Measure", "Measured"], (ratio.cells() for ratio in self.ratios)))
        return "\n\n".join(parts)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---", *("---:" for _ in header[1:])]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def hardware() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB"
