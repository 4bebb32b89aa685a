"""Runs two models on one input at a time, and weighs what differs."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from onnx_conformance.oracle.execution.arrays import identical, rounding_unit
from onnx_conformance.oracle.execution.crashes import GuardedStep, RunFailed
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.trials import Trial
from onnx_conformance.oracle.settings import Feed, Settings
from onnx_conformance.oracle.tolerance.differences import Difference, differences, mismatches
from onnx_conformance.oracle.tolerance.excuses import (
    Inconclusive,
    rounding_changes_shape,
    unexplained,
)
from onnx_conformance.oracle.tolerance.first_difference import first_divergence
from onnx_conformance.oracle.tolerance.oversized_pools import fed_by_oversized_pools, has_pool
from onnx_conformance.oracle.tolerance.runs import Runs
from onnx_conformance.oracle.verdict import Verdict

_OVERSIZED = "a pool's window is larger than its padded input"
_SLOWDOWN = 20  # How much longer than the original a candidate may take before it has hung.
_SURELY_ROUNDING_UNITS = 32
_SURELY_FAULT_SHARE = 0.01


class Comparison:
    """The two models, and what the checks have learnt about them so far."""

    def __init__(self, original: Runner, candidate: Runner, settings: Settings) -> None:
        self.original = original
        self.candidate = candidate
        self.settings = settings
        self.agreed: list[Feed] = []
        """The inputs on which the outputs were found to agree."""
        self.left_out = ""
        """Why the last input that settled nothing did not."""
        self.doubt: Verdict | None = None
        """An `undecided` verdict that stands unless a fault is found."""
        self.remarks: list[str] = []
        """Phrases that join the message of `equal`."""
        self.evidence: dict[str, Any] = {}
        """JSON values that become the verdict's `evidence`."""
        self._names = [value.name for value in original.model.graph.output]

    def fault_on(self, trial: Trial) -> Verdict | None:
        try:
            if self.original.is_random:
                return self._seeded_fault_on(trial)
            return self._fault_on(trial)
        except Inconclusive as reason:
            self.left_out = f"{reason} on every input tried; pass others with --inputs"
            return None

    def _seeded_fault_on(self, trial: Trial) -> Verdict | None:
        """Loading is slow, so the generators are rewound only where the outputs differ."""
        with suppress(RunFailed):
            actual = self.candidate.run(trial.feed, _SLOWDOWN * self.original.last_run_seconds)
            if all(map(identical, trial.expected, actual)):
                self.agreed.append(trial.feed)
                return None
        self.original.rewind()
        self.candidate.rewind()
        try:
            expected = self.original.run(trial.feed)
        except RunFailed:
            raise Inconclusive("the original fails by chance") from None
        return self._fault_on(Trial(trial.feed, expected))

    def _fault_on(self, trial: Trial) -> Verdict | None:
        feed = trial.feed
        try:
            actual = self.candidate.run(feed, _SLOWDOWN * self.original.last_run_seconds)
        except RunFailed as failure:
            if self._fed_by_oversized_pools(feed):
                raise Inconclusive(_OVERSIZED) from None
            return Verdict("invalid", f"onnxruntime does not run the result: {failure}", None, feed)
        if all(map(identical, trial.expected, actual)):
            self.agreed.append(feed)
            return None

        # An output that means nothing on this input is void, and the others are still judged.
        misfits = mismatches(self._names, trial.expected, actual)
        void = {misfit.output for misfit in misfits}
        expected, actual = _without(void, trial.expected, actual)
        found = differences(self._names, expected, actual, self.settings)
        left = found and self._weigh(found, feed)
        if not misfits and not left:
            self.agreed.append(feed)
            return None
        pooled = self._fed_by_oversized_pools(feed)
        for misfit in (it for it in misfits if it.output not in pooled):
            if misfit.verdict == "dtype" or not self._shape_is_unstable(feed, misfit.output):
                return self._fault(misfit.verdict, misfit.detail, [misfit.output], feed)
        if left := [difference for difference in left if difference.output not in pooled]:
            return self._wrong_values(trial, left)
        raise Inconclusive(_OVERSIZED) if pooled else Inconclusive

    def _wrong_values(self, trial: Trial, left: list[Difference]) -> Verdict:
        left = self._repeatable(trial, left)
        fault = self._fault("values", left[0].describe(), [d.output for d in left], trial.feed)
        fault.tolerances = {d.name: float(d.tolerance.max()) for d in left if d.tolerance.any()}
        fault.wrong_elements = tuple(difference.worst() for difference in left)
        return fault

    def _analysis(self, feed: Feed) -> GuardedStep:
        self.original.unload()
        self.candidate.unload()
        return self.original.analysis(feed)

    def _fed_by_oversized_pools(self, feed: Feed) -> set[int]:
        if has_pool(self.original.model):
            with suppress(RunFailed), self._analysis(feed):
                return fed_by_oversized_pools(self.original.interpreter.run(feed))
        return set()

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
            if isinstance(failure.__cause__, Inconclusive):
                raise failure.__cause__ from None
            return self._weigh_without_trace(found, feed, str(failure))

    def _weigh_without_trace(
        self, found: list[Difference], feed: Feed, why: str
    ) -> list[Difference]:
        """Without a run node by node, only very small and very large differences are clear."""
        for difference in found:
            unit = rounding_unit(difference.expected.dtype)
            difference.allow(_SURELY_ROUNDING_UNITS * unit * difference.scale)
        left = [difference for difference in found if difference.places.size]
        if left and all(d.gap.max() < _SURELY_FAULT_SHARE * d.scale for d in left):
            detail = f"{left[0].describe()}, and the original's own error is unknown: {why}"
            self.doubt = Verdict("undecided", detail, inputs=feed)
            return []
        return left

    def _repeatable(self, trial: Trial, left: list[Difference]) -> list[Difference]:
        """A custom operator may be random, and a kernel may return memory that it never wrote."""
        self.original.rewind()
        with suppress(RunFailed):
            again = self.original.run(trial.feed)
            left = [difference for difference in left if not difference.moves_in(again)]
        if not left:
            raise Inconclusive("the original does not repeat its own outputs")
        return left

    def _fault(self, word: str, detail: str, outputs: list[int], feed: Feed) -> Verdict:
        if not self.settings.locate:
            return Verdict(word, detail, inputs=feed)
        name = self._names[outputs[0]]
        with suppress(RunFailed), self._analysis(feed):
            before, after = (s.interpreter.run(feed) for s in (self.original, self.candidate))
            if divergence := first_divergence(before, after, outputs):
                name, detail = (
                    divergence.name,
                    f"{detail}\nfirst difference: {divergence.describe()}",
                )
        return Verdict(word, detail, name, feed)


def _without(void: Collection[int], *runs: list[Any]) -> list[list[Any]]:
    return [[None if n in void else value for n, value in enumerate(run)] for run in runs]
