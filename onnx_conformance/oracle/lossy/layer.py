"""One tensor of the candidate against one of the original's, from the same operands."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import (
    Array,
    distance,
    holds_floats,
    limits_of,
    magnitude,
)
from onnx_conformance.oracle.execution.interpreter import TracedTensor
from onnx_conformance.oracle.lossy.formats import Grid, is_narrow_float
from onnx_conformance.oracle.lossy.weights import WeightMatch

LIMIT_DB = 10
_FEW_ELEMENTS = 8  # The mean of few errors scatters more.
_FLOAT32_ERROR = 1e-5
_OUTLIER_DEVIATIONS = 3
_LEAST_CORRELATION = 0.5
_FARTHEST_DB = 200
_PLUMBING = frozenset({"Cast", "Identity", "QuantizeLinear", "DequantizeLinear"})


def decibels(ratio: float) -> float:
    level = 10 * np.log10(np.nan_to_num(ratio, nan=np.inf))
    return round(float(np.clip(level, -_FARTHEST_DB, _FARTHEST_DB)), 1)


def signal_to_noise(expected: Array, actual: Array) -> float:
    error = np.square(distance(expected, actual)).sum()
    return decibels(np.square(magnitude(expected)).sum() / error if error else np.inf)


@dataclass(eq=False)
class Layer:
    ours: TracedTensor
    theirs: TracedTensor
    our_operators: list[str]
    their_operators: list[str]
    expected: Array
    actual: Array
    predict_variance: Callable[[], Array]
    """Slow, and not needed where the two agree as float32 does."""
    grid: Grid | None
    weights: WeightMatch

    @cached_property
    def gap(self) -> Array:
        """A quantizer is right to saturate. Whether its range suits the data is asked apart."""
        if self.grid is None:
            return distance(self.expected, self.actual)
        return distance(np.clip(self.expected, self.grid.low, self.grid.high), self.actual)

    @cached_property
    def error(self) -> float:
        return float(np.square(self.gap).sum())

    @cached_property
    def _deviations(self) -> Array:
        """Squared. An element's own variance rests on few runs, so the median one steadies it."""
        if not self.gap.any():
            return self.gap
        size = _FLOAT32_ERROR * magnitude(self.expected)
        predicted = np.zeros(()) if (self.gap <= size).all() else self.predict_variance()
        variance = predicted + np.square(size)
        allowed = (variance + np.median(variance[variance > 0])) / 2 if variance.any() else variance
        if not holds_floats(self.expected):
            allowed = np.where(predicted > 0, allowed, 0)
        return np.asarray(np.where(self.gap == 0, 0, np.square(self.gap) / allowed))

    @cached_property
    def excess_db(self) -> float:
        """The error over the noise that the formats predict."""
        return decibels(self._deviations.mean() if self.gap.size else 0)

    @property
    def is_too_noisy(self) -> bool:
        return self.excess_db > LIMIT_DB + decibels(1 + _FEW_ELEMENTS / max(self.gap.size, 1))

    @property
    def is_wrong(self) -> bool:
        return self.is_too_noisy or bool(self.weights.problem)

    @property
    def is_rounded(self) -> bool:
        """Whether a narrow format takes part in it."""
        is_narrow = self.grid is not None or is_narrow_float(self.theirs.value)
        return is_narrow or bool(self.weights.substitutes or self.weights.unmatched)

    @property
    def is_outlier(self) -> Array:
        return np.asarray(self._deviations > _OUTLIER_DEVIATIONS**2)

    @property
    def is_related(self) -> bool:
        """Whether the two are likely one layer, for all that they differ."""
        if self.weights.problem or self.overflows:
            return True
        if not holds_floats(self.expected):
            return self.our_operators == self.their_operators
        ours, theirs = (
            np.nan_to_num(it.astype(np.float64)).ravel() for it in (self.expected, self.actual)
        )
        return bool(
            ours @ theirs > _LEAST_CORRELATION * np.linalg.norm(ours) * np.linalg.norm(theirs)
        )

    @property
    def overflows(self) -> bool:
        value = self.theirs.value
        if not is_narrow_float(value) or not holds_floats(self.expected):
            return False
        return bool((magnitude(self.expected) > float(limits_of(value.dtype).max)).any())

    @property
    def unlike(self) -> int:
        """By how many operators the two stretches differ."""
        ours, theirs = (
            Counter(it.removeprefix("QLinear") for it in side if it not in _PLUMBING)
            for side in (self.our_operators, self.their_operators)
        )
        return abs(ours.total() - theirs.total()) + (ours - theirs).total()

    def rank(self) -> tuple[float, ...]:
        """The likeliest partner comes first. Noise may let several agree."""
        unclipped = float(np.square(distance(self.expected, self.actual)).sum())
        if self.is_too_noisy:
            return 2, not self.overflows, unclipped
        clipping = 0.0 if self.grid is None else _clipping(self.expected, self.grid)
        return self.is_wrong, clipping, len(self.weights.unmatched), self.unlike, unclipped

    def describe(self) -> str:
        operators = ", ".join(self.our_operators) or "its rounding"
        layer = f"layer {self.ours.name} ({operators})"
        if self.weights.problem:
            return f"{layer}: {self.weights.problem}"
        if self.overflows:
            dtype, largest = self.theirs.value.dtype, magnitude(self.expected).max()
            limit = float(limits_of(dtype).max)
            return f"{layer} overflows {dtype}: it reaches {largest:.3g}, past {limit:g}"
        worst = np.unravel_index(np.argmax(self._deviations), self.gap.shape)
        expected, actual = (
            f"{it[worst]:.5g}" if holds_floats(it) else f"{it[worst]}"
            for it in (self.expected, self.actual)
        )
        return (
            f"{layer}: its error is {self.excess_db:g} dB over the noise that its formats predict, "
            f"past {LIMIT_DB}; at {[*map(int, worst)]}, expected {expected}, got {actual}"
        )

    def row(self) -> dict[str, Any]:
        return {
            "tensor": self.ours.name,
            "operators": self.our_operators,
            "excess_db": self.excess_db,
            "snr_db": signal_to_noise(self.ours.value, self.actual),
            "weight_steps": None if self.weights.steps is None else round(self.weights.steps, 2),
            "wrong": self.is_wrong,
        }


def _clipping(values: Array, grid: Grid) -> float:
    excess = np.abs(values - np.clip(values, grid.low, grid.high))
    return float(np.nansum(np.maximum(excess - abs(grid.scale), 0)))
