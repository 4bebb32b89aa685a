"""Reads from the graph what each input is for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from onnx import NodeProto, TensorProto, TypeProto

from onnx_conformance.oracle.execution.arrays import DType, is_float
from onnx_conformance.oracle.execution.dataflow import Dataflow, Operand
from onnx_conformance.oracle.execution.runtime import is_contrib_mask
from onnx_conformance.oracle.inputs.intervals import Interval
from onnx_conformance.oracle.operators import (
    Use,
    is_data,
    moves_values,
    operator_of,
    reads_values,
    use_of,
)

SIZING = (Use.COUNT, Use.PADS)
BITS = Interval(0, 1, np.dtype(bool))


@dataclass(frozen=True)
class Input:
    """A tensor whose values may be chosen: a model's input, or one of a part of it."""

    name: str
    dtype: DType
    container: TypeProto | None = None
    """Its type, where it is a sequence, a map or an optional."""
    use: Use = Use.DATA
    bounds: Sequence[int | str] = ()
    """For an index or for parts, the sizes of the axes."""
    interval: Interval = field(default_factory=Interval)
    is_setting: bool = False
    """Whether it steers an operator, as an axis or a scale does."""
    takes_nan: bool = True


def input_in(flow: Dataflow, name: str, dtype: DType, container: TypeProto | None = None) -> Input:
    operands = [*flow.operands(name, moves_values)]
    direct = [it for it in operands if not moves_values(*it) and reads_values(it[0])]
    uses = [use_of(*it) for it in direct]
    if "Range" in flow.operators and any(_meets_positions(*it, flow) for it in direct):
        uses.append(Use.LENGTH)
    if any(map(_attends, flow.operators)) and _is_mask(name, dtype, operands, flow):
        uses.append(Use.MASK)
    masks = (node.input[at] for node, at in direct if is_contrib_mask(node, at))
    if not is_float(dtype) and any(len(flow.shape(it)) > 1 for it in masks):
        uses.append(Use.MASK)
    if direct:
        later = (use_of(*it) for it in flow.operands(name, _keeps_magnitude))
        uses += [use for use in later if use in SIZING]
    use = min(uses, key=lambda it: it.value, default=Use.DATA)
    bounded = (node for node, at in direct if use_of(node, at) in (Use.INDEX, Use.PARTS))
    return Input(
        name,
        dtype,
        container,
        use,
        [size for node in bounded for size in index_bounds(node, flow)],
        BITS if use is Use.MASK else Interval(),
        use not in (Use.DATA, Use.DIVISOR) or not all(is_data(*it) for it in direct),
        is_float(dtype),
    )


def index_bounds(node: NodeProto, flow: Dataflow) -> list[int | str]:
    """The sizes of the axes that a node indexes."""
    given = {it.name: it.i for it in node.attribute}
    shape = flow.shape(node.input[operator_of(node).indexed])
    if node.op_type.endswith("ND"):
        shape = shape[given.get("batch_dims", 0) :]
    else:
        axis = given.get("axis", given.get("gather_axis", operator_of(node).indexed_axis))
        shape = [shape[axis]] if -len(shape) <= axis < len(shape) else []
    return [dim for dim in shape if dim]


def _keeps_magnitude(node: NodeProto, position: int) -> bool:
    operator = operator_of(node)
    is_bounded = isinstance(operator.image, tuple) and operator.image[1] < np.inf
    return (
        not operator.decides and not is_bounded and (is_data(node, position) or not operator.data)
    )


def _meets_positions(node: NodeProto, position: int, flow: Dataflow) -> bool:
    if not (operator_of(node).compares and operator_of(node).decides):
        return False
    makers = flow.ancestors([node.input[1 - position]], through=lambda it: moves_values(it, 0))
    return any(flow.nodes[at].op_type == "Range" for at in makers)


def _attends(operator: str) -> bool:
    return operator == "Softmax" or operator.endswith("Attention")


def _is_mask(name: str, dtype: DType, operands: list[Operand], flow: Dataflow) -> bool:
    """Attention turns a mask into a bias, as `(1 - mask) * -huge` or by a selection."""
    inverted = any(
        node.op_type == "Sub" and position == 1 and np.all(flow.value(node.input[0]) == 1)
        for node, position in operands
    )
    casts = (node for node, _ in operands if node.op_type == "Cast")
    selects = any(it.i == TensorProto.BOOL for node in casts for it in node.attribute)
    is_named = not is_float(dtype) and "mask" in name.lower()
    return (inverted or selects or is_named) and any(
        _attends(node.op_type) for node, _ in flow.operands(name, lambda it, _: reads_values(it))
    )
