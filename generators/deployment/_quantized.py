"""QuantizeLinear and DequantizeLinear, with their parameters drawn."""

from typing import Any

import numpy as np
from onnx import TensorProto

from onnx_conformance.cases import Sketch, Value

NEWEST_QUANTIZED_OPSET = 27
"""onnxruntime has no kernels for the two operators as opset 28 has them."""


def scales(g: Sketch, shape: tuple[int, ...], dtype: Any) -> Value:
    steps = [g.pick((0.1, 0.25, 0.03, 1.0)) for _ in range(int(np.prod(shape)))]
    return g.constant(np.reshape(steps, shape), dtype)


def dequantize(g: Sketch, levels: Value, dtype: Any) -> Value:
    """With parameters for the whole tensor, along an axis, or for blocks."""
    shape: tuple[int, ...] = ()
    axis = block_size = None
    if levels.rank and g.has("DequantizeLinear", "axis") and g.flag():
        index = g.integer(0, levels.rank - 1)
        shape = (levels.shape[index],)
        axis = None if index == 1 and g.flag() else g.axis(index, levels.rank)
        if g.has("DequantizeLinear", "block_size") and levels.shape[index] > 2 and g.flag():
            block_size = 2
            shape = tuple(
                -(-size // 2) if i == index else size for i, size in enumerate(levels.shape)
            )
    # The specification gives int32 no zero point.
    zero = g.weights(shape, levels.dtype) if levels.dtype != np.int32 and g.flag() else None
    names_its_type = g.has("DequantizeLinear", "output_dtype") and dtype == np.float32
    return g.op(
        "DequantizeLinear",
        *(levels, scales(g, shape, dtype), zero),
        axis=axis,
        block_size=block_size,
        output_dtype=g.maybe(TensorProto.FLOAT) if names_its_type else None,
    )
