"""A report's subject: one column for each results file."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from onnx_conformance.results import Result, read_results
from onnx_conformance.results.wording import Tally, by_transform


class Column:
    def __init__(self, label: str, results: Sequence[Result]) -> None:
        self.label = label
        self.results = by_transform(results)
        self.tallies = {name: Tally.of(group) for name, group in self.results.items()}
        self.total = Tally.of(results)
        self.faults = [result for result in results if result.is_fault]


def read_columns(paths: Iterable[Path]) -> list[Column]:
    """Runs of one optimizer in one version are told apart by their files."""
    runs = {path: read_results(path) for path in paths}
    uses = Counter(run.label for run in runs.values())
    return [
        Column(run.label if uses[run.label] == 1 else f"{run.label} ({path})", run.results)
        for path, run in runs.items()
    ]


def transforms_of(columns: Iterable[Column]) -> list[str]:
    return sorted({name for column in columns for name in column.results})


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def applied_share(tally: Tally) -> str:
    """Such as `3/4`, or a dash where no case expects a rewrite."""
    return f"{tally.applied:,}/{tally.expected:,}" if tally.expected else "–"
