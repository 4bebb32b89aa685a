"""Decides whether two models that load, and that have one interface, compute the same."""

from collections.abc import Callable

from onnx_conformance.oracle.budget import Effort
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.conclusion import fault_of, without_a_witness
from onnx_conformance.oracle.inputs.search import Focus
from onnx_conformance.oracle.inputs.spaces import Trial
from onnx_conformance.oracle.regions import wording
from onnx_conformance.oracle.regions.accounting import account_for_changes
from onnx_conformance.oracle.regions.examples import Examples
from onnx_conformance.oracle.regions.hidden import inputs_for_all
from onnx_conformance.oracle.regions.locating import first_difference
from onnx_conformance.oracle.regions.outcomes import Accounted, Unexplained, Witness
from onnx_conformance.oracle.regions.whole import WholeModels, whole_models
from onnx_conformance.oracle.verdict import Verdict


def judge(comparison: Comparison, doubt_on: Callable[[Trial], Verdict | None]) -> Verdict:
    """`doubt_on` is asked about each input, for a verdict that stands unless a fault is found."""
    if isinstance(whole := whole_models(comparison, doubt_on), Verdict):
        return whole
    found = _differences(whole)
    if isinstance(found, Witness):
        _locate(found, comparison)
        return fault_of(found, whole)
    grounds = wording.summary([it for it in found if isinstance(it, Accounted)])
    return without_a_witness(whole, found, grounds)


def _differences(whole: WholeModels) -> Witness | list[Accounted | Unexplained]:
    original, candidate = whole.comparison.original, whole.comparison.candidate
    if witness := whole.witness_among(whole.ordinary_inputs()):
        return witness
    if original.same_as(candidate):
        return []
    found = whole.witness_among(whole.inputs_for_branches()) or account_for_changes(whole)
    if isinstance(found, Witness):
        return found
    if candidate.is_served:  # What runs is not the graph that was matched, so all of it is suspect.
        trials = inputs_for_all(whole, [original, candidate], Effort.REGION)
        return whole.witness_among(trials) or found
    if original.model.functions != candidate.model.functions:
        nodes = [(it, node) for it in (original, candidate) for node in it.flow.nodes]
    elif not whole.comparison.agreed:
        nodes = [(original, node) for node in original.flow.nodes]
    else:  # Roundings add up across regions, and a later step may turn on them.
        nodes = [
            it
            for each in found
            if isinstance(each, Accounted) and not each.is_exact
            for it in each.region.nodes
        ]
    return (nodes and whole.witness_among(whole.inputs_for(Focus(nodes), Effort.GLANCE))) or found


def _locate(witness: Witness, comparison: Comparison) -> None:
    """Follows the wrong output back to the first tensor that differs, where that is wanted."""
    fault, runners = witness.verdict, (comparison.original, comparison.candidate)
    if not comparison.settings.locate or fault.first_difference is None:
        fault.first_difference = None
    elif found := first_difference(*runners, Examples([witness.trial]), fault.first_difference):
        fault.first_difference = found[0]
        fault.detail += f"\nfirst difference: {found[1]}"
