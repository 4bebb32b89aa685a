"""Lists the places where a model's behaviour turns on a value or a size."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import combinations, cycle
from math import inf, nan
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto

from onnx_conformance import files
from onnx_conformance.oracle.execution.arrays import Array, distance
from onnx_conformance.oracle.execution.dataflow import Dataflow, reads_values
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.aiming.changes import ChangedNodes, Novelty
from onnx_conformance.oracle.inputs.roles import COMPARISONS, EXTREMES
from onnx_conformance.oracle.inputs.tables import WITH_KEYS, entries_of, listed

Seen = Mapping[str, Sequence[Array]]


class Turn(Enum):
    STEP = auto()  # The result jumps, so the tie counts as well as both sides.
    BEND = auto()
    POINT = auto()  # A key, a sentinel or a table's row: only a hit counts.
    CEILING = auto()  # The end of a narrower type: only what lies beyond counts.
    LENGTH = auto()  # It is an axis of the tensor that meets the level, not the elements.


@dataclass(eq=False)
class Boundary:
    """Where `tensor - against` reaches `level`."""

    turn: Turn
    tensor: str
    level: Any = 0
    against: str = ""
    axis: int = 0
    meaning: Any = None
    """What a key stands for; for an order comparison, whether a tie counts as below."""
    is_reported: bool = True
    """Whether it is worth a mention that no input reached it."""


@dataclass(eq=False)
class Aim:
    """A boundary, and how it stands to the other model."""

    runner: Runner
    node: NodeProto
    boundary: Boundary
    change: Novelty
    is_new: bool
    """Whether no such operator of the other model has this level."""
    is_out_of_reach: bool = False
    """Whether an input would cross it, but is too large to run."""

    @property
    def is_changed(self) -> bool:
        return self.is_new or self.change is Novelty.ALTERED


KINKS = frozenset({"Abs", "Celu", "Elu", "LeakyRelu", "PRelu", "Relu", "Selu", "Sign"})
_TIE_IS_BELOW = {"Less": False, "GreaterOrEqual": False, "LessOrEqual": True, "Greater": True}
_THRESHOLDS = {"Binarizer": 0.0, "Shrink": 0.5, "ThresholdedRelu": 1.0}
_WINDOWS = frozenset({"Attention", "GroupQueryAttention", "Slice", "Trilu"})
_LOOKUPS = {"Gather": 1, "GatherElements": 1, "Slice": 2}
_ALWAYS = COMPARISONS | WITH_KEYS | {"IsInf", "IsNaN", *_THRESHOLDS}
OPERATORS = _ALWAYS | EXTREMES | KINKS | _WINDOWS | {"Cast", "Mod", *_LOOKUPS}
_CEILINGS = {
    TensorProto.FLOAT16: 65504,
    TensorProto.INT8: 2**7,
    TensorProto.INT16: 2**15,
    TensorProto.INT32: 2**31,
    TensorProto.UINT8: 2**8,
    TensorProto.UINT16: 2**16,
}
_LARGEST_CONSTANT = 2**16
_MOST_PER_NODE = 12
_SHORT_AXIS = 8  # The usual sizes lie on both sides of it.


def aims_of(changes: ChangedNodes, thorough: bool) -> list[Aim]:
    """Those that differ most come first. Unchanged ones may still guard what did change."""
    found = [
        [(node, [*_boundaries(node, runner, changes)]) for node in _deciding(runner.flow)]
        for runner in changes.runners
    ]
    aims = []
    for runner, ours, theirs in zip(changes.runners, found, found[::-1], strict=True):
        known = {_identity(node, it) for node, boundaries in theirs for it in boundaries}
        for node, boundaries in ours:
            change = changes.of(runner, node) if boundaries else Novelty.NONE
            is_wanted = runner is changes.runners[0] and (thorough or node.op_type in _ALWAYS)
            if is_wanted or change >= (
                Novelty.ALTERED if node.op_type in KINKS else Novelty.REWIRED
            ):
                own = [
                    Aim(runner, node, it, change, _identity(node, it) not in known)
                    for it in boundaries
                ]
                aims += sorted(own, key=lambda aim: not aim.is_new)[:_MOST_PER_NODE]
    return sorted(aims, key=lambda aim: (not aim.is_new, -aim.change))


def offsets(boundary: Boundary, seen: Seen) -> Array:
    """All the values that were held against the level."""
    ours, theirs = seen.get(boundary.tensor, ()), seen.get(boundary.against, ())
    if boundary.turn is Turn.LENGTH:
        return np.array([it.shape[boundary.axis] for it in ours if it.ndim], float)
    if any(it.dtype.hasobject for it in ours):
        return np.zeros(0) if boundary.against else np.concatenate([it.ravel() for it in ours])
    parts = [it.astype(float) for it in ours]
    if boundary.against:
        parts = [a - b.astype(float) for a, b in zip(parts, cycle(theirs)) if _broadcast(a, b)]
    return np.concatenate([np.zeros(0), *(it.ravel() for it in parts)])


def _broadcast(first: Array, second: Array) -> bool:
    sizes = zip(first.shape[::-1], second.shape[::-1], strict=False)
    return all(a == b or 1 in (a, b) for a, b in sizes)


def _deciding(flow: Dataflow) -> list[NodeProto]:
    return [node for node in flow.nodes if node.op_type in OPERATORS and node.input]


def _identity(node: NodeProto, boundary: Boundary) -> tuple[Any, ...]:
    """The same for `x < 5`, `5 > x` and, among integers, `x <= 4`."""
    level, meaning = boundary.level, boundary.meaning
    if node.op_type not in _TIE_IS_BELOW or boundary.against:
        return node.op_type, repr(level), repr(meaning)
    return (level + meaning, False) if isinstance(level, int) else (level, meaning)


def _boundaries(node: NodeProto, runner: Runner, changes: ChangedNodes) -> Iterator[Boundary]:
    flow, operator, operand = runner.flow, node.op_type, node.input[0]
    is_original = runner is changes.runners[0]
    if operator == "Equal" and _tests_shape_for_minus_one(node, runner):
        return
    if operator in COMPARISONS or operator == "Mod":
        yield from _meetings(Turn.STEP, node, flow)
    elif operator in EXTREMES:
        yield from _meetings(Turn.BEND, node, flow)
        yield from (Boundary(Turn.BEND, operand, a.f) for a in node.attribute)
    elif operator in KINKS:
        yield Boundary(Turn.BEND, operand)
    elif operator in _THRESHOLDS:
        level = next((a.f for a in node.attribute if a.name != "bias"), _THRESHOLDS[operator])
        levels = (level, -level) if operator == "Shrink" else (level,)
        yield from (Boundary(Turn.STEP, operand, it) for it in levels)
    elif operator in ("IsInf", "IsNaN"):
        levels = (nan,) if operator == "IsNaN" else (inf, -inf)
        yield from (Boundary(Turn.POINT, operand, it) for it in levels)
    elif operator == "Cast":
        target = next((a.i for a in node.attribute if a.name == "to"), None)
        if target == TensorProto.BOOL:
            yield Boundary(Turn.POINT, operand)
        elif target in _CEILINGS and not is_original and changes.is_altered(runner, node):
            yield Boundary(Turn.CEILING, operand, _CEILINGS[target], is_reported=False)
    yield from (Boundary(Turn.POINT, operand, key, meaning=it) for key, it in entries_of(node))
    if operator in _WINDOWS and changes.is_altered(runner, node):
        yield from _windows(node, flow)
    if operator in _LOOKUPS and is_original and operand in flow.constants:
        yield from _rows(node, changes)


def _tests_shape_for_minus_one(equal: NodeProto, runner: Runner) -> bool:
    """Exporters do so before each Expand, and no size changes the answer."""
    flow = runner.flow
    producer = flow.producers.get(equal.input[1])
    factors = producer.input if producer is not None and producer.op_type == "Mul" else ()
    if all(-1 not in flow.numbers(name) for name in (equal.input[1], *factors)):
        return False
    read = flow.upstream(equal.input, reads_values) - flow.constants.keys()
    return read.isdisjoint(value.name for value in runner.model.graph.input)


def _meetings(turn: Turn, node: NodeProto, flow: Dataflow) -> Iterator[Boundary]:
    for first, second in combinations(filter(None, node.input), 2):
        ours, theirs = (flow.elements(name, _LARGEST_CONSTANT) for name in (first, second))
        if first == second:  # Only NaN differs from itself.
            if node.op_type == "Equal":
                yield Boundary(Turn.POINT, first, nan)
        elif not ours and not theirs:
            yield Boundary(turn, first, against=second)
        elif not (ours and theirs):
            for level in dict.fromkeys(ours or theirs):
                is_key = isinstance(level, str)
                tensor, tie = second if ours else first, _TIE_IS_BELOW.get(node.op_type)
                meaning = None if tie is None else tie != bool(ours)
                yield Boundary(Turn.POINT if is_key else turn, tensor, level, meaning=meaning)


def _axes(node: NodeProto, flow: Dataflow) -> list[int]:
    """The axes along which a node cuts or looks up."""
    given = [it for a in node.attribute if a.name in ("axis", "axes") for it in listed(a)]
    if node.op_type == "Slice":
        counted = range(len(flow.numbers(node.input[1])) if node.input[1:] else 0)
        given += [it for name in node.input[3:4] for it in flow.numbers(name)] or counted
    return [int(axis) for axis in given] or [0]


def _windows(node: NodeProto, flow: Dataflow) -> Iterator[Boundary]:
    """Constants that count only on an axis that is longer than they are."""
    named = (a for a in node.attribute if a.name in ("starts", "ends") or "window" in a.name)
    levels = [it for attribute in named for it in listed(attribute)]
    axes = [-2]
    if not node.op_type.endswith("Attention"):
        levels += [it for name in node.input[1:3] for it in flow.numbers(name)]
        axes = _axes(node, flow) if node.op_type == "Slice" else [-2, -1]
    for level in dict.fromkeys(map(abs, levels)):
        if _SHORT_AXIS < level <= _LARGEST_CONSTANT:
            yield from (Boundary(Turn.LENGTH, node.input[0], level, axis=axis) for axis in axes)


def _rows(node: NodeProto, changes: ChangedNodes) -> Iterator[Boundary]:
    """Rows that the candidate's table has otherwise; where it has none like it, the two ends."""
    old, new = (runner.flow for runner in changes.runners)
    position, axis = _LOOKUPS[node.op_type], _axes(node, old)[0]
    table, index = old.constants[node.input[0]], [*node.input, "", ""][position]
    if not index or index in old.constants or not -len(table.dims) <= axis < len(table.dims):
        return
    looked_up = (it.input[0] for it in new.nodes if it.op_type in _LOOKUPS)
    if old.digest(node.input[0]) in map(new.digest, looked_up):
        return
    turn = Turn.STEP if node.op_type == "Slice" else Turn.POINT
    twin = next((twin for ours, twin in changes.twins if ours is node), None)
    if twin is None:
        yield Boundary(turn, index, table.dims[axis] - 1)
        yield Boundary(turn, index, 0, is_reported=False)
        return
    tables = (files.tensor_array(it) for it in (table, new.constants[twin.input[0]]))
    rows = _rows_apart(*(np.moveaxis(it, axis, 0) for it in tables))
    spread = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_PER_NODE)).astype(int)
    yield from (Boundary(turn, index, row, is_reported=False) for row in rows[spread].tolist())


def _rows_apart(old: Array, new: Array) -> Array:
    """The rows that differ at least half as much as the one that differs most."""
    step = max(_LARGEST_CONSTANT * len(old) // max(old.size, 1), 1)
    parts = (distance(old[at : at + step], new[at : at + step]) for at in range(0, len(old), step))
    gaps = np.concatenate([[], *(it.reshape(len(it), -1).max(1, initial=0) for it in parts)])
    return np.flatnonzero((gaps > 0) & (2 * gaps >= gaps.max(initial=0)))
