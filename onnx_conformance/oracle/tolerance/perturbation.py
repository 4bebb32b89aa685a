"""Arithmetic with random errors a few times the size of rounding's.

Where perturbed runs move a result, correct rewrites may move it too: sums that cancel, divisions by
almost nothing, and steps such as Floor or ArgMax with all that follows from them. Runs come in
pairs with opposite errors, so a value near a step is pushed across it in one of the two.
"""

import random
from collections.abc import Iterator
from functools import cache
from math import prod
from typing import Any

import numpy as np
from onnx import TensorProto

from onnx_conformance.oracle.execution.arrays import (
    Array,
    holds_floats,
    is_like,
    limits_of,
    rounding_unit,
    smallest_normal,
)
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.tolerance.exactness import is_round, keep_exact
from onnx_conformance.oracle.tolerance.rounding import (
    denominator_position,
    error_floor,
    has_decimal_default,
    is_perturbed,
    only_moves,
    rounds,
    rounds_integers,
    rounds_on_purpose,
)

_UNITS = 4  # onnxruntime's approximations err by a few units; benchmarks.oracle_accuracy checks it.
_FLOAT64_UNITS = 1024  # No wider type can give a second look at long float64 sums.
_FLOAT32_UNIT = rounding_unit(np.dtype(np.float32))
_TABLE_SIZE = 2**20  # Larger tensors repeat it.


def perturbations(pair: int) -> Iterator["Perturbation"]:
    """Every second pair is wild: in it, a NaN may be any number, and an infinity any huge one.

    In every fourth, a denominator that is mostly rounding error is zero, as a rewrite may make it.
    """
    for sign in (1, -1):
        yield Perturbation(pair, sign, is_wild=pair % 2 == 1, hits_poles=pair % 4 == 2)


@cache
def _noise_table() -> Array:
    return np.random.RandomState(0).uniform(-1, 1, _TABLE_SIZE).astype(np.float32)


@cache
def _float32_factors(units: float) -> Array:
    return 1 + _noise_table() * (units * _FLOAT32_UNIT)


class Perturbation:
    def __init__(
        self, seed: int, sign: int, is_wild: bool = False, hits_poles: bool = False, gain: float = 1
    ) -> None:
        self.is_wild = is_wild
        self._hits_poles = hits_poles
        self._sign = sign
        self._gain = gain
        self._random = random.Random(seed)

    def apply(self, operation: Operation, operands: Values, plain: Values | None) -> Values:
        """Run the operation with errors. `plain` holds its operands in a run without any."""
        if self.is_wild and plain is not None and operation.operator.tests_for_nan:
            operands = list(map(_keep_non_finite, plain, operands))
        elif self.is_wild and not only_moves(operation):
            operands = [
                self._made_finite(value) if is_perturbed(operation, position, value) else value
                for position, value in enumerate(operands)
            ]
        if rounds_integers(operation, operands):
            return [self._move_long_integers(operands[0], it) for it in operation(operands)]
        if not rounds(operation) or rounds_on_purpose(operation, operands):
            return _cross_equality(operation, operands, plain)
        is_coarse = has_decimal_default(operation)
        perturbed = [
            self._perturb(value, None, is_coarse)
            if is_perturbed(operation, position, value)
            else value
            for position, value in enumerate(operands)
        ]
        if operation.op_type == "QuantizeLinear":  # A step, which exact values take exactly.
            perturbed[:2] = map(_keep_round_numbers, operands[:2], perturbed)
        is_lost = np.array(False)
        if (pole := denominator_position(operation, operands)) is not None:
            if plain is not None:
                is_lost = _is_mostly_error(operands[pole], plain[pole])
            perturbed[pole] = self._with_zeros(perturbed[pole], is_lost & self._hits_poles)
        floor = error_floor(operation, operands)
        results = [self._perturb(value, floor, is_coarse) for value in operation(perturbed)]
        if self.is_wild and is_lost.any():
            return [np.where(is_lost, self._anything(results[0]), results[0])]
        return keep_exact(operation, operands, results)

    def _move_long_integers(self, operand: Array, result: Array) -> Array:
        """By a few float64 units, which leaves all below 2^53 as it is."""
        size = np.maximum(
            np.abs(result.astype(float)), np.abs(operand.astype(float)).max(initial=0)
        )
        error = self._noise(result.shape) * (self._sign * _UNITS * np.spacing(size))
        return np.asarray(result + np.where(size > 2**53, error, 0).astype(np.int64))

    def _with_zeros(self, denominator: Array, is_zero: Array) -> Array:
        """The sign of a zero is no fault, nor is what follows from it."""
        zeros = np.copysign(0, self._sign * self._noise(denominator.shape))
        return np.where(is_zero | (denominator == 0), zeros.astype(denominator.dtype), denominator)

    def _window(self, table: Array, shape: tuple[int, ...]) -> Array:
        size = prod(shape)
        start = self._random.randrange(max(_TABLE_SIZE - size, _TABLE_SIZE // 2))
        window = table[start : start + size]
        return (window if window.size == size else np.resize(window, size)).reshape(shape)

    def _noise(self, shape: tuple[int, ...]) -> Array:
        return self._window(_noise_table(), shape)

    def _perturb(self, value: Any, floor: Any, is_coarse: bool) -> Any:
        if not holds_floats(value) or value.dtype.itemsize < 2:
            return value
        if value.dtype == np.float32 and floor is None:  # The usual case, in one pass.
            factors = _float32_factors(self._sign * self._gain * _UNITS)
            perturbed = np.asarray(value * self._window(factors, value.shape))
        else:
            perturbed = self._add_error(value, floor, is_coarse)
        if perturbed.dtype.kind == "f" and perturbed.min(initial=0) > -np.inf:
            return perturbed
        # Infinities stay, and so do the lowest floats, which masks use in their place. float16 is
        # narrow enough for an ordinary value to overflow, though.
        kept = perturbed == -np.inf
        if value.dtype == np.float16:
            kept &= ~(value > np.finfo(np.float16).min)
        return np.where(kept | np.isnan(perturbed), value, perturbed)

    def _add_error(self, value: Array, floor: Any, is_coarse: bool) -> Array:
        size = _UNITS * rounding_unit(value.dtype)
        if value.dtype == np.float64:
            size = _FLOAT32_UNIT if is_coarse else _FLOAT64_UNITS * rounding_unit(value.dtype)
        error = self._noise(value.shape) * (self._sign * self._gain * size)
        wide = value if value.dtype.itemsize >= 4 else value.astype(np.float32)
        scale = np.abs(wide)
        if value.dtype == np.float16:  # Its subnormal range is near enough to matter.
            scale = np.where(wide == 0, 0, np.maximum(scale, smallest_normal(value.dtype)))
        if floor is not None:
            scale = np.maximum(scale, floor)
        return np.asarray(wide + scale * error, value.dtype)

    def _made_finite(self, value: Array) -> Array:
        """A NaN says nothing of the true value, and an infinity only that it is huge."""
        if np.isfinite(value).all():
            return value
        huge = (0.5 + np.abs(self._noise(value.shape)) / 2) * limits_of(value.dtype).max
        finite = np.where(np.isinf(value), np.copysign(huge, value).astype(value.dtype), value)
        return np.where(np.isnan(value), self._anything(value), finite)

    def _anything(self, like: Array) -> Array:
        size = 1e12 if like.dtype.itemsize >= 4 else 1e4
        return np.asarray(np.copysign(size, self._sign * self._noise(like.shape)), like.dtype)


def _is_mostly_error(value: Array, plain: Array) -> Array:
    """A denominator that is mostly rounding error may as well be zero."""
    if value.shape != plain.shape:
        return np.array(False)
    drift = np.abs(value - plain)
    return np.asarray((drift > 0) & (2 * drift >= np.abs(plain)) & np.isfinite(plain))


def _keep_non_finite(plain: Any, value: Any) -> Any:
    """A NaN has a meaning where the model asks for it."""
    if not holds_floats(plain) or not is_like(plain, value):
        return value
    return np.where(np.isfinite(plain), value, plain)


def _keep_round_numbers(exact: Any, perturbed: Any) -> Any:
    return np.where(is_round(exact), exact, perturbed) if holds_floats(exact) else exact


def _cross_equality(operation: Operation, operands: Values, plain: Values | None) -> Values:
    """An error jumps over the one point at which two floats are equal, so count that as a hit."""
    results = operation(operands)
    tests_zero = operation.op_type == "Cast" and any(
        a.name == "to" and a.i == TensorProto.BOOL for a in operation.node.attribute
    )
    if plain is None or not (tests_zero or operation.op_type == "Equal"):
        return results
    if not holds_floats(operands[0]):
        return results
    gap, plain_gap = (pair[0] if tests_zero else pair[0] - pair[1] for pair in (operands, plain))
    if gap.shape != plain_gap.shape:
        return results
    crossed = (plain_gap != 0) & (np.abs(gap - plain_gap) >= np.abs(plain_gap))
    return [np.where(crossed, not tests_zero, results[0])]
