"""x / √(mean(x²) + ε), which both normalizations contain, and the scale and bias after it."""

from dataclasses import dataclass

import numpy as np

from onnx_conformance.rewrite import Graph, Node, Operand, Refused, Shape, Tensor

from .._shared.broadcasting import fits_into
from .._shared.reshaping import reduced_axes
from ._formulas import require_narrow_float, step, with_number


@dataclass(frozen=True)
class Division:
    """Of `x` by its root mean square over the axes from `axis` on, whose sizes are `shape`."""

    x: Tensor
    axis: int
    shape: Shape
    epsilon: float


def read_division(graph: Graph, node: Node) -> Division | None:
    for x, root in _quotients(graph, node):
        sqrt = step(graph, root, "Sqrt")
        padded = sqrt and with_number(graph, step(graph, sqrt.inputs[0], "Add"))
        mean = padded and step(graph, padded[0], "ReduceMean")
        if padded and mean and _is_square(graph, mean.inputs[0], x):
            require_narrow_float(graph, x)
            axis = first_reduced_axis(graph, mean)
            return Division(x, axis, graph.shape(x)[axis:], epsilon=padded[1])
    return None


def first_reduced_axis(graph: Graph, mean: Node) -> int:
    """Counted from the end."""
    axes, shape = sorted(reduced_axes(graph, mean)), graph.shape(mean.inputs[0])
    if not axes or axes != list(range(axes[0], len(shape))):
        raise Refused("the mean is not over the last axes")
    if not graph.argument(mean, "keepdims"):
        raise Refused("without its axes, the mean broadcasts along other ones")
    if 0 in shape[axes[0] :]:
        raise Refused("the mean of no elements is undefined")
    return axes[0] - len(shape)


def take_scale(graph: Graph, node: Node, shape: Shape) -> tuple[Node, Operand]:
    """Like `take_operand` for a Mul, with ones where there is none."""
    last, scale = take_operand(graph, node, "Mul", shape)
    if scale is not None:
        return last, scale
    sizes = [size for size in shape if isinstance(size, int)]
    if len(sizes) < len(shape):
        raise Refused("a scale of ones needs the sizes of the normalized axes")
    return node, np.ones(sizes, graph.dtype(node.outputs[0]))


def take_operand(graph: Graph, node: Node, op: str, shape: Shape) -> tuple[Node, Operand]:
    """The `op` that alone reads the node, and its other operand in `shape`. Else the node and None.

    Many runtimes do not broadcast a scale or a bias, so a smaller constant is written out.
    """
    result = node.outputs[0]
    reader = None if graph.is_shared(result) else next(iter(result.outputs), None)
    if reader is None or reader.op != op or reader.scope is not node.scope:
        return node, None
    [operand] = (it for it in reader.inputs if it is not result)
    if operand.shape == shape:
        return reader, operand
    sizes = [size for size in shape if isinstance(size, int)]
    if operand.is_constant and len(sizes) == len(shape) and fits_into(graph.shape(operand), shape):
        return reader, np.broadcast_to(graph.values(operand), sizes)
    return node, None


def _quotients(graph: Graph, node: Node) -> list[tuple[Tensor, Tensor]]:
    """Each way to read a Div or a Mul as a dividend and a divisor."""
    left, right = node.inputs
    if node.op == "Div":
        return [(left, right)]
    readings = ((x, _inverted(graph, other)) for x, other in ((left, right), (right, left)))
    return [(x, divisor) for x, divisor in readings if divisor is not None]


def _inverted(graph: Graph, tensor: Tensor) -> Tensor | None:
    node = step(graph, tensor, "Reciprocal", "Div")
    if node is None:
        return None
    if node.op == "Reciprocal":
        return node.inputs[0]
    dividend, divisor = node.inputs
    is_one = dividend.is_constant and dividend.shape == () and graph.values(dividend) == 1
    return divisor if is_one else None


def _is_square(graph: Graph, tensor: Tensor, x: Tensor) -> bool:
    node = step(graph, tensor, "Pow", "Mul")
    if node is None:
        return False
    return node.inputs == [x, x] if node.op == "Mul" else with_number(graph, node) == (x, 2)
