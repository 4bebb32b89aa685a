"""With `lossy`, the result differs by the rounding of the formats that it holds, and no more."""

from dataclasses import replace
from itertools import chain, islice

from onnx import TensorProto

from onnx_conformance.oracle.checks import loading
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.inputs.aiming.aimer import Aimer
from onnx_conformance.oracle.inputs.trials import Trials
from onnx_conformance.oracle.lossy.formats import float_types, holds_narrow_formats
from onnx_conformance.oracle.lossy.inspection import Inspection
from onnx_conformance.oracle.verdict import Verdict

ORDER = 100
_MOST_INPUTS, _MOST_INPUTS_IF_LARGE = 24, 3
_MANY_NODES = 200
_LAYERS_OF_A_GENERATED_CASE = 120


def check(comparison: Comparison) -> Verdict | None:
    """A result without narrow formats goes on to the exact checks."""
    original, candidate, settings = comparison.original, comparison.candidate, comparison.settings
    if not settings.lossy or not holds_narrow_formats(candidate) or original.same_as(candidate):
        return None
    if (refusal := loading.check(comparison)) is not None:
        # The processor has few kernels for bfloat16, and needs none to be judged node by node.
        lacks_kernels = refusal == "invalid" and "NOT_IMPLEMENTED" in refusal.detail
        if not lacks_kernels or TensorProto.BFLOAT16 not in float_types(candidate):
            return refusal
        comparison.remarks.append("onnxruntime cannot load its bfloat16, so it ran node by node")

    inspection = Inspection(original, candidate, bool(settings.feeds), runs_whole=refusal is None)
    trials = Trials(original, replace(settings, rtol=None, atol=None))
    aimer = Aimer(original, candidate, trials, settings)
    most = _most_inputs(comparison)
    faults = map(
        inspection.fault_on,
        chain(islice(trials, None if settings.feeds else most), islice(aimer, most)),
    )
    verdict = next((it for it in faults if it is not None), None)
    comparison.evidence["layers"] = inspection.rows()
    if verdict is not None:
        return verdict
    if not inspection.agreed:
        return Verdict("undecided", inspection.left_out or trials.why_none())
    return inspection.conclusion(comparison.remarks)


def _most_inputs(comparison: Comparison) -> int:
    """Of the usual ones, and again of the aimed ones. Each takes seven runs of every layer."""
    original, nodes = comparison.original, len(comparison.original.flow.nodes)
    if "If" in original.flow.operators:
        return _MOST_INPUTS
    if original.is_heavy or nodes >= _MANY_NODES:
        return _MOST_INPUTS_IF_LARGE
    if comparison.settings.locate:
        return _MOST_INPUTS
    affordable = _LAYERS_OF_A_GENERATED_CASE // max(nodes, 1)
    return min(max(affordable, _MOST_INPUTS_IF_LARGE), _MOST_INPUTS)
