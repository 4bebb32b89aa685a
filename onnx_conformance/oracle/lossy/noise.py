"""The error that a stretch's number formats predict, found by rounding it other ways."""

from collections.abc import Collection
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, distance, holds_floats, rounding_unit
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import Step, TracedTensor
from onnx_conformance.oracle.execution.kernels import Values
from onnx_conformance.oracle.execution.seeding import is_random
from onnx_conformance.oracle.lossy.arithmetic import as_declared
from onnx_conformance.oracle.lossy.formats import (
    is_narrow_float,
    is_narrow_integer,
    is_quantized_operator,
    moved,
    spacing,
)
from onnx_conformance.oracle.lossy.stretches import Stretch
from onnx_conformance.oracle.lossy.weights import WeightMatcher, packed_reading
from onnx_conformance.oracle.tolerance.rounding import rounds

_RUNS = 6
# Each run is off by a whole step, and rounding has a twelfth of that variance.
_VARIANCE_OF_ROUNDING = 1 / 12
_WIDE_FLOAT_STEPS = 16
_QUANTIZE_THEIR_INPUT = ("DynamicQuantizeMatMul", "DynamicQuantizeLSTM", "MatMulNBits")


def predicted_variance(
    stretch: Stretch, unmatched: Collection[TracedTensor], weights: WeightMatcher
) -> Array:
    """For each element of the result. `unmatched` are the constants whose error is not known."""
    plain = stretch.result.value
    dither = _Dither(unmatched)
    squares = []
    for _ in range(_RUNS):
        given = {it: dither.wide(it.value) for it in stretch.starts if not it.is_steady}
        for tensor in unmatched:
            given[tensor] = dither.constant(tensor.value, weights.readings(tensor, stretch)[0].step)
        with may_fail():  # An index that was rounded the other way may be out of range.
            other = stretch.run(given, dither.apply)
            if other.shape == plain.shape:
                gaps = distance(plain, other)
                squares.append(np.square(np.where(np.isfinite(gaps), gaps, 0)))
    spread = np.mean(squares, 0) if squares else np.zeros(plain.shape)
    if is_narrow_float(plain):
        # Even an exact operator's result is only as fine as its format. Zeros are left at none,
        # or those of a Relu would drag down the layer's median.
        spread = np.maximum(spread, np.square(spacing(plain), dtype=np.float64) * (plain != 0))
    return np.asarray(spread * _VARIANCE_OF_ROUNDING)


class _Dither:
    def __init__(self, unmatched: Collection[TracedTensor]) -> None:
        self._unmatched = unmatched
        self._random = np.random.RandomState(0)

    def _signs(self, shape: tuple[int, ...]) -> Array:
        return np.asarray(self._random.randint(0, 2, shape, np.int8) * 2 - 1)

    def wide(self, value: object) -> object:
        """Errors in the operands show how far a sum may cancel."""
        if not isinstance(value, np.ndarray) or not holds_floats(value) or is_narrow_float(value):
            return value
        error = _WIDE_FLOAT_STEPS * rounding_unit(value.dtype)
        return np.asarray(value * (1 + self._signs(value.shape).astype(value.dtype) * error))

    def constant(self, value: Array, step: Array) -> Array:
        if is_narrow_integer(value):
            return moved(value, self._signs(value.shape))
        return np.asarray(value.astype(np.float32) + step * self._signs(value.shape)).astype(
            value.dtype
        )

    def apply(self, step: Step, operands: Values) -> Values:
        operation = step.operation
        first: Any = operands[0] if operands else None
        if operation.op_type in _QUANTIZE_THEIR_INPUT and first.size:
            size = (
                np.abs(first).max(-1, keepdims=True)
                if "Bits" in operation.op_type
                else np.ptp([first.min(), first.max(), 0]) / 2
            )
            operands = [self.constant(first, size / 127), *operands[1:]]
        if operation.op_type == "Pow" and not (step.inputs[1].value % 1).any():
            operands = [first, step.inputs[1].value]  # Any other power of a negative is NaN.
        if operation.op_type == "MatMulNBits":  # Its session keeps the weights that it first saw.
            [result] = as_declared(operation, [operands[0], *(it.value for it in step.inputs[1:])])
            if step.inputs[1] in self._unmatched:
                steps = packed_reading(step).step
                result = (result + first @ (steps * self._signs(steps.shape))).astype(result.dtype)
            results = [result]
        else:
            results = as_declared(operation, operands)
        is_quantizer = is_quantized_operator(operation.op_type)
        # An exact operator still rounds a value that it draws, or that it takes from a wider type.
        narrows = is_random(operation.node) or (
            operation.op_type in ("Cast", "CastLike") and not is_narrow_float(first)
        )
        return [
            self._rounded(value, is_quantizer and at == 0)
            if rounds(operation) or (narrows and is_narrow_float(value))
            else value
            for at, value in enumerate(results)
        ]

    def _rounded(self, value: object, is_quantized: bool) -> object:
        if isinstance(value, list):
            return [self._rounded(it, is_quantized) for it in value]
        if is_narrow_float(value) or (is_quantized and is_narrow_integer(value)):
            assert isinstance(value, np.ndarray)
            return moved(value, self._signs(value.shape))
        return self.wide(value)
