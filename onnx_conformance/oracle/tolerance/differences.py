"""The first, quick look at two models' outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import (
    Array,
    DType,
    distance,
    identical,
    is_float,
    is_like,
    layout,
    leaves,
    magnitude,
    rounding_unit,
    smallest_normal,
)
from onnx_conformance.oracle.settings import Settings
from onnx_conformance.oracle.verdict import WrongElements

_OWN_UNITS = 4  # A few roundings, as folding constants makes them.
_TYPICAL_UNITS = 16  # What a sum of 256 like terms errs by.
_MOST_RELATIVE_ERROR = 2.0**-13  # About half of a float32's digits.
_SAMPLE = 1024  # Its median is within a few per cent.
_WORST = 64  # Enough for a reproducer to test, and few enough to store.
_HARMLESS_UNITS_OF_ONE = 16  # For outputs near 0 that come from terms near 1.


@dataclass
class Mismatch:
    """An output of another shape or type."""

    verdict: str
    output: int
    detail: str


@dataclass(eq=False)
class Difference:
    """The elements of one output tensor that are not yet explained."""

    output: int
    name: str
    path: str
    """Where the tensor lies in a sequence or map; empty for a plain output."""
    shape: tuple[int, ...]
    scale: float
    """The largest finite magnitude in the original's tensor."""
    typical: float
    """The median magnitude of its elements that are not zero; 1 where all are."""
    places: Array
    expected: Array
    actual: Array
    gap: Array
    tolerance: Array

    @property
    def harmless_error(self) -> Array:
        """What a candidate may lose by its own rounding: half of the type's digits."""
        unit = _arithmetic_unit(self.expected.dtype)
        size = np.maximum(magnitude(self.expected), self.typical)
        return np.asarray(np.maximum(unit**0.5 * size, _HARMLESS_UNITS_OF_ONE * unit))

    def pick(self, results: Sequence[Any] | None) -> Array | None:
        """The same elements from another run; None where that has no such tensor."""
        tensor = dict(leaves(results[self.output])).get(self.path) if results else None
        if tensor is None or tensor.shape != self.shape:
            return None
        return tensor.ravel()[self.places]

    def moves_in(self, results: Sequence[Any]) -> bool:
        """Whether another run of the original is itself past the tolerance."""
        again = self.pick(results)
        return again is None or bool((distance(self.expected, again) > self.tolerance).any())

    def pass_over(self, explained: Array) -> None:
        left = ~explained
        self.places, self.gap, self.tolerance = (
            self.places[left],
            self.gap[left],
            self.tolerance[left],
        )
        self.expected, self.actual = self.expected[left], self.actual[left]

    def allow(self, tolerance: Array | float) -> None:
        self.tolerance = np.maximum(self.tolerance, tolerance)
        self.pass_over(self.gap <= self.tolerance)

    def worst(self) -> WrongElements:
        order = np.argsort(self.tolerance - self.gap, kind="stable")[:_WORST]
        places, tolerance, expected, actual = (
            it[order] for it in (self.places, self.tolerance, self.expected, self.actual)
        )
        shape = list(self.shape)  # As it comes back from JSON.
        return WrongElements(self.name, self.path, places, tolerance, expected, actual, shape)

    def describe(self) -> str:
        worst = int(np.argmax(self.gap - self.tolerance))
        index = [int(n) for n in np.unravel_index(self.places[worst], self.shape)]
        expected, actual = _told_apart(self.expected[worst], self.actual[worst])
        count = f"{self.places.size} of {int(np.prod(self.shape))} elements"
        outcome = (
            f"are past the tolerance {self.tolerance[worst]:.2g}"
            if is_float(self.expected.dtype)
            else "differ"
        )
        place = f"{self.name}{self.path}{index or ''}"
        return f"output {place}: expected {expected}, got {actual}; {count} {outcome}"


def _told_apart(expected: Any, actual: Any) -> tuple[str, str]:
    if isinstance(expected, str | bytes) or not is_float(expected.dtype):
        return (
            (repr(expected), repr(actual))
            if isinstance(expected, str)
            else (f"{expected}", f"{actual}")
        )
    texts = [(f"{float(expected):.{n}g}", f"{float(actual):.{n}g}") for n in (5, 9, 17)]
    return next((pair for pair in texts if pair[0] != pair[1]), texts[-1])


def mismatches(names: Sequence[str], expected: list[Any], actual: list[Any]) -> list[Mismatch]:
    found = []
    for output, (name, old, new) in enumerate(zip(names, expected, actual, strict=True)):
        if isinstance(old, np.ndarray) and is_like(old, new):
            continue
        if type(old) is not type(new) or layout(old) != layout(new):
            detail = f"output {name}: expected {_outline(old)}, got {_outline(new)}"
            found.append(Mismatch("shape", output, detail))
            continue
        for (path, was), (_, now) in zip(leaves(old), leaves(new), strict=True):
            if was.dtype != now.dtype:
                detail = f"output {name}{path}: expected {was.dtype}, got {now.dtype}"
                found.append(Mismatch("dtype", output, detail))
    return found


def _outline(value: Any) -> str:
    if isinstance(value, list):
        return f"a sequence of {len(value)} ({', '.join(map(_outline, value[:8]))})"
    if isinstance(value, dict):
        return f"a map of {len(value)}"
    return "no value" if value is None else f"shape {list(value.shape)}"


def differences(
    names: Sequence[str], expected: list[Any], actual: list[Any], settings: Settings
) -> list[Difference]:
    """What a few units of rounding do not cover, in outputs that have no mismatch."""
    found = []
    for output, (name, old, new) in enumerate(zip(names, expected, actual, strict=True)):
        for (path, was), (_, now) in zip(leaves(old), leaves(new), strict=True):
            if identical(was, now):
                continue
            shape, was, now = was.shape, was.ravel(), now.ravel()
            places = _doubtful_places(was, now)
            if not places.size:
                continue
            scale, typical = magnitude(was).max(), _typical(was)
            nonzero = _typical(was[was != 0]) or 1.0
            was, now = was[places], now[places]
            tolerance = _least_tolerance(was, typical, settings)
            gap = distance(was, now)
            tensor = (output, name, path, shape, scale, nonzero)
            found.append(Difference(*tensor, places, was, now, gap, tolerance))
            found[-1].allow(0)
    return [difference for difference in found if difference.places.size]


def _typical(flat: Array) -> float:
    """The median magnitude, which one huge element does not move."""
    if not is_float(flat.dtype) or not flat.size:
        return 0.0
    sample = np.abs(flat[:: flat.size // _SAMPLE | 1])
    sample.sort()
    median = float(sample[(sample.size - 1) // 2])
    return median if median < np.inf else 0.0


def _doubtful_places(was: Array, now: Array) -> Array:
    if was.dtype.kind != "f" or was.itemsize == 1:
        return np.flatnonzero(was != now)
    unit, size = rounding_unit(was.dtype), np.abs(was)
    # A sum errs in proportion to its terms, not to its result, so small elements get some of what
    # typical ones get. The cap keeps large elements from hiding a fault in small ones.
    borrowed = np.minimum(size * _MOST_RELATIVE_ERROR, _TYPICAL_UNITS * unit * _typical(was))
    is_close: Array = np.abs(was - now) - size * (_OWN_UNITS * unit) <= borrowed
    return (~is_close).nonzero()[0]


def _arithmetic_unit(dtype: DType) -> float:
    """Eight bits or fewer make steps, as integers do."""
    return rounding_unit(dtype) if dtype.itemsize > 1 else 0.0


def _least_tolerance(expected: Array, typical: float, settings: Settings) -> Array:
    unit, size = _arithmetic_unit(expected.dtype), magnitude(expected)
    # Kernels flush float32's subnormal numbers to zero, but not float16's.
    underflow = smallest_normal(expected.dtype) * (unit if expected.dtype.itemsize <= 2 else 1)
    tolerance = _OWN_UNITS * (unit * size + underflow)
    if settings.has_tolerance and is_float(expected.dtype):
        rtol = settings.rtol or 0
        atol = rtol * typical if settings.atol is None else settings.atol
        return np.maximum(tolerance, atol + rtol * size)
    return tolerance
