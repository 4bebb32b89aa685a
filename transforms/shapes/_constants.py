"""Tensors that are computed from shapes, as constants."""

import numpy as np

from onnx_conformance.rewrite import Array, Graph, Tensor


def static_sizes(graph: Graph, tensor: Tensor) -> Array | None:
    """Its values, if they are the same in every run."""
    sizes = graph.sizes(tensor)
    if sizes is None or not all(isinstance(size, int) for size in sizes):
        return None
    return np.array(sizes, graph.dtype(tensor)).reshape(graph.static_shape(tensor))


def holds_sizes(tensor: Tensor) -> bool:
    """Whether it is computed from a Shape."""
    return tensor.sizes is not None and not tensor.is_constant
