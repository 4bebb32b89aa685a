"""Looks for differences that the outputs hide, once these have agreed on every input."""

from collections.abc import Iterator, Sequence

from onnx import NodeProto, TensorProto

from onnx_conformance import files
from onnx_conformance.oracle.comparison import Comparison
from onnx_conformance.oracle.execution.arrays import identical
from onnx_conformance.oracle.execution.crashes import RunFailed
from onnx_conformance.oracle.execution.runner import Runner
from onnx_conformance.oracle.settings import Feed
from onnx_conformance.oracle.tolerance.first_difference import first_divergence
from onnx_conformance.oracle.verdict import Verdict
from onnx_conformance.protos.walk import all_nodes, subgraphs

ORDER = 140
_DEEP_NODES = 32
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)


def check(comparison: Comparison) -> Verdict | None:
    """Sought in any deep model, where a fault can fade, and in a small one if a weight changed."""
    original, candidate, settings = comparison.original, comparison.candidate, comparison.settings
    if not settings.locate or settings.has_tolerance or original.same_as(candidate):
        return None
    reweighted = list(_reweighted(original, candidate))
    if len(original.flow.nodes) < _DEEP_NODES and not reweighted:
        return None
    try:
        with original.analysis(comparison.agreed[0]):
            return _look(original, candidate, comparison.agreed, reweighted)
    except RunFailed as failure:
        if not reweighted:
            return None
        return _weights_differ(
            reweighted[0], f"and the intermediates cannot be compared: {failure}"
        )


def _look(
    original: Runner, candidate: Runner, feeds: Sequence[Feed], reweighted: list[str]
) -> Verdict | None:
    """Compare the intermediates on the first input, and on each that takes a new branch."""
    branches = [node for node in original.flow.nodes if node.op_type == "If"]
    seen: set[str] = set()
    varying: set[str] = set()
    for feed in feeds if branches else feeds[:1]:
        trace = original.interpreter.run(feed)
        computed = [tensor for step in trace.steps for tensor in step.outputs]
        if seen.issuperset(tensor.name for tensor in computed):
            continue
        seen.update(tensor.name for tensor in computed)
        varying.update(t.name for t in (*trace.inputs, *computed) if not t.is_steady)
        if divergence := first_divergence(trace, candidate.interpreter.run(feed), ()):
            detail = (
                f"the outputs agree on the inputs tried, but {divergence.describe()} and nothing "
                "makes up for it; pass real data with --inputs"
            )
            return Verdict("undecided", detail, divergence.name, feed)

    steered = (arm for node in branches if node.input[0] in varying for arm in subgraphs(node))
    unseen = {name for arm in steered for node in all_nodes(arm) for name in node.output} - seen
    for name in filter(unseen.__contains__, reweighted):
        return _weights_differ(name, "in a branch that no input took; pass one with --inputs")
    return None


def _weights_differ(name: str, circumstance: str) -> Verdict:
    return Verdict("undecided", f"the weights behind tensor {name} differ, {circumstance}", name)


def _reweighted(original: Runner, candidate: Runner) -> Iterator[str]:
    """Inner tensors that both models compute by the same node, but with other float constants."""
    outputs = {value.name for value in original.model.graph.output}
    theirs = {node.output[0]: node for node in candidate.flow.nodes if node.output}
    pairs = [
        (node, theirs[name])
        for node in original.flow.nodes
        for name in node.output[:1]
        if name in theirs and name not in outputs and _alike(node, theirs[name])
    ]
    if not pairs:
        return
    old, new = original.flow.constants, candidate.flow.constants
    for ours, twin in pairs:
        operands = list(zip(ours.input, twin.input, strict=True))
        constants = [(old[a], new[b]) for a, b in operands if a in old and b in new]
        same_data = all(a == b or (a in old and b in new) for a, b in operands)
        if same_data and any(_other_weights(*pair) for pair in constants):
            yield ours.output[0]


def _alike(first: NodeProto, second: NodeProto) -> bool:
    return first.op_type == second.op_type and len(first.input) == len(second.input)


def _other_weights(old: TensorProto, new: TensorProto) -> bool:
    if old.data_type not in _FLOATS or old.dims != new.dims or old == new:
        return False
    return not identical(files.tensor_array(old), files.tensor_array(new))
