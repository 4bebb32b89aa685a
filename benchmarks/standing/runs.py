"""One optimizer's default suite and its ten-minute hunt. A run that is stored is not repeated."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from onnx_conformance.results import Result, Run, read_results

_SECONDS_FOR_A_CASE = 20
_SECONDS_FOR_A_HUNT = 600


@dataclass(frozen=True)
class Standing:
    suite: Run
    hunt: Run
    hunted_graphs: int

    @property
    def faults(self) -> list[Result]:
        return [it for it in (*self.suite.results, *self.hunt.results) if it.is_fault]


def standing_of(optimizer: str, folder: Path) -> Standing:
    return Standing(run_suite(optimizer, folder), *run_hunt(optimizer, folder))


def run_suite(optimizer: str, folder: Path) -> Run:
    results = folder / f"{optimizer}.json"
    if not results.exists():
        baseline = ["--update-baseline", f"--baseline={folder / optimizer}.baseline.json"]
        subprocess.run([*_command("test", optimizer, results), "-q", *baseline], check=True)
    return read_results(results)


def run_hunt(optimizer: str, folder: Path) -> tuple[Run, int]:
    """The findings, and the number of graphs that it tried."""
    results, log = folder / f"{optimizer}.hunt.json", folder / f"{optimizer}.hunt.log"
    # A hunt writes its results as it goes, so only the log shows that it ended.
    if not log.exists():
        command = [*_command("hunt", optimizer, results), f"--seconds={_SECONDS_FOR_A_HUNT}"]
        done = subprocess.run(command, stdout=subprocess.PIPE)
        if done.returncode != 1:
            done.check_returncode()
        log.write_bytes(done.stdout)
    summary = log.read_bytes().splitlines()[-1]
    return read_results(results), int(summary.split()[0])


def _command(name: str, optimizer: str, results: Path) -> list[str]:
    return [
        *(sys.executable, "-m", "onnx_conformance", name),
        f"--optimizer={optimizer}",
        f"--optimizer-timeout={_SECONDS_FOR_A_CASE}",
        f"--results={results}",
        f"--artifacts={results.with_suffix('')}",
    ]
