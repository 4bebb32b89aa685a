"""A node as deployed hardware computes it, where onnxruntime's CPU kernels do otherwise.

A whole session keeps float16 in float32 between nodes. Run alone, each node rounds its result.
"""

import numpy as np

from onnx_conformance.oracle.execution.arrays import holds_floats
from onnx_conformance.oracle.execution.interpreter import Arithmetic
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.lossy.formats import is_narrow_float

# The positions of the weight and its zero point.
_INTEGER_PRODUCTS = {
    "MatMulInteger": (1, 3),
    "MatMulIntegerToFloat": (1, 5),
    "DynamicQuantizeMatMul": (1, 3),
    **dict.fromkeys(("QGemm", "QLinearConv", "QLinearMatMul"), (3, 5)),
}


def as_declared(
    operation: Operation, operands: Values, run: Arithmetic = Operation.__call__
) -> Values:
    operands = _with_unsigned_weights(operation, operands)
    try:
        return run(operation, operands)
    except Exception:
        if (narrow := next(filter(is_narrow_float, operands), None)) is None:
            raise
    # There is no kernel for this type, as for most operators in bfloat16.
    results = run(
        operation, [it.astype(np.float32) if is_narrow_float(it) else it for it in operands]
    )
    return [it.astype(narrow.dtype) if holds_floats(it) else it for it in results]


def _with_unsigned_weights(operation: Operation, operands: Values) -> Values:
    """On processors without VNNI, products of unsigned and signed bytes saturate at 16 bits."""
    positions = _INTEGER_PRODUCTS.get(operation.op_type)
    if positions is None or operands[0].dtype == np.int8:
        return operands
    weight, zero_point = (operands[at] if at < len(operands) else None for at in positions)
    if zero_point is None or getattr(weight, "dtype", None) != np.int8:
        return operands
    return [
        np.asarray(it.view(np.uint8) ^ np.uint8(128)) if at in positions else it
        for at, it in enumerate(operands)
    ]
