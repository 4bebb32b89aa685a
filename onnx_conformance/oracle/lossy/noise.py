"""The error that a stretch's number formats predict, found by rounding it other ways.

Float arithmetic is perturbed as in the exact checks. What is converted into a narrow format moves
by one step of it, up or down.
"""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, distance, rounding_unit
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import Step, TracedTensor
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.lossy import formats
from onnx_conformance.oracle.lossy.arithmetic import as_declared
from onnx_conformance.oracle.lossy.stretches import Stretch
from onnx_conformance.oracle.lossy.weights import WeightMatcher, packed_reading
from onnx_conformance.oracle.operators import is_random
from onnx_conformance.oracle.tolerance.perturbation import Perturbation
from onnx_conformance.oracle.tolerance.rounding import rounds

_RUNS = 6  # Their mean power is then within about 3 dB, even for one element.
# Each run is off by a whole step, and rounding has a twelfth of that variance.
_VARIANCE_OF_ROUNDING = 1 / 12
# The first makes errors of about one step. Wide floats get 16, for sums in another order.
_NARROW_GAIN, _WIDE_GAIN = 0.3, 7
_QUANTIZE_THEIR_INPUT = ("DynamicQuantizeMatMul", "DynamicQuantizeLSTM", "MatMulNBits")


def predicted_variance(
    stretch: Stretch, unmatched: Collection[TracedTensor], weights: WeightMatcher
) -> Array:
    """For each element of the result. `unmatched` are the constants whose error is not known."""
    plain, dither, squares = stretch.result.value, _Dither(unmatched), []
    steps = {it: weights.readings(it, stretch)[0].step for it in unmatched}
    for _ in range(_RUNS):
        given = {it: dither.moved(it.value, step) for it, step in steps.items()}
        with may_fail():  # An index that was rounded the other way may be out of range.
            other = stretch.run(given, dither.apply)
            if other.shape == plain.shape:
                squares.append(np.square(np.nan_to_num(distance(plain, other), posinf=0)))
    spread = np.mean(squares, 0) if squares else np.zeros(plain.shape)
    if formats.is_narrow_float(plain):
        # A result is only as fine as its format. A Relu's zeros would drag down the median.
        is_rounded = (plain != 0) | any(rounds(it.operation) for it in stretch.steps)
        spread = np.maximum(spread, formats.spacing(plain).astype(float) ** 2 * is_rounded)
    return np.asarray(spread * _VARIANCE_OF_ROUNDING)


class _Dither:
    def __init__(self, unmatched: Collection[TracedTensor]) -> None:
        self._unmatched = unmatched
        self._random = np.random.RandomState(0)

    def moved(self, value: Array, step: Array | None = None) -> Array:
        signs = np.asarray(self._random.randint(0, 2, value.shape, np.int8) * 2 - 1)
        if step is None or formats.is_narrow_integer(value):
            return formats.moved(value, signs)
        return np.asarray(value.astype(np.float32) + step * signs).astype(value.dtype)

    def apply(self, step: Step, operands: Values) -> Values:
        op, plain = step.operation.op_type, [it.value for it in step.inputs]
        first: Any = operands[0] if operands else None
        if op in _QUANTIZE_THEIR_INPUT and first.size:
            span = np.ptp([first.min(), first.max(), 0]) / 2
            size = np.abs(first).max(-1, keepdims=True) if "Bits" in op else span
            operands = [self.moved(first, size / 127), *operands[1:]]
        if op == "MatMulNBits":  # Its session keeps the weights that it first saw.
            [result] = as_declared(step.operation, [operands[0], *plain[1:]])
            if step.inputs[1] in self._unmatched:
                steps = packed_reading(step).step
                result = result + first @ self.moved(np.zeros_like(steps), steps)
            return [result.astype(first.dtype)]
        if op == "Pow" and not (plain[1] % 1).any():
            operands = [first, plain[1]]  # Any other power of a negative is NaN.

        result, *others = as_declared(step.operation, operands, partial(self._perturbed, plain))
        if isinstance(result, list) and rounds(step.operation):  # Such as a SequenceMap's.
            return [[self.moved(it) if formats.is_narrow_float(it) else it for it in result]]
        quantizes = formats.is_quantized_operator(op)
        converts = quantizes or op.startswith("Cast") or is_random(step.operation.node)
        is_step = converts and formats.is_narrow_float(result)
        is_step |= quantizes and formats.is_narrow_integer(result)
        return [self.moved(result) if is_step else result, *others]

    def _perturbed(self, plain: Values, operation: Operation, operands: Values) -> Values:
        """Where no kernel takes a narrow type, the operands come wider than `plain` has them."""
        pairs = (it for it in zip(plain, operands, strict=True) if formats.is_narrow_float(it[0]))
        gains = (rounding_unit(ours.dtype) / rounding_unit(given.dtype) for ours, given in pairs)
        gain = next((_NARROW_GAIN * it for it in gains), _WIDE_GAIN)
        errors = Perturbation(self._random.randint(2**30), 1, gain=gain)
        return errors.apply(operation, operands, plain)
