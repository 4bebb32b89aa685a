"""The outputs agree on each input tried, and at least one input settles that."""

from itertools import chain

from onnx_conformance.oracle.checks.interface import misdeclared_output
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.arrays import is_all_nan
from onnx_conformance.oracle.inputs.aiming.aimer import Aimer
from onnx_conformance.oracle.inputs.aiming.coverage import unexercised
from onnx_conformance.oracle.inputs.trials import Trials
from onnx_conformance.oracle.verdict import Verdict

ORDER = 110
_MOST_NAMED = 3


def check(comparison: Comparison) -> Verdict | None:
    original, settings = comparison.original, comparison.settings
    trials = Trials(original, settings)
    aimer = Aimer(original, comparison.candidate, trials, settings)
    looks_inside = settings.locate and not original.same_as(comparison.candidate)
    has_numbers = not looks_inside
    for trial in chain(trials, aimer):
        if (fault := comparison.fault_on(trial)) is not None:
            return fault
        models = original.model, comparison.candidate.model
        if (fault := misdeclared_output(*models, trial.feed, trial.expected)) is not None:
            comparison.doubt = fault  # Wrong values on a later input come first.
        has_numbers = has_numbers or not is_all_nan(trial.expected)
    if not comparison.agreed:
        return Verdict("undecided", comparison.left_out or trials.why_none())
    if not has_numbers:
        return Verdict("undecided", "the original gives only NaN; pass real data with --inputs")
    if looks_inside:
        _note_unexercised(comparison, aimer, trials)
    return None


def _note_unexercised(comparison: Comparison, aimer: Aimer, trials: Trials) -> None:
    parts = unexercised(aimer.changes, aimer.aims, trials.feeds, comparison.agreed)
    descriptions = [part.description for part in parts]
    comparison.evidence["unexercised"] = descriptions
    comparison.remarks += descriptions[:_MOST_NAMED]
    if len(parts) > _MOST_NAMED:
        comparison.remarks.append(f"nor were {len(parts) - _MOST_NAMED} more changes exercised")
    vital = next((part for part in parts if part.is_vital), None)
    if vital and comparison.doubt is None:
        detail = (
            f"the outputs agree on the inputs tried, but {vital.description}; pass values of "
            f"input {', '.join(vital.inputs[:_MOST_NAMED])} that reach it with --inputs"
        )
        comparison.doubt = Verdict("undecided", detail, vital.tensor)
