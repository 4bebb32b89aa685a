"""The oracle's course, from the checker to the verdict. This runs in the child process."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from onnx_conformance.oracle import hidden
from onnx_conformance.oracle.arrays import rounding_unit
from onnx_conformance.oracle.differences import Difference, differences, mismatches
from onnx_conformance.oracle.inputs.trials import Trial, Trials
from onnx_conformance.oracle.insides import first_parting
from onnx_conformance.oracle.interface import interface_fault, retyped
from onnx_conformance.oracle.promises import freed_axes_fault, overriding_feeds
from onnx_conformance.oracle.randomness import seeded_pairs
from onnx_conformance.oracle.request import Feed, Request, Settings
from onnx_conformance.oracle.stages import StageFailed, Stages
from onnx_conformance.oracle.subject import Subject
from onnx_conformance.oracle.tolerance import Runs, Unsettled, rounding_changes_shape, unexplained
from onnx_conformance.verdict import Verdict

_SLOWDOWN = 20  # How much longer than the original a candidate may take before it has hung.
_ANALYSIS_RUNS = 100
_BLIND_UNITS = 32
_BLIND_FAULT = 0.01


def answer(request: Request) -> Verdict:
    settings, stages = request.settings, Stages(request.fatal_stages)
    original = Subject("original", request.before, stages, settings.custom_op_libraries)
    if request.after is None:
        return _try_alone(original, settings)
    candidate = Subject("candidate", request.after, stages, settings.custom_op_libraries)

    if (error := candidate.checker_error()) and not original.checker_error():
        return Verdict("invalid", f"the result fails the full checker: {error}")
    graphs = request.before.graph, request.after.graph
    if fault := interface_fault(*graphs, settings.interface, settings.strict_initializers):
        return Verdict("interface", fault)
    if fault := retyped("output", graphs[0].output, graphs[1].output):
        return Verdict("dtype", fault)
    verdicts = []
    for pair in _seeded(original, candidate):
        verdicts.append(_Comparison(*pair, settings).verdict())
        if verdicts[-1] not in ("values", "shape"):
            return verdicts[-1] if verdicts[-1] else verdicts[0]
    return verdicts[0]


def _try_alone(model: Subject, settings: Settings) -> Verdict:
    """`equal` where the model is fit to be an original; with an input wherever one runs."""
    error = model.checker_error()
    try:
        model.load()
    except StageFailed as failure:
        return Verdict("invalid", error or f"onnxruntime does not load it: {failure}")
    trials = Trials(model, settings)
    trial = next(iter(trials), None)
    feed = trial.feed if trial else None
    if error:
        return Verdict("invalid", f"it fails the full checker: {error}", inputs=feed)
    return Verdict("equal", inputs=feed) if trial else Verdict("undecided", trials.why_none())


def _seeded(original: Subject, candidate: Subject) -> Iterator[tuple[Subject, Subject]]:
    if not (original.is_random or candidate.is_random):
        yield original, candidate
        return
    for n, (before, after) in enumerate(seeded_pairs(original.inlined, candidate.inlined)):
        yield original.with_model(before, f"seeded {n}"), candidate.with_model(after, f"seeded {n}")


class _Comparison:
    def __init__(self, original: Subject, candidate: Subject, settings: Settings) -> None:
        self._original = original
        self._candidate = candidate
        self._settings = settings
        self._names = [value.name for value in original.model.graph.output]
        self._settled: list[Feed] = []
        self._doubt: Verdict | None = None
        self._analyses = 0

    def verdict(self) -> Verdict:
        try:
            self._original.load()
        except StageFailed as failure:
            unknown = "is not a registered function/op" in str(failure)
            advice = "; pass its library with --custom-op-library" if unknown else ""
            return Verdict(
                "undecided", f"onnxruntime does not load the original: {failure}{advice}"
            )
        try:
            self._candidate.load()
        except StageFailed as failure:
            return Verdict("invalid", f"onnxruntime does not load the result: {failure}")

        trials, tried = Trials(self._original, self._settings), 0
        for tried, trial in enumerate(trials, 1):  # noqa: B007
            if (fault := self._try(trial)) is not None:
                return fault
        if not self._settled:
            reason = "rounding decides the outputs' shapes on every input tried; pass --inputs"
            return Verdict("undecided", reason if tried else trials.why_none())
        for check in (self._initializer_fault, self._freed_fault, self._hidden_difference):
            if (verdict := check()) is not None:
                return verdict
        if self._doubt is not None:
            return self._doubt
        count = len(self._settled)
        return Verdict("equal", f"on {count} input{'s' if count > 1 else ''}")

    def _try(self, trial: Trial) -> Verdict | None:
        """The fault that one input shows."""
        feed = trial.feed
        try:
            actual = self._candidate.run(feed, _SLOWDOWN * self._original.last_run_seconds)
        except StageFailed as failure:
            return Verdict("invalid", f"onnxruntime does not run the result: {failure}", None, feed)
        misfits = mismatches(self._names, trial.expected, actual)
        found = [] if misfits else differences(self._names, trial.expected, actual, self._settings)
        if not (misfits or found):
            self._settled.append(feed)
            return None

        for misfit in misfits:
            if misfit.verdict == "dtype" or not self._shape_is_unstable(feed, misfit.output):
                return self._fault(misfit.verdict, misfit.detail, [misfit.output], feed)
        if misfits or (left := self._weigh(found, feed)) is None:
            return None
        if not left:
            self._settled.append(feed)
            return None
        fault = self._fault("values", left[0].describe(), [d.output for d in left], feed)
        fault.tolerances = {d.name: float(d.tolerance.max()) for d in left if d.tolerance.any()}
        return fault

    def _analysis(self, feed: Feed) -> AbstractContextManager[None]:
        self._analyses += 1
        name = f"analysis {self._analyses} {self._original.role}"
        return self._original.stages.enter(name, _ANALYSIS_RUNS * self._original.patience(feed))

    def _shape_is_unstable(self, feed: Feed, output: int) -> bool:
        with suppress(StageFailed), self._analysis(feed):
            return rounding_changes_shape(Runs(self._original.interpreter, feed), output)
        return False

    def _weigh(self, found: list[Difference], feed: Feed) -> list[Difference] | None:
        """What rounding does not explain; None where this input cannot tell."""
        try:
            with self._analysis(feed), suppress(Unsettled):
                runs = (Runs(s.interpreter, feed) for s in (self._original, self._candidate))
                return unexplained(found, *runs)
        except StageFailed as failure:
            return self._weigh_blindly(found, feed, str(failure))
        return None

    def _weigh_blindly(self, found: list[Difference], feed: Feed, why: str) -> list[Difference]:
        """Without a run node by node, only very small and very large differences are clear."""
        for difference in found:
            unit = rounding_unit(difference.expected.dtype)
            difference.allow(_BLIND_UNITS * unit * difference.scale)
        left = [difference for difference in found if difference.places.size]
        if left and all(d.gap.max() < _BLIND_FAULT * d.scale for d in left):
            detail = f"{left[0].describe()}, and the original's own error is unknown: {why}"
            self._doubt = Verdict("undecided", detail, inputs=feed)
            return []
        return left

    def _fault(self, word: str, detail: str, outputs: list[int], feed: Feed) -> Verdict:
        if not self._settings.locate:
            return Verdict(word, detail, inputs=feed)
        name = self._names[outputs[0]]
        with suppress(StageFailed), self._analysis(feed):
            traces = [s.interpreter.run(feed) for s in (self._original, self._candidate)]
            if parting := first_parting(traces[0], traces[1], outputs):
                name, detail = parting.name, f"{detail}\nfirst difference: {parting.describe()}"
        return Verdict(word, detail, name, feed)

    def _initializer_fault(self) -> Verdict | None:
        """An initializer that is still listed as an input may have been folded all the same."""
        if not self._settings.strict_initializers:
            return None
        for name, feed in overriding_feeds(self._original.model, self._settled[0]):
            with suppress(StageFailed):
                fault = self._try(Trial(feed, self._original.run(feed)))
                if fault is not None:
                    detail = f"input {name} no longer overrides its initializer: {fault.detail}"
                    return Verdict("interface", detail, fault.first_difference, feed)
        return None

    def _freed_fault(self) -> Verdict | None:
        if not self._settings.interface.freed:
            return None

        def compare(relaxed: Subject, feed: Feed) -> Verdict:
            settings = replace(self._settings, feeds=[feed], input_shapes={}, locate=False)
            settings = replace(settings, interface=type(settings.interface)())
            return _Comparison(relaxed, self._candidate, settings).verdict()

        models = self._original, self._candidate
        return freed_axes_fault(*models, self._settings, self._settled[0], compare)

    def _hidden_difference(self) -> Verdict | None:
        if not self._settings.locate or self._settings.has_tolerance:
            return None
        if not hidden.is_worth_a_look(self._original, self._candidate):
            return None
        with suppress(StageFailed), self._analysis(self._settled[0]):
            return hidden.look(self._original, self._candidate, self._settled)
        return None
