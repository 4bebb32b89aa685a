"""A report's subject: one column for each results file."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from onnx_conformance.errors import UsageError
from onnx_conformance.files import read_text
from onnx_conformance.files.relative import relative_path, with_relative_paths
from onnx_conformance.reports.layers import check_layers
from onnx_conformance.results import Result, Run, read_results
from onnx_conformance.results.findings import Finding, findings_of
from onnx_conformance.results.wording import Tally, by_transform

INCOMPLETE = "This run was cut short. What it did not reach was not checked."


class Column:
    def __init__(self, label: str, run: Run, is_comparison: bool = False) -> None:
        self.label = label
        self.is_comparison = is_comparison
        """Whether it is the one verdict that `compare --json` printed."""
        self.incomplete = run.incomplete
        self.results = by_transform(run.results)
        self.tallies = {name: Tally.of(group) for name, group in self.results.items()}
        self.total = Tally.of(run.results)
        self.rows = run.results
        self.findings = findings_of(run.results)
        reach = run.reach or {}
        self.fired = {name: count for name, count in reach.items() if count}
        self.idle = [name for name, count in reach.items() if not count]
        self.left_out = run.left_out or {}


def read_columns(paths: Iterable[Path]) -> list[Column]:
    """Runs of one optimizer in one version are told apart by their files."""
    runs = {path: _read(path) for path in paths}
    uses = Counter(run.label for run, _ in runs.values())
    return [
        Column(
            run.label if uses[run.label] == 1 else f"{run.label} ({relative_path(path)})",
            run,
            is_comparison,
        )
        for path, (run, is_comparison) in runs.items()
    ]


def _read(path: Path) -> tuple[Run, bool]:
    verdict = _printed_verdict(path)
    try:
        if verdict is None:
            run = read_results(path)
        else:
            row = Result.from_json(verdict | {"transform": "compare", "case": path.name})
            run = Run(relative_path(path), None, (row,))
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    for row in run.results:
        try:
            check_layers(row.layers or ())
        except ValueError as error:
            raise UsageError(f"{path}: {'/'.join(row.key)}: {error}") from None
    rows = tuple(map(_with_relative_paths, run.results))
    return replace(run, spec=with_relative_paths(run.spec), results=rows), verdict is not None


def _with_relative_paths(row: Result) -> Result:
    """Earlier releases stored absolute ones."""
    texts = (row.detail, row.output, row.command, row.reproducer)
    detail, output, command, folder = (it and with_relative_paths(it) for it in texts)
    return replace(row, detail=detail, output=output, command=command, reproducer=folder)


def _printed_verdict(path: Path) -> dict[str, Any] | None:
    """None for any other file: the reader of results says what is wrong with that."""
    with suppress(ValueError, RecursionError):
        document = json.loads(read_text(path))
        if isinstance(document, dict) and "verdict" in document and "format" not in document:
            return document
    return None


def leading_findings(columns: Iterable[Column]) -> list[tuple[Finding, Column]]:
    """Silent wrong values come first. The optimizers take turns, so that a cut is fair."""
    turns = zip_longest(*([(it, column) for it in column.findings] for column in columns))
    return sorted(filter(None, chain(*turns)), key=lambda it: it[0].verdict != "values")


def transforms_of(columns: Iterable[Column]) -> list[str]:
    return sorted({name for column in columns for name in column.results})


def applied_share(tally: Tally) -> str:
    """Such as `3/4`, or a dash where no case expects a rewrite."""
    return f"{tally.applied:,}/{tally.expected:,}" if tally.expected else "–"
