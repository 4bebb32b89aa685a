"""The oracle's course, from the checker to the verdict. This runs in the child process."""

from collections.abc import Iterator

from onnx_conformance.oracle.alignment import aligned
from onnx_conformance.oracle.alignment.definitions import DefinitionDoesNotFit
from onnx_conformance.oracle.checks import checks
from onnx_conformance.oracle.checks.loading import advice_on
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.crashes import CrashGuard, RunFailed
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.execution.seeding import seeded_pairs
from onnx_conformance.oracle.inputs.trials import Trials
from onnx_conformance.oracle.settings import Request, Settings
from onnx_conformance.oracle.verdict import Verdict


def answer(request: Request) -> Verdict:
    try:
        request = aligned(request)
    except DefinitionDoesNotFit as reason:
        return Verdict("undecided", str(reason))
    settings, guard = request.settings, CrashGuard(request.fatal_steps)
    original = Runner("original", request.before, guard, settings.custom_op_libraries)
    if request.after is None:
        return _try_alone(original, settings)
    candidate = Runner("candidate", request.after, guard, settings.custom_op_libraries)

    as_declared = _first_verdict(Comparison(original, candidate, settings), running=False)
    if as_declared is not None:
        return as_declared
    verdicts = []
    for before, after in _seeded(original, candidate):
        if settings.session is not None:
            after = after.served_by(before, settings.session)
        verdicts.append(_by_running(Comparison(before, after, settings)))
        if verdicts[-1] not in ("values", "shape"):  # No other pairing of seeds would mend it.
            break
    return verdicts[-1] or verdicts[0]


def _first_verdict(comparison: Comparison, running: bool) -> Verdict | None:
    verdicts = (check(comparison) for check in checks(running=running))
    return next((it for it in verdicts if it is not None), None)


def _by_running(comparison: Comparison) -> Verdict:
    verdict = _first_verdict(comparison, running=True)
    if verdict is None:
        count = len(comparison.agreed)
        tried = f"on {count} input{'s' if count > 1 else ''}"
        verdict = Verdict("equal", "; ".join([tried, *comparison.remarks]))
    verdict.evidence = comparison.evidence
    return verdict


def _try_alone(model: Runner, settings: Settings) -> Verdict:
    """`equal` where the model is fit to be an original; with an input wherever one runs."""
    error = model.checker_error()
    try:
        model.load()
    except RunFailed as failure:
        reason = error or f"onnxruntime does not load it: {failure}"
        return Verdict("invalid", reason + advice_on(reason))
    trials = Trials(model, settings)
    trial = next(iter(trials), None)
    feed = trial.feed if trial else None
    if error:
        return Verdict("invalid", f"it fails the full checker: {error}", inputs=feed)
    if trial is None:
        return Verdict("undecided", trials.why_none())
    shapes = [getattr(it, "shape", None) for it in trial.expected]
    return Verdict("equal", inputs=feed, evidence={"output_shapes": shapes})


def _seeded(original: Runner, candidate: Runner) -> Iterator[tuple[Runner, Runner]]:
    if not (original.is_random or candidate.is_random):
        yield original, candidate
        return
    for n, (before, after) in enumerate(seeded_pairs(original.inlined, candidate.inlined)):
        yield original.with_model(before, f"seeded {n}"), candidate.with_model(after, f"seeded {n}")
