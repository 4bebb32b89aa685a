"""Results as terminal text: one failure, and the table that ends a run."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

from onnx_conformance.oracle.verdict import FAULTS
from onnx_conformance.results.diagram import Diagram
from onnx_conformance.results.result import Result, one_per_case
from onnx_conformance.results.terminal import printable, table

ALWAYS_ON = "(always on)"
"""Stands for the pass where a fault shows with every listed pass switched off."""
MOST_OPERATORS_LISTED = 12
VERDICT_WORDS = {
    "equal": "a sound result",
    "undecided": "an undecided result",
    "values": "wrong values",
    "shape": "a wrong shape",
    "dtype": "a wrong element type",
    "interface": "a changed interface",
    "invalid": "an invalid model",
    "crash": "a crash",
    "timeout": "a timeout",
}
"""What an optimizer gives, for each verdict."""


class Tally(NamedTuple):
    cases: int
    applied: int
    missed: int
    faults: int
    undecided: int

    @property
    def expected(self) -> int:
        """The cases that expect a rewrite."""
        return self.applied + self.missed

    @classmethod
    def of(cls, results: Collection[Result]) -> Self:
        return cls(
            cases=len(results),
            applied=sum(result.structure == "applied" for result in results),
            missed=sum(result.structure == "missed" for result in results),
            faults=sum(result.is_fault for result in results),
            undecided=sum(result.verdict == "undecided" for result in results),
        )


def by_transform(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[result.transform].append(result)
    return dict(groups)


def summary_table(results: Iterable[Result]) -> list[str]:
    distinct = one_per_case(results)
    groups = [*by_transform(distinct).items(), ("total", distinct)]
    rows = [(name, *Tally.of(group)) for name, group in groups]
    return table([("transform", *Tally._fields), *rows]).splitlines()


def worst_verdict(result: Result) -> str:
    """Wrong values matter more than the changed interface that hides them."""
    return result.behind if result.behind and result.behind in FAULTS else result.verdict


def behind_lines(result: Result) -> list[str]:
    """What a changed interface hides, and the policy that allows the change."""
    hidden = worst_verdict(result)
    # Where the outputs are wrong, the checker was right to object.
    is_allowable = result.allowed_by and (hidden == "invalid" or result.verdict != "invalid")
    lines = [f"if that is meant, pass {result.allowed_by}"] if is_allowable else []
    if hidden != result.verdict:
        detail = (result.behind_detail or "").partition("\n")[0]
        lines.append(f"behind it, {VERDICT_WORDS[hidden]}: {detail}")
    return lines


def failure_message(result: Result, optimizer_label: str) -> str:
    """A short bug report. Lines without evidence are left out."""
    missed = result.verdict == "equal" and result.structure == "missed"
    word = "missed" if missed else result.verdict
    lines = [
        f"{result.transform} / {result.case}: {word} ({optimizer_label})",
        result.detail,
        *behind_lines(result),
        operator_change(result),
        result.command and f"again: {result.command}",
    ]
    return printable("\n".join(filter(None, lines)))


def operator_change(result: Result) -> str:
    """Such as `before: Gemm, Gemm    after: Gemm`."""
    sides = {"before": result.before, "after": result.after}
    return "    ".join(
        f"{side}: {_operators(diagram)}" for side, diagram in sides.items() if diagram
    )


def _operators(diagram: Diagram) -> str:
    listed = [node["op"] for node in diagram["nodes"][:MOST_OPERATORS_LISTED]]
    others = len(diagram["nodes"]) - len(listed) + diagram["omitted"]
    return (", ".join(listed) or "no operators") + (f" and {others} more" if others else "")
