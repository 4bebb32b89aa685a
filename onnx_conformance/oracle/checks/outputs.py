"""The outputs agree on each input tried, and at least one input settles that."""

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.arrays import is_all_nan
from onnx_conformance.oracle.inputs.trials import Trials
from onnx_conformance.oracle.verdict import Verdict

ORDER = 110


def check(comparison: Comparison) -> Verdict | None:
    original, settings = comparison.original, comparison.settings
    trials = Trials(original, settings)
    has_numbers = not settings.locate or original.same_as(comparison.candidate)
    for trial in trials:
        if (fault := comparison.fault_on(trial)) is not None:
            return fault
        has_numbers = has_numbers or not is_all_nan(trial.expected)
    if not comparison.agreed:
        return Verdict("undecided", comparison.left_out or trials.why_none())
    if not has_numbers:
        return Verdict("undecided", "the original gives only NaN; pass real data with --inputs")
    return comparison.doubt
