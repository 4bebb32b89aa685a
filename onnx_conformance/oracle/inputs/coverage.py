"""The goals that each node sets for the inputs."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from math import inf, isfinite, nan, prod
from typing import Any

import numpy as np
from onnx import NodeProto, helper

from onnx_conformance.oracle.execution.arrays import is_float, limits_of
from onnx_conformance.oracle.execution.dataflow import Dataflow
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.dictionary import FEW_ELEMENTS, listed
from onnx_conformance.oracle.inputs.goals import (
    LARGEST_SIZE,
    Crossing,
    Effect,
    Entries,
    Goal,
    RowsByElement,
    Side,
    Truths,
)
from onnx_conformance.oracle.inputs.roles import index_bounds
from onnx_conformance.oracle.operators import Behaviour, Use, is_data, operator_of, use_of
from onnx_conformance.protos.walk import result_of

_USUAL_LENGTH = 8  # The usual sizes lie on both sides of it.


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
    if node.input[0] not in flow.fixed:
        yield from _lengths(runner, node)
    if (behaviour := behaviour_of(node, flow)) < Behaviour.BENDS:
        for level in operator.levels:  # Far from it the result is flat, and hides what is before.
            yield _worth_a_try(runner, node, varying[0], level, Side.BELOW, Side.ABOVE)
        return
    yield from _crossings(runner, node, behaviour)
    for level in _special_levels(node) if operator.tests_for_nan and runner.is_original else ():
        yield Crossing(runner, node, varying[0], {Side.NEAR}, level=level)
    yield from _keys(runner, node, varying[0])
    if operator.decides or _target_of_cast(node) == np.bool_:
        yield Truths(runner, node, result, {False, True})
    elif behaviour is Behaviour.UNKNOWN:
        yield Effect(runner, node, result, {"varies", "acts"}, against=varying[0])


def _worth_a_try(runner: Runner, node: NodeProto, tensor: str, level: float, *sides: Side) -> Goal:
    return Crossing(runner, node, tensor, set(sides), level=level, is_required=False)


def _crossings(runner: Runner, node: NodeProto, behaviour: Behaviour) -> Iterator[Goal]:
    sides = {Side.BELOW, Side.ABOVE, *([Side.NEAR] if behaviour is Behaviour.STEPS else [])}
    # Truths stand in for a condition's levels, and an effect for levels that are only guessed.
    # The probes reach the ends of a Cast's type wherever arithmetic can.
    has_stand_in = operator_of(node).decides or behaviour is Behaviour.UNKNOWN
    is_required = not has_stand_in and _target_of_cast(node) is None
    for tensor, against, level in _levels(node, runner.flow):
        is_needed = is_required and not (against and _are_selections(runner.flow, tensor, against))
        yield Crossing(
            runner, node, tensor, {*sides}, against=against, level=level, is_required=is_needed
        )


def _keys(runner: Runner, node: NodeProto, tensor: str) -> Iterator[Goal]:
    """Those of its attributes, or the many integers with which it compares."""
    tables = (it for it in node.attribute if it.name.startswith(operator_of(node).keys))
    if keys := {key for it in tables for key in listed(it) if key == key}:
        yield Entries(runner, node, tensor, keys)
    for table in node.input if node.op_type == "Equal" else ():
        value = runner.flow.value(table)
        if value is not None and value.dtype.kind in "iu" and value.size > FEW_ELEMENTS:
            yield Entries(runner, node, tensor, set(value.ravel().tolist()), table=table)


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
            longer = partial(Crossing, runner, node, node.input[0], {Side.ABOVE})
            yield longer(level=level + 1, axis=axis, is_of_a_length=True)


def _rows(runner: Runner, node: NodeProto) -> Iterator[Goal]:
    """A constant table is read to its end."""
    flow, table = runner.flow, node.input[min(operator_of(node).indexed, len(node.input) - 1)]
    if node.op_type == "OneHot" and (depth := flow.value(node.input[1])) is not None:
        yield from _entries(runner, node, node.input[0], [int(depth.item())], "")
    elif table in flow.fixed and node.op_type == "Slice":
        axis, shape = [*_argument(node, flow, "axes", 3), 0][0], flow.shape(table)
        if -len(shape) <= axis < len(shape) and isinstance(rows := shape[axis], int):
            if (end := node.input[2]) not in flow.fixed:
                yield _worth_a_try(runner, node, end, rows - 1, Side.ABOVE)
            if (start := node.input[1]) not in flow.steady:
                yield from _entries(runner, node, start, [rows], table)
    elif table in flow.fixed:
        for index in (it for at, it in enumerate(node.input) if use_of(node, at) is Use.INDEX):
            axes = [0, *flow.shape(index)][-1] if node.op_type.endswith("ND") else 1
            bounds = index_bounds(node, flow)[:axes] if isinstance(axes, int) else []
            sizes = [it for it in bounds if isinstance(it, int)]
            if sizes and len(sizes) == axes:
                yield from _entries(runner, node, index, sizes, table)


def _entries(
    runner: Runner, node: NodeProto, index: str, bounds: list[int], table: str
) -> Iterator[Goal]:
    if index in runner.flow.fixed:
        return
    if index in runner.flow.steady:
        yield _worth_a_try(runner, node, index, max(bounds) - 2, Side.ABOVE)
    else:
        is_by_element = node.op_type == "GatherElements" and len(runner.flow.shape(table)) > 1
        kind = RowsByElement if is_by_element else Entries
        yield kind(runner, node, index, set(range(prod(bounds))), tuple(bounds), table)
