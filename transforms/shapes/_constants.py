"""Tensors that are computed from shapes, as constants."""

import numpy as np

from onnx_conformance.rewrite import Graph, Outcome, Tensor


def holds_sizes(tensor: Tensor) -> bool:
    """Whether it is computed from a Shape."""
    return tensor.sizes is not None and not tensor.is_constant


def is_static(graph: Graph, tensor: Tensor) -> bool:
    """Whether its values are known, and the same in every run."""
    sizes = graph.sizes(tensor)
    return sizes is not None and all(isinstance(size, int) for size in sizes)


def fold(graph: Graph, tensor: Tensor) -> Outcome:
    values = np.array(graph.sizes(tensor), graph.dtype(tensor))
    return graph.forward(tensor, values.reshape(graph.static_shape(tensor)))
