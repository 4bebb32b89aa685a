"""Arithmetic with random errors a few times the size of rounding's.

Where perturbed runs scatter, correct rewrites may scatter too: sums that cancel, divisions by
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
    all_finite,
    holds_floats,
    limits_of,
    rounding_unit,
    smallest_normal,
)
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.tolerance.rounding import (
    denominator_position,
    error_floor,
    has_decimal_default,
    inverts_mask,
    is_perturbed,
    rounds,
)

_UNITS = 4
_FLOAT64_UNITS = 1024  # No wider type can give a second look at long float64 sums.
_FLOAT32_UNIT = rounding_unit(np.dtype(np.float32))
_TABLE_SIZE = 2**20


def perturbations(pair: int) -> Iterator["Perturbation"]:
    """Every second pair is wild: in it, a value without any meaning may become anything.

    In every fourth, a denominator that is mostly rounding error is zero, as a rewrite may make it.
    """
    for sign in (1, -1):
        yield Perturbation(pair, sign, is_wild=pair % 2 == 1, hits_poles=pair % 4 == 2)


@cache
def _noise_table() -> Array:
    return np.random.RandomState(0).uniform(-1, 1, _TABLE_SIZE).astype(np.float32)


@cache
def _float32_factors(sign: int) -> Array:
    return 1 + _noise_table() * (sign * _UNITS * _FLOAT32_UNIT)


class Perturbation:
    def __init__(self, seed: int, sign: int, is_wild: bool, hits_poles: bool = False) -> None:
        self.is_wild = is_wild
        self._hits_poles = hits_poles
        self._sign = sign
        self._random = random.Random(seed)

    def apply(self, operation: Operation, operands: Values, plain: Values | None) -> Values:
        """Run the operation with errors. `plain` holds its operands in a run without any."""
        if not rounds(operation):
            return _cross_equality(operation, operands, plain)
        if inverts_mask(operation, operands):
            return operation(operands)
        is_coarse = has_decimal_default(operation)
        perturbed = [
            self._perturb(value, None, is_coarse)
            if is_perturbed(operation, position, value)
            else value
            for position, value in enumerate(operands)
        ]
        pole = denominator_position(operation, operands)
        if pole is not None:  # The sign of a zero is no fault, nor is what follows from it.
            signs = self._sign * self._noise(perturbed[pole].shape)
            zeros = np.copysign(0, signs).astype(perturbed[pole].dtype)
            is_zero = perturbed[pole] == 0
            if self._hits_poles and plain is not None:
                is_zero |= _is_mostly_error(operands[pole], plain[pole])
            perturbed[pole] = np.where(is_zero, zeros, perturbed[pole])
        floor = error_floor(operation, operands)
        results = [self._perturb(value, floor, is_coarse) for value in operation(perturbed)]
        if operation.is_steady:
            if floor is not None or not all(_is_round(value).all() for value in operands):
                return results
            return list(map(_keep_round_numbers, operation(operands), results))
        if self.is_wild:
            if pole is not None and plain is not None:
                results = [_void_near_pole(results[0], operands[pole], plain[pole])]
            return [self._replace_meaningless(value, operands) for value in results]
        return results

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
            perturbed = np.asarray(value * self._window(_float32_factors(self._sign), value.shape))
        else:
            perturbed = self._add_error(value, floor, is_coarse)
        if perturbed.dtype.kind == "f" and perturbed.min(initial=0) > -np.inf:
            return perturbed
        # Infinities stay, and so do the lowest floats, which masks use in their place. float16 is
        # narrow enough for an ordinary value to overflow, though.
        kept = np.isnan(perturbed) | (perturbed == -np.inf)
        if value.dtype == np.float16:
            kept &= ~(value > np.finfo(np.float16).min)
        return np.where(kept, value, perturbed)

    def _add_error(self, value: Array, floor: Any, is_coarse: bool) -> Array:
        size = _UNITS * rounding_unit(value.dtype)
        if value.dtype == np.float64:
            size = _FLOAT32_UNIT if is_coarse else _FLOAT64_UNITS * rounding_unit(value.dtype)
        error = self._noise(value.shape) * (self._sign * size)
        wide = value if value.dtype.itemsize >= 4 else value.astype(np.float32)
        scale = np.abs(wide)
        if value.dtype == np.float16:  # Its subnormal range is near enough to matter.
            scale = np.where(wide == 0, 0, np.maximum(scale, smallest_normal(value.dtype)))
        if floor is not None:
            scale = np.maximum(scale, floor)
        return np.asarray(wide + scale * error, value.dtype)

    def _replace_meaningless(self, value: Any, operands: Values) -> Any:
        """NaN and overflow say nothing of the true value. A mask's infinity does, and stays."""
        if not holds_floats(value) or np.isfinite(value).all():
            return value
        size = 1e12 if value.dtype.itemsize >= 4 else 1e4
        anything = np.copysign(size, self._sign * self._noise(value.shape))
        replaced = np.where(np.isnan(value), anything, value)
        if all_finite(operands):
            share = 0.5 + np.abs(self._noise(value.shape)) / 2
            finite = share * limits_of(value.dtype).max if self._sign > 0 else share
            replaced = np.where(value == np.inf, finite, replaced)
        return replaced.astype(value.dtype)


def _void_near_pole(result: Array, denominator: Array, plain: Array) -> Array:
    """A denominator that is mostly rounding error may as well be zero."""
    return np.asarray(np.where(_is_mostly_error(denominator, plain), np.nan, result), result.dtype)


def _is_mostly_error(value: Array, plain: Array) -> Array:
    if value.shape != plain.shape:
        return np.array(False)
    drift = np.abs(value - plain)
    return np.asarray((drift > 0) & (2 * drift >= np.abs(plain)))


def _is_round(value: Any) -> Array:
    if not holds_floats(value):
        return np.array(True)
    if value.dtype.itemsize < 4:
        return np.array(False)
    # Large floats are all round, so among them it is no sign of exactness.
    size = np.abs(value)
    is_whole = (value % 1 == 0) & (size < 2**20)
    return np.asarray(np.where(size < 1024, value * 1024 % 1 == 0, is_whole))


def _keep_round_numbers(exact: Any, perturbed: Any) -> Any:
    """Sizes and scales are computed in floats too, and every rewrite gets them exactly."""
    return np.where(_is_round(exact), exact, perturbed) if holds_floats(exact) else exact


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
