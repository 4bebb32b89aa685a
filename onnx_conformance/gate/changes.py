"""How one set of results differs from another."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Self

from onnx_conformance.gate.baseline import Baseline
from onnx_conformance.gate.decision import decide
from onnx_conformance.results import Result
from onnx_conformance.results.terminal import printable
from onnx_conformance.results.wording import VERDICT_WORDS


@dataclass
class RunDiff:
    """A line for each case. Worse is what the gate fails, and better what it would have kept."""

    worse: list[str] = field(default_factory=list)
    better: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)

    @classmethod
    def between(cls, old: Baseline, results: Iterable[Result], gone: Iterable[Result]) -> Self:
        changes = cls(
            gone=[_line(entry, f"it gave {VERDICT_WORDS[entry.verdict]}") for entry in gone]
        )
        # Of many cases only the first are shown, and those should be the faulty ones.
        for result in sorted(results, key=lambda it: (not it.is_fault, it.key)):
            decision = decide(result, old, required=False)
            if decision.outcome == "fail":
                changes.worse.append(_line(result, decision.reason))
            elif old.get(*result.key) is None:
                changes.new.append(_line(result, VERDICT_WORDS[result.verdict]))
            elif decision.is_better:
                changes.better.append(_line(result, decision.reason))
        return changes

    def lines(self, most: int | None = None, in_full: Collection[str] = ()) -> list[str]:
        """`most` bounds each list but those that `in_full` names."""
        lines = []
        for kind, cases in vars(self).items():
            shown = cases if kind in in_full else cases[:most]
            lines += [f"{kind}: {case}" for case in shown]
            if len(shown) < len(cases):
                lines.append(f"{kind}: and {len(cases) - len(shown):,} more, which -v names")
        return lines

    def __str__(self) -> str:
        return ", ".join(f"{len(cases):,} {kind}" for kind, cases in vars(self).items())


def _line(result: Result, words: str) -> str:
    return printable(f"{'/'.join(result.key)}: {words}")
