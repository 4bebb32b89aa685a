"""(x + a) + b = x + (a + b) and (x · a) · b = x · (a · b), also with Sub or Div on either side."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Array, Graph, Node, Outcome, Refused, transform

from .._shared.affine import ARITHMETIC, Affine, narrow, variable_operand, wide
from .._shared.rounding import added, require_no_step_after, require_small_offset


@dataclass(frozen=True)
class _Group:
    """An operator and its inverse."""

    op: str
    inverse_op: str
    combine: Callable[[Array, Array], Array]
    invert: Callable[[Array], Array]


_SUMS = _Group("Add", "Sub", np.add, np.negative)
_PRODUCTS = _Group("Mul", "Div", np.multiply, np.reciprocal)


@transform(root=ARITHMETIC, presets=["simplify"])
def fuse_constant_arithmetic(graph: Graph, second: Node) -> Outcome:
    group = _SUMS if second.op in ("Add", "Sub") else _PRODUCTS
    between = variable_operand(second)
    first = between and graph.producer(between, group.op, group.inverse_op)
    x = first and variable_operand(first)
    if first is None or x is None:
        return NO_MATCH
    is_float = graph.dtype(x).kind not in "iu"
    if not is_float and "Div" in (first.op, second.op):
        return Refused("a division of integers rounds")
    (a, first_inverts), (b, second_inverts) = (_read(graph, it, group) for it in (first, second))
    freed = b.size if graph.is_shared(first.outputs[0]) else a.size + b.size
    if prod(np.broadcast_shapes(a.shape, b.shape)) > freed:
        return Refused("the merged constant is larger than what it replaces")
    a = group.invert(a) if second_inverts else a
    constant = np.asarray(group.combine(a, b))
    if is_float and group is _SUMS:
        require_small_offset(graph, Affine(x, shift=np.maximum(np.abs(a), np.abs(b))))
        constant = added(a, b, graph.dtype(x))
    if is_float:
        require_no_step_after(graph, second.outputs[0])
        constant = narrow(constant, graph.dtype(x))

    if first_inverts != second_inverts:
        return graph.replace(second, group.inverse_op, [constant, x])
    return graph.replace(second, group.op, [x, constant])


def _read(graph: Graph, node: Node, group: _Group) -> tuple[Array, bool]:
    """The constant that the node combines its variable with, and whether it first inverts that."""
    left, right = node.inputs
    tensor = left if left.is_constant else right
    constant = graph.values(tensor) if graph.dtype(tensor).kind in "iu" else wide(graph, tensor)
    if node.op == group.op:
        return constant, False
    return (constant, True) if left.is_constant else (group.invert(constant), False)
