"""Decides whether rounding explains the differences between two models' outputs.

Each element has a tolerance of its own. The cheaper explanations come first, and the search ends
when no element is left.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from onnx_conformance.oracle.execution.arrays import Array, all_finite, distance, is_float, layout
from onnx_conformance.oracle.execution.interpreter import Interpreter, Step, Trace, TracedTensor
from onnx_conformance.oracle.execution.kernels import Operation, Values
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.oracle.tolerance.differences import Difference
from onnx_conformance.oracle.tolerance.float64 import Float64
from onnx_conformance.oracle.tolerance.perturbation import Perturbation, perturbations

_PAIRS = 12
_PAIRS_FOR_A_BROAD_DIFFERENCE = 3
_BROAD = 200
_SCATTER_FACTOR = 2
_OWN_ERROR_FACTOR = 8
_MOST_OWN_ERROR = 0.05
_FLOAT64_SHARE = 1e-5  # Of a float32 error, at most this much remains in float64.
_MOST_STEPS_FOR_REFERENCE = 100


class Inconclusive(Exception):
    """This input cannot tell whether the models are the same."""

    def __init__(self, reason: str = "rounding decides the outputs' shapes") -> None:
        super().__init__(reason)


class Runs:
    """One model on one input, in each kind of arithmetic."""

    def __init__(self, interpreter: Interpreter, feed: Feed) -> None:
        self._interpreter = interpreter
        self._feed = feed

    @cached_property
    def plain(self) -> Trace:
        return self._interpreter.run(self._feed)

    def perturbed(self, perturbation: Perturbation) -> Values | None:
        """None where the errors make the model fail, as by an index out of range."""
        steps: dict[Operation, list[Step]] = defaultdict(list)
        for step in reversed(self.plain.steps):
            steps[step.operation].append(step)

        def arithmetic(operation: Operation, operands: Values) -> Values:
            twins = steps[operation]
            plain = [tensor.stored for tensor in twins.pop().inputs] if twins else None
            return perturbation.apply(operation, operands, plain)

        with suppress(Exception):
            return self._interpreter.run(self._feed, arithmetic).results
        return None

    def in_float64(self) -> Values | None:
        arithmetic = Float64(use_reference=len(self.plain.steps) <= _MOST_STEPS_FOR_REFERENCE)
        with suppress(Exception):
            return self._interpreter.run(self._feed, arithmetic).results
        return None

    @cached_property
    def spoiled(self) -> list[bool]:
        """For each output, whether it lies downstream of a value that is not finite."""
        downstream: set[TracedTensor] = set()
        sources = {tensor for tensor in self.plain.inputs if not all_finite(tensor.value)}
        for step in self.plain.steps:
            if step.operation.op_type in ("Shape", "Size"):
                continue
            if any(tensor in sources or tensor in downstream for tensor in step.inputs):
                downstream.update(step.outputs)
            elif not step.operation.is_steady:
                sources.update(tensor for tensor in step.outputs if not all_finite(tensor.value))
        return [tensor in downstream for tensor in self.plain.outputs]


def rounding_changes_shape(original: Runs, output: int) -> bool:
    """Whether an output's shape hangs on a step, as the length of a NonZero may."""
    plain = layout(original.plain.results[output])
    runs = (
        original.perturbed(perturbation)
        for pair in range(_PAIRS)
        for perturbation in perturbations(pair)
    )
    return any(results is not None and layout(results[output]) != plain for results in runs)


def unexplained(
    found: list[Difference], original: Runs, candidate: Runs, *, use_float64: bool
) -> list[Difference]:
    for difference in found:
        if difference.pick(original.plain.results) is None:
            raise Inconclusive
        if is_float(difference.expected.dtype) and np.isinf(difference.gap).any():
            difference.excuse(np.isinf(difference.gap) & original.spoiled[difference.output])
    is_weighed = _allow_scatter(found, original, range(_PAIRS))
    if use_float64 and any(_left(found)):
        _look_in_float64(found, original, candidate)
    if spoiled := [d for d in _left(found) if original.spoiled[d.output]]:
        _allow_spreading_nan(spoiled, candidate)
    if any(_left(found)) and not is_weighed:
        raise Inconclusive
    return list(_left(found))


def _left(found: list[Difference]) -> Iterator[Difference]:
    return (difference for difference in found if difference.places.size)


def _allow_scatter(found: list[Difference], runs: Runs, pairs: range) -> bool:
    """Allow what perturbed runs scatter by. False where none of them could be compared."""
    compared = False
    for pair in pairs:
        if pair >= _PAIRS_FOR_A_BROAD_DIFFERENCE and any(d.places.size > _BROAD for d in found):
            break  # More runs help only the few elements whose scatter was small by luck.
        for perturbation in perturbations(pair):
            if not any(_left(found)):
                return True
            if (results := runs.perturbed(perturbation)) is None:
                continue
            for difference in _left(found):
                scatter = _scatter(difference, runs.plain.results, results, perturbation.is_wild)
                if scatter is not None:
                    difference.allow(_SCATTER_FACTOR * scatter)
                    compared = True
    return compared


def _scatter(
    difference: Difference, plain: Values, perturbed: Values, is_wild: bool
) -> Array | None:
    centre, moved = difference.pick(plain), difference.pick(perturbed)
    if centre is None or moved is None:
        return None
    scatter = distance(centre, moved)
    if is_wild and is_float(centre.dtype):  # An output that is itself the first NaN must stay one.
        return np.where(np.isfinite(difference.expected), scatter, 0)
    return scatter


def _look_in_float64(found: list[Difference], original: Runs, candidate: Runs) -> None:
    if (truth := original.in_float64()) is None:
        return
    second = candidate.in_float64()
    for difference in _left(found):
        if (precise := difference.pick(truth)) is None:
            continue
        explained = _is_within_own_error(difference, precise)
        if second is not None and (other := difference.pick(second)) is not None:
            explained |= _agrees_in_float64(difference, precise, other)
        difference.excuse(explained)


def _is_within_own_error(difference: Difference, precise: Array) -> Array:
    """This also widens the tolerance, for the second look and for the message."""
    if not is_float(precise.dtype):
        return np.equal(distance(difference.actual, precise), 0)
    own = distance(difference.expected, precise)
    believable = np.where(own <= _MOST_OWN_ERROR * difference.scale, own, 0)
    difference.tolerance = difference.tolerance + _OWN_ERROR_FACTOR * believable
    return np.asarray(np.less_equal(difference.gap, difference.tolerance))


def _agrees_in_float64(difference: Difference, precise: Array, other: Array) -> Array:
    candidates_error = distance(difference.actual, other)
    tolerance = difference.tolerance + _FLOAT64_SHARE * candidates_error
    # An overflow in the candidate alone is a fault, however right its algebra.
    return np.where(np.isfinite(candidates_error), distance(precise, other) <= tolerance, False)


def _allow_spreading_nan(found: list[Difference], candidate: Runs) -> None:
    """A correct rewrite may spread a NaN further, and a later step may turn it into a number."""
    if any(candidate.spoiled[difference.output] for difference in found):
        _allow_scatter(found, candidate, range(1, _PAIRS, 2))
