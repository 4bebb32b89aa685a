"""Holds a stretch's rounded constants against the original's. This needs no data."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, holds_floats, identical
from onnx_conformance.oracle.execution.interpreter import Step, TracedTensor
from onnx_conformance.oracle.lossy.formats import (
    attribute,
    is_narrow_float,
    is_narrow_integer,
    is_quantized_operator,
    is_zero_point,
    moved,
    spacing,
)
from onnx_conformance.oracle.lossy.stretches import Stretch, TraceIndex

MOST_STEPS = 1.02
"""Rounding moves a weight by half a step, and symmetric formats clip one end by a whole one."""
_LEAST_STEPS_IN_RANGE = 1.5
_SAMPLE = 4096
_WEIGHTED = frozenset({"Conv", "ConvTranspose", "Gather", "Gemm", "MatMul"})
_RESCALING = frozenset({"BatchNormalization", "Div", "Mul"}) | _WEIGHTED


@dataclass(frozen=True)
class Reading:
    """What a stored constant may stand for: `(stored - zero_point) * scale`, to within `step`."""

    stored: Array
    step: Array
    scale: Array | float = 1.0
    zero_point: Array | float = 0.0

    def real(self, rows: slice = slice(None)) -> Array:
        stored, scale, zero = (
            self.part(it, rows) for it in (self.stored, self.scale, self.zero_point)
        )
        return np.asarray((stored.astype(np.float32) - zero) * scale, np.float32)

    def part(self, value: Array | float, rows: slice) -> Array:
        whole = np.broadcast_to(value, self.stored.shape)
        return whole[rows] if whole.ndim else whole


@dataclass
class WeightMatch:
    substitutes: dict[TracedTensor, Array] = field(default_factory=dict)
    """For the original's constants, their values as the candidate rounded them."""
    unmatched: list[TracedTensor] = field(default_factory=list)
    """The candidate's rounded constants that stand for none of the original's."""
    steps: float | None = None
    """How far the worst quantized weight is from the original's."""
    problem: str = ""


class WeightMatcher:
    def __init__(self, candidate: TraceIndex, known: dict[Any, Any]) -> None:
        self._candidate = candidate
        self._known = known  # Large weights are compared once for all inputs.
        self._readings: dict[TracedTensor, list[Reading]] = {}

    def match(self, ours: Stretch, theirs: Stretch) -> WeightMatch:
        """`ours` is the original's stretch, and `theirs` the candidate's."""
        found = WeightMatch()
        for tensor in theirs.constants:
            readings = self.readings(tensor, theirs)
            if not readings or any(identical(it.value, tensor.value) for it in ours.constants):
                continue
            fits = [
                (*self._fit(tensor, readings, weight, name, factor), weight)
                for weight, name, factor in _weights_in(ours, readings[0].stored.size)
                if weight not in found.substitutes
            ]
            steps, rounded, weight = min(
                fits, key=lambda it: it[0], default=(np.nan, tensor.value, tensor)
            )
            is_quantized = not is_narrow_float(tensor.value) and self._is_dequantized(tensor)
            if steps <= MOST_STEPS:
                found.substitutes[weight] = rounded
            else:
                found.unmatched.append(tensor)
            if is_quantized and (
                steps <= MOST_STEPS or (steps < np.inf and _stands_alone(weight, ours))
            ):
                found.steps = max(found.steps or 0, steps)
                found.problem = found.problem or _problem(weight, steps, readings, rounded)
        return found

    def readings(self, tensor: TracedTensor, stretch: Stretch) -> list[Reading]:
        """None for a constant that is exact, or that only describes another."""
        uses = [
            (it, at) for it in stretch.steps for at, read in enumerate(it.inputs) if read is tensor
        ]
        if is_narrow_integer(tensor.value):
            if any(is_zero_point(*use) for use in uses):
                return []
            if uses and uses[0][0].operation.op_type == "MatMulNBits":
                return [packed_reading(uses[0][0])]
            is_quantized = any(is_quantized_operator(it.operation.op_type) for it in stretch.steps)
            return list(_integer_readings(tensor.value, stretch)) if is_quantized else []
        if not holds_floats(tensor.value) or any(_is_scale(*use) for use in uses):
            return []
        if tensor not in self._readings:
            step = self._step_of(tensor)
            self._readings[tensor] = [] if step is None else [Reading(tensor.value, step)]
        return self._readings[tensor]

    def _origins(self, tensor: TracedTensor) -> Stretch:
        return self._candidate.stretch_to(tensor, lambda it: not it.is_steady)

    def _is_dequantized(self, tensor: TracedTensor) -> bool:
        operators = (step.operation.op_type for step in self._origins(tensor).steps)
        return not holds_floats(tensor.value) or "DequantizeLinear" in operators

    def _step_of(self, tensor: TracedTensor) -> Array | None:
        """How far a float constant moves with one step of the narrow values that it comes from."""
        origins, value = self._origins(tensor), tensor.value
        dequantized = [
            it.inputs[0] for it in origins.steps if it.operation.op_type == "DequantizeLinear"
        ]
        nearest = self._candidate.stretch_to(
            tensor, lambda it: is_narrow_float(it.value) or not it.is_steady
        )
        narrow = dequantized or [it for it in nearest.constants if is_narrow_float(it.value)]
        if not narrow:
            return None
        if narrow == [tensor]:
            return spacing(value)
        stretch = self._candidate.stretch_to(tensor, lambda it: it in narrow or not it.is_steady)
        shifted = stretch.run({it: moved(it.value, 1) for it in narrow})
        step = np.abs(shifted.astype(np.float32) - value.astype(np.float32))
        return np.asarray(np.fmax(step, 2 * spacing(value)))

    def _fit(
        self,
        tensor: TracedTensor,
        readings: list[Reading],
        weight: TracedTensor,
        name: str,
        factor: Any,
    ) -> tuple[float, Any]:
        if weight.value.size < _SAMPLE:
            return _best_fit(readings, weight.value, factor)
        key = (tensor.name, weight.name, name, weight.value.shape, len(readings))
        if key not in self._known:
            self._known[key] = _best_fit(readings, weight.value, factor)
        fit: tuple[float, Any] = self._known[key]
        return fit


def _is_scale(step: Step, position: int) -> bool:
    return position > 0 and is_quantized_operator(step.operation.op_type)


def packed_reading(step: Step) -> Reading:
    """MatMulNBits's weight as a matrix of K by N."""
    node = step.operation.node
    columns, rows, block, bits = (attribute(node, it, 4) for it in ("N", "K", "block_size", "bits"))

    def unpacked(packed: Array) -> Array:
        shifts = np.arange(0, 8, bits, dtype=np.uint8)
        return np.reshape((packed.reshape(columns, -1, 1) >> shifts) & (2**bits - 1), (columns, -1))

    def spread(per_block: Array) -> Array:
        return np.repeat(per_block.reshape(columns, -1).astype(np.float32), block, 1)[:, :rows].T

    scale = spread(step.inputs[2].value)
    zero = step.inputs[3].value if len(step.inputs) > 3 else None
    if zero is not None:
        zero = spread(zero if holds_floats(zero) else unpacked(zero))
    stored = unpacked(step.inputs[1].value)[:, :rows].T
    return Reading(stored, np.abs(scale), scale, 2 ** (bits - 1) if zero is None else zero)


def _integer_readings(stored: Array, stretch: Stretch) -> Iterator[Reading]:
    """With each scale and zero point nearby. The layer's result shows whether it uses these."""
    nearby = [it.value for it in stretch.constants if np.size(it.value) in (1, *stored.shape)]
    scales = [it.astype(np.float32) for it in nearby if holds_floats(it)]
    zeros = [it.astype(np.float32) for it in nearby if it.dtype == stored.dtype]
    for scale, zero in product(scales, [*zeros, np.zeros(1, np.float32)]):
        size = max(scale.size, zero.size)
        axes = [axis for axis, length in enumerate(stored.shape) if length == size > 1]
        for axis in (axes or [-1]) if {scale.size, zero.size} <= {1, size} else ():
            shape = [-1 if at == axis else 1 for at in range(stored.ndim)]
            along = scale.reshape(shape)
            yield Reading(stored, np.abs(along), along, zero.reshape(shape))
    if not scales:
        yield Reading(stored, np.ones(()))


def _weights_in(stretch: Stretch, size: int) -> Iterator[tuple[TracedTensor, str, Any]]:
    """Each float constant of this size, as it is and with a BatchNormalization folded in."""
    for weight in stretch.constants:
        if holds_floats(weight.value) and weight.value.size == size:
            yield weight, "", 1.0
            layer = next((it for it in stretch.steps if weight in it.inputs[1:2]), None)
            if layer and (norm := _normalization_behind(layer, stretch)):
                scale, variance = (norm.inputs[at].value.astype(np.float32) for at in (1, 4))
                factor = scale / np.sqrt(variance + attribute(norm.operation.node, "epsilon", 1e-5))
                shape = weight.value.shape
                for axis in (at for at, length in enumerate(shape[:2]) if length == factor.size):
                    along = factor.reshape([-1 if at == axis else 1 for at in range(len(shape))])
                    yield weight, f"{norm.outputs[0].name} {axis}", along


def _normalization_behind(layer: Step, stretch: Stretch) -> Step | None:
    norms = (it for it in stretch.steps if it.operation.op_type == "BatchNormalization")
    return next((it for it in norms if it.inputs[0] in layer.outputs), None)


def _stands_alone(weight: TracedTensor, stretch: Stretch) -> bool:
    """Whether it is a layer's weight into which nothing unknown can have been folded."""
    layer = next((it for it in stretch.steps if weight in it.inputs[:2]), None)
    if layer is None or layer.operation.op_type not in _WEIGHTED:
        return False
    if attribute(layer.operation.node, "alpha", 1) != 1:
        return False
    known = (layer, _normalization_behind(layer, stretch))
    return all(it in known or it.operation.op_type not in _RESCALING for it in stretch.steps)


def _best_fit(readings: list[Reading], weight: Array, factor: Any) -> tuple[float, Any]:
    """The distance in steps, and the weight as it was rounded. A few rows choose the reading."""
    folded, shape = np.asarray(weight.astype(np.float32) * factor), readings[0].stored.shape
    is_alike = np.squeeze(folded).shape == np.squeeze(readings[0].stored).shape
    layouts = {False: folded.reshape(shape)} if is_alike else {}
    layouts |= {True: folded.T} if folded.ndim == 2 and folded.T.shape == shape else {}
    if not layouts:
        return np.inf, None
    rows = slice(None, None, max(1, weight.size // _SAMPLE // 4))
    reading, is_turned = min(
        product(readings, layouts), key=lambda it: _gap(it[0], layouts[it[1]], rows).max(initial=0)
    )
    steps = _gap(reading, layouts[is_turned], slice(None)) / np.maximum(reading.step, 1e-38)
    real = reading.real().T if is_turned else reading.real().reshape(weight.shape)
    rounded = np.where(factor == 0, weight, real / factor).astype(weight.dtype)
    return float(np.nan_to_num(steps, nan=1e30, posinf=1e30).max(initial=0)), rounded


def _gap(reading: Reading, weight: Array, rows: slice) -> Array:
    real, wanted = reading.real(rows), reading.part(weight, rows)
    return np.asarray(np.where(real == wanted, 0, np.abs(real - wanted)))


def _problem(weight: TracedTensor, steps: float, readings: list[Reading], rounded: Array) -> str:
    if steps > MOST_STEPS:
        return f"weight {weight.name} is {steps:.3g} steps from the original's; rounding explains 1"
    largest = float(np.abs(weight.value).max(initial=0))
    error = float(np.abs(rounded - weight.value).max(initial=0))
    if weight.value.ndim > 1 and largest < 2 * _LEAST_STEPS_IN_RANGE * error:
        return (
            f"the scale of weight {weight.name} is too coarse: {largest:.3g} moves by {error:.3g}"
        )
    return ""
