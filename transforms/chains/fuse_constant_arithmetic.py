"""(x + a) + b = x + (a + b) and (x · a) · b = x · (a · b), also with Sub or Div on either side."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Array, Graph, Node, Outcome, Refused, transform

from .._shared.affine import ARITHMETIC, narrow, variable_operand, wide

# Adding and taking away a constant that dwarfs x is a way to round x.
_LARGEST_CANCELLATION = 1000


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
    merged = np.asarray(group.combine(group.invert(a) if second_inverts else a, b))
    if is_float and group is _SUMS and _cancels(a, merged):
        return Refused("the constants cancel, and round x on the way")
    if is_float and group is _SUMS and _is_lost(b, a, graph.dtype(x)):
        return Refused("the second constant, which may keep the sum from 0, would round away")

    constant = narrow(merged, graph.dtype(x)) if is_float else merged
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


def _cancels(addend: Array, total: Array) -> bool:
    return bool((np.abs(addend) > _LARGEST_CANCELLATION * np.maximum(np.abs(total), 1)).any())


def _is_lost(epsilon: Array, addend: Array, dtype: np.dtype[Any]) -> bool:
    """As the 1e-9 in log(1 − x + 1e-9) would be."""
    size = np.abs(epsilon).max(initial=0)
    return bool(0 < size < np.finfo(dtype).eps * np.abs(addend).max(initial=0))
