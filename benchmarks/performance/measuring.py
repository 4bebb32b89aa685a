"""A command's time and peak memory, and a ratio held against its target."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
CLI = ("-m", "onnx_conformance")
# A process's peak memory starts from its parent's, so the parent has to be a small one.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Ratio:
    work: str
    measured: float
    against: float
    unit: str
    limit: float | None
    is_floor: bool = False

    @property
    def value(self) -> float:
        return self.measured / self.against

    @property
    def holds(self) -> bool:
        if self.limit is None:
            return True
        return self.value >= self.limit if self.is_floor else self.value <= self.limit

    def __str__(self) -> str:
        target = "" if self.limit is None else f"{'≥' if self.is_floor else '≤'} {self.limit:g}"
        target += "" if self.holds else ", missed"
        amounts = f"{self.measured:.3g} / {self.against:.3g} {self.unit}"
        return f"| {self.work} | {amounts} | {self.value:.2f} | {target} |"


def python_cost(arguments: Sequence[str | Path], repeats: int = 1) -> Cost:
    """The best of some runs of a new interpreter, which must succeed."""
    costs = [_one_run([sys.executable, *map(str, arguments)]) for _ in range(repeats)]
    return Cost(min(it.seconds for it in costs), min(it.megabytes for it in costs))


def _one_run(command: list[str]) -> Cost:
    report = subprocess.check_output([sys.executable, "-S", "-c", _LAUNCHER, *command], cwd=ROOT)
    seconds, kilobytes = map(float, report.split())
    return Cost(seconds, kilobytes / 1024)
