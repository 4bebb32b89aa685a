"""Decides whether rounding explains the differences between two models' outputs.

Each element has a tolerance of its own. The cheaper explanations come first, and the search ends
when no element is left. docs/tolerance.md states each one with its bound.
"""

from collections.abc import Iterator
from enum import Enum

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, distance, is_float, layout
from onnx_conformance.oracle.execution.kernels import Values
from onnx_conformance.oracle.tolerance.differences import Difference
from onnx_conformance.oracle.tolerance.perturbation import perturbations
from onnx_conformance.oracle.tolerance.runs import Runs

_PAIRS_FOR_A_BROAD_DIFFERENCE = 3  # One of each kind: plain, wild, and hitting poles.
_BROAD = 200  # Luck does not spare so many elements.
_MOVE_FACTOR = 2  # Both models round, in opposite ways at worst.
_OWN_ERROR_FACTOR = 8  # benchmarks.oracle_accuracy has no false alarm with it.
_MOST_SENSITIVITY = 64  # The amplification times the factor on the own error.
_MOST_OWN_ERROR = 0.05  # A larger gap to float64 is another function, not rounding.
_FLOAT64_SHARE = 1e-5  # Of a float32 error, at most this much remains in float64.


class Obstacle(Enum):
    ROUNDED_SHAPE = "rounding decides the outputs' shapes"
    UNDEFINED = "the original is undefined"
    UNREPEATABLE = "the original does not repeat its own outputs"
    ONLY_NAN = "the original gives only NaN"
    UNWEIGHED = "its difference was not weighed"
    OPEN = "the specification, or a policy of the runtime, leaves the result open"


class Inconclusive(Exception):
    """This input cannot tell whether the models are the same."""

    def __init__(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle


def rounding_changes_shape(original: Runs, output: int) -> bool:
    """Whether an output's shape hangs on a step, as the length of a NonZero may."""
    plain = layout(original.plain.results[output])
    return any(layout(results[output]) != plain for results in original.all_perturbed())


def unexplained(
    found: list[Difference], original: Runs, candidate: Runs, *, use_float64: bool
) -> list[Difference]:
    """Raises `Inconclusive` where all that is left could not be weighed."""
    weighed = _allow_originals_sensitivity(found, original)
    if use_float64 and _left(found):
        _allow_own_error(found, original)
    _allow_candidates_sensitivity(found, candidate)
    if use_float64 and _left(found):
        _allow_agreement_in_float64(found, original, candidate)
    left = [difference for difference in _left(found) if difference in weighed]
    if _left(found) and not left:
        raise Inconclusive(Obstacle.ROUNDED_SHAPE)
    return left


def _left(found: list[Difference]) -> list[Difference]:
    return [difference for difference in found if difference.places.size]


def _pairs(found: list[Difference], runs: Runs) -> Iterator[int]:
    for pair in range(runs.pairs):
        if pair >= _PAIRS_FOR_A_BROAD_DIFFERENCE and any(d.places.size > _BROAD for d in found):
            return  # More runs help only the few elements that moved little by luck.
        yield pair


def _moves(difference: Difference, runs: Runs, results: Values | None) -> Array | None:
    """How far a perturbed run moves each element. A move to or from a non-number has no size."""
    centre, moved = difference.pick(runs.plain.results), difference.pick(results)
    if centre is None or moved is None:
        return None
    if is_float(centre.dtype):  # float16 may overflow node by node, and not in a whole run.
        centre = np.where(np.isfinite(centre), centre, difference.expected)
    moves = _MOVE_FACTOR * distance(centre, moved)
    return np.where(np.isfinite(moves), moves, 0)


def _allow_originals_sensitivity(found: list[Difference], original: Runs) -> set[Difference]:
    """Returns the differences whose tensors kept their shape in some perturbed run."""
    weighed: set[Difference] = set()
    for perturbation in (it for pair in _pairs(found, original) for it in perturbations(pair)):
        if not _left(found):
            break
        results = original.perturbed(perturbation)
        for difference in _left(found):
            if (moves := _moves(difference, original, results)) is not None:
                weighed.add(difference)
                difference.allow(moves)
                if is_float(difference.expected.dtype):
                    _pass_non_finite(difference, results, perturbation.is_wild)
    return weighed


def _pass_non_finite(difference: Difference, results: Values | None, is_wild: bool) -> None:
    """Where the original gives a number, only rounding may take it to infinity or NaN."""
    expected, actual, moved = (
        np.asarray(it, np.float64)
        for it in (difference.expected, difference.actual, difference.pick(results))
    )
    is_far_smaller = 2 * np.abs(actual) + 1 < np.abs(moved)
    from_nan = np.isnan(expected) & ~np.isnan(moved)
    from_infinity = np.isinf(expected) & (moved != expected) & ~is_far_smaller
    to_nan = np.isnan(moved) & ~np.isfinite(actual)
    to_infinity = np.isinf(moved) & ~(np.abs(actual) < np.abs(expected))
    from_number = np.isfinite(expected) & (to_nan | to_infinity) & (not is_wild)
    difference.pass_over(from_nan | from_infinity | from_number)


def _allow_own_error(found: list[Difference], original: Runs) -> None:
    for difference in _left(found):
        if (precise := difference.pick(original.in_float64)) is None:
            continue
        if is_float(precise.dtype):
            own = distance(difference.expected, precise)
            believable = np.where(own <= _MOST_OWN_ERROR * difference.scale, own, 0)
            difference.allow(difference.tolerance + _OWN_ERROR_FACTOR * believable)
        else:
            difference.pass_over(distance(difference.actual, precise) == 0)


def _allow_candidates_sensitivity(found: list[Difference], candidate: Runs) -> None:
    """The candidate may round where the original is exact, as far as that does no harm."""
    found = [d for d in _left(found) if (d.gap <= d.harmless_error).any()]
    for pair in _pairs(found, candidate) if found else ():
        for perturbation in perturbations(pair):
            if perturbation.is_wild or not any((d.gap <= d.harmless_error).any() for d in found):
                break
            results = candidate.perturbed(perturbation)
            for difference in _left(found):
                if (moves := _moves(difference, candidate, results)) is not None:
                    difference.allow(np.minimum(moves, difference.harmless_error))


def _allow_agreement_in_float64(found: list[Difference], original: Runs, candidate: Runs) -> None:
    """The same function in float64 passes, unless it is far less accurate in its own type."""
    for difference in _left(found):
        precise = difference.pick(original.in_float64)
        if precise is None or (other := difference.pick(candidate.in_float64)) is None:
            continue
        own, error = distance(difference.expected, precise), distance(difference.actual, other)
        agrees = distance(precise, other) <= difference.tolerance + _FLOAT64_SHARE * error
        agrees &= np.isfinite(error)
        bound = np.maximum(difference.tolerance, difference.harmless_error)
        if is_float(precise.dtype):
            bound = np.maximum(bound, _OWN_ERROR_FACTOR * np.where(np.isfinite(own), own, 0))
        is_accurate = error <= bound
        if (agrees & ~is_accurate).any():
            is_accurate |= _errs_in_sums_only(difference, candidate, other, bound)
        for results in original.amplified if (agrees & ~is_accurate).any() else ():
            if (moves := _moves(difference, original, results)) is not None:
                is_accurate |= error <= moves
        difference.pass_over(agrees & is_accurate)


def _errs_in_sums_only(
    difference: Difference, candidate: Runs, precise: Array, bound: Array
) -> Array:
    """The order of a long sum is the kernel's choice, and not the model's."""
    plain = difference.pick(candidate.plain.results)
    summed = difference.pick(candidate.with_float64_sums)
    if plain is None or summed is None:
        return np.array(False)
    is_explained = (distance(plain, difference.actual) <= bound) & (
        distance(summed, precise) <= bound
    )
    # Huge terms that cancel are the model's choice, also within one operator.
    for results in candidate.amplified if is_explained.any() else ():
        if (moves := _moves(difference, candidate, results)) is not None:
            is_explained &= moves <= _MOST_SENSITIVITY * bound
    return np.asarray(is_explained)
