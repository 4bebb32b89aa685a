"""Looks for differences that the outputs hide, once these have agreed on every input."""

from collections.abc import Sequence

from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.dataflow import reads_values
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.inputs.aiming.changes import ChangedNodes
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.oracle.tolerance.first_difference import first_divergence
from onnx_conformance.oracle.verdict import Verdict

ORDER = 140
_DEEP_NODES = 32
_MANY_NODES = 200
_MOST_INPUTS = 48


def check(comparison: Comparison) -> Verdict | None:
    """Sought in any deep model, where a fault can fade, and in a small one if a weight changed."""
    original, candidate, settings = comparison.original, comparison.candidate, comparison.settings
    if not settings.locate or settings.has_tolerance or original.same_as(candidate):
        return None
    outputs = {value.name for value in original.model.graph.output}
    changed = (it.node.output[0] for it in ChangedNodes(original, candidate).reweighted)
    reweighted = [name for name in changed if name not in outputs]
    if len(original.flow.nodes) < _DEEP_NODES and not reweighted:
        return None
    try:
        with original.analysis(comparison.agreed[0]):
            return _look(original, candidate, comparison.agreed)
    except RunFailed as failure:
        if not reweighted:
            return None
        detail = (
            f"the weights behind tensor {reweighted[0]} differ, "
            f"and the intermediates cannot be compared: {failure}"
        )
        return Verdict("undecided", detail, reweighted[0])


def _look(original: Runner, candidate: Runner, feeds: Sequence[Feed]) -> Verdict | None:
    """Compare the intermediates on the first input, and on each that takes a new branch."""
    seen: set[str] = set()
    conditions = [node.input[0] for node in original.flow.nodes if node.op_type == "If"]
    is_steered = not original.flow.upstream(conditions, reads_values).isdisjoint(feeds[0])
    is_cheap = bool(conditions) and len(original.flow.nodes) < _MANY_NODES
    for feed in feeds[: _MOST_INPUTS if is_steered or is_cheap else 1]:
        trace = original.interpreter.run(feed)
        computed = {tensor.name for step in trace.steps for tensor in step.outputs}
        if seen >= computed:
            continue
        seen |= computed
        if divergence := first_divergence(trace, candidate.interpreter.run(feed), ()):
            detail = (
                f"the outputs agree on the inputs tried, but {divergence.describe()} and nothing "
                "makes up for it; pass real data with --inputs"
            )
            return Verdict("undecided", detail, divergence.name, feed)
    return None
