"""Min(Min(x, a), b) = Min(x, min(a, b)), likewise Max, and Min(Max(x, a), b) = Clip(x, a, b).

A Max after a Min is a Clip too. A Clip needs constant bounds of one element each.
"""

from functools import reduce
from math import prod

import numpy as np

from onnx_conformance.rewrite import (
    NO_MATCH,
    Graph,
    Node,
    Operand,
    Outcome,
    Refused,
    Tensor,
    transform,
)

from ._bounds import Bounds, replace_with_clip
from ._variadic import nested_inputs

_OPPOSITE = {"Min": "Max", "Max": "Min"}
_ELEMENTWISE = {"Min": np.minimum, "Max": np.maximum}
_FIRST_OPSET_THAT_CLIPS_ANY_NUMBER = 12


@transform(root=("Min", "Max"), presets=["simplify"])
def fuse_min_max(graph: Graph, second: Node) -> Outcome:
    inputs = nested_inputs(graph, second)
    if inputs is None:
        return _fuse_into_clip(graph, second)
    return graph.replace(second, second.op, _with_constants_merged(graph, second.op, inputs))


def _with_constants_merged(graph: Graph, op: str, inputs: list[Tensor]) -> list[Operand]:
    constants = [graph.values(it) for it in inputs if it.is_constant]
    merged_size = prod(np.broadcast_shapes(*(it.shape for it in constants)))
    if len(constants) < 2 or merged_size > sum(it.size for it in constants):
        return list(inputs)
    merged = np.asarray(reduce(_ELEMENTWISE[op], constants))
    return [*(it for it in inputs if not it.is_constant), merged]


def _fuse_into_clip(graph: Graph, second: Node) -> Outcome:
    between = _only_variable(second)
    first = between and graph.producer(between, _OPPOSITE[second.op])
    x = first and _only_variable(first)
    if first is None or x is None:
        return NO_MATCH
    if graph.is_shared(first.outputs[0]):
        return Refused("the first result is needed elsewhere")
    if graph.opset < _FIRST_OPSET_THAT_CLIPS_ANY_NUMBER and graph.dtype(x) != np.float32:
        return Refused("before opset 12, onnxruntime clips only float32")

    bounds = _bounds_of(graph, first, x).then(_bounds_of(graph, second, x))
    return replace_with_clip(graph, second, x, bounds)


def _only_variable(node: Node) -> Tensor | None:
    variables = [it for it in node.inputs if not it.is_constant]
    return variables[0] if len(variables) == 1 < len(node.inputs) else None


def _bounds_of(graph: Graph, node: Node, x: Tensor) -> Bounds:
    constants = [it for it in node.inputs if it.is_constant]
    if any(prod(graph.static_shape(it)) != 1 for it in constants):
        raise Refused("a Clip has the same bounds for every element")
    if any(graph.rank(it) and graph.rank(it) > graph.rank(x) for it in constants):
        raise Refused("a bound raises the rank")
    bound = reduce(_ELEMENTWISE[node.op], map(graph.values, constants)).item()
    return Bounds(high=bound) if node.op == "Min" else Bounds(low=bound)
