"""The controller's side of a hunt: keeps one finding for each cause, and stores it at once."""

import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from onnx_conformance.hunting.lane import PROGRESS_ATTRIBUTE
from onnx_conformance.oracle.verdict import FAULTS
from onnx_conformance.reproducer import store_reproducer
from onnx_conformance.results import Result, write_results

_SECONDS_BETWEEN_LOG_LINES = 30


class Collector:
    def __init__(
        self, spec: str, version: str, results: Path | None, artifacts: Path | None
    ) -> None:
        self.verdicts: Counter[str] = Counter()
        self._optimizer = (spec, version or None)
        self._results_path = results
        self._artifacts = artifacts
        self._findings: dict[str, tuple[int, Result]] = {}
        self._started = self._logged = time.monotonic()

    @property
    def findings(self) -> list[Result]:
        return sorted((result for _, result in self._findings.values()), key=lambda it: it.case)

    @property
    def summary(self) -> str:
        faulty = sum(self.verdicts[verdict] for verdict in FAULTS)
        return (
            f"{self.verdicts.total()} graphs in {time.monotonic() - self._started:.0f} s:"
            f" {self.verdicts['undecided']} undecided, {faulty} faulty,"
            f" {len(self._findings)} distinct"
        )

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        progress = vars(report).pop(PROGRESS_ATTRIBUTE, None)
        if progress is None:
            return
        self.verdicts.update(progress["verdicts"])
        if progress["finding"]:
            self._keep(progress["finding"])
        self._show_progress()

    def write(self) -> None:
        if self._results_path is not None:
            write_results(self._results_path, *self._optimizer, self.findings)

    def _keep(self, finding: dict[str, Any]) -> None:
        """The lowest graph number stands for a cause, whichever worker got there first."""
        number, result = finding["number"], Result.from_json(finding["result"])
        if result.case in self._findings and self._findings[result.case][0] < number:
            return
        if self._artifacts is not None:
            folder = store_reproducer(self._artifacts, *result.key, finding["files"])
            result = replace(result, reproducer=str(folder))
        self._findings[result.case] = (number, result)
        self.write()

    def _show_progress(self) -> None:
        terminal = sys.stderr
        if terminal.isatty():
            print(f"\r\x1b[K{self.summary}\r", end="", file=terminal, flush=True)
        elif time.monotonic() - self._logged >= _SECONDS_BETWEEN_LOG_LINES:
            self._logged = time.monotonic()
            print(self.summary, file=terminal, flush=True)
