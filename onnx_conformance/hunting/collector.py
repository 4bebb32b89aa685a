"""The controller's side of a hunt: keeps one row for each cause, and stores it at once."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from time import monotonic

from onnx_conformance.files.relative import relative_path
from onnx_conformance.hunting.plan import UNCHANGED, Catch, Greeting, TaskReport
from onnx_conformance.reproducer import store_reproducer
from onnx_conformance.results import Result, write_results
from onnx_conformance.results.findings import counted, finding_lines, findings_of
from onnx_conformance.results.terminal import printable

_LONGEST_LIST = 300


class Collector:
    def __init__(self, optimizer: Greeting, results: Path | None, artifacts: Path | None) -> None:
        self._optimizer = optimizer
        self._results_path = results
        self._artifacts = artifacts
        self._rows: dict[str | None, tuple[tuple[int, int], Result]] = {}
        self._verdicts: Counter[str] = Counter()
        self._left_out: Counter[str] = Counter()
        self._causes: Counter[str] = Counter()
        self._fired: Counter[str] = Counter()
        self._started = monotonic()

    @property
    def rows(self) -> list[Result]:
        return [row for _, row in self._rows.values()]

    @property
    def judged(self) -> int:
        return self._verdicts.total()

    @property
    def summary(self) -> str:
        graphs, left_out = self.judged + self._left_out.total(), self._left_out.total()
        return (
            f"{graphs} graphs in {monotonic() - self._started:.0f} s:"
            f" {self._verdicts[UNCHANGED]} unchanged, {left_out} left out,"
            f" {self._causes.total()} faulty, {counted(len(self._rows), 'finding')}"
        )

    def count(self, report: TaskReport) -> None:
        self._verdicts.update(it.verdict for it in report.outcomes if it.verdict)
        self._left_out.update(it.left_out for it in report.outcomes if it.left_out)
        self._causes.update(it.cause for it in report.outcomes if it.cause)
        self._fired.update(report.fired or ())

    def keep(self, catch: Catch) -> None:
        """The earliest graph stands for a cause, whichever worker got there first."""
        row = Result.from_json(catch.row)
        if row.cause in self._rows and self._rows[row.cause][0] < catch.order:
            return
        if self._artifacts is not None:
            folder = store_reproducer(self._artifacts, *row.key, catch.files)
            row = replace(row, reproducer=relative_path(folder))
        self._rows[row.cause] = catch.order, row
        self.write(incomplete=True)

    def write(self, incomplete: bool) -> None:
        if self._results_path is not None:
            write_results(
                self._results_path,
                self._optimizer.spec,
                self._optimizer.version or None,
                self.rows,
                incomplete=incomplete,
                findings=[finding.to_json() for finding in findings_of(self.rows)],
                reach=self._passes_reached(),
                left_out=dict(sorted(self._left_out.items())),
            )

    def lines(self) -> list[str]:
        """What ends a hunt, before its summary."""
        lines = []
        for number, finding in enumerate(findings_of(self.rows), start=1):
            graphs = counted(max(self._causes[finding.cause], 1), "graph")
            where = f"{graphs} ({self._optimizer.label})"
            lines += [*finding_lines(number, finding, where), ""]
        if reach := self._passes_reached():
            idle = [name for name, count in reach.items() if not count]
            never = f"; not seen to fire: {shorten(', '.join(idle), _LONGEST_LIST)}" if idle else ""
            lines.append(f"{len(reach) - len(idle)} of {len(reach)} passes fired{never}")
        lines += [f"left out {count}: {reason}" for reason, count in self._left_out.most_common()]
        return list(map(printable, lines))

    def _passes_reached(self) -> dict[str, int]:
        """A guilty pass has fired, even if it never gave a sound result."""
        guilty = Counter(name for row in self.rows for name in (row.guilty_pass or "").split(" + "))
        return {name: self._fired[name] + guilty[name] for name in self._optimizer.passes}
