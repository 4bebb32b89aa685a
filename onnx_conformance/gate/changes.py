"""How one set of results differs from another."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from onnx_conformance.gate.baseline import Baseline
from onnx_conformance.gate.decision import decide
from onnx_conformance.results import Result
from onnx_conformance.results.terminal import printable


@dataclass
class RunDiff:
    """A line for each case. Worse is what the gate fails, and better what it would have kept."""

    worse: list[str] = field(default_factory=list)
    better: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)

    @classmethod
    def between(cls, old: Baseline, results: Iterable[Result], gone: Iterable[Result]) -> Self:
        changes = cls(gone=[_line(entry) for entry in gone])
        # Of many new cases only the first are shown, and those should be the faulty ones.
        for result in sorted(results, key=lambda it: (not it.is_fault, it.key)):
            known, decision = old.get(*result.key), decide(result, old, required=False)
            if known is None:
                changes.new.append(_line(result))
            elif decision.outcome == "fail":
                changes.worse.append(_line(known, result))
            elif decision.notice == "improved":
                changes.better.append(_line(known, result))
        return changes

    def lines(self, most: int | None = None) -> list[str]:
        """`most` bounds each list but that of the worse cases."""
        lines = []
        for kind, cases in vars(self).items():
            shown = cases if kind == "worse" else cases[:most]
            lines += [f"{kind}: {case}" for case in shown]
            if len(shown) < len(cases):
                lines.append(f"{kind}: and {len(cases) - len(shown):,} more, which -v names")
        return lines

    def __str__(self) -> str:
        return ", ".join(f"{len(cases):,} {kind}" for kind, cases in vars(self).items())


def _line(*states: Result) -> str:
    words = (" ".join(filter(None, (it.verdict, it.structure))) for it in states)
    return printable(f"{'/'.join(states[0].key)}: {' -> '.join(words)}")
