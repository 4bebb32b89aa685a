"""Runs two models on one input at a time, and weighs what differs."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from onnx_conformance.oracle.execution.arrays import (
    distance,
    identical,
    is_all_nan,
    magnitude,
    rounding_unit,
)
from onnx_conformance.oracle.execution.crashes import GuardedStep, RunFailed, may_fail
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.spaces import Trial
from onnx_conformance.oracle.settings import Feed, Settings
from onnx_conformance.oracle.tolerance.differences import Difference, differences, mismatches
from onnx_conformance.oracle.tolerance.explanations import (
    Inconclusive,
    Obstacle,
    rounding_changes_shape,
    unexplained,
)
from onnx_conformance.oracle.tolerance.runs import Runs
from onnx_conformance.oracle.tolerance.undefined import Arbitrary, undefined_outputs
from onnx_conformance.oracle.verdict import Verdict

_SLOWDOWN = 20  # How much longer than the original a candidate may take before it has hung.
# Sound rewrites of one node stay under the first; no rounding comes near the second.
_SURELY_ROUNDING_UNITS, _SURELY_FAULT_SHARE = 32, 0.01


class Comparison:
    """The two models, and what the inputs have shown of them so far."""

    def __init__(
        self, original: Runner, candidate: Runner, settings: Settings, defaults: Feed | None = None
    ) -> None:
        self.original = original
        self.candidate = candidate
        self.settings = settings
        self.defaults = defaults or {}
        """The values with which some inputs start."""
        self.agreed: list[dict[str, tuple[int, ...]]] = []
        """The shapes of each input on which the outputs agreed."""
        self.is_exact = True
        """Whether they agreed to the last bit."""
        self.obstacle: Obstacle | None = None
        """Why the last input that settled nothing did not."""
        self.doubt: Verdict | None = None
        """A verdict that stands unless a fault is found."""
        self.remarks: list[str] = []
        """Phrases that join the message of `equal`."""
        self.evidence: dict[str, Any] = {}
        """JSON values that become the verdict's `evidence`."""
        self._names = [value.name for value in original.model.graph.output]

    def fault_on(self, trial: Trial) -> Verdict | None:
        try:
            fault = self._fault_on(trial.feed, trial.expected, self.original.is_random)
            if fault is None and not self.agreed and is_all_nan(trial.expected):
                raise Inconclusive(Obstacle.ONLY_NAN)
        except Inconclusive as reason:
            self.obstacle = reason.obstacle
            return None
        if fault is None:
            self.agreed.append(
                {n: it.shape for n, it in trial.feed.items() if hasattr(it, "shape")}
            )
        return fault

    def _fault_on(self, feed: Feed, expected: list[Any], may_rewind: bool) -> Verdict | None:
        actual: list[Any] | RunFailed
        try:
            actual = self.candidate.run(feed, _SLOWDOWN * self.original.last_run_seconds)
        except RunFailed as failure:
            actual = failure
        if isinstance(actual, list) and all(map(identical, expected, actual)):
            return None
        if may_rewind:  # Loading is slow, so the generators are rewound only where outputs differ.
            return self._fault_on(feed, self._afresh(feed), False)
        self.is_exact = False
        if isinstance(actual, list):
            return self._difference_on(feed, expected, actual)
        if self._undefined(feed)[0]:
            raise Inconclusive(Obstacle.UNDEFINED)
        return Verdict("invalid", f"onnxruntime does not run the result: {actual}", None, feed)

    def _afresh(self, feed: Feed) -> list[Any]:
        self.original.rewind()
        self.candidate.rewind()
        try:
            return self.original.run(feed)
        except RunFailed:
            raise Inconclusive(Obstacle.UNREPEATABLE) from None

    def _difference_on(self, feed: Feed, expected: list[Any], actual: list[Any]) -> Verdict | None:
        """An output that means nothing on this input is passed over, and the others are judged."""
        misfits = mismatches(self._names, expected, actual)
        was, now = _without({it.output for it in misfits}, expected, actual)
        left = differences(self._names, was, now, self.settings)
        left = left and self._weigh(left, feed)
        if not misfits and not left:
            return None
        touched, wholly = self._undefined(feed)
        for misfit in (it for it in misfits if it.output not in touched):
            if misfit.verdict == "dtype" or not self._shape_is_unstable(feed, misfit.output):
                return Verdict(misfit.verdict, misfit.detail, self._names[misfit.output], feed)
        is_settled = not misfits and wholly.isdisjoint(it.output for it in left)
        left = [it for it in left if it.output not in wholly]
        if any(it.output in touched for it in left):
            self._pass_over_undefined(left, feed)
        if left := [it for it in left if it.places.size]:
            return self._wrong_values(feed, left)
        if is_settled:
            return None
        raise Inconclusive(Obstacle.UNDEFINED if touched else Obstacle.ROUNDED_SHAPE)

    def _wrong_values(self, feed: Feed, left: list[Difference]) -> Verdict:
        """A custom operator may be random, and a kernel may return memory that it never wrote."""
        again = self._afresh(feed)
        if not (left := [it for it in left if not it.moves_in(again)]):
            raise Inconclusive(Obstacle.UNREPEATABLE)
        fault = Verdict("values", left[0].describe(), left[0].name, feed)
        fault.tolerances = {d.name: float(d.tolerance.max()) for d in left if d.tolerance.any()}
        fault.wrong_elements = tuple(difference.worst() for difference in left)
        return fault

    def _analysis(self, feed: Feed) -> GuardedStep:
        self.original.unload()
        self.candidate.unload()
        return self.original.analysis(feed)

    def _undefined(self, feed: Feed) -> tuple[set[int], set[int]]:
        with suppress(RunFailed), self._analysis(feed):
            return undefined_outputs(self.original.interpreter.run(feed))
        return set(), set()

    def _pass_over_undefined(self, left: list[Difference], feed: Feed) -> None:
        """An element is undefined if it moves when the undefined values before it do."""
        kinds, runs = [Arbitrary(sign) for sign in (0, 1, -1)], []
        for arithmetic in kinds:
            with may_fail(), self._analysis(feed):
                runs.append(self.original.interpreter.results(feed, arithmetic))
        for difference in left:
            picked = [it for it in map(difference.pick, runs) if it is not None]
            moves = np.full(difference.places.shape, len(picked) < len(kinds))
            for values in picked:
                moves |= distance(picked[0], values) > 0
            for mask in (it for it in kinds[0].masks if it.shape == difference.shape):
                moves |= mask.ravel()[difference.places]
            difference.pass_over(moves)

    def _shape_is_unstable(self, feed: Feed, output: int) -> bool:
        with suppress(RunFailed), self._analysis(feed):
            return rounding_changes_shape(Runs(self.original.interpreter, feed), output)
        return False

    def _weigh(self, found: list[Difference], feed: Feed) -> list[Difference]:
        """What rounding does not explain."""
        try:
            with self._analysis(feed):
                runs = (Runs(s.interpreter, feed) for s in (self.original, self.candidate))
                return unexplained(found, *runs, use_float64=self.original.fits_in_memory)
        except RunFailed as failure:
            return self._weigh_without_trace(found, feed, str(failure))

    def _weigh_without_trace(
        self, found: list[Difference], feed: Feed, why: str
    ) -> list[Difference]:
        """Without a run node by node, only very small and very large differences are clear."""
        for difference in found:
            unit = rounding_unit(difference.expected.dtype) * (difference.expected.itemsize > 1)
            size = np.maximum(magnitude(difference.expected), difference.typical)
            difference.allow(_SURELY_ROUNDING_UNITS * unit * size)
        left = [difference for difference in found if difference.places.size]
        if left and all(d.gap.max() < _SURELY_FAULT_SHARE * d.scale for d in left):
            detail = f"{left[0].describe()}, and the original's own error is unknown: {why}"
            self.doubt = Verdict("undecided", detail, inputs=feed)
            return []
        return left


def _without(places: Collection[int], *runs: list[Any]) -> list[list[Any]]:
    return [[None if n in places else value for n, value in enumerate(run)] for run in runs]
