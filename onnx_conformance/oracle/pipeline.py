"""The oracle's whole way from two models to a verdict. This runs in the child process."""

import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from onnx_conformance.errors import UsageError
from onnx_conformance.files.limits import is_out_of_memory
from onnx_conformance.oracle.alignment import aligned
from onnx_conformance.oracle.alignment.definitions import DefinitionDoesNotFit
from onnx_conformance.oracle.checks import dynamic_axes, initializers, interface, loading, lossy
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.equivalence import judge
from onnx_conformance.oracle.execution.arrays import all_finite
from onnx_conformance.oracle.execution.crashes import CrashGuard, RunFailed
from onnx_conformance.oracle.execution.readings import by_definitions, readings
from onnx_conformance.oracle.execution.runner import CannotFollow, Runner
from onnx_conformance.oracle.inputs.ordinary import spaces_of, why_none
from onnx_conformance.oracle.on_runtime import judge_runtime, then_on_runtime
from onnx_conformance.oracle.settings import Request, Settings
from onnx_conformance.oracle.verdict import Verdict

Check = Callable[[Comparison], Verdict | None]


def answer(request: Request) -> Verdict:
    try:
        return _answer(aligned(request))
    except DefinitionDoesNotFit as reason:
        return Verdict("undecided", str(reason))
    except CannotFollow as reason:
        return Verdict("undecided", f"its float16 cannot be rounded node by node: {reason}")
    except (UsageError, MemoryError):
        raise
    except Exception as error:  # An error of our own is no fault of a model, and no pass.
        if is_out_of_memory(error):
            raise MemoryError from error
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        return Verdict("undecided", f"the check itself failed at {place}: {error!r}")


def _answer(request: Request) -> Verdict:
    settings, guard = request.settings, CrashGuard(request.fatal_steps)
    original = Runner(request.before, guard, settings.custom_op_libraries, is_original=True)
    if settings.runtime is not None and request.after in (None, request.before):
        return judge_runtime(original, settings.runtime, settings)
    if request.after is None:
        return _try_alone(original, settings)
    candidate = Runner(request.after, guard, settings.custom_op_libraries, is_original=False)
    verdict = _of_the_pair(original, candidate, settings)
    if settings.runtime is None:
        return verdict
    return then_on_runtime(verdict, original.with_model(request.after), settings.runtime, settings)


def _of_the_pair(original: Runner, candidate: Runner, settings: Settings) -> Verdict:
    declared = Comparison(original, candidate, settings)
    if (fault := _first_verdict(declared, loading.check_validity, interface.check)) is not None:
        return fault
    verdict = _by_any_reading(original, candidate, settings)
    # A result may round as badly as an operator's definition does, but it may not overflow.
    wrong = [it.actual for it in verdict.wrong_elements]
    if wrong and all_finite(wrong) and (defined := by_definitions(original, candidate)):
        return _by_any_reading(defined, candidate, settings) or verdict
    return verdict


def _by_any_reading(original: Runner, candidate: Runner, settings: Settings) -> Verdict:
    verdicts = []
    for before, after in readings(original, candidate):
        if settings.session is not None:
            after = after.served_by(before, settings.session)
        verdicts.append(_by_running(Comparison(before, after, settings)))
        if verdicts[-1] not in ("values", "shape", "undecided"):
            break
    return min(verdicts, key=lambda it: (not it, it.is_fault))


def _by_running(comparison: Comparison) -> Verdict:
    if verdict := _by_outputs(comparison):
        overrides = partial(initializers.check, judge=_by_outputs)
        later = _first_verdict(comparison, overrides, dynamic_axes.check)
        verdict = verdict if later is None else later
    verdict.evidence = comparison.evidence
    return verdict


def _by_outputs(comparison: Comparison) -> Verdict:
    if (verdict := _first_verdict(comparison, lossy.check, loading.check)) is not None:
        return verdict
    models = comparison.original.model, comparison.candidate.model
    return judge(comparison, lambda it: interface.misdeclared_output(*models, it.feed, it.expected))


def _first_verdict(comparison: Comparison, *checks: Check) -> Verdict | None:
    verdicts = (check(comparison) for check in checks)
    return next((it for it in verdicts if it is not None), None)


def _try_alone(model: Runner, settings: Settings) -> Verdict:
    """`equal` where the model is fit to be an original; with an input wherever one runs."""
    error, model.rounds_each_node = model.checker_error(), False
    try:
        model.load()
    except RunFailed as failure:
        reason = error or f"onnxruntime does not load it: {failure}"
        return Verdict("invalid", reason + loading.advice_on(reason))
    spaces = spaces_of(model, settings)
    trial = next((it.first for it in spaces if it.first), None)
    feed = trial.feed if trial else None
    if error:
        return Verdict("invalid", f"it fails the full checker: {error}", inputs=feed)
    if trial is None:
        return Verdict("undecided", why_none(spaces[0]))
    return Verdict("equal", inputs=feed, evidence={"outputs": trial.expected})
