"""A command's time and peak memory, and a ratio held against its target."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
CLI = ("-m", "onnx_conformance")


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
    limit: float
    is_floor: bool = False

    @property
    def value(self) -> float:
        return self.measured / self.against

    @property
    def holds(self) -> bool:
        return self.value >= self.limit if self.is_floor else self.value <= self.limit

    def __str__(self) -> str:
        target = f"{'≥' if self.is_floor else '≤'} {self.limit:g}{'' if self.holds else ', missed'}"
        amounts = f"{self.measured:.3g} / {self.against:.3g} {self.unit}"
        return f"| {self.work} | {amounts} | {self.value:.2f} | {target} |"


def python_cost(arguments: Sequence[str | Path], repeats: int = 1) -> Cost:
    """The best of some runs of a new interpreter, which must succeed."""
    costs = [_one_run([sys.executable, *map(str, arguments)]) for _ in range(repeats)]
    return Cost(min(it.seconds for it in costs), min(it.megabytes for it in costs))


def _one_run(command: list[str]) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)
