"""What the inputs must bring about inside a model before their agreement means anything.

This is a test's coverage: each condition both ways, both sides of each level at which a node may
bend or step, each entry of a table, and some effect of each node that is not understood.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import combinations, product
from math import inf, isfinite, nan
from typing import Any

import numpy as np
from onnx import NodeProto, defs, helper

from onnx_conformance.oracle.execution.arrays import Array, identical, is_float, leaves, limits_of
from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.dictionary import FEW_ELEMENTS, NEARNESS, listed
from onnx_conformance.oracle.inputs.dry_run import Seen
from onnx_conformance.oracle.inputs.intervals import Intervals
from onnx_conformance.oracle.inputs.roles import index_bounds
from onnx_conformance.oracle.operators import Behaviour, Use, is_data, operator_of, use_of
from onnx_conformance.protos.walk import result_of

LARGEST_SIZE = 2**31 - 2
"""Exporters write the largest int32 or int64 for "to the end"."""
_USUAL_LENGTH = 8  # The usual sizes lie on both sides of it.


class Side(Enum):
    BELOW = auto()
    NEAR = auto()
    ABOVE = auto()


@dataclass(eq=False)
class Goal(ABC):
    runner: Runner
    node: NodeProto
    tensor: str
    missing: set[Any]
    """The outcomes that no input has shown yet."""
    against: str = ""
    is_required: bool = True
    """Otherwise it is only worth a try."""
    is_of_a_length: bool = False
    ruled_out: set[Any] = field(default_factory=set, init=False)
    base: Any = field(default=None, init=False)
    """The first sample on which its node ran."""
    size_needed: tuple[str, int] | None = field(default=None, init=False)
    """A symbol and the size that would meet it, if that is too large to run."""

    @abstractmethod
    def outcomes(self, seen: Seen) -> set[Any]: ...

    def impossible(self, intervals: Intervals) -> set[Any]:
        return set()

    @property
    def tensors(self) -> list[str]:
        return [it for it in (self.tensor, self.against) if it not in self.runner.flow.fixed]

    @property
    def is_steady(self) -> bool:
        """Whether only the sizes of the inputs decide it."""
        flow = self.runner.flow
        by_shapes = self.is_of_a_length or flow.steady.issuperset(self.tensors)
        return by_shapes and flow.sized_by_values.isdisjoint(self.tensors)

    @property
    def lacks_a_side(self) -> bool:
        return bool(self.missing - {Side.NEAR})

    @property
    def is_open(self) -> bool:
        """Whether it stands in the way of `equal`.

        Sizes are searched as far as they lead. What never ran is left to its branch's condition.
        """
        if not self.lacks_a_side or (not self.base and self.tensor in self.runner.flow.owners):
            return False
        return self.size_needed is not None or (self.is_required and not self.is_steady)


class Truths(Goal):
    """A condition is true somewhere, and false somewhere."""

    def outcomes(self, seen: Seen) -> set[Any]:
        values = [it for it in seen[self.tensor] if it.size]
        return {bool(truth) for it in values for truth in (it.any(), it.all())}

    def impossible(self, intervals: Intervals) -> set[Any]:
        span = intervals.of(self.tensor)
        return {it for it in (False, True) if not span.low <= it <= span.high}


@dataclass(eq=False)
class Effect(Goal):
    """A node's result varies, and is not always its operand."""

    _first: list[Array] = field(default_factory=list)

    def outcomes(self, seen: Seen) -> set[Any]:
        results = [leaf for _, leaf in leaves(seen[self.tensor])]
        self._first = self._first or results
        varies = any(not np.array_equal(*it) for it in zip(results, self._first, strict=False))
        acts = not seen[self.against] or not all(
            map(identical, seen[self.tensor], seen[self.against])
        )
        return {name for name, it in (("varies", varies), ("acts", acts)) if it}


@dataclass(eq=False)
class Entries(Goal):
    """Each key of a table is looked up, or each of its rows."""

    rows: int = 0
    """With a number of rows, negative indices count from the end."""
    table: str = ""
    """The constant that holds it, where that is no attribute."""

    def outcomes(self, seen: Seen) -> set[Any]:
        values = (it % self.rows if self.rows else it for it in seen[self.tensor])
        return {key for it in values for key in it.ravel().tolist()}

    def impossible(self, intervals: Intervals) -> set[Any]:
        span, takes_words = intervals.of(self.tensor), intervals.holds_words(self.tensor)

        given = _all_results(self.runner.flow.producer(self.tensor))

        def is_possible(key: Any) -> bool:
            if given and not given & {key, *([key - self.rows] if self.rows else ())}:
                return False
            if takes_words or isinstance(key, str):
                return takes_words and isinstance(key, str)
            return any(span.low <= it <= span.high for it in (key, key - self.rows))

        return {it for it in self.missing if not is_possible(it)}


def _all_results(table: NodeProto | None) -> set[Any]:
    """Of a node that only gives what its attributes list; none for any other."""
    if table is None or not (prefixes := operator_of(table).gives):
        return set()
    schema = defs.get_schema(table.op_type, domain=table.domain)
    defaults = (it.default_value for it in schema.attributes.values() if it.default_value.type)
    attributes = {it.name: it for it in (*defaults, *table.attribute)}
    if "classes_strings" in attributes:  # The oldest LabelEncoder also gives their positions.
        return set()
    return {
        it for name in attributes if name.startswith(prefixes) for it in listed(attributes[name])
    }


@dataclass(eq=False)
class Crossing(Goal):
    """`tensor - against`, or the length of one of the tensor's axes, passes a level."""

    level: float = 0
    axis: int = 0

    def offsets(self, seen: Seen) -> Array:
        """In float64, which is exact near any level that a size or an index reaches."""
        values = [it for it in seen[self.tensor] if isinstance(it, np.ndarray)]
        if self.is_of_a_length:
            return np.array(
                [it.shape[self.axis] for it in values if -it.ndim <= self.axis < it.ndim]
            )
        values = [it.astype(float) for it in values if not it.dtype.hasobject]
        if self.against:
            others: list[Any] = [*seen[self.against]]
            others = others or [self.runner.flow.value(self.against)] * len(values)
            values = [a - b for a, b in zip(values, others, strict=False) if _broadcast(a, b)]
        return np.concatenate([np.zeros(0), *map(np.ravel, values)])

    def outcomes(self, seen: Seen) -> set[Any]:
        values, level = self.offsets(seen), self.level
        nearness = 2 * NEARNESS if isinstance(level, float) else 0
        near = np.isclose(values, level, nearness, 0, equal_nan=True)
        sides = {Side.BELOW: values < level, Side.NEAR: near, Side.ABOVE: values > level}
        return {side for side, it in sides.items() if it.any()}

    def impossible(self, intervals: Intervals) -> set[Any]:
        if self.is_of_a_length or not isfinite(self.level):
            return set()
        span = intervals.within_type(self.tensor)
        low, high = span.low - self.level, span.high - self.level
        if self.against:
            other = intervals.within_type(self.against)
            low, high = low - other.high, high - other.low
        possible = {Side.BELOW: low < 0, Side.NEAR: low <= 0 <= high, Side.ABOVE: high > 0}
        return {side for side, it in possible.items() if not it}


def _broadcast(first: Array, second: Array | None) -> bool:
    sizes = zip(first.shape[::-1], np.shape(second)[::-1], strict=False)  # type: ignore[arg-type]
    return second is not None and all(1 in pair or pair[0] == pair[1] for pair in sizes)


def behaviour_of(node: NodeProto, flow: Dataflow) -> Behaviour:
    if flow.fixed.issuperset(node.output):
        return Behaviour.MOVES
    if node.op_type == "Div" and (divisor := flow.value(node.input[1])) is not None:
        return Behaviour.POLYNOMIAL if is_float(divisor.dtype) else Behaviour.STEPS
    return operator_of(node).behaviour


def goals_of(runner: Runner, node: NodeProto) -> Iterator[Goal]:
    flow, operator, result = runner.flow, operator_of(node), result_of(node)
    varying = [name for name in node.input if name not in flow.fixed]
    if not varying or not result or result in flow.only_measured:
        return
    if node.op_type == "If":
        yield Truths(runner, node, node.input[0], {False, True})
    yield from _rows(runner, node)
    yield from _lengths(runner, node) if node.input[0] not in flow.fixed else ()
    if (behaviour := behaviour_of(node, flow)) < Behaviour.BENDS:
        for level in operator.levels:  # Far from it the result is flat, and hides what is before.
            yield Crossing(
                runner, node, varying[0], {Side.BELOW, Side.ABOVE}, "", False, level=level
            )
        return
    target = _target_of_cast(node)
    decides = operator.decides or target == np.bool_
    sides = {Side.BELOW, Side.ABOVE, *([Side.NEAR] if behaviour is Behaviour.STEPS else [])}
    # Truths stand in for a condition's levels, and an effect for levels that are only guessed.
    # The probes reach the ends of a Cast's type wherever arithmetic can.
    is_required = not decides and behaviour is not Behaviour.UNKNOWN and target is None
    for tensor, against, level in _levels(node, flow):
        is_needed = is_required and not (against and _are_selections(flow, tensor, against))
        yield Crossing(runner, node, tensor, {*sides}, against, is_needed, level=level)
    for level in _special_levels(node) if operator.tests_for_nan and runner.is_original else ():
        yield Crossing(runner, node, varying[0], {Side.NEAR}, level=level)
    tables = (it for it in node.attribute if operator.keys and it.name.startswith(operator.keys))
    if keys := {key for it in tables for key in listed(it) if key == key}:
        yield Entries(runner, node, varying[0], keys)
    for table in (it for it in node.input if node.op_type == "Equal"):
        if (value := flow.value(table)) is not None and value.dtype.kind in "iu":
            keys = set(value.ravel().tolist()) if value.size > FEW_ELEMENTS else set()
            yield Entries(runner, node, varying[0], keys, table=table)
    if decides:
        yield Truths(runner, node, result, {False, True})
    elif behaviour is Behaviour.UNKNOWN:
        yield Effect(runner, node, result, {"varies", "acts"}, varying[0])


def _are_selections(flow: Dataflow, *names: str) -> bool:
    """From the inputs, as Max(x, y) is. The probes then put them in each possible order."""

    def selects(node: NodeProto) -> bool:
        operator = operator_of(node)
        picks = operator.compares and operator.behaviour is Behaviour.BENDS
        return picks or operator.behaviour is Behaviour.MOVES

    behind = (flow.nodes[at] for at in flow.ancestors(names, through=selects))
    return flow.fixed.isdisjoint(names) and all(map(selects, behind))


def _levels(node: NodeProto, flow: Dataflow) -> Iterator[tuple[str, str, float]]:
    """Each as a tensor, another that it is set against if any, and a level."""
    operator = operator_of(node)
    names = [
        it for at, it in enumerate(node.input) if it and (is_data(node, at) or not operator.data)
    ]
    tensors = [it for it in dict.fromkeys(names) if it not in flow.fixed]
    if own := operator.levels or _ends(_target_of_cast(node)):  # Its other numbers are slopes.
        yield from product(tensors[:1], [""], own)
        return
    levels = [it.f for it in node.attribute if it.HasField("f")]
    if operator.compares or node.op_type == "Div":
        yield from ((*pair, 0) for pair in combinations(tensors, 2))
        for name, value in ((it, flow.value(it)) for it in names):
            if value is not None and value.size > FEW_ELEMENTS:
                yield from product(tensors, [name], [0])
            elif value is not None and not value.dtype.hasobject:
                levels += filter(isfinite, value.ravel().tolist())
    yield from product(tensors, [""], dict.fromkeys(levels))


def _target_of_cast(node: NodeProto) -> Any:
    targets = (it.i for it in node.attribute if it.name == "to" and node.op_type == "Cast")
    return next(map(helper.tensor_dtype_to_np_dtype, targets), None)


def _ends(dtype: Any) -> tuple[float, ...]:
    """Where a narrow type ends, and where it stops counting."""
    if dtype is None or dtype.kind in "bO":
        return () if dtype is None or dtype.hasobject else (0,)
    limits = limits_of(dtype)
    if is_float(dtype):
        past_the_largest = float(limits.max) * (1 + float(limits.eps))
        return tuple(it for it in (2.0 ** (limits.nmant + 1), past_the_largest) if it < 2**24)
    return (int(limits.max), int(limits.min)) if dtype.itemsize < 8 else ()


def _special_levels(node: NodeProto) -> list[float]:
    if node.op_type == "IsInf":
        return [inf, -inf]
    keys = (key for it in node.attribute for key in listed(it))
    tests_itself = node.op_type == "IsNaN" or node.input[:1] == node.input[1:]
    return [nan] if tests_itself or any(it != it for it in keys) else []


def _argument(node: NodeProto, flow: Dataflow, name: str, position: int) -> list[int]:
    """As an attribute, or as a constant operand."""
    value = flow.value(node.input[position]) if position < len(node.input) else None
    given = (number for it in node.attribute if it.name == name for number in listed(it))
    return list(given) if value is None else value.ravel().tolist()


def _lengths(runner: Runner, node: NodeProto) -> Iterator[Goal]:
    """Numbers that count only on an axis that is longer than they are."""
    limits = [(-2, it.i) for it in node.attribute if "window" in it.name]
    if node.op_type == "Trilu":
        limits += product((-2, -1), _argument(node, runner.flow, "k", 1))
    for bounds in (("starts", 1), ("ends", 2)) if node.op_type == "Slice" else ():
        numbers, axes = (_argument(node, runner.flow, *it) for it in (bounds, ("axes", 3)))
        limits += zip(axes or range(len(numbers)), numbers, strict=False)
    for axis, level in {(axis, abs(it)): 0 for axis, it in limits}:
        if _USUAL_LENGTH < level < LARGEST_SIZE:
            yield Crossing(
                runner, node, node.input[0], {Side.ABOVE}, "", True, True, level + 1, axis
            )


def _rows(runner: Runner, node: NodeProto) -> Iterator[Goal]:
    """A constant table is read to its end."""
    flow, table = runner.flow, node.input[min(operator_of(node).indexed, len(node.input) - 1)]
    if node.op_type == "OneHot" and (depth := flow.value(node.input[1])) is not None:
        yield from _entries(runner, node, node.input[0], int(depth.item()), "")
    elif table in flow.fixed and node.op_type == "Slice":
        axis, shape = [*_argument(node, flow, "axes", 3), 0][0], flow.shape(table)
        if -len(shape) <= axis < len(shape) and isinstance(rows := shape[axis], int):
            if (end := node.input[2]) not in flow.fixed:
                yield Crossing(runner, node, end, {Side.ABOVE}, "", False, level=rows - 1)
            if (start := node.input[1]) not in flow.steady:
                yield from _entries(runner, node, start, rows, table)
    elif table in flow.fixed:
        indices = (it for at, it in enumerate(node.input) if use_of(node, at) is Use.INDEX)
        for index, rows in zip(indices, index_bounds(node, flow), strict=False):
            is_flat = not node.op_type.endswith("ND") or [*flow.shape(index)][-1:] == [1]
            if is_flat and isinstance(rows, int):
                yield from _entries(runner, node, index, rows, table)


def _entries(runner: Runner, node: NodeProto, index: str, rows: int, table: str) -> Iterator[Goal]:
    if index in runner.flow.fixed:
        return
    if index in runner.flow.steady:
        yield Crossing(runner, node, index, {Side.ABOVE}, "", False, level=rows - 2)
    else:
        yield Entries(runner, node, index, set(range(rows)), rows=rows, table=table)
