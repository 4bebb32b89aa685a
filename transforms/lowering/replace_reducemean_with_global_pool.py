"""ReduceMean(x, the spatial axes) = GlobalAveragePool(x), flattened unless the axes are kept.

A Transpose before it, such as one to NHWC, moves behind the pool or goes.
"""

import numpy as np

from onnx_conformance.rewrite import Graph, Node, Outcome, Refused, Tensor

from .._shared.reshaping import permutation, reduced_axes
from .._shared.rounding import require_no_step_after
from ._lowering import lowering

_POOLED_RANKS = (3, 4, 5)


@lowering(root="ReduceMean")
def replace_reducemean_with_global_pool(graph: Graph, mean: Node) -> Outcome:
    x, order = _channels_first(graph, mean)
    if graph.rank(x) not in _POOLED_RANKS:
        return Refused("a pool takes one to three spatial axes")
    if graph.dtype(x) not in (np.float16, np.float32):
        return Refused("onnxruntime pools only float16 and float32")
    if 0 in graph.shape(x)[1:]:
        return Refused("onnxruntime does not pool an empty map")
    require_no_step_after(graph, mean.outputs[0])

    result = graph.emit("GlobalAveragePool", [x])
    if not graph.argument(mean, "keepdims"):
        result = graph.emit("Flatten", [result], axis=1)
        order = [axis for axis in order if axis < 2]
    if order != sorted(order):
        result = graph.emit("Transpose", [result], perm=order)
    return graph.forward(mean.outputs[0], result)


def _channels_first(graph: Graph, mean: Node) -> tuple[Tensor, list[int]]:
    """The tensor whose spatial axes the mean reduces, and the order in which it sees its axes."""
    x, axes = mean.inputs[0], reduced_axes(graph, mean)
    in_order = list(range(graph.rank(x)))
    candidates = [(x, in_order)]
    if transpose := graph.producer(x, "Transpose"):
        candidates.append((transpose.inputs[0], permutation(graph, transpose)))
    for tensor, order in candidates:
        if sorted(order[axis] for axis in axes) == in_order[2:]:
            return tensor, order
    raise Refused("the mean is not over exactly the spatial axes")
