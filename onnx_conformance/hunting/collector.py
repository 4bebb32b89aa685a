"""The controller's side of a hunt: keeps one row for each cause, and stores it at once."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from time import monotonic

from onnx_conformance.files.relative import relative_path
from onnx_conformance.hunting.plan import (
    NOT_FIRED,
    UNCHANGED,
    NewFinding,
    OptimizerFacts,
    TaskReport,
)
from onnx_conformance.reproducer import store_reproducer
from onnx_conformance.results import Result, write_results
from onnx_conformance.results.findings import counted, finding_lines, findings_of
from onnx_conformance.results.terminal import printable

_LONGEST_LIST = 300


class Collector:
    def __init__(
        self,
        optimizer: OptimizerFacts,
        results: Path | None,
        artifacts: Path | None,
        known: Collection[str | None],
    ) -> None:
        """`known` are the causes that a baseline holds."""
        self._known = known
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
    def new_rows(self) -> list[Result]:
        return [row for row in self.rows if row.cause not in self._known]

    @property
    def judged(self) -> int:
        return self._verdicts.total() - self._verdicts[NOT_FIRED]

    @property
    def summary(self) -> str:
        left_out, known = self._left_out.total(), len(self._rows) - len(self.new_rows)
        idle = self._verdicts[NOT_FIRED]
        parts = [
            f"{idle} did not fire the pass" if idle else f"{self._verdicts[UNCHANGED]} unchanged",
            f"{left_out} left out",
            f"{self._causes.total()} faulty",
            counted(len(self.new_rows), "finding"),
            *([f"{known} more in the baseline"] if known else []),
        ]
        graphs, seconds = self._verdicts.total() + left_out, monotonic() - self._started
        return f"{graphs} graphs in {seconds:.0f} s: {', '.join(parts)}"

    def count(self, report: TaskReport) -> None:
        self._verdicts.update(it.verdict for it in report.outcomes if it.verdict)
        self._left_out.update(it.left_out for it in report.outcomes if it.left_out)
        self._causes.update(it.cause for it in report.outcomes if it.cause)
        self._fired.update(name for it in report.outcomes for name in it.fired)
        self._fired.update(it for it in report.fired or () if it not in report.task.watched)

    def keep(self, finding: NewFinding) -> None:
        """The earliest graph stands for a cause, whichever worker got there first."""
        row = Result.from_json(finding.row)
        if row.cause in self._rows and self._rows[row.cause][0] < finding.order:
            return
        if self._artifacts is not None:
            folder = store_reproducer(self._artifacts, *row.key, finding.files)
            row = replace(row, reproducer=relative_path(folder))
        self._rows[row.cause] = finding.order, row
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
        for number, finding in enumerate(findings_of(self.new_rows), start=1):
            graphs = counted(max(self._causes[finding.cause], 1), "graph")
            where = f"{graphs} ({self._optimizer.label})"
            lines += [*finding_lines(number, finding, where), ""]
        if len(reach := self._passes_reached()) > 1:
            idle = [name for name, count in reach.items() if not count]
            never = f"; not seen to fire: {shorten(', '.join(idle), _LONGEST_LIST)}" if idle else ""
            lines.append(f"{len(reach) - len(idle)} of {len(reach)} passes fired{never}")
        lines += [f"left out {count}: {reason}" for reason, count in self._left_out.most_common()]
        return list(map(printable, lines))

    def _passes_reached(self) -> dict[str, int]:
        """A pass at fault has fired, even if it never gave a sound result."""
        at_fault = Counter(
            name for row in self.rows for name in (row.guilty_pass or "").split(" + ")
        )
        return {name: self._fired[name] or at_fault[name] for name in self._optimizer.passes}
