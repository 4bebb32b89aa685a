"""One tensor of the candidate against one of the original's, from the same operands."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, distance, holds_floats, magnitude
from onnx_conformance.oracle.execution.crashes import may_fail
from onnx_conformance.oracle.execution.interpreter import TracedTensor
from onnx_conformance.oracle.lossy.formats import Grid, is_narrow_float, largest_of, spacing
from onnx_conformance.oracle.lossy.stretches import Given, Stretch
from onnx_conformance.oracle.lossy.weights import WeightMatch

LIMIT_DB = 10  # Good conversions stay under 3 dB in benchmarks.lossy; most damage is far past 10.
_FEW_ELEMENTS = 8  # The mean of few errors scatters more.
_FLOAT32_ERROR = 1e-5
_OUTLIER = 3**2  # Three deviations.
_LEAST_EXPLAINED = 0.2  # Of a later error, the share for which a suspect must account.
_LEAST_CORRELATION = 0.5
_FARTHEST_DB = 200  # JSON has no infinity, and no float32 error is smaller.
_PLUMBING = frozenset({"Cast", "Identity", "QuantizeLinear", "DequantizeLinear"})


def decibels(ratio: float) -> float:
    level = 10 * np.log10(np.nan_to_num(ratio, nan=np.inf))
    return round(float(np.clip(level, -_FARTHEST_DB, _FARTHEST_DB)), 1)


def powers(expected: Array, actual: Array) -> tuple[float, float]:
    """Those of the signal and of the noise."""
    signal, noise = (np.square(it).sum() for it in (magnitude(expected), _gap(expected, actual)))
    return float(signal), float(noise)


def signal_to_noise(signal: float, noise: float) -> float:
    return decibels(signal / noise if noise else np.inf)


def _gap(expected: Array, actual: Array) -> Array:
    """Where the original gives NaN it is undefined, and each type's kernel has its own answer."""
    return np.where(expected != expected, 0, distance(expected, actual))


@dataclass(eq=False)
class Layer:
    own: Stretch
    """The original's steps, which give `expected` from `given`."""
    stretch: Stretch
    """The candidate's, which gave `actual`."""
    given: Given
    expected: Array
    actual: Array
    predict_variance: Callable[[], Array]
    """Slow, and not needed where the result's own rounding is all the error."""
    grid: Grid | None
    weights: WeightMatch

    @property
    def ours(self) -> TracedTensor:
        return self.own.result

    @cached_property
    def snr_db(self) -> float:
        """In whole runs, with all the error that has piled up."""
        return signal_to_noise(*powers(self.ours.value, self.actual))

    @cached_property
    def gap(self) -> Array:
        """A quantizer is right to saturate. Whether its range suits the data is asked apart."""
        wanted = self.grid.clip(self.expected) if self.grid else self.expected
        # A NaN would otherwise make a partner of any tensor.
        return distance(wanted, self.actual) if self.unlike else _gap(wanted, self.actual)

    @cached_property
    def _deviations(self) -> Array:
        """Squared. An element's own variance rests on few runs, so the median one steadies it."""
        if not self.gap.any():
            return self.gap
        size = _FLOAT32_ERROR * magnitude(self.expected)
        step = spacing(self.actual).astype(float) if is_narrow_float(self.actual) else np.zeros(())
        is_last_digit = (self.gap <= size + step / 2).all()
        unit = self.grid.scale if self.grid else 1
        predicted = np.square(step) / 12 if is_last_digit else self.predict_variance() * unit**2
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
        is_narrow = self.grid is not None or is_narrow_float(self.stretch.result.value)
        return is_narrow or bool(self.weights.substitutes or self.weights.unmatched)

    def inherits_from(self, suspect: "Layer") -> bool:
        """Whether this layer agrees only because its own noise drowns the suspect's error."""
        if suspect.ours is self.ours:
            return False
        wrong = np.where(suspect._deviations > _OUTLIER, suspect.actual, suspect.expected)
        with may_fail():
            other = self.own.run({**self.given, suspect.ours: wrong.astype(suspect.expected.dtype)})
            error, left = (np.square(it.gap).sum() for it in (self, replace(self, expected=other)))
            return bool(left < (1 - _LEAST_EXPLAINED) * error)
        return False

    @property
    def is_related(self) -> bool:
        """Whether the two are likely one layer, for all that they differ."""
        if self.weights.problem or self.overflows:
            return True
        if not holds_floats(self.expected) or not self.own.steps:
            return not self.unlike
        ours, theirs = (np.nan_to_num(it.astype(float)) for it in (self.expected, self.actual))
        most = np.linalg.norm(ours) * np.linalg.norm(theirs)
        return bool(np.vdot(ours, theirs) > _LEAST_CORRELATION * most)

    @property
    def overflows(self) -> bool:
        return bool(magnitude(self.expected).max(initial=0) > largest_of(self.actual))

    @property
    def is_mask(self) -> bool:
        return self.overflows and not (self.expected > largest_of(self.actual)).any()

    @cached_property
    def unlike(self) -> int:
        """By how many operators the two stretches differ. A range can stand for a Relu."""
        free = _PLUMBING | {"Clip", "Relu"} if self.grid else _PLUMBING
        ours, theirs = (
            Counter(it.removeprefix("QLinear") for it in side if it not in free)
            for side in (self.own.operators, self.stretch.operators)
        )
        return abs(ours.total() - theirs.total()) + (ours - theirs).total()

    def rank(self) -> tuple[float, ...]:
        """The likeliest partner comes first. Noise may let several agree."""
        unclipped = np.square(distance(self.expected, self.actual)).sum()
        if self.is_too_noisy:
            return 2, not self.overflows, unclipped
        clipping = self.grid.excess(self.expected).sum() if self.grid else 0
        return self.is_wrong, len(self.weights.unmatched), self.unlike, clipping, unclipped

    def describe(self) -> str:
        layer = f"layer {self.ours.name} ({', '.join(self.own.operators) or 'its rounding'})"
        if self.weights.problem:
            return f"{layer}: {self.weights.problem}"
        if self.overflows:
            reach = f"{magnitude(self.expected).max():.3g}, past {largest_of(self.actual):g}"
            return f"{layer} overflows {self.actual.dtype}: it reaches {reach}"
        worst = np.unravel_index(np.argmax(self._deviations), self.gap.shape)
        form = ".5g" if holds_floats(self.expected) else ""
        expected, actual = (format(it[worst], form) for it in (self.expected, self.actual))
        return (
            f"{layer}: its error is {self.excess_db:g} dB over the noise that its formats predict, "
            f"past {LIMIT_DB}; at {[*map(int, worst)]}, expected {expected}, got {actual}"
        )

    def row(self) -> dict[str, Any]:
        return {
            "tensor": self.ours.name,
            "operators": self.own.operators,
            "excess_db": self.excess_db,
            "snr_db": self.snr_db,
            "weight_steps": None if self.weights.steps is None else round(self.weights.steps, 2),
            "wrong": self.is_wrong,
        }
