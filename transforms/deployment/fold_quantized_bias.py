"""A Conv's or Gemm's bias DequantizeLinear(q, scale, zero) = the constant (q - zero) · scale."""

import numpy as np

from onnx_conformance.rewrite import NO_MATCH, Array, Graph, Node, Outcome, transform

_BIAS = 2


@transform(root=["Conv", "ConvTranspose", "Gemm"])
def fold_quantized_bias(graph: Graph, layer: Node) -> Outcome:
    bias = layer.input(_BIAS)
    # A constant costs nothing in a subgraph, so the producer may be in any scope.
    if bias is None or not bias.inputs or bias.inputs[0].op != "DequantizeLinear":
        return NO_MATCH
    dequantize = bias.inputs[0]

    levels = graph.values(dequantize.inputs[0]).astype(np.float64)
    scale = _spread(graph, dequantize, graph.values(dequantize.inputs[1]), levels.shape)
    if (zero := dequantize.input(2)) is not None:
        levels = levels - _spread(graph, dequantize, graph.values(zero), levels.shape)
    return graph.rewire(layer, _BIAS, np.asarray(levels * scale).astype(graph.dtype(bias)))


def _spread(graph: Graph, dequantize: Node, parameter: Array, shape: tuple[int, ...]) -> Array:
    """A scale or a zero point, given for the tensor, an axis or blocks, so that it broadcasts."""
    wide: Array = parameter.astype(np.float64)
    if wide.size == 1:
        return wide.reshape(())
    axis = graph.argument(dequantize, "axis") % len(shape)
    if block_size := graph.argument(dequantize, "block_size"):
        return np.asarray(np.take(wide, np.arange(shape[axis]) // block_size, axis))
    return wide.reshape(-1, *[1] * (len(shape) - axis - 1))
