"""Holds a stretch's rounded constants against the original's. This needs no data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, holds_floats, identical
from onnx_conformance.oracle.execution.interpreter import Step, TracedTensor
from onnx_conformance.oracle.lossy import formats
from onnx_conformance.oracle.lossy.formats import attribute, is_narrow_float, is_narrow_integer
from onnx_conformance.oracle.lossy.stretches import Given, IsStart, Stretch, TraceIndex

MOST_STEPS = 1.02
"""Rounding moves a weight by half a step, and symmetric formats clip one end by a whole one."""
_LEAST_STEPS_IN_RANGE = 1.5  # Two bits with a sign still give that many.
_SAMPLE = 4096  # Enough elements to tell one layout from another.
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
    def __init__(self, candidate: TraceIndex, known: dict[Any, tuple[float, Any]]) -> None:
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
            no_fit = np.nan, tensor.value, tensor
            fits = self._fits(tensor, readings, ours, taken=found.substitutes)
            steps, rounded, weight = min(fits, key=lambda it: it[0], default=no_fit)
            if steps <= MOST_STEPS:
                found.substitutes[weight] = rounded
            else:
                found.unmatched.append(tensor)
            is_paired = steps <= MOST_STEPS or (steps < np.inf and _stands_alone(weight, ours))
            if is_paired and self._is_quantized(tensor):
                found.steps = max(found.steps or 0, steps)
                found.problem = found.problem or _problem(weight, steps, rounded)
        return found

    def readings(self, tensor: TracedTensor, stretch: Stretch) -> list[Reading]:
        """None for a constant that is exact, or that only describes another."""
        uses = [
            (it, at) for it in stretch.steps for at, read in enumerate(it.inputs) if read is tensor
        ]
        if any(formats.is_scale_or_zero_point(*use) for use in uses):
            return []
        is_quantized = any(map(formats.is_quantized_operator, stretch.operators))
        if is_quantized and is_narrow_integer(tensor.value):
            if uses and uses[0][0].operation.op_type == "MatMulNBits":
                return [packed_reading(uses[0][0])]
            # Where both factors are constant, the stretch reads only the product of their scales.
            origins = [it for known in stretch.constants for it in self._origins(known).constants]
            return list(_integer_readings(tensor.value, dict.fromkeys(stretch.constants + origins)))
        if tensor not in self._readings:
            step = self._step_of(tensor) if holds_floats(tensor.value) else None
            self._readings[tensor] = [] if step is None else [Reading(tensor.value, step)]
        return self._readings[tensor]

    def _origins(self, tensor: TracedTensor, stop: IsStart = lambda _: False) -> Stretch:
        return self._candidate.stretch_to(tensor, lambda it: not it.is_steady or stop(it))

    def _is_quantized(self, tensor: TracedTensor) -> bool:
        is_dequantized = "DequantizeLinear" in self._origins(tensor).operators
        return is_narrow_integer(tensor.value) or (is_dequantized and tensor.value.itemsize > 2)

    def _step_of(self, tensor: TracedTensor) -> Array | None:
        """How far a float constant moves with one step of the narrow values that it comes from."""
        steps, value = self._origins(tensor).steps, tensor.value
        dequantized = [it.inputs[0] for it in steps if it.operation.op_type == "DequantizeLinear"]
        nearest = self._origins(tensor, lambda it: is_narrow_float(it.value))
        narrow = dequantized or [it for it in nearest.constants if is_narrow_float(it.value)]
        if not narrow:
            return None
        if narrow == [tensor]:
            return formats.spacing(value)
        stretch = self._origins(tensor, narrow.__contains__)
        shifted = stretch.run({it: formats.moved(it.value, 1) for it in narrow})
        step = np.abs(shifted.astype(np.float32) - value.astype(np.float32))
        return np.asarray(np.fmax(step, 2 * formats.spacing(value)))

    def _fits(
        self, tensor: TracedTensor, readings: list[Reading], ours: Stretch, taken: Given
    ) -> Iterator[tuple[float, Any, TracedTensor]]:
        for weight, name, factor in _weights_in(ours, readings[0].stored.size):
            key = (tensor.name, weight.name, name, weight.value.shape, len(readings))
            if weight in taken:
                continue
            if key not in self._known or weight.value.size < _SAMPLE:
                self._known[key] = _best_fit(readings, weight.value, factor)
            yield *self._known[key], weight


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


def _integer_readings(stored: Array, constants: Iterable[TracedTensor]) -> Iterator[Reading]:
    """With each scale and zero point nearby. The layer's result shows whether it uses these."""
    nearby = [it.value for it in constants if np.size(it.value) in (1, *stored.shape)]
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


def _problem(weight: TracedTensor, steps: float, rounded: Array) -> str:
    if steps > MOST_STEPS:
        return f"weight {weight.name} is {steps:.3g} steps from the original's; rounding explains 1"
    largest = float(np.abs(weight.value).max(initial=0))
    error = float(np.abs(rounded - weight.value).max(initial=0))
    if weight.value.ndim > 1 and largest < 2 * _LEAST_STEPS_IN_RANGE * error:
        return f"weight {weight.name} has too coarse a scale: {largest:.3g} moves by {error:.3g}"
    return ""
