"""The oracle's course, from the checker to the verdict. This runs in the child process."""

from collections.abc import Iterator

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.hidden import hidden_difference
from onnx_conformance.oracle.inputs.trials import Trials
from onnx_conformance.oracle.interface import interface_fault, retyped
from onnx_conformance.oracle.promises import freed_axes_fault, initializer_fault
from onnx_conformance.oracle.randomness import seeded_pairs
from onnx_conformance.oracle.request import Request, Settings
from onnx_conformance.oracle.stages import StageFailed, Stages
from onnx_conformance.oracle.subject import Subject
from onnx_conformance.verdict import Verdict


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
        verdicts.append(_by_running(Comparison(*pair, settings)))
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


def _by_running(comparison: Comparison) -> Verdict:
    verdict = comparison.verdict()
    for check in (initializer_fault, freed_axes_fault, hidden_difference) if verdict else ():
        if (objection := check(comparison)) is not None:
            return objection
    return verdict
