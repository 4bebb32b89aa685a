"""Expectations that do not stand in some context."""

from collections.abc import Sequence
from dataclasses import replace

from onnx_conformance.cases import Case


def lapsing_in(context: str, cases: Sequence[Case], *names: str) -> list[Case]:
    """The cases, of which the named ones, or else all, expect nothing in that context."""
    if unknown := set(names) - {case.name for case in cases}:
        raise ValueError(f"no such cases: {unknown}")
    return [
        replace(case, lapses_in=[*case.lapses_in, context])
        if case.name in names or not names
        else case
        for case in cases
    ]


def needing_static_sizes(*cases: Case) -> list[Case]:
    return lapsing_in("symbolic_dimensions", cases)
