"""Finds the elements that an operator computes without any rounding.

Counts, masks, sizes and halves are exact in floats, so no rounding explains a step that they take
the other way. A number with many digits is not taken for exact: it is probably a rounded one.
"""

from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, DType, holds_floats, limits_of
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.tolerance.float64 import Float64

_SAMPLE = 256  # Small tensors are then searched whole.
_BY_CHANCE = 3  # One float32 in 4,096 is round by chance.
_LARGE_OFFSET = 1024  # Ordinary activations stay far below it.
_float64 = Float64(use_reference=False)


def is_round(value: Array, dtype: DType | None = None) -> Array:
    """Whole numbers that the type counts exactly, and numbers with half of its digits at most."""
    digits = limits_of(dtype or value.dtype).nmant + 1
    wide = value if value.dtype.itemsize >= 4 else value.astype(np.float32)
    leading = np.frexp(wide)[0] * 2 ** (digits // 2)
    is_whole = (np.rint(wide) == wide) & (np.abs(wide) <= 2**digits)
    return np.asarray(is_whole | (np.rint(leading) == leading) & np.isfinite(wide))


def keep_exact(operation: Operation, operands: Values, perturbed: Values) -> Values:
    """The perturbed results, but the true ones wherever the operator does not round."""
    result = perturbed[0]
    if not (operation.operator.is_exact and holds_floats(result) and result.dtype.itemsize >= 2):
        return perturbed
    if (exact := _from_round_operands(operation, operands)) is not None:
        result = np.where(is_round(exact, result.dtype), exact.astype(result.dtype), result)
    if operation.op_type in ("Add", "Sub"):
        result = _keep_removed_offsets(operation, operands, result)
    return [result]


def _from_round_operands(operation: Operation, operands: Values) -> Array | None:
    """The result, with NaN in each element that depends on a number that is not round."""
    factors = (np.array(a.f, np.float32) for a in operation.node.attribute if a.HasField("f"))
    if not all(map(is_round, factors)) or not all(map(_has_round_elements, operands)):
        return None
    marked = [
        np.where(is_round(value), value, np.array(np.nan, value.dtype))
        if holds_floats(value)
        else value
        for value in operands
    ]
    return np.asarray(_float64(operation, marked)[0])


def _has_round_elements(value: Any) -> bool:
    """A sample spares ordinary weights and activations the whole search."""
    if not holds_floats(value):
        return True
    return bool(is_round(_sample(value)).sum() > (_BY_CHANCE if value.size > _SAMPLE else 0))


def _sample(value: Array) -> Array:
    return np.asarray(value.flat[:: value.size // _SAMPLE | 1])


def _keep_removed_offsets(operation: Operation, operands: Values, result: Array) -> Array:
    """The difference of close numbers is exact. Between large ones, that is what it is for."""
    if not all((np.abs(_sample(value)) >= _LARGE_OFFSET).any() for value in operands):
        return result
    exact, size = operation(operands)[0], np.minimum(*map(np.abs, operands))
    return np.where((size >= _LARGE_OFFSET) & (2 * np.abs(exact) < size), exact, result)
