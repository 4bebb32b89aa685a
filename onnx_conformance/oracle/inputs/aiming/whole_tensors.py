"""Inputs that are all zero or all negative, which random elements never are.

A guard against a norm of 0, or a Relu before a maximum, shows on nothing else.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array
from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.inputs.aiming.boundaries import KINKS
from onnx_conformance.oracle.inputs.aiming.changes import ChangedNodes
from onnx_conformance.oracle.inputs.roles import EXTREMES
from onnx_conformance.oracle.inputs.trials import TrialPlan

_POLES = {"Div": 1, "Log": 0, "Pow": 0, "Reciprocal": 0}
"""With the operand that must not be 0."""
_BENDS = KINKS | EXTREMES
_MOST_ALONE = 3


def whole_tensor_plans(
    base: TrialPlan, changes: ChangedNodes, floats: Sequence[str]
) -> Iterator[TrialPlan]:
    """For all the float inputs together, and for each of a few alone."""
    edits: list[Callable[[Array], Array]] = []
    edits += [np.zeros_like] if any(_has_pole(it.flow) for it in changes.runners) else []
    edits += [_negative] if _has_changed_bend(changes) else []
    groups = [floats, *([it] for it in floats if 1 < len(floats) <= _MOST_ALONE)]
    for edit in edits if floats else ():
        yield from (replace(base, edits=dict.fromkeys(names, edit)) for names in groups)


def _negative(values: Array) -> Array:
    return np.asarray(-np.abs(values))


def _has_pole(flow: Dataflow) -> bool:
    """It may be unchanged itself, and have lost a guard far upstream."""
    for node in flow.nodes:
        at = _POLES.get(node.op_type, 0 if node.op_type.endswith("Normalization") else None)
        if at is not None and node.input[at] not in flow.constants:
            return True
    return False


def _has_changed_bend(changes: ChangedNodes) -> bool:
    return any(
        node.op_type in _BENDS and changes.is_altered(runner, node)
        for runner in changes.runners
        for node in runner.flow.nodes
    )
