"""A run of the suite on onnxslim, against the time inside the optimizer.

`python -m benchmarks.performance.gate [EXPRESSION]` takes a `-k` expression. The file is also the
pytest plugin that times the optimizer.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from benchmarks.performance.measuring import CLI, Ratio, python_cost
from onnx_conformance.optimizers.adapted import IsolatedOptimizer

_SECONDS_FILE = "BENCHMARK_SECONDS_FILE"


def ratios(selected: str = "conv or gemm or reshape") -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ[_SECONDS_FILE] = str(folder / "seconds")
        gate = [*CLI, "test", "-q", "-p", "benchmarks.performance.gate", "--optimizer=onnxslim"]
        gate += ["-k", selected, f"--baseline={folder}/baseline.json", f"--cache-dir={folder}"]
        first = python_cost([*gate, "--update-baseline", f"--artifacts={folder}/faults"])
        second = python_cost(gate)
        # The second run's, since it makes one call for each case and none for triage.
        inside = float((folder / "seconds").read_text())
    yield Ratio("a gate run / the time inside the optimizer", second.seconds, inside, "s", 1.3)
    yield Ratio("a first run with `--artifacts` / the same", first.seconds, inside, "s", 3)


def pytest_configure(config: pytest.Config) -> None:
    call, seconds = IsolatedOptimizer.__call__, []

    def timed(*arguments: Any) -> Any:
        started = time.perf_counter()
        try:
            return call(*arguments)
        finally:
            seconds.append(time.perf_counter() - started)

    def write() -> None:
        Path(os.environ[_SECONDS_FILE]).write_text(str(sum(seconds)))

    pytest.MonkeyPatch().setattr(IsolatedOptimizer, "__call__", timed)
    config.add_cleanup(write)


if __name__ == "__main__":
    print(*ratios(*sys.argv[1:]), sep="\n")
