"""Reads a spelled-out formula back, whatever the order of its operands."""

from collections.abc import Sequence
from math import isclose
from typing import Any

import numpy as np

from onnx_conformance.rewrite import Graph, Node, Operand, Outcome, Refused, Tensor

# No formula here nests its products deeper, and the limit keeps long chains linear.
_DEEPEST_PRODUCT = 3
_ROUNDINGS = 2


def step(graph: Graph, tensor: Tensor, *ops: str) -> Node | None:
    """The tensor's producer, if it is one of `ops` and would vanish with its only reader."""
    return None if graph.is_shared(tensor) else graph.producer(tensor, *ops)


def with_number(graph: Graph, node: Node | None) -> tuple[Tensor, float] | None:
    """A binary node's variable operand and its constant of one element.

    The constant may come first only where the operator commutes.
    """
    if node is None:
        return None
    left, right = node.inputs
    if left.is_constant and node.op in ("Add", "Mul"):
        left, right = right, left
    if not right.is_constant or any(size != 1 for size in graph.shape(right)):
        return None
    if graph.rank(right) and graph.rank(right) > len(left.shape or ()):
        return None
    return left, float(graph.values(right).item())


def as_product(
    graph: Graph, node: Node, depth: int = _DEEPEST_PRODUCT
) -> tuple[float, list[Tensor]]:
    """A tree of Muls, and of Divs by a number, as its coefficient and its other factors."""
    coefficient, operands = 1.0, list(node.inputs)
    if found := with_number(graph, node):
        operands = [found[0]]
        coefficient = found[1] if node.op == "Mul" else float(np.reciprocal(found[1]))
    elif node.op == "Div":
        return 1.0, [node.outputs[0]]
    factors = []
    for operand in operands:
        inner = step(graph, operand, "Mul", "Div") if depth else None
        scale, more = as_product(graph, inner, depth - 1) if inner else (1.0, [operand])
        coefficient *= scale
        factors += more
    return coefficient, factors


def factors_of(graph: Graph, tensor: Tensor) -> tuple[float, list[Tensor]]:
    product = step(graph, tensor, "Mul", "Div")
    return as_product(graph, product) if product else (1.0, [tensor])


def is_rounded(graph: Graph, found: float, exact: float, x: Tensor) -> bool:
    """Whether `found` is `exact`, as nearly as the type of `x` can spell it."""
    return isclose(found, exact, rel_tol=_ROUNDINGS * float(np.finfo(graph.dtype(x)).eps))


def require_narrow_float(graph: Graph, x: Tensor) -> None:
    if graph.dtype(x) not in (np.float16, np.float32):
        raise Refused("the fused operator's constants and arithmetic are those of float32")


def fuse_or_keep(
    graph: Graph, ending: Sequence[Node], op: str, inputs: Sequence[Operand], **arguments: Any
) -> Outcome:
    """The formula that ends in these nodes becomes `op`, or else stays whole.

    A runtime fuses it at any opset, but not once its last factor has gone into a weight.
    """
    if not graph.has(op):
        graph.kept.update(ending)
    return graph.replace(ending[-1], op, inputs, **arguments)
