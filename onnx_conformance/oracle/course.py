"""The oracle's course, from the checker to the verdict. This runs in the child process."""

from collections.abc import Iterator

from onnx_conformance.oracle.checks import checks
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.crashes import CrashGuard, RunFailed
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.execution.seeding import seeded_pairs
from onnx_conformance.oracle.inputs.trials import Trials
from onnx_conformance.oracle.settings import Request, Settings
from onnx_conformance.oracle.verdict import Verdict


def answer(request: Request) -> Verdict:
    settings, guard = request.settings, CrashGuard(request.fatal_steps)
    original = Runner("original", request.before, guard, settings.custom_op_libraries)
    if request.after is None:
        return _try_alone(original, settings)
    candidate = Runner("candidate", request.after, guard, settings.custom_op_libraries)

    if (
        objection := _objection(Comparison(original, candidate, settings), running=False)
    ) is not None:
        return objection
    verdicts = []
    for pair in _seeded(original, candidate):
        comparison = Comparison(*pair, settings)
        if (objection := _objection(comparison, running=True)) is None:
            count = len(comparison.agreed)
            return Verdict("equal", f"on {count} input{'s' if count > 1 else ''}")
        verdicts.append(objection)
        if objection not in ("values", "shape"):  # No other pairing of seeds would mend it.
            break
    return verdicts[0]


def _objection(comparison: Comparison, running: bool) -> Verdict | None:
    objections = (check(comparison) for check in checks(running=running))
    return next((it for it in objections if it is not None), None)


def _try_alone(model: Runner, settings: Settings) -> Verdict:
    """`equal` where the model is fit to be an original; with an input wherever one runs."""
    error = model.checker_error()
    try:
        model.load()
    except RunFailed as failure:
        return Verdict("invalid", error or f"onnxruntime does not load it: {failure}")
    trials = Trials(model, settings)
    trial = next(iter(trials), None)
    feed = trial.feed if trial else None
    if error:
        return Verdict("invalid", f"it fails the full checker: {error}", inputs=feed)
    return Verdict("equal", inputs=feed) if trial else Verdict("undecided", trials.why_none())


def _seeded(original: Runner, candidate: Runner) -> Iterator[tuple[Runner, Runner]]:
    if not (original.is_random or candidate.is_random):
        yield original, candidate
        return
    for n, (before, after) in enumerate(seeded_pairs(original.inlined, candidate.inlined)):
        yield original.with_model(before, f"seeded {n}"), candidate.with_model(after, f"seeded {n}")
