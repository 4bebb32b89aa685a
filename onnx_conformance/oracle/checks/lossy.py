"""With `lossy`, the result differs by the rounding of the formats that it holds, and no more."""

from itertools import chain

from onnx import TensorProto

from onnx_conformance.oracle.checks import loading
from onnx_conformance.oracle.checks.interface import misdeclared_output
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.inputs.ordinary import all_trials, spaces_of, why_none
from onnx_conformance.oracle.lossy.formats import holds_narrow_formats, narrow_float_types
from onnx_conformance.oracle.lossy.inspection import Inspection
from onnx_conformance.oracle.verdict import Verdict

_FEWEST_INPUTS, _MOST_INPUTS = 3, 24  # Two other sizes; all the probes of one input.
_LAYERS = 1200  # For all inputs together, which takes about a second.


def check(comparison: Comparison) -> Verdict | None:
    """A result without narrow formats goes on to the exact checks."""
    original, candidate, settings = comparison.original, comparison.candidate, comparison.settings
    if not settings.lossy or not holds_narrow_formats(candidate) or original.same_as(candidate):
        return None
    if (refusal := loading.check(comparison)) is not None:
        # The processor has few kernels for bfloat16, and needs none to be judged node by node.
        lacks_kernels = refusal == "invalid" and "NOT_IMPLEMENTED" in refusal.detail
        if not lacks_kernels or TensorProto.BFLOAT16 not in narrow_float_types(candidate):
            return refusal
        comparison.remarks.append("onnxruntime cannot load its bfloat16, so it ran node by node")

    inspection = Inspection(original, candidate, settings, runs_whole=refusal is None)
    original.rounds_each_node = candidate.rounds_each_node = False  # The inspection does that.
    spaces = spaces_of(original, settings, comparison.defaults)
    trials = (all_trials(it, _most_inputs(comparison)) for it in spaces)
    verdict = misdeclared = None
    for trial in chain.from_iterable(trials):
        if (verdict := inspection.fault_on(trial)) is not None:
            break
        if misdeclared is None:
            misdeclared = misdeclared_output(
                original.model, candidate.model, trial.feed, trial.expected
            )
    if verdict is None and not inspection.agreed:
        verdict = Verdict("undecided", inspection.left_out or why_none(spaces[0]))
    if verdict is None:
        verdict = inspection.conclusion(comparison.remarks)
    comparison.evidence["layers"] = list(inspection.rows.values())
    comparison.evidence["outputs"] = [it.row() for it in inspection.outputs.values()]
    return verdict if misdeclared is None or verdict.is_fault else misdeclared


def _most_inputs(comparison: Comparison) -> int:
    """Of the probes, and again of the directed inputs. Each takes seven runs of every layer."""
    original = comparison.original
    if "If" in original.flow.operators:
        return _MOST_INPUTS
    affordable = 0 if original.is_heavy else _LAYERS // max(len(original.flow.nodes), 1)
    return min(max(affordable, _FEWEST_INPUTS), _MOST_INPUTS)
